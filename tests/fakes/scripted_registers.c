#include "tests/fakes/scripted_registers.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define LIBRARY_BASE 0x7f0000000000
#define MIX_LENGTH 4 /* Of the instructions below, how many one process runs. */

/* A real back end's ring holds only so many captures. Without a bound, bursts on hundreds of CPUs
 * come faster than they are analysed, and each drain takes longer than the one before. */
#define CAPTURES_PER_DRAIN_MAX 32768

struct instruction {
	uint8_t length;
	uint8_t bytes[6];
};

/* The first is the one that sick processes run. */
#ifdef __aarch64__
#define NATIVE_ISA ISA_ARM64
#define DEFAULT_CONTROL 0
static const struct instruction instructions[] = {
	{ 4, { 0x20, 0xdc, 0x22, 0x6e } }, /* fmul v0.4s, v1.4s, v2.4s */
	{ 4, { 0x20, 0xd4, 0x22, 0x4e } }, /* fadd v0.4s, v1.4s, v2.4s */
	{ 4, { 0x20, 0x00, 0x02, 0x8b } }, /* add x0, x1, x2 */
	{ 4, { 0x20, 0xcc, 0x22, 0x4e } }, /* fmla v0.4s, v1.4s, v2.4s */
	{ 4, { 0x20, 0x18, 0x22, 0x1e } }, /* fdiv s0, s1, s2 */
	{ 4, { 0x20, 0x84, 0xa2, 0x4e } }, /* add v0.4s, v1.4s, v2.4s */
	{ 4, { 0x20, 0x48, 0x28, 0x4e } }, /* aese v0.16b, v1.16b */
	{ 4, { 0x00, 0x00, 0xc0, 0x3d } }, /* ldr q0, [x0] */
};
#else
#define NATIVE_ISA ISA_X86_64
#define DEFAULT_CONTROL 0x1f80
static const struct instruction instructions[] = {
	{ 4, { 0xc5, 0xf4, 0x59, 0xc2 } },	       /* vmulps ymm0, ymm1, ymm2 */
	{ 4, { 0xc5, 0xf0, 0x58, 0xc2 } },	       /* vaddps xmm0, xmm1, xmm2 */
	{ 3, { 0x48, 0x01, 0xd8 } },		       /* add rax, rbx */
	{ 5, { 0xc4, 0xe2, 0x75, 0xb8, 0xc2 } },       /* vfmadd231ps ymm0, ymm1, ymm2 */
	{ 4, { 0xc5, 0xf2, 0x5e, 0xc2 } },	       /* vdivss xmm0, xmm1, xmm2 */
	{ 4, { 0xc5, 0xf5, 0xfe, 0xc2 } },	       /* vpaddd ymm0, ymm1, ymm2 */
	{ 5, { 0xc4, 0xe2, 0x71, 0xdc, 0xc2 } },       /* vaesenc xmm0, xmm1, xmm2 */
	{ 4, { 0xc5, 0xfc, 0x10, 0x07 } },	       /* vmovups ymm0, [rdi] */
	{ 6, { 0x62, 0xf2, 0x75, 0x48, 0xb8, 0xc2 } }, /* vfmadd231ps zmm0, zmm1, zmm2 */
	{ 4, { 0xc5, 0xf0, 0x5f, 0xc2 } },	       /* vmaxps xmm0, xmm1, xmm2 */
};
#endif

struct scripted_cpu {
	uint64_t period_ns; /* 0 while it is not sampled. */
	uint64_t ticked_ns;
};

struct script {
	unsigned processes;
	unsigned sick;
	unsigned users;
	uint64_t turn;
	struct vector_registers healthy_registers;
	struct vector_registers sick_registers;
	unsigned cpu_count;
	struct scripted_cpu cpus[CPUS_MAX];
};

static unsigned number_from_environment(const char *name)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 10) : 0;
}

static void fill_registers(struct vector_registers *registers, float value)
{
	*registers = (struct vector_registers){
		.vector_count = CAPTURE_VECTORS,
		.vector_bytes = CAPTURE_VECTOR_BYTES,
		.upper = UPPER_DIRTY,
		.has_control = true,
		.control = DEFAULT_CONTROL,
	};
	for (size_t at = 0; at < sizeof(registers->vectors); at += sizeof(value))
		memcpy((uint8_t *)registers->vectors + at, &value, sizeof(value));
}

static int open_backend(const struct backend_setup *setup, struct problem *problem, void **ret)
{
	struct script *script = calloc(1, sizeof(*script));
	if (!script)
		return problem_set(problem, -ENOMEM, "out of memory");

	(void)setup;
	script->processes = number_from_environment("VECMOND_TEST_PROCESSES");
	script->sick = number_from_environment("VECMOND_TEST_SICK");
	script->users = number_from_environment("VECMOND_TEST_USERS");
	fill_registers(&script->healthy_registers, 1.5F);
	fill_registers(&script->sick_registers, NAN);
	*ret = script;
	return 0;
}

static int set_period(void *state, unsigned cpu, uint64_t period_ns)
{
	struct script *script = state;

	script->cpus[cpu].period_ns = period_ns;
	return 0;
}

static int add_cpu(void *state, unsigned cpu, uint64_t period_ns, struct problem *problem)
{
	struct script *script = state;

	(void)problem;
	script->cpus[cpu] = (struct scripted_cpu){ period_ns, clock_ns(CLOCK_MONOTONIC) };
	script->cpu_count = MAX(script->cpu_count, cpu + 1);
	return 0;
}

static void remove_cpu(void *state, unsigned cpu)
{
	set_period(state, cpu, 0);
}

/* The same instruction over and over, with one of them starting at the instruction pointer. */
static void write_code(struct capture *capture, unsigned index)
{
	const struct instruction *instruction = &instructions[index];
	unsigned shift = instruction->length - CAPTURE_CODE_BEFORE % instruction->length;

	for (unsigned i = 0; i < sizeof(capture->code.bytes); i++)
		capture->code.bytes[i] = instruction->bytes[(i + shift) % instruction->length];
	capture->code.before = CAPTURE_CODE_BEFORE;
	capture->code.after = CAPTURE_CODE_AFTER;
	capture->isa = NATIVE_ISA;
	capture->location = (struct code_location){
		.mapping = MAPPING_FILE,
		.address = LIBRARY_BASE + 0x1000 * (index + 1),
		.offset = 0x1000 * (index + 1),
		.device = 1,
		.inode = 1,
		.name = "libscripted.so",
	};
}

static void take_turn(struct script *script, struct capture *capture)
{
	unsigned process = script->turn % script->processes;
	uint64_t round = script->turn++ / script->processes;
	struct task_identity *task = &capture->task;
	bool sick = process < script->sick;

	task->pid = task->tid = SCRIPTED_FIRST_PID + process;
	task->uid = script->users ? SCRIPTED_FIRST_UID + process % script->users : 0;
	task->start_ns = task->exec_id = task->cgroup_id = 1;
	snprintf(task->command, sizeof(task->command), "job-%u", process);
	memcpy(task->thread, task->command, sizeof(task->thread));
	capture->in_kernel = round % 17 == 16;
	if (capture->in_kernel)
		return;
	write_code(capture, sick ? 0 : (process + round % MIX_LENGTH) % ARRAY_LEN(instructions));
	capture->registers = sick ? &script->sick_registers : &script->healthy_registers;
}

static int drain(void *state, uint64_t now_ns, capture_sink *sink, void *context,
		 struct problem *problem)
{
	struct script *script = state;

	(void)problem;
	for (unsigned cpu = 0; script->processes > 0 && cpu < script->cpu_count; cpu++) {
		struct scripted_cpu *each = &script->cpus[cpu];
		uint64_t period_ns = each->period_ns; /* A burst must not reach into the past. */
		uint64_t backlog_ns = now_ns - MIN(each->ticked_ns, now_ns);

		if (period_ns > 0)
			period_ns = MAX(period_ns,
					backlog_ns * script->cpu_count / CAPTURES_PER_DRAIN_MAX);
		while (period_ns > 0 && each->ticked_ns + period_ns <= now_ns) {
			struct capture capture = { .cpu = cpu, .weight_ns = period_ns };

			capture.time_ns = each->ticked_ns += period_ns;
			take_turn(script, &capture);
			sink(context, &capture, MISS_COUNT);
		}
	}
	return 0;
}

static bool check_cpu(void *state, unsigned cpu, struct tick_losses *ret)
{
	(void)state;
	(void)cpu;
	*ret = (struct tick_losses){ 0 };
	return true;
}

const struct register_backend *scripted_registers_from_environment(void)
{
	static const struct register_backend backend = {
		.name = "scripted",
		.open = open_backend,
		.add_cpu = add_cpu,
		.remove_cpu = remove_cpu,
		.set_period = set_period,
		.drain = drain,
		.check_cpu = check_cpu,
		.close = free,
	};

	return getenv("VECMOND_TEST_PROCESSES") ? &backend : NULL;
}
