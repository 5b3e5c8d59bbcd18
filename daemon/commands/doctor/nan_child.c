#include "daemon/commands/doctor/nan_child.h"

#include <vecmond/base.h>

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

typedef double lanes __attribute__((vector_size(16)));

static void multiply_nans(pid_t parent)
{
	volatile lanes seed = { NAN, NAN };

	while (getppid() == parent) {
		lanes x = seed, y = seed;

		for (unsigned i = 0; i < 1000000; i++) {
			x *= y;
			y *= x;
		}
		seed = y;
	}
}

int nan_child_start(struct nan_child *ret)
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
		if (read(theirs, &byte, 1) == 0)
			multiply_nans(parent);
		_exit(EXIT_SUCCESS);
	}
	*ret = (struct nan_child){ pid, MOVE_FD(ours) };
	return 0;
}

void nan_child_release(struct nan_child *nan_child)
{
	closep(&nan_child->gate);
}

void nan_child_stop(struct nan_child *nan_child)
{
	if (nan_child->pid <= 0)
		return;
	kill(nan_child->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(nan_child->pid, NULL, 0));
	closep(&nan_child->gate);
	nan_child->pid = 0;
}
