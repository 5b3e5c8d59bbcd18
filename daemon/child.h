/* The unprivileged children, which are this program executed afresh with a role as its argument.
 * A child inherits one socket, standard error and nothing else. */
#pragma once

#include <vecmond/base.h>

#include <sys/types.h>

#define ROLE_SERVER "--internal-server"
#define ROLE_SYMBOLIZER "--internal-symbolizer"

/* The child's end of its SOCK_SEQPACKET socket. It reads end-of-file when the collector dies. */
#define CHILD_SOCKET 3

struct child {
	pid_t pid; /* 0 if there is none. */
	int socket;
};

/* Safe in any thread. The caller reaps the child, with child_stop(). */
int child_start(const char *role, struct child *ret);

/* Kills the child if it still runs, reaps it and closes its socket. Returns its wait status. */
int child_stop(struct child *child);

/* The first call in a child. It becomes user vecmond, or nobody, if it is root, gives up every
 * capability for good, and takes name as its task name. */
int child_drop_privileges(const char *name);

/* From here on, every thread gets EPERM from a system call that is neither in this NULL-terminated
 * list nor needed to manage memory, tell the time, log and exit. Names that this architecture
 * lacks are skipped. */
int child_restrict_calls(const char *const allowed[]);

#define MESSAGE_FDS_MAX 32

/* Sends one message with descriptors, never waiting. */
int message_send(int socket, const void *data, size_t size, const int fds[], size_t fd_count);

/* Receives one message, never waiting. fds has room for *fd_count descriptors, and *fd_count
 * becomes the number received. Returns the size, 0 at end-of-file, or -EMSGSIZE if data or
 * descriptors did not fit. */
ssize_t message_receive(int socket, void *data, size_t size, int fds[], size_t *fd_count);
