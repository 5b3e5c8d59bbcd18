#include "daemon/os/replace_file.h"
#include "tests/unit/unit.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static void enter_folder(void)
{
	ck_assert_int_eq(chdir(unit_folder()), 0);
}

static int put(const char *path, const char *text)
{
	return replace_file(path, text, strlen(text), 0666);
}

static void assert_holds(const char *path, const char *expected)
{
	CLEANUP(freep) char *text = NULL;

	ck_assert_int_eq(file_read(path, 100, &text, NULL), 0);
	ck_assert_str_eq(text, expected);
}

static mode_t mode_of(const char *path)
{
	struct stat file;

	ck_assert_int_eq(lstat(path, &file), 0);
	return file.st_mode;
}

START_TEST(links_and_modes_stay)
{
	enter_folder();
	umask(022);
	ck_assert(mkdir("sub", 0700) == 0 && symlink("sub/inner", "outer") == 0 &&
		  symlink("file", "sub/inner") == 0);
	ck_assert_int_eq(put("outer", "first"), 0);
	ck_assert_uint_eq(mode_of("sub/file"), S_IFREG | 0644);

	ck_assert_int_eq(chmod("sub/file", 0660), 0);
	ck_assert_int_eq(put("outer", "2nd"), 0);
	ck_assert_uint_eq(mode_of("sub/file"), S_IFREG | 0660);
	ck_assert(S_ISLNK(mode_of("outer")) && S_ISLNK(mode_of("sub/inner")));
	assert_holds("sub/file", "2nd");
}
END_TEST

START_TEST(pipes_and_open_files_are_appended_to)
{
	char path[32], text[8] = "";

	enter_folder();
	ck_assert_int_eq(mkfifo("pipe", 0600), 0);
	CLEANUP(closep) int reader = open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ck_assert_int_eq(put("pipe", "report"), 0);
	ck_assert_int_eq(read(reader, text, sizeof(text)), 6);

	ck_assert_int_eq(put("log", "output, "), 0);
	CLEANUP(closep) int log = open("log", O_WRONLY | O_CLOEXEC);
	TEXT_FORMAT(path, "/dev/fd/%d", log);
	ck_assert_int_eq(put(path, "report"), 0);
	assert_holds("log", "output, report");
}
END_TEST

START_TEST(failed_write_leaves_the_old_file_and_no_other)
{
	struct rlimit before, small;
	glob_t found;

	enter_folder();
	ck_assert_int_eq(put("file", "good"), 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	small = (struct rlimit){ 6, before.rlim_max };
	setrlimit(RLIMIT_FSIZE, &small);
	int r = put("file", "far too long");
	setrlimit(RLIMIT_FSIZE, &before);

	ck_assert_int_eq(r, -EFBIG);
	assert_holds("file", "good");
	ck_assert_int_eq(glob(REPLACE_FILE_PREFIX "*", 0, NULL, &found), GLOB_NOMATCH);
}
END_TEST

START_TEST(writable_file_in_a_closed_folder_is_overwritten)
{
	int status;

	enter_folder();
	ck_assert_int_eq(put("file", "the older text"), 0);
	ck_assert(chmod("file", 0666) == 0 && chmod(".", 0555) == 0);
	pid_t user = fork();
	if (user == 0)
		_exit((getuid() == 0 && setuid(65534) < 0) || put("file", "new") < 0 ||
		      replace_file_check("other") != -EACCES);
	ck_assert(waitpid(user, &status, 0) == user && chmod(".", 0700) == 0);
	ck_assert_int_eq(status, 0);
	assert_holds("file", "new");
}
END_TEST

START_TEST(check_names_the_obstacle_and_makes_nothing)
{
	enter_folder();
	ck_assert_int_eq(replace_file_check("new"), 0);
	ck_assert_int_lt(access("new", F_OK), 0);
	ck_assert_int_eq(replace_file_check("absent/new"), -ENOENT);
	ck_assert_int_eq(replace_file_check(""), -ENOENT);
	ck_assert_int_eq(replace_file_check("."), -EISDIR);
}
END_TEST

UNIT_SUITE("replace_file", links_and_modes_stay, pipes_and_open_files_are_appended_to,
	   failed_write_leaves_the_old_file_and_no_other,
	   writable_file_in_a_closed_folder_is_overwritten,
	   check_names_the_obstacle_and_makes_nothing)
