#include "tests/unit/unit.h"

#include <vecmond/cpu_list.h>

#include <errno.h>

START_TEST(list_with_holes_prints_as_the_kernel_writes_it)
{
	struct cpu_list list;
	char text[64];

	ck_assert_int_eq(cpu_list_parse(" 130, 0 ,2 - 3,62-65\n", &list), 0);
	cpu_list_format(&list, text, sizeof(text));
	ck_assert_str_eq(text, "0,2-3,62-65,130");
	ck_assert_uint_eq(cpu_list_count(&list), 8);
}
END_TEST

START_TEST(malformed_lists_are_refused)
{
	struct cpu_list list;

	ck_assert_int_eq(cpu_list_parse("3-1", &list), -EINVAL);
	ck_assert_int_eq(cpu_list_parse("1-", &list), -EINVAL);
	ck_assert_int_eq(cpu_list_parse("-1", &list), -EINVAL);
	ck_assert_int_eq(cpu_list_parse("1,,2", &list), -EINVAL);
	ck_assert_int_eq(cpu_list_parse("0-99999999999999999999", &list), -ERANGE);
}
END_TEST

UNIT_SUITE("cpu_list", list_with_holes_prints_as_the_kernel_writes_it, malformed_lists_are_refused)
