#include "daemon/commands/stat/subject.h"

#include <vecmond/proc.h>

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define GRACE_NS (3 * NS_PER_S)
#define GRACE_STEP_MS 10

static void run_command(int gate, char *const command[])
{
	char go;

	if (read(gate, &go, 1) == 1) {
		execvp(command[0], command);
		int error = errno;
		send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

int subject_attach(pid_t pid, struct subject *ret)
{
	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0)
		return -errno;
	*ret = (struct subject){ .pid = pid, .pidfd = pidfd, .gate = -1 };
	return 0;
}

int subject_prepare(char *const command[], struct subject *ret)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	CLEANUP(closep) int ours = pair[0];
	CLEANUP(closep) int theirs = pair[1];

	/* Orphans stay our descendants, and an ignored SIGCHLD would lose the exit status. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	if (pid < 0)
		return -errno;
	if (pid == 0) {
		signal(SIGCHLD, inherited);
		close(ours);
		run_command(theirs, command);
	}

	int r = subject_attach(pid, ret);
	if (r < 0)
		return r;
	ret->gate = MOVE_FD(ours);
	ret->is_child = true;
	return 0;
}

int subject_release(struct subject *subject)
{
	CLEANUP(closep) int gate = MOVE_FD(subject->gate);
	int error = 0;

	if (gate < 0)
		return 0;
	if (send(gate, "", 1, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(read(gate, &error, sizeof(error))) < 0)
		return -errno;
	return -error;
}

/* The command shares our process group, for the sake of job control, so no group signal will do.
 * Returns whether any of them still runs. */
static bool signal_descendants(const struct subject *subject, int signal)
{
	CLEANUP(freep) struct family *family = family_find(getpid());
	bool running = poll(&(struct pollfd){ .fd = subject->pidfd, .events = POLLIN }, 1, 0) == 0;

	kill(subject->pid, signal); /* Also where the kernel lists no children. */
	for (size_t i = 0; family && i < family->count; i++) {
		struct relative each = family->threads[i];
		struct task_status status;

		if (each.pid == getpid() || each.pid == subject->pid)
			continue;
		running |= task_read_status(each.pid, each.tid, &status) == 0 && !status.ended;
		if (each.tid == each.pid)
			kill(each.pid, signal);
	}
	return running;
}

void subject_terminate(const struct subject *subject)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;

	if (!subject->is_child)
		return;
	signal_descendants(subject, SIGTERM);
	while (signal_descendants(subject, 0) && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
		poll(NULL, 0, GRACE_STEP_MS);
	signal_descendants(subject, SIGKILL);
}

int subject_reap(struct subject *subject)
{
	int status = 0;

	if (!TAKE(subject->is_child, false))
		return 0;
	/* The ptrace back end is a thread of this process, so its stops can show here too. */
	while (TEMP_FAILURE_RETRY(waitpid(subject->pid, &status, 0)) > 0 && WIFSTOPPED(status))
		;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void subject_done(struct subject *subject)
{
	closep(&subject->gate);
	closep(&subject->pidfd);
}
