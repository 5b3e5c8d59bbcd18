#include "tests/unit/collectors/replay/x86/stepper.h"

#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100

static struct {
	const void *mark;
	const uint64_t *when;
	struct stepped *stepped;
	uint64_t instructions;
	uint64_t counted;
	uint64_t last_address;
	size_t taken;
	int memory;
} stepping;

static void take_sample(const mcontext_t *context, struct stepped *stepped, size_t i)
{
	static const int in_dwarf_order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					      REG_RBP, REG_RSP, REG_R8,	 REG_R9,  REG_R10, REG_R11,
					      REG_R12, REG_R13, REG_R14, REG_R15 };
	struct replay_sample *sample = &stepped->samples[i];

	*sample = (struct replay_sample){
		.ran_ns = i ? stepping.instructions - stepped->instructions[i - 1] : 0,
		.address = context->gregs[REG_RIP],
		.flags = context->gregs[REG_EFL],
		.thread_pointer = (uintptr_t)__builtin_thread_pointer(),
		.stack_start = context->gregs[REG_RSP] - REPLAY_RED_ZONE_BYTES,
		.stack = stepped->stacks[i],
		.registers = &stepped->registers[i],
	};
	for (size_t r = 0; r < ARRAY_LEN(in_dwarf_order); r++)
		sample->general[r] = context->gregs[in_dwarf_order[r]];
	sample->stack_size = pread(stepping.memory, stepped->stacks[i], REPLAY_STACK_BYTES,
				   (off_t)sample->stack_start);
	stepped->registers[i] = (struct vector_registers){ .vector_count = 16, .vector_bytes = 16 };
	for (size_t r = 0; r < 16; r++)
		memcpy(stepped->registers[i].vectors[r], &context->fpregs->_xmm[r], 16);
	stepped->instructions[i] = stepping.instructions;
}

/* A sample waits until the program is back in its own code. The C library's string functions branch
 * on masks and wide registers, of which a signal's context has only a part. */
static bool is_in_library(uint64_t address)
{
	Dl_info there, here;

	return dladdr((void *)address, &there) && dladdr(is_in_library, &here) &&
	       there.dli_fbase != here.dli_fbase;
}

static void on_step(int number, siginfo_t *info, void *user_context)
{
	mcontext_t *context = &((ucontext_t *)user_context)->uc_mcontext;
	uint64_t address = context->gregs[REG_RIP];

	(void)number, (void)info;
	/* A REP instruction traps after each element. */
	if (address == stepping.last_address)
		return;
	stepping.last_address = address;
	stepping.instructions++;
	if (stepping.mark && address != (uintptr_t)stepping.mark)
		return;
	if (++stepping.counted >= stepping.when[stepping.taken] && !is_in_library(address))
		take_sample(context, stepping.stepped, stepping.taken++);
	if (stepping.taken == REPLAY_SAMPLES)
		context->gregs[REG_EFL] &= ~TRAP_FLAG;
}

void step_through(void (*function)(void), const void *mark, const uint64_t when[REPLAY_SAMPLES],
		  struct stepped *ret)
{
	stepping = (__typeof__(stepping)){ mark, when, ret,
					   .memory = stepping.memory
							     ?: open("/proc/self/mem", O_RDONLY) };
	ck_assert_int_ge(stepping.memory, 0);
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
		  NULL);
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
	function();
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
	ck_assert_uint_eq(stepping.taken, REPLAY_SAMPLES);
}

static bool read_own_page(void *context, uint64_t address, uint8_t *page)
{
	(void)context;
	return pread(stepping.memory, page, REPLAY_PAGE_BYTES, (off_t)address) == REPLAY_PAGE_BYTES;
}

struct replay_request stepped_request(const struct stepped *stepped)
{
	return (struct replay_request){ .samples = stepped->samples,
					.memory = { .read_page = read_own_page },
					.steps_max = REPLAY_STEPS_DEFAULT };
}
