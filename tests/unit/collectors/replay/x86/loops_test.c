/* Whole tries, on loops whose work is known. */
#include "tests/unit/collectors/replay/x86/stepper.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <math.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#define LENGTH 4096
#define CODE(name, body)                                                                           \
	void name(void);                                                                           \
	extern const char name##_mark[];                                                           \
	__asm__(".pushsection .text\n" #name ":\n" body "ret\n.popsection\n")
/* The fuzzer's instrumentation branches on counters that have changed by the time of a replay. */
#ifdef __clang__
#define KERNEL                                                                                     \
	__attribute__((noinline, no_sanitize("address", "undefined", "coverage"))) static void
#else
#define KERNEL __attribute__((noinline, no_sanitize("address", "undefined"))) static void
#endif

double replay_test_numbers[3 * LENGTH] __attribute__((aligned(64)));
static int indexes[LENGTH];
static struct stepped stepped;
static volatile double sink;
static volatile int size = 40;

static struct replay_result replay_with(struct replay_request request)
{
	CLEANUP(replayer_freep) struct replayer *replayer = NULL;
	struct replay_result result;

	ck_assert_int_eq(replayer_new(&replayer), 0);
	replay(replayer, &request, &result);
	return result;
}

static void expect_outcome(enum replay_outcome outcome)
{
	ck_assert_str_eq(replay_outcome_name(replay_with(stepped_request(&stepped)).outcome),
			 replay_outcome_name(outcome));
}

/* Replays with and without jumps. Both must count the instructions that the CPU ran. */
static struct replay_result replay_both_ways(void)
{
	struct replay_request request = stepped_request(&stepped);

	request.never_jump = true;
	struct replay_result plain = replay_with(request);

	request.never_jump = false;
	request.describe_loop = true;
	struct replay_result result = replay_with(request);

	ck_assert_str_eq(replay_outcome_name(plain.outcome), "counted");
	ck_assert_str_eq(replay_outcome_name(result.outcome), "counted");
	for (int gap = 0; gap < 2; gap++)
		ck_assert_uint_eq(result.gaps[gap].instructions,
				  stepped.instructions[gap + 1] - stepped.instructions[gap]);
	ck_assert_mem_eq(result.gaps, plain.gaps, sizeof(result.gaps));
	return result;
}

#define PASSES 500
#define REPLAY_PASSES(name) (sample_passes(name, name##_mark), replay_both_ways())

static void sample_passes(void (*function)(void), const void *mark)
{
	step_through(function, mark, (uint64_t[]){ 3, 203, 3 + PASSES }, &stepped);
}

CODE(triad_sse, "lea replay_test_numbers(%rip), %rdi\n xor %eax, %eax\n"
		"triad_sse_mark: movapd (%rdi,%rax), %xmm0\n mulpd %xmm1, %xmm0\n"
		"addpd 32768(%rdi,%rax), %xmm0\n movapd %xmm0, 65536(%rdi,%rax)\n"
		"sqrtss %xmm3, %xmm2\n add $16, %rax\n cmp $32768, %rax\n jne triad_sse_mark\n");

START_TEST(lanes_are_counted_by_class_and_precision)
{
	struct replay_result result = REPLAY_PASSES(triad_sse);
	struct replay_counts right = { .instructions = 8 * PASSES, .bytes = 48 * PASSES };

	right.lanes[CLASS_FP_ADD][ELEMENT_F64] = right.lanes[CLASS_FP_MUL][ELEMENT_F64] =
		2 * PASSES;
	right.lanes[CLASS_FP_DIV][ELEMENT_F32] = PASSES;
	ck_assert_mem_eq(&result.total, &right, sizeof(right));
	ck_assert(result.within_call);
	ck_assert_uint_eq(result.loop.address, (uintptr_t)triad_sse_mark);
	ck_assert_uint_eq(result.loop.passes, PASSES);
	ck_assert_uint_eq(result.loop.chain_cycles, 0);
	ck_assert(!result.loop.branches_on_data && !result.loop.stores_by_index &&
		  !result.loop.strided);
	/* It is followed to its end, over three arrays. */
	ck_assert_uint_ge(result.loop.reach_bytes, sizeof(replay_test_numbers) - 3 * 4096);
	ck_assert_uint_lt(result.loop.fresh_bytes, sizeof(replay_test_numbers) / 2);
}
END_TEST

CODE(sum_avx2,
     "mov $600, %ecx\n"
     "sum_avx2_mark: vfmadd231ps %ymm1, %ymm2, %ymm0\n dec %ecx\n jg sum_avx2_mark\n vzeroupper\n");
CODE(recurrence_avx2, "mov $600, %ecx\n"
		      "recurrence_avx2_mark: vfmadd213sd %xmm1, %xmm2, %xmm0\n sub $1, %ecx\n jnc "
		      "recurrence_avx2_mark\n");

START_TEST(a_chain_is_told_from_a_sum)
{
	if (!__builtin_cpu_supports("fma")) {
		unit_skip("no FMA");
		return;
	}

	struct replay_result result = REPLAY_PASSES(sum_avx2);

	ck_assert_uint_eq(result.total.lanes[CLASS_FP_FMA][ELEMENT_F32], 8 * PASSES);
	ck_assert_uint_eq(replay_flops(&result.total), 16 * PASSES);
	ck_assert(result.loop.chain_cycles == 4 && result.loop.chain_is_sum);
	result = REPLAY_PASSES(recurrence_avx2);
	ck_assert(result.loop.chain_cycles == 4 && !result.loop.chain_is_sum);
}
END_TEST

/* Each pass of the outer loop has 20 additions of 3 lanes, and one masked by a comparison. */
CODE(masked, "mov $600, %edx\n"
	     "masked_mark: mov $7, %eax\n kmovb %eax, %k1\n mov $20, %ecx\n"
	     "1: vaddpd %zmm1, %zmm2, %zmm0{%k1}\n dec %ecx\n jnz 1b\n"
	     "vcmppd $11, %zmm1, %zmm2, %k2\n vmulps %zmm1, %zmm2, %zmm3{%k2}{z}\n"
	     "dec %edx\n jnz masked_mark\n vzeroupper\n");

START_TEST(lanes_that_a_mask_switches_off_do_not_count)
{
	if (!__builtin_cpu_supports("avx512dq")) {
		unit_skip("no AVX-512");
		return;
	}
	step_through(masked, masked_mark, (uint64_t[]){ 1, 21, 51 }, &stepped);

	struct replay_result result = replay_both_ways();

	ck_assert_uint_eq(result.total.lanes[CLASS_FP_ADD][ELEMENT_F64], 50 * 20 * 3);
	ck_assert_uint_eq(result.total.lanes[CLASS_FP_MUL][ELEMENT_F32], 50 * 16);
}
END_TEST

CODE(stack_counter,
     "movl $0, -20(%rsp)\n"
     "stack_counter_mark: fld1\n fadd %st(0)\n fstp %st(0)\n mov -20(%rsp), %eax\n"
     "inc %eax\n mov %eax, -20(%rsp)\n cmp $600, %eax\n mov $0, %eax\n jl stack_counter_mark\n");

START_TEST(a_long_loop_costs_no_more_than_a_short_one)
{
	sample_passes(stack_counter, stack_counter_mark);
	ck_assert_uint_eq(replay_both_ways().total.lanes[CLASS_FP_ADD][ELEMENT_F80], PASSES);

	/* Move the first sample a million passes back. */
	int32_t counter = -1000000;
	uint64_t short_steps = replay_with(stepped_request(&stepped)).steps;

	memcpy(stepped.stacks[0] + REPLAY_RED_ZONE_BYTES - 20, &counter, 4);
	stepped.samples[1].ran_ns = 9 * 1000000;

	struct replay_result result = replay_with(stepped_request(&stepped));

	ck_assert_int_eq(result.outcome, REPLAY_COUNTED);
	ck_assert_uint_eq(result.gaps[0].lanes[CLASS_FP_ADD][ELEMENT_F80], 202 - counter);
	ck_assert_uint_lt(result.steps, short_steps + 500);
}
END_TEST

CODE(scatter, "lea replay_test_numbers(%rip), %rdi\n xor %ecx, %ecx\n"
	      "scatter_mark: movzbl (%rdi,%rcx,8), %eax\n movsd (%rdi,%rcx,8), %xmm0\n"
	      "xorpd %xmm1, %xmm1\n comisd %xmm1, %xmm0\n jbe 1f\n"
	      "mulsd %xmm0, %xmm0\n movsd %xmm0, 32768(%rdi,%rax,8)\n"
	      "1: inc %ecx\n cmp $600, %ecx\n jb scatter_mark\n");

START_TEST(a_branch_on_floats_is_followed)
{
	for (int i = 0; i < LENGTH; i++)
		replay_test_numbers[i] = i % 4 ? i / 7.0 : -1;

	struct replay_result result = REPLAY_PASSES(scatter);

	ck_assert_uint_eq(replay_flops(&result.total), PASSES * 3 / 4);
	ck_assert(result.loop.branches_on_data && result.loop.stores_by_index);
}
END_TEST

/* Counts in RSI the numbers above one that the outer loop keeps in XMM1. XMM2 stays 0. */
CODE(counting,
     "lea replay_test_numbers(%rip), %rdi\n xor %esi, %esi\n xorpd %xmm2, %xmm2\n"
     "movq $60, -8(%rsp)\n"
     "2: mov -8(%rsp), %rdx\n movsd (%rdi,%rdx,8), %xmm1\n xor %ecx, %ecx\n"
     "counting_mark: movsd (%rdi,%rcx,8), %xmm0\n subsd %xmm1, %xmm0\n"
     "comisd %xmm2, %xmm0\n jbe 1f\n inc %rsi\n"
     "1: inc %ecx\n cmp $20, %ecx\n jb counting_mark\n dec %rdx\n mov %rdx, -8(%rsp)\n jnz 2b\n");

START_TEST(samples_without_vectors_borrow_those_of_the_last)
{
	for (int i = 0; i < LENGTH; i++)
		replay_test_numbers[i] = i * 7 % 20;
	step_through(counting, counting_mark, (uint64_t[]){ 10, 310, 750 }, &stepped);
	stepped.samples[0].registers = stepped.samples[1].registers = NULL;

	struct replay_result result = replay_with(stepped_request(&stepped));

	ck_assert_str_eq(replay_outcome_name(result.outcome), "counted");
	ck_assert_uint_eq(replay_flops(&result.total), 740);
	stepped.samples[2].registers = NULL;
	expect_outcome(REPLAY_UNKNOWN_BRANCH);
}
END_TEST

CODE(clock_branch, "mov $600, %ecx\n"
		   "clock_branch_mark: rdtsc\n test $64, %eax\n jz 1f\n addsd %xmm0, %xmm0\n"
		   "1: dec %ecx\n jnz clock_branch_mark\n");
CODE(system_call,
     "mov $600, %edx\n"
     "system_call_mark: mov $39, %eax\n syscall\n nop\n nop\n dec %edx\n jnz system_call_mark\n");
CODE(pausing, "mov $600, %ecx\n pausing_mark: pause\n dec %ecx\n jnz pausing_mark\n");

static bool read_nothing(void *context, uint64_t address, uint8_t *page)
{
	(void)context, (void)address, (void)page;
	return false;
}

START_TEST(what_cannot_be_known_is_never_guessed)
{
	sample_passes(clock_branch, clock_branch_mark);
	expect_outcome(REPLAY_UNKNOWN_BRANCH);
	sample_passes(system_call, system_call_mark);
	expect_outcome(REPLAY_SYSTEM_CALL);

	sample_passes(triad_sse, triad_sse_mark);
	struct replay_request request = stepped_request(&stepped);

	request.memory.read_page = read_nothing;
	ck_assert_int_eq(replay_with(request).outcome, REPLAY_UNREADABLE);
	request = stepped_request(&stepped);
	request.never_jump = true;
	request.steps_max = 1000;
	ck_assert_int_eq(replay_with(request).outcome, REPLAY_TOO_COSTLY);

	stepped.samples[2].ran_ns *= 3;
	expect_outcome(REPLAY_DISAGREED);
	/* As if a caller's loop had come round in between. */
	stepped.stacks[1][1000] ^= 1;
	stepped.samples[1].ran_ns = 100;
	expect_outcome(REPLAY_NO_MATCH);
}
END_TEST

/* The caller branches on what replay cannot know, as an interpreter does on memory that has since
 * changed. */
CODE(ending_calls, "mov $3, %edx\n 1: mov $100, %ecx\n call ending_calls_mark\n"
		   "mov %ss, %eax\n test %eax, %eax\n jz 2f\n dec %edx\n jnz 1b\n ret\n"
		   "ending_calls_mark: dec %ecx\n jnz ending_calls_mark\n 2: ");

START_TEST(a_failure_beyond_the_end_of_a_call_is_told_from_one_within)
{
	step_through(ending_calls, ending_calls_mark, (uint64_t[]){ 3, 43, 113 }, &stepped);
	struct replay_result result = replay_with(stepped_request(&stepped));

	ck_assert_int_eq(result.outcome, REPLAY_UNKNOWN_BRANCH);
	ck_assert(!result.within_call && result.has_first_half);
	ck_assert_uint_eq(result.gaps[0].instructions, 2 * 40);

	struct replay_request request = stepped_request(&stepped);

	request.stay_in_call = true;
	ck_assert_int_eq(replay_with(request).outcome, REPLAY_LEFT_CALL);

	sample_passes(clock_branch, clock_branch_mark);
	ck_assert(replay_with(stepped_request(&stepped)).within_call);
}
END_TEST

CODE(five_hundred_sums, "mov $500, %ecx\n five_hundred_sums_mark: addsd %xmm0, %xmm0\n"
			"dec %ecx\n jnz five_hundred_sums_mark\n");

/* Between its loops it reads the time in two ways, and wakes the threads that wait for a word. */
KERNEL timed_loops(void)
{
	static int word;
	int (*volatile read_clock)(clockid_t, struct timespec *) =
		dlsym(dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD), "__vdso_clock_gettime");

	for (int round = 0; round < 20; round++) {
		struct timespec now;
		long woken = SYS_futex;

		five_hundred_sums();
		__asm__ volatile("syscall\n nop"
				 : "+a"(woken)
				 : "D"(&word), "S"(FUTEX_WAKE_PRIVATE), "d"(1)
				 : "rcx", "r11");
		if (woken < 0 || read_clock(CLOCK_MONOTONIC, &now) < 0 || now.tv_nsec < 0 ||
		    __builtin_ia32_rdtsc() == 1)
			return;
	}
}

START_TEST(a_look_at_the_time_does_not_end_a_try)
{
	step_through(timed_loops, five_hundred_sums_mark, (uint64_t[]){ 300, 800, 1700 }, &stepped);
	struct replay_request request = stepped_request(&stepped);

	request.vdso = getauxval(AT_SYSINFO_EHDR);
	struct replay_result result = replay_with(request);

	ck_assert_str_eq(replay_outcome_name(result.outcome), "counted");
	ck_assert_uint_eq(replay_flops(&result.total), 1400);
}
END_TEST

START_TEST(waiting_is_told_from_work)
{
	ck_assert(REPLAY_PASSES(pausing).waits);
	ck_assert(!REPLAY_PASSES(triad_sse).waits);
	stepped.samples[1] = stepped.samples[2] = stepped.samples[0];
	ck_assert(replay_with(stepped_request(&stepped)).waits);
}
END_TEST

KERNEL multiply_matrices(void)
{
	const double *a = replay_test_numbers, *b = a + LENGTH;
	int n = size;

	for (int i = 0; i < n; i++)
		for (int j = 0; j < n; j++)
			for (int k = n - 1; k >= j / 2; k--)
				replay_test_numbers[2 * LENGTH + i * n + j] +=
					a[i * n + k] * b[k * n + j];
}

KERNEL sparse_product(void)
{
	for (int row = 0; row < LENGTH - 20; row++) {
		double sum = 0;

		for (int i = row; i < row + indexes[row] % 20; i++)
			sum += replay_test_numbers[i] * replay_test_numbers[indexes[i]];
		replay_test_numbers[LENGTH + row] = sum;
	}
}

KERNEL pairs_within_cutoff(void)
{
	const double *x = replay_test_numbers;

	for (int i = 0; i < LENGTH; i++)
		for (int j = 0; j < size; j++) {
			double distance = x[i] - x[indexes[j]];

			if (distance * distance < 0.1)
				sink += sqrt(distance * distance + 1);
		}
}

/* Through the PLT, into vectorised string functions, REP MOVS and thread-local storage. */
KERNEL library_calls(void)
{
	static char text[] = "a text that is longer than one vector, by some way";
	static __thread volatile int step = 1;
	/* ASan wraps strlen() in code of its own, and leaves this alone. */
	void *(*volatile find)(const void *, int) = rawmemchr;

	for (int i = 0; i < LENGTH; i += step) {
		char copy[24] = "";
		void *to = copy, *from = text + i % 20;
		size_t count = sizeof(copy);

		__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count)::"memory");
		if (copy[5] == ' ' || ((uintptr_t)find(text + i % 16, 'e') & 1))
			sink = cbrt(replay_test_numbers[i]);
	}
}

START_TEST(compiled_code_is_counted_exactly_wherever_the_samples_fall)
{
	void (*const kernels[])(void) = { multiply_matrices, sparse_product, pairs_within_cutoff,
					  library_calls };
	uint64_t seed = 7;

	for (int i = 0; i < LENGTH; i++) {
		indexes[i] = unit_random(&seed) % LENGTH;
		replay_test_numbers[i] = indexes[i] / (double)LENGTH;
	}
	for (size_t i = 0; i < ARRAY_LEN(kernels); i++) {
		kernels[i](); /* The dynamic linker has its work to do only once. */
		for (int round = 0; round < 4; round++) {
			uint64_t first = 100 + unit_random(&seed) % 500;
			uint64_t second = first + 1000 + unit_random(&seed) % 500;

			step_through(kernels[i], NULL, (uint64_t[]){ first, second, second + 1999 },
				     &stepped);
			ck_assert_uint_gt(replay_both_ways().total.instructions, 0);
		}
	}
}
END_TEST

UNIT_SUITE("replay-loops", lanes_are_counted_by_class_and_precision, a_chain_is_told_from_a_sum,
	   lanes_that_a_mask_switches_off_do_not_count, a_long_loop_costs_no_more_than_a_short_one,
	   a_branch_on_floats_is_followed, samples_without_vectors_borrow_those_of_the_last,
	   what_cannot_be_known_is_never_guessed, waiting_is_told_from_work,
	   a_look_at_the_time_does_not_end_a_try,
	   a_failure_beyond_the_end_of_a_call_is_told_from_one_within,
	   compiled_code_is_counted_exactly_wherever_the_samples_fall)
