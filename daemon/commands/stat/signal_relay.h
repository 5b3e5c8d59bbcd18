/* Makes `stat` and its command one process to whoever signals them.
 *
 * A signal that is sent to `stat` alone is passed on. One for the whole process group, or for each
 * process of a batch job, has reached the command already. The two look alike, so a witness sits in
 * the group: a small process that nobody has a reason to signal by itself. */
#pragma once

#include "daemon/os/child.h"

#include <signal.h>
#include <sys/signalfd.h>

struct signal_relay {
	pid_t command;
	struct child witness;
};

/* Call with every signal blocked, and before any thread starts. */
int signal_relay_start(pid_t command, struct signal_relay *ret);

/* Takes a signal that `stat` has received. */
void signal_relay_pass(struct signal_relay *relay, const struct signalfd_siginfo *received);

/* The command has stopped: stops `stat` too, for its shell to see, until either is continued.
 * Returns false, and must be called again, while a SIGCONT is pending for either. Until that has
 * been handled, nothing tells whether it came before the stop or after. */
bool signal_relay_follow_stop(struct signal_relay *relay, int signal);

void signal_relay_done(struct signal_relay *relay);

/* Lets a blocked signal have its default effect on this process. */
void signal_take_default(int number);
