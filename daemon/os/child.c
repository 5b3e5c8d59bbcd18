#include "daemon/os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A signal to the whole process group or unit is for the parent, which ends its children itself.
 * A child that stopped before its execve() would also keep the parent from stopping. */
static const int parents_signals[] = { SIGHUP, SIGINT, SIGTSTP, SIGTTIN, SIGTTOU };

/* Returns a positive errno, as posix_spawn() does. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, int socket)
{
	int r = posix_spawn_file_actions_adddup2(actions, socket, CHILD_SOCKET);

	/* libperf's descriptors lack close-on-exec. */
	if (r == 0)
		r = posix_spawn_file_actions_addclosefrom_np(actions, CHILD_SOCKET + 1);
	if (r == 0)
		r = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
	if (r == 0)
		r = posix_spawn_file_actions_adddup2(actions, STDIN_FILENO, STDOUT_FILENO);
	return r;
}

static int spawn(const char *role, int socket, pid_t *ret)
{
	CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	char *const argv[] = { "vecmond", (char *)role, NULL };
	sigset_t blocked;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	int r = arrange_descriptors(&actions, socket);
	if (r != 0)
		return -r;

	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_LEN(parents_signals); i++)
		sigaddset(&blocked, parents_signals[i]);
	posix_spawnattr_setsigmask(&attributes, &blocked);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	/* This path stays the running program after a package upgrade, so both ends always agree on
	 * their messages. */
	return -posix_spawn(ret, "/proc/self/exe", &actions, &attributes, argv, environ);
}

int child_start(const char *role, struct child *ret)
{
	int pair[2];
	pid_t pid = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	CLEANUP(closep) int ours = pair[0];
	CLEANUP(closep) int theirs = pair[1];

	int r = spawn(role, theirs, &pid);
	if (r < 0)
		return r;
	*ret = (struct child){ .pid = pid, .socket = MOVE_FD(ours) };
	return 0;
}

int child_stop(struct child *child)
{
	int status = 0;

	if (child->pid <= 0)
		return 0;
	/* Without CAP_KILL the signal is refused, and the end of its socket stops the child. */
	kill(child->pid, SIGKILL);
	closep(&child->socket);
	TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
	child->pid = 0;
	return status;
}
