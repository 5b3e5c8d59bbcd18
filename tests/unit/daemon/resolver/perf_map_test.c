#include "daemon/resolver/perf_map.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>

static const char *name_in(const char *text, uint64_t address)
{
	static struct jit_name wanted;
	CLEANUP(closep) int fd = open(unit_write("perf.map", text), O_RDONLY | O_CLOEXEC);

	wanted = (struct jit_name){ .address = address };
	perf_map_name(fd, &wanted, 1);
	return wanted.name;
}

START_TEST(last_whole_line_that_holds_the_address_names_it)
{
	const char *text = "1000 20 old\n"
			   "nonsense\n"
			   "0x0000000000001000 0x0000000000000010 void Grid.step(int)\r\n"
			   "2000 10 \x1b[2J\n"
			   "1000 10 still being writ";

	ck_assert_str_eq(name_in(text, 0x100f), "void Grid.step(int)");
	ck_assert_str_eq(name_in(text, 0x1010), "old");
	ck_assert_str_eq(name_in(text, 0x1020), "");
	ck_assert_str_eq(name_in(text, 0x2000), "\ufffd[2J");
}
END_TEST

START_TEST(endless_line_is_passed_over)
{
	static char text[100000];

	memset(text, '1', sizeof(text));
	memcpy(text + sizeof(text) - 19, "1 1 x\n10 10 after\n", 19);
	ck_assert_str_eq(name_in(text, 0x10), "after");
}
END_TEST

START_TEST(another_users_map_is_refused)
{
	CLEANUP(closep) int self = open("/proc/self", O_PATH | O_CLOEXEC);
	char path[32];

	if (geteuid() != 0)
		return unit_skip("only root can give a file away");
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	CLEANUP(closep) int file = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
	ck_assert_int_ge(file, 0);
	bool written = write(file, "1 1 x\n", 6) == 6;
	CLEANUP(closep) int own = perf_map_open(self);
	int foreign = fchown(file, 65534, 65534) == 0 ? perf_map_open(self) : 0;

	unlink(path);
	ck_assert(written && own >= 0);
	ck_assert_int_eq(foreign, -EPERM);
}
END_TEST

UNIT_SUITE("perf_map", last_whole_line_that_holds_the_address_names_it, endless_line_is_passed_over,
	   another_users_map_is_refused)
