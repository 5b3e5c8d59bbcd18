#include "tests/unit/unit.h"

#include <vecmond/proc.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

START_TEST(status_is_read_past_a_name_that_looks_like_fields)
{
	struct task_status status;

	prctl(PR_SET_NAME, ") Z 1 (\n");
	ck_assert_int_eq(task_read_status(getpid(), gettid(), &status), 0);
	ck_assert_str_eq(status.name, ") Z 1 (\n");
	ck_assert(status.runnable && !status.ended);
	ck_assert_int_eq(status.parent, getppid());
	ck_assert_uint_eq(status.threads, 1);
	ck_assert(status.resident_bytes > 0 && status.resident_bytes < status.virtual_bytes);
}
END_TEST

START_TEST(map_gives_each_field_and_a_deleted_file_its_own_name)
{
	const char *path =
		unit_write("maps", "1000-3000 r-xp 00002000 fe:01 77   /a b.so (deleted)\n"
				   "3000-4000 rw-p 00000000 00:00 0 \n");
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(AT_FDCWD, path);
	struct mapping m;

	ck_assert(memory_map_next(&map, &m));
	ck_assert(m.start == 0x1000 && m.end == 0x3000 && m.executable && m.offset == 0x2000);
	ck_assert(m.device == makedev(0xfe, 1) && m.inode == 77);
	ck_assert_str_eq(m.path, "/a b.so");
	ck_assert(memory_map_next(&map, &m) && !m.executable && m.inode == 0 && !m.path[0]);
	ck_assert(!memory_map_next(&map, &m));
}
END_TEST

/* Says that it runs, as the child that it forks does, and waits to be killed. */
static void *fork_and_wait(void *ready)
{
	if (fork() == 0)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	file_write_fd(*(int *)ready, "", 1);
	pause();
	return NULL;
}

START_TEST(family_has_the_children_of_every_thread)
{
	pthread_t thread;
	int ends[2];
	char byte;

	ck_assert_int_eq(pipe(ends), 0);
	pid_t child = fork();
	if (child == 0) {
		pthread_create(&thread, NULL, fork_and_wait, &ends[1]);
		pause();
	}
	ck_assert(read(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1);
	CLEANUP(freep) struct family *family = family_find(child);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	ck_assert_uint_eq(family->count, 3);
	ck_assert(family->threads[0].tid == child && family->threads[1].pid == child);
	ck_assert(family->threads[2].pid != child && !family->incomplete);
}
END_TEST

UNIT_SUITE("proc", status_is_read_past_a_name_that_looks_like_fields,
	   map_gives_each_field_and_a_deleted_file_its_own_name,
	   family_has_the_children_of_every_thread)
