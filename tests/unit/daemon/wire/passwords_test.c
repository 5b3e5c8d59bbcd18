#include "tests/unit/unit.h"

#include "daemon/wire/passwords.h"

#include <errno.h>

#define SALTED_SECRET "abcdefghijklmnopqrstuu2r9OfJnfCsdneAXAGHnS4UpFFP8WIrW"
#define HASH "$2y$04$" SALTED_SECRET

static int parse(const char *text, struct problem *problem, struct user **ret, size_t *ret_count)
{
	CLEANUP(freep) char *copy = strdup(text);

	return passwords_parse(copy, problem, ret, ret_count);
}

START_TEST(file_as_people_save_it_gives_the_same_users)
{
	CLEANUP(freep) struct user *users = NULL;
	struct problem problem;
	size_t count;

	ck_assert_int_eq(parse("\xef\xbb\xbf"
			       "ann:" HASH "\r\n\r\n# Scrapers\r\n  bo b : " HASH " \t",
			       &problem, &users, &count),
			 0);
	ck_assert_uint_eq(count, 2);
	ck_assert(user_has_password(user_find(users, count, "ann"), "secret"));
	ck_assert(user_has_password(user_find(users, count, "bo b"), "secret"));
	ck_assert(!user_has_password(users, "Secret"));
	ck_assert(!user_has_password(users, ""));
	ck_assert_ptr_null(user_find(users, count, "Ann"));
}
END_TEST

START_TEST(bad_file_is_refused_with_its_line_but_not_its_text)
{
	static const char *const cases[][2] = {
		{ "# Nobody\n", "names no user" },
		{ "\nhunter2", "line 2: expected USER:HASH" },
		{ ":" HASH, "line 1: expected USER:HASH" },
		{ "ann:hunter2", "line 1: the hash is not bcrypt" },
		{ "ann:" HASH "x", "not bcrypt" },
		{ "ann:$2y$03$" SALTED_SECRET, "not bcrypt" },
		{ "ann:$2y$15$" SALTED_SECRET, "cost is above 14" },
		{ "ann:" HASH "\nann:" HASH, "line 2: this user has an earlier line" },
		{ SALTED_SECRET SALTED_SECRET ":" HASH, "longer than 63 bytes" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct problem problem;
		struct user *users;
		size_t count;

		ck_assert_int_eq(parse(cases[i][0], &problem, &users, &count), -EINVAL);
		ck_assert_str_has(problem.reason, cases[i][1]);
		ck_assert_ptr_null(strstr(problem.reason, "hunter2"));
	}
}
END_TEST

UNIT_SUITE("users", file_as_people_save_it_gives_the_same_users,
	   bad_file_is_refused_with_its_line_but_not_its_text)
