#include "daemon/commands/doctor/patient.h"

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

int patient_start(struct patient *ret)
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
	*ret = (struct patient){ pid, MOVE_FD(ours) };
	return 0;
}

void patient_release(struct patient *patient)
{
	closep(&patient->gate);
}

void patient_stop(struct patient *patient)
{
	if (patient->pid <= 0)
		return;
	kill(patient->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(patient->pid, NULL, 0));
	closep(&patient->gate);
	patient->pid = 0;
}
