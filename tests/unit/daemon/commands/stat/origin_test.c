#include "daemon/commands/stat/origin.h"

#include "tests/unit/unit.h"

#define STEP_MS 25

static struct birth table[8];
static struct births births = { .each = table };
static struct finding finding = { .kind = KIND_NAN, .severity = SEVERITY_CRITICAL };

static const struct newborn invalid = { .value = BIRTH_NAN };
static const struct newborn of_infinities = { .value = BIRTH_NAN, .infinities = 1 };
static const struct newborn overflow = { .value = BIRTH_INF, .overflow = true, .infinities = 1 };
static const struct newborn other_infinity = { .value = BIRTH_INF, .infinities = 2 };

/* Returns its mark. */
static uint16_t born(uint64_t ms, struct newborn newborn)
{
	table[births.count++] = (struct birth){ .first = newborn, .own_ns = ms * NS_PER_MS };
	return births.count;
}

/* Every nth sample is like this one, and the rest are clean. */
static void sample(uint64_t from_ms, uint64_t to_ms, unsigned nth, struct spread_sample like)
{
	for (uint64_t ms = from_ms; ms < to_ms; ms += STEP_MS) {
		struct spread_sample next = ms / STEP_MS % nth ? (struct spread_sample){ 0 } : like;

		next.own_ns = next.time_ns = ms * NS_PER_MS;
		spread_add(&births.spread, &next);
	}
}

/* Healthy for five seconds, and then not. */
static void fail_with(struct spread_sample like)
{
	sample(0, 5000, 1, (struct spread_sample){ 0 });
	sample(5000, 7000, 1, like);
}

static void expect(unsigned mark, enum origin_basis basis)
{
	struct origin origin = origin_find(
		&births, &(struct snapshot){ .findings = &finding, .finding_count = 1 });

	ck_assert_ptr_eq(origin.birth, mark ? &table[mark - 1] : NULL);
	ck_assert_int_eq(origin.basis, basis);
	spread_done(&births.spread);
}

START_TEST(mark_outweighs_the_order)
{
	uint16_t bug = born(1000, invalid);

	born(4990, invalid);
	fail_with((struct spread_sample){ .nan = true, .mark = bug });
	expect(bug, BASIS_MARKED);
}
END_TEST

START_TEST(harmless_mark_that_is_seen_all_along_is_not_blamed)
{
	uint16_t harmless = born(10, invalid), bug = born(4990, invalid);

	sample(0, 5000, 5, (struct spread_sample){ .nan = true, .mark = harmless });
	sample(5000, 5500, 1, (struct spread_sample){ .nan = true, .generated = true });
	expect(bug, BASIS_ORDER);
}
END_TEST

START_TEST(old_birth_does_not_explain_unmarked_nans)
{
	born(10, invalid);
	fail_with((struct spread_sample){ .nan = true, .generated = true });
	expect(0, BASIS_UNKNOWN);
}
END_TEST

START_TEST(first_overflow_of_a_cascade_is_the_origin)
{
	born(100, overflow);
	uint16_t first = born(4700, overflow);
	born(4850, overflow);

	fail_with((struct spread_sample){ .nan = true, .mark = born(4990, of_infinities) });
	expect(first, BASIS_ORDER);
}
END_TEST

START_TEST(infinity_of_another_type_is_no_parent)
{
	born(4980, other_infinity);
	uint16_t bug = born(4990, of_infinities);

	fail_with((struct spread_sample){ .nan = true, .mark = bug });
	expect(bug, BASIS_MARKED);
}
END_TEST

START_TEST(one_nan_whose_mark_fills_the_samples_is_the_origin_without_a_warning)
{
	finding.severity = SEVERITY_INFO;
	fail_with((struct spread_sample){ .nan = true, .mark = born(4990, invalid) });
	table[0].count = 1;
	expect(1, BASIS_MARKED);
}
END_TEST

START_TEST(finding_for_information_has_no_origin)
{
	finding.severity = SEVERITY_INFO;
	fail_with((struct spread_sample){ .nan = true, .mark = born(4990, invalid) });
	table[0].count = 500; /* As when missing values are made, and then used. */
	expect(0, BASIS_NO_FINDING);
}
END_TEST

START_TEST(fatal_trap_outweighs_a_finding)
{
	fail_with((struct spread_sample){ .nan = true, .mark = born(4990, invalid) });
	uint16_t trap = born(7000, other_infinity);

	table[trap - 1].fatal = true;
	expect(trap, BASIS_TRAP);
}
END_TEST

START_TEST(birth_before_the_failure_of_a_child_explains_only_a_command_that_failed)
{
	finding.severity = SEVERITY_INFO;
	born(10, invalid);
	table[born(4990, invalid) - 1].before_failure = true;
	expect(0, BASIS_NO_FINDING);
	births.spread = (struct spread){ 0 };
	births.command_failed = true;
	expect(2, BASIS_FAILURE);
}
END_TEST

START_TEST(birth_is_not_said_to_have_died_out_without_later_samples)
{
	const struct birth *birth = &table[born(1000, invalid) - 1];
	const struct origin none = { 0 };

	table[0].marked = true;
	sample(0, 1200, 1, (struct spread_sample){ 0 });
	ck_assert_int_eq(origin_has_spread(&births, &none, birth), SPREAD_UNKNOWN);
	sample(1200, 2000, 1, (struct spread_sample){ 0 });
	ck_assert_int_eq(origin_has_spread(&births, &none, birth), SPREAD_NO);
	spread_done(&births.spread);
}
END_TEST

UNIT_SUITE("origin", one_nan_whose_mark_fills_the_samples_is_the_origin_without_a_warning,
	   fatal_trap_outweighs_a_finding,
	   birth_before_the_failure_of_a_child_explains_only_a_command_that_failed,
	   birth_is_not_said_to_have_died_out_without_later_samples, mark_outweighs_the_order,
	   harmless_mark_that_is_seen_all_along_is_not_blamed,
	   old_birth_does_not_explain_unmarked_nans, first_overflow_of_a_cascade_is_the_origin,
	   infinity_of_another_type_is_no_parent, finding_for_information_has_no_origin)
