#include "daemon/workloads/users.h"
#include "tests/unit/unit.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#define LONG_NS (60 * NS_PER_S)
#define PASSWD                                                                                     \
	"root:x:0:0:::\nann:x:1001:100:::\nbob:x:1002:100:::\ncy:x:1003:4:::\ndi:x:900:100:::\n"   \
	"e\x1b[2J:x:1005:100:::\n"

static void put_in_etc(const char *name, const char *text)
{
	char path[32];

	snprintf(path, sizeof(path), "etc/%s", name);
	unit_write(path, text);
}

/* Each test is a process of its own, so this lasts no longer than the test. */
static bool replace_etc(void)
{
	if (unshare(CLONE_NEWNS) < 0) {
		unit_skip("replacing /etc takes a mount namespace");
		return false;
	}
	put_in_etc("nsswitch.conf", "passwd: files\ngroup: files\n");
	put_in_etc("passwd", PASSWD);
	ck_assert_int_eq(chdir(unit_folder()), 0);
	ck_assert_int_eq(mount("", "/", "", MS_REC | MS_PRIVATE, NULL), 0);
	ck_assert_int_eq(mount("etc", "/etc", "", MS_BIND, NULL), 0);
	return true;
}

static struct users *new_users(void)
{
	struct users *users = NULL;

	ck_assert_int_eq(users_new(&users), 0);
	return users;
}

static void check_name_now(struct users *users, uint32_t uid, const char *expected)
{
	char name[USER_NAME_SIZE];

	users_name(users, uid, name);
	ck_assert_str_eq(name, expected);
}

static void check_name(struct users *users, uint32_t uid, const char *expected)
{
	users_name(users, uid, (char[USER_NAME_SIZE]){ 0 });
	users_wait(users, LONG_NS);
	check_name_now(users, uid, expected);
}

START_TEST(user_is_a_harmless_name_or_else_a_number)
{
	CLEANUP(users_freep) struct users *users = new_users();

	if (!replace_etc())
		return;
	check_name(users, 1001, "ann");
	check_name(users, 1005, "e\uFFFD[2J");
	check_name(users, 4000000000, "4000000000");

	/* One is renamed, and the directory no longer answers for the other. */
	put_in_etc("passwd", "anna:x:1001:100:::\n");
	users_refresh(users);
	check_name(users, 1001, "anna");
	check_name(users, 1005, "e\uFFFD[2J");
}
END_TEST

/* Opening a FIFO waits for a writer, as a lookup waits for a dead server. */
START_TEST(directory_that_never_answers_holds_up_no_call)
{
	CLEANUP(users_freep) struct users *users = new_users();
	const uint32_t *uids;

	if (!replace_etc())
		return;
	check_name(users, 1001, "ann");
	ck_assert(unlink("/etc/passwd") == 0 && mkfifo("/etc/passwd", 0600) == 0);
	ck_assert_int_eq(mkfifo("/etc/group", 0600), 0);

	users_refresh(users);
	check_name_now(users, 1002, "1002");
	users_wait(users, 10 * NS_PER_MS);
	check_name_now(users, 1002, "1002");
	check_name_now(users, 1001, "ann");
	ck_assert_uint_eq(users_administrators(users, &uids), 1);
	ck_assert_uint_eq(uids[0], 0);
}
END_TEST

START_TEST(name_that_is_in_use_outlasts_a_flood_of_users)
{
	CLEANUP(users_freep) struct users *users = new_users();

	if (!replace_etc())
		return;
	check_name(users, 1001, "ann");
	check_name(users, 1002, "bob");
	for (uint32_t uid = 100000; uid < 100000 + USERS_MAX; uid++) {
		users_name(users, uid, (char[USER_NAME_SIZE]){ 0 });
		check_name_now(users, 1001, "ann");
	}
	check_name_now(users, 1002, "1002");
	check_name(users, 1002, "bob");
}
END_TEST

static void check_administrators(const char *groups, struct users *users, const uint32_t expected[],
				 size_t count)
{
	const uint32_t *uids;

	put_in_etc("group", groups);
	users_refresh(users);
	users_wait(users, LONG_NS);
	ck_assert_uint_eq(users_administrators(users, &uids), count);
	ck_assert(memcmp(uids, expected, count * sizeof(*uids)) == 0);
}

START_TEST(administrators_are_root_and_the_readers_of_the_journal)
{
	CLEANUP(users_freep) struct users *users = new_users();

	if (!replace_etc())
		return;
	check_administrators("adm:x:4:ann,gone\nsudo:x:27:bob\nsystemd-journal:x:9:di,ann\n", users,
			     (uint32_t[]){ 0, 900, 1001, 1003 }, 4);
	check_administrators("wheel:x:10:root,bob\nAdm:x:4:ann\n", users, (uint32_t[]){ 0, 1002 },
			     2);
}
END_TEST

UNIT_SUITE("user-names", user_is_a_harmless_name_or_else_a_number,
	   directory_that_never_answers_holds_up_no_call,
	   name_that_is_in_use_outlasts_a_flood_of_users,
	   administrators_are_root_and_the_readers_of_the_journal)
