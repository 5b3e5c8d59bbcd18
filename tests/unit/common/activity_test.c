#include "tests/unit/unit.h"

#include <vecmond/activity.h>

START_TEST(jobs_functions_are_those_of_its_processes_weighed_by_their_time)
{
	const struct hot_functions rank = {
		{ { .frame.function = 1, .time_share = 0.6, .flops_per_cpu_second = 10 },
		  { .frame.function = 2, .time_share = 0.4 } },
		2
	};
	const struct hot_functions other = {
		{ { .frame.function = 2, .time_share = 0.8, .caller.line = 7, .caller.file = 3 },
		  { .frame.function = 1, .time_share = 0.2, .flops_per_cpu_second = 30 } },
		2
	};
	struct hot_functions sum = { .count = 0 };

	hot_functions_add(&sum, 0, &rank, 100);
	hot_functions_add(&sum, 100, &other, 300);
	ck_assert(sum.count == 2 && sum.items[0].frame.function == 2);
	ck_assert_double_eq_tol(sum.items[0].time_share, 0.7, 1e-9);
	ck_assert_uint_eq(sum.items[0].caller.line, 7);
	ck_assert_double_eq_tol(sum.items[1].flops_per_cpu_second, 20, 1e-9);
}
END_TEST

START_TEST(full_list_keeps_the_hottest_in_order)
{
	struct hot_functions list = { .count = 0 };

	for (unsigned i = 0; i < 11; i++)
		hot_functions_insert(&list, &(struct hot_function){ .time_share = i * 7 % 11 });
	ck_assert_uint_eq(list.count, HOT_FUNCTIONS_MAX);
	for (unsigned i = 0; i < list.count; i++)
		ck_assert_double_eq(list.items[i].time_share, 10 - i);
}
END_TEST

UNIT_SUITE("activity", jobs_functions_are_those_of_its_processes_weighed_by_their_time,
	   full_list_keeps_the_hottest_in_order)
