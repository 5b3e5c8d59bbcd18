#include "daemon/commands/doctor/test_child.h"

#include <vecmond/base.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

int test_child_start(void (*work)(void *context), void *context, struct test_child *ret)
{
	pid_t parent = getpid();
	int ends[2];
	char byte;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	CLEANUP(closep) int theirs = ends[0];
	CLEANUP(closep) int ours = ends[1];

	pid_t pid = fork();
	if (pid < 0)
		return -errno;
	if (pid == 0) {
		prctl(PR_SET_NAME, "vecmond-doctor");
		closep(&ours);
		if (read(theirs, &byte, 1) == 1)
			while (getppid() == parent)
				work(context);
		_exit(EXIT_SUCCESS);
	}
	*ret = (struct test_child){ pid, MOVE_FD(ours) };
	return 0;
}

void test_child_release(struct test_child *child)
{
	if (write(child->gate, "", 1) == 1)
		closep(&child->gate);
}

void test_child_stop(struct test_child *child)
{
	if (child->pid <= 0)
		return;
	kill(child->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
	closep(&child->gate);
	child->pid = 0;
}
