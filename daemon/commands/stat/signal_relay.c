#include "daemon/commands/stat/signal_relay.h"

#include <vecmond/file.h>

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A sender that goes through a job's processes one by one may come to the witness last. */
#define SWEEP_NS (20 * NS_PER_MS)
#define STOPPED_POLL_MS 20
#define NOT_SEEN (-1)

/* With a signal, the witness takes one such and answers with its sender. */
struct question {
	int signal;
	uint32_t wait_ns;
	bool stopping; /* `stat` is about to stop, and must be woken if the command goes on. */
};

static sigset_t set_of(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	return set;
}

static pid_t take_pending(int signal, uint32_t wait_ns)
{
	sigset_t set = set_of(signal);
	siginfo_t info;

	return sigtimedwait(&set, &info, &(struct timespec){ .tv_nsec = wait_ns }) < 0
		       ? NOT_SEEN
		       : info.si_pid;
}

/* A traced process that is continued stays in its stop until its tracer runs. */
static bool is_stopped(pid_t pid)
{
	char text[4096] = "";

	file_read_short(text, sizeof(text), "/proc/%d/status", pid);

	const char *pending = strstr(text, "\nShdPnd:");

	return strcasestr(text, "\nState:\tT") &&
	       !(pending && strtoull(pending + strlen("\nShdPnd:"), NULL, 16) >> (SIGCONT - 1) & 1);
}

static void run_witness(int socket, pid_t command)
{
	struct question question = { 0 };

	prctl(PR_SET_NAME, "stat-witness"); /* Out of the way of `killall vecmond`. */
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	for (;;) {
		struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

		if (poll(&input, 1, question.stopping ? STOPPED_POLL_MS : -1) <= 0) {
			if (question.stopping && !is_stopped(command))
				kill(getppid(), SIGCONT);
		} else if (recv(input.fd, &question, sizeof(question), 0) != sizeof(question)) {
			_exit(EXIT_SUCCESS);
		} else if (question.signal) {
			pid_t sender = take_pending(question.signal, question.wait_ns);

			send(input.fd, &sender, sizeof(sender), MSG_NOSIGNAL);
		}
	}
}

int signal_relay_start(pid_t command, struct signal_relay *ret)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	CLEANUP(closep) int ours = pair[0];
	CLEANUP(closep) int theirs = pair[1];

	pid_t pid = fork();
	if (pid < 0)
		return -errno;
	if (pid == 0)
		run_witness(theirs, command);
	*ret = (struct signal_relay){ command, { .pid = pid, .socket = MOVE_FD(ours) } };
	return 0;
}

static bool tell_witness(const struct signal_relay *relay, struct question question)
{
	return send(relay->witness.socket, &question, sizeof(question), MSG_NOSIGNAL) > 0;
}

static pid_t ask_witness(const struct signal_relay *relay, int signal, uint32_t wait_ns)
{
	struct pollfd answer = { .fd = relay->witness.socket, .events = POLLIN };
	pid_t sender = NOT_SEEN;

	if (!tell_witness(relay, (struct question){ signal, wait_ns, false }))
		return NOT_SEEN;
	/* SIGSTOP for the group stops the witness too, and SIGCONT may have come for `stat` alone.
	 */
	while (poll(&answer, 1, STOPPED_POLL_MS) <= 0)
		if (is_stopped(relay->witness.pid))
			kill(relay->witness.pid, SIGCONT);
	recv(answer.fd, &sender, sizeof(sender), 0);
	return sender;
}

static bool was_for_group(const struct signal_relay *relay, int signal, pid_t sender)
{
	bool is_queued = signal >= SIGRTMIN;

	if (ask_witness(relay, signal, is_queued ? 0 : SWEEP_NS) != sender)
		return false;
	/* Repeats of an ordinary signal merge, and differently in each process. But a second
	 * SIGCONT may end a second stop. */
	while (!is_queued && signal != SIGCONT && take_pending(signal, 0) != NOT_SEEN)
		ask_witness(relay, signal, 0);
	return true;
}

/* SIGCONT and the stop signals each discard the other, from the witness too. */
static bool is_overtaken(int signal)
{
	sigset_t pending;

	sigpending(&pending);
	if (signal == SIGCONT)
		return sigismember(&pending, SIGTSTP) || sigismember(&pending, SIGTTIN) ||
		       sigismember(&pending, SIGTTOU);
	return (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) &&
	       sigismember(&pending, SIGCONT);
}

static void send_on(pid_t pid, const struct signalfd_siginfo *received)
{
	if (received->ssi_code == SI_QUEUE)
		sigqueue(pid, (int)received->ssi_signo,
			 (union sigval){ .sival_ptr = (void *)(uintptr_t)received->ssi_ptr });
	else
		kill(pid, (int)received->ssi_signo);
}

void signal_relay_pass(struct signal_relay *relay, const struct signalfd_siginfo *received)
{
	int signal = (int)received->ssi_signo;
	pid_t sender = (pid_t)received->ssi_pid, command = relay->command;

	if (sender == getpid() || sender == relay->witness.pid)
		return;
	if (was_for_group(relay, signal, sender)) {
		/* A command that has made a group of its own would have led this one. */
		if (getpgrp() == getpid() && getpgid(command) == command)
			kill(-command, signal);
	} else if (sender == command) {
		if (getppid() > 0) /* It was meant for the command's parent. */
			send_on(getppid(), received);
	} else if (!is_overtaken(signal)) {
		send_on(command, received);
	}
}

void signal_take_default(int number)
{
	sigset_t set = set_of(number);

	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

bool signal_relay_follow_stop(struct signal_relay *relay, int signal)
{
	/* A traced command tells that it has been continued only once it has run again. */
	if (!is_stopped(relay->command) || is_overtaken(SIGTSTP))
		return false;
	/* The signal that stopped the command may be waiting here as well. */
	if (take_pending(signal, 0) != NOT_SEEN)
		ask_witness(relay, signal, 0);
	tell_witness(relay, (struct question){ .stopping = true });

	/* Waking the witness can cost this process its turn, and a stop would discard a SIGCONT. */
	bool follows = !is_overtaken(SIGTSTP);
	if (follows)
		signal_take_default(signal);
	tell_witness(relay, (struct question){ .stopping = false });
	return follows;
}

void signal_relay_done(struct signal_relay *relay)
{
	child_stop(&relay->witness);
}
