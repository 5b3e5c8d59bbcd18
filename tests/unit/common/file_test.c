#include "tests/unit/unit.h"

#include <vecmond/file.h>

#include <errno.h>

START_TEST(file_is_read_up_to_the_limit_and_no_further)
{
	const char *path = unit_write("file", "12345");
	CLEANUP(freep) char *text = NULL;

	ck_assert_int_eq(file_read(path, 4, &text, NULL), -EFBIG);
	ck_assert_int_eq(file_read("/dev/zero", 1 << 20, &text, NULL), -EFBIG);
	ck_assert_int_eq(file_read(path, 5, &text, NULL), 0);
	ck_assert_str_eq(text, "12345");
}
END_TEST

START_TEST(kernel_file_loses_its_final_newline)
{
	char text[16];

	unit_write("cpu7/online", "1\n");
	ck_assert_int_eq(file_read_short(text, sizeof(text), "%s/cpu%d/online", unit_folder(), 7),
			 1);
	ck_assert_str_eq(text, "1");
}
END_TEST

UNIT_SUITE("file", file_is_read_up_to_the_limit_and_no_further, kernel_file_loses_its_final_newline)
