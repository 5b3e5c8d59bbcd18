#include "daemon/formats/json/operations.h"
#include "tests/unit/unit.h"

#include <math.h>

/* Ten seconds, eight of them in floating-point code. */
static struct operations estimate_covering(double seconds)
{
	return (struct operations){
		.counts = { [OPERATION_FLOPS] = 2e9 * seconds, [OPERATION_FMAS] = 1e9 * seconds },
		.margins = { [OPERATION_FLOPS] = 1e8 * seconds },
		.peak_seconds = seconds / 4,
		.cpu_seconds = 10,
		.estimated_seconds = 10,
		.float_seconds = 8,
		.covered_seconds = seconds,
		.user_seconds = 10,
		.replayed_seconds = seconds,
	};
}

static char *json_text_of(const struct operations *operations)
{
	struct json_builder json = json_start();

	json_put_operations(&json, "operations", operations);
	cJSON *built = json_finish(&json);
	char *text = cJSON_PrintUnformatted(built);

	cJSON_Delete(built);
	return text;
}

static struct operations through_json(const struct operations *operations)
{
	struct json_reader reader = { 0 };
	CLEANUP(freep) char *text = json_text_of(operations);
	cJSON *parsed = cJSON_Parse(text);
	struct operations read = json_get_operations(&reader, parsed, "operations");

	ck_assert(parsed && !reader.failed);
	cJSON_Delete(parsed);
	return read;
}

START_TEST(counts_are_withheld_until_half_of_the_code_is_covered)
{
	struct operations sum = estimate_covering(2), more = estimate_covering(8);

	ck_assert(isnan(operations_count(&sum, OPERATION_FLOPS)));
	ck_assert(isnan(operations_peak_share(&sum)));
	ck_assert_str_has(operations_reason(&sum), "not covered");

	operations_add(&sum, &more, 1);
	ck_assert_ptr_null(operations_reason(&sum));
	ck_assert_double_eq(operations_coverage(&sum, OPERATION_FLOPS), 0.625);
	ck_assert_double_eq(operations_flops_per_cpu_second(&sum), 1e9);
	ck_assert_double_eq(operations_error(&sum, OPERATION_FLOPS), 0.05);
	ck_assert_double_eq(operations_peak_share(&sum), 0.125);
}
END_TEST

START_TEST(a_count_with_an_estimate_in_it_is_an_estimate)
{
	struct operations sum = estimate_covering(8), estimate = sum;

	sum.estimated_seconds = 0;
	ck_assert_str_eq(operations_source(&sum), "counted");
	operations_add(&sum, &estimate, 1);
	ck_assert_str_eq(operations_source(&sum), "estimated");
}
END_TEST

START_TEST(json_gives_back_what_it_showed_and_no_more)
{
	struct operations shown = estimate_covering(6), withheld = estimate_covering(2);
	struct operations read = through_json(&shown);

	ck_assert_double_eq(operations_count(&read, OPERATION_FMAS), 6e9);
	ck_assert_double_eq(operations_coverage(&read, OPERATION_FLOPS), 0.75);
	ck_assert_double_eq_tol(operations_error(&read, OPERATION_FLOPS), 0.05, 1e-9);
	ck_assert_double_eq_tol(operations_peak_share(&read), 0.15, 1e-9);

	read = through_json(&withheld);
	ck_assert_double_eq(operations_coverage(&read, OPERATION_FLOPS), 0.25);
	ck_assert(isnan(operations_count(&read, OPERATION_FLOPS)));
	read = through_json(&(struct operations){ 0 });
	ck_assert_ptr_null(operations_source(&read));
}
END_TEST

START_TEST(what_was_stored_shows_the_same_digits_again)
{
	for (unsigned covered = 1; covered <= 8; covered++) {
		struct operations first = { 0 }, whole = estimate_covering(covered);

		operations_add(&first, &whole, 0.18064321);

		struct operations read = through_json(&first);
		CLEANUP(freep) char *before = json_text_of(&first);
		CLEANUP(freep) char *after = json_text_of(&read);

		ck_assert_str_eq(after, before);
	}
}
END_TEST

START_TEST(time_whose_counts_were_not_stored_does_not_go_on_as_covered)
{
	struct operations withheld = estimate_covering(2), later = estimate_covering(8);
	struct operations read = through_json(&withheld), sum = operations_to_resume(&read);

	operations_add(&sum, &later, 3);
	ck_assert_double_eq(operations_coverage(&sum, OPERATION_FLOPS), 0.75);
	ck_assert_double_eq(operations_coverage(&sum, OPERATION_INSTRUCTIONS), 0.6);
	ck_assert_double_eq(operations_count(&sum, OPERATION_FLOPS), 48e9);
	ck_assert_double_eq(operations_peak_share(&sum), 0.15);

	sum = operations_to_resume(&later);
	ck_assert_mem_eq(&sum, &later, sizeof(sum));
}
END_TEST

UNIT_SUITE("operations", counts_are_withheld_until_half_of_the_code_is_covered,
	   a_count_with_an_estimate_in_it_is_an_estimate,
	   json_gives_back_what_it_showed_and_no_more, what_was_stored_shows_the_same_digits_again,
	   time_whose_counts_were_not_stored_does_not_go_on_as_covered)
