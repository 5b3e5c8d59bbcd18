/* What replay tells of a hot loop, on loops whose instructions are known. */
#include "tests/unit/collectors/replay/x86/stepper.h"
#include "tests/unit/unit.h"

/* A function with a loop of 600 passes. RBX counts them, and R12 points at the numbers. */
#define LOOP(name, body)                                                                           \
	void name(void);                                                                           \
	extern const char name##_mark[];                                                           \
	__asm__(".pushsection .text\n" #name ": push %rbx\n push %r12\n push %r13\n"               \
		"lea hot_loop_numbers(%rip), %r12\n xor %ebx, %ebx\n" #name "_mark:\n" body        \
		"inc %rbx\n cmp $600, %rbx\n jne " #name "_mark\n"                                 \
		"pop %r13\n pop %r12\n pop %rbx\n ret\n.popsection\n")
#define DESCRIBE(name) describe_at(name, name##_mark, (uint64_t[]){ 3, 203, 503 })

double hot_loop_numbers[600 * 32];

static struct replay_loop describe_at(void (*function)(void), const void *mark,
				      const uint64_t when[REPLAY_SAMPLES])
{
	static struct stepped stepped;
	CLEANUP(replayer_freep) struct replayer *replayer = NULL;
	struct replay_result result;

	step_through(function, mark, when, &stepped);

	struct replay_request request = stepped_request(&stepped);

	request.describe_loop = true;
	ck_assert_int_eq(replayer_new(&replayer), 0);
	replay(replayer, &request, &result);
	ck_assert_str_eq(replay_outcome_name(result.outcome), "counted");
	ck_assert(result.loop.found && (!mark || result.loop.address == (uintptr_t)mark));
	return result.loop;
}

LOOP(hot_stencil, "movss (%r12,%rbx,4), %xmm0\n addss 4(%r12,%rbx,4), %xmm0\n mulss %xmm1, %xmm0\n"
		  "sqrtss %xmm0, %xmm0\n movss %xmm0, 8192(%r12,%rbx,4)\n");

START_TEST(work_of_a_pass_is_counted_in_bytes)
{
	const uint32_t right[WORK_COUNT] = {
		[WORK_ADDED] = 4,  [WORK_MULTIPLIED] = 4, [WORK_DIVIDED] = 4 * 4,
		[WORK_LOADED] = 8, [WORK_STORED] = 4,	  [WORK_STREAMED] = 8,
	};
	struct replay_loop loop = DESCRIBE(hot_stencil);

	ck_assert_mem_eq(loop.work, right, sizeof(right));
	ck_assert(loop.lane_bytes == 4 && loop.lanes == 1 && !loop.integers_recur);
}
END_TEST

LOOP(hot_unrolled, "imul $16, %rbx, %rax\n addsd (%r12,%rax), %xmm0\n addsd 8(%r12,%rax), %xmm0\n");
LOOP(hot_fields, "imul $16, %rbx, %rax\n addsd (%r12,%rax), %xmm0\n addsd 8(%r12,%rax), %xmm1\n");
LOOP(hot_column, "imul $256, %rbx, %rax\n addsd (%r12,%rax), %xmm0\n");

START_TEST(unrolled_sum_is_told_from_fields_of_structures_and_from_a_column)
{
	struct replay_loop loop = DESCRIBE(hot_unrolled);

	ck_assert(loop.work[WORK_SUMMED] == 16 && loop.work[WORK_OTHER] == 0 && !loop.strided);
	loop = DESCRIBE(hot_fields);
	ck_assert(loop.work[WORK_SUMMED] == 8 && loop.work[WORK_OTHER] > 0 && !loop.strided);
	ck_assert_uint_eq(loop.work[WORK_STREAMED], 16);
	loop = DESCRIBE(hot_column);
	ck_assert(loop.strided && loop.work[WORK_STREAMED] == 8);
}
END_TEST

LOOP(hot_in_place,
     "movsd (%r12,%rbx,8), %xmm0\n mulsd %xmm1, %xmm0\n movsd %xmm0, (%r12,%rbx,8)\n");
LOOP(hot_sweep, "movsd (%r12,%rbx,8), %xmm0\n mulsd %xmm1, %xmm0\n movsd %xmm0, 8(%r12,%rbx,8)\n");

START_TEST(chain_through_memory_is_seen_wherever_the_samples_fall)
{
	enum { INSTRUCTIONS = 6 };

	for (uint64_t first = 60; first < 60 + INSTRUCTIONS; first++)
		for (uint64_t last = 600; last < 600 + INSTRUCTIONS; last++) {
			const uint64_t when[] = { first, 270, last };

			ck_assert_uint_eq(describe_at(hot_in_place, NULL, when).chain_cycles, 0);
			ck_assert_uint_gt(describe_at(hot_sweep, NULL, when).chain_cycles, 0);
		}
}
END_TEST

LOOP(hot_generator, "imul $5, %r13\n inc %r13\n xorps %xmm0, %xmm0\n cvtsi2sd %r13, %xmm0\n"
		    "mulsd %xmm0, %xmm0\n");
LOOP(hot_tally, "add (%r12,%rbx,8), %r13\n xorps %xmm0, %xmm0\n cvtsi2sd %rbx, %xmm0\n"
		"mulsd %xmm0, %xmm0\n");

START_TEST(generator_of_random_numbers_recurs_and_an_integer_sum_does_not)
{
	ck_assert(DESCRIBE(hot_generator).integers_recur);
	ck_assert(!DESCRIBE(hot_tally).integers_recur);
}
END_TEST

LOOP(hot_check, "movsd (%r12,%rbx,8), %xmm0\n ucomisd %xmm0, %xmm0\n jnp 1f\n ud2\n"
		"1: mulsd %xmm0, %xmm0\n");

START_TEST(branch_that_is_never_taken_is_a_check)
{
	struct replay_loop loop = DESCRIBE(hot_check);

	ck_assert(loop.checks_data && !loop.branches_on_data && !loop.checks_root);
}
END_TEST

__asm__(".pushsection .text\n"
	"hot_with_state: movsd %xmm0, hot_loop_numbers+8192(%rip)\n"
	"hot_pure: push %rbx\n .rept 20\n mulsd %xmm0, %xmm0\n .endr\n pop %rbx\n ret\n"
	".popsection\n");
LOOP(hot_map, "movsd (%r12,%rbx,8), %xmm0\n call hot_pure\n call hot_pure\n"
	      "movsd %xmm0, (%r12,%rbx,8)\n");
LOOP(hot_total, "movsd (%r12,%rbx,8), %xmm0\n call hot_pure\n addsd -64(%rsp), %xmm0\n"
		"movsd %xmm0, -64(%rsp)\n");
LOOP(hot_orbit, "call hot_pure\n");
LOOP(hot_draw, "movsd (%r12,%rbx,8), %xmm0\n call hot_with_state\n");

START_TEST(function_without_a_loop_has_that_of_its_caller)
{
	struct replay_loop loop = DESCRIBE(hot_map);

	ck_assert(loop.calls && !loop.callee_stores && !loop.branches_on_data && !loop.checks_data);
	ck_assert(loop.chain_cycles == 0 && loop.lane_bytes == 8);
	ck_assert(DESCRIBE(hot_total).chain_is_sum);
	loop = DESCRIBE(hot_orbit);
	ck_assert(loop.chain_cycles > 0 && !loop.chain_is_sum);
	ck_assert(DESCRIBE(hot_draw).callee_stores);
}
END_TEST

UNIT_SUITE("replay-hot-loop", work_of_a_pass_is_counted_in_bytes,
	   unrolled_sum_is_told_from_fields_of_structures_and_from_a_column,
	   chain_through_memory_is_seen_wherever_the_samples_fall,
	   generator_of_random_numbers_recurs_and_an_integer_sum_does_not,
	   branch_that_is_never_taken_is_a_check, function_without_a_loop_has_that_of_its_caller)
