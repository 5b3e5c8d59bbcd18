/* What every unit test file uses. A file ends with one UNIT_SUITE() that lists its tests.
 * CK_RUN_SUITE=NAME runs one suite. */
#pragma once

#include <vecmond/base.h>

#include <check.h>
#include <string.h>

void unit_register(const char *name, const TTest *const tests[], size_t count);

#define UNIT_SUITE(name, ...)                                                                      \
	__attribute__((constructor)) static void register_suite(void)                              \
	{                                                                                          \
		const TTest *const tests[] = { __VA_ARGS__ };                                      \
		unit_register(name, tests, ARRAY_LEN(tests));                                      \
	}

#define ck_assert_str_has(text, part)                                                              \
	ck_assert_msg(strstr(text, part), "\"%s\" does not hold \"%s\"", text, part)

/* An empty folder of this test's own, which is removed when the run ends. */
const char *unit_folder(void);

/* Writes a file under unit_folder(), with any folders that it needs. Returns its path, which is
 * valid until the next call. */
const char *unit_write(const char *relative_path, const char *text);

/* The top of the source tree. */
const char *unit_source_folder(void);

/* The next number of a seeded sequence, for property tests. */
uint64_t unit_random(uint64_t *state);

/* Says that a probe of the host has found something missing that the test needs. The caller then
 * returns, and unless it has failed the test is counted as skipped. */
void unit_skip(const char *why);
