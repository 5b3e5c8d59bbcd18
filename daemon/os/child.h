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
