#include "daemon/commands/stat/subject.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define GRACE_NS (3 * NS_PER_S)
#define GRACE_STEP_MS 10
#define REAP_MAX_NS (2 * NS_PER_MS) /* A stream of news must not keep the loop from its timers. */

/* The children of other threads are theirs: the symbolizer, and whatever ptrace has stopped. */
#define OWN_CHILDREN (WNOHANG | __WNOTHREAD)

static void run_command(int gate, char *const command[], const sigset_t *mask)
{
	char go;

	/* SIGKILL is the one deadly signal that cannot be passed on. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (read(gate, &go, 1) == 1) {
		sigprocmask(SIG_SETMASK, mask, NULL);
		execvp(command[0], command);
		int error = errno;
		send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

int subject_prepare(char *const command[], struct subject *subject)
{
	sigset_t all, inherited_mask;
	int pair[2];

	subject->inherited = family_find(getpid());
	if (!subject->inherited || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	subject->gate = pair[0];
	CLEANUP(closep) int theirs = pair[1];

	/* Orphans stay our descendants, and an ignored SIGCHLD would lose the exit status. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sighandler_t inherited_handler = signal(SIGCHLD, SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &inherited_mask);

	subject->pid = fork();
	if (subject->pid < 0)
		return -errno;
	if (subject->pid == 0) {
		signal(SIGCHLD, inherited_handler);
		close(subject->gate);
		run_command(theirs, command, &inherited_mask);
	}
	subject->is_command = true;
	return signal_relay_start(subject->pid, &subject->relay);
}

int subject_attach(pid_t pid, struct subject *subject)
{
	static const int ending_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_LEN(ending_signals); i++)
		sigaddset(&signals, ending_signals[i]);
	sigprocmask(SIG_SETMASK, &signals, NULL);

	subject->pid = pid;
	subject->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	return subject->pidfd < 0 ? -errno : 0;
}

static bool is_open_on(int fd, const char *const paths[], size_t count)
{
	struct stat named, opened;

	for (size_t i = 0; i < count; i++)
		if (paths[i] && stat(paths[i], &named) == 0 && fstat(fd, &opened) == 0 &&
		    named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
			return true;
	return false;
}

void subject_hand_over_descriptors(const char *const paths[], size_t count)
{
	CLEANUP(closedirp) DIR *folder = opendir("/proc/self/fd");
	CLEANUP(closep) int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (const struct dirent *entry; folder && null >= 0 && (entry = readdir(folder));) {
		int fd = entry->d_name[0] == '.' ? -1 : (int)strtol(entry->d_name, NULL, 10);

		if (fd >= 0 && fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0 &&
		    !is_open_on(fd, paths, count))
			dup2(null, fd);
	}
}

static uint64_t ns_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static void take_news(struct subject *subject, const siginfo_t *news, const struct rusage *usage)
{
	int code = news->si_code;
	bool of_command = news->si_pid == subject->pid;
	int stop_signal = subject->tracer ? tracer_take(subject->tracer, news) : 0;

	if (of_command || stop_signal)
		subject->stop_signal = code == CLD_STOPPED ? news->si_status : stop_signal;
	/* Without a tracer, a trap is the ptrace back end's, which needs no report of it. */
	if (code == CLD_TRAPPED || code == CLD_STOPPED || code == CLD_CONTINUED)
		return;
	if (news->si_pid == subject->relay.witness.pid)
		subject->relay.witness.pid = 0;
	/* A tracer also hears of the end of others' children, whose time their parents will have.
	 */
	else if (of_command || !subject->tracer)
		subject->reaped_cpu_ns += ns_of(usage->ru_utime) + ns_of(usage->ru_stime);
	if (of_command && !subject->ended) {
		subject->ended = true;
		subject->ended_ns = clock_ns(CLOCK_MONOTONIC);
		subject->signal = code == CLD_EXITED ? 0 : news->si_status;
		subject->exit_code = news->si_status + (subject->signal ? 128 : 0);
	}
}

static void reap(struct subject *subject)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + REAP_MAX_NS;
	int wanted = WEXITED | WSTOPPED | WCONTINUED | OWN_CHILDREN;
	struct rusage usage;
	siginfo_t news = { 0 };

	/* Only the system call gives the child's use of the CPU. */
	while (syscall(SYS_waitid, P_ALL, 0, &news, wanted, &usage) == 0 && news.si_pid != 0) {
		take_news(subject, &news, &usage);
		if (clock_ns(CLOCK_MONOTONIC) > end_ns) {
			kill(getpid(), SIGCHLD); /* For the rest. */
			break;
		}
	}
}

int subject_release(struct subject *subject)
{
	CLEANUP(closep) int gate = MOVE_FD(subject->gate);
	int error = 0;

	/* If the child is dead already, its status will tell. */
	if (gate < 0 || send(gate, "", 1, MSG_NOSIGNAL) <= 0)
		return 0;
	/* A traced child stops for a signal that comes before the command does. */
	while (poll(&(struct pollfd){ .fd = gate, .events = POLLIN }, 1, GRACE_STEP_MS) <= 0)
		subject_collect(subject);
	recv(gate, &error, sizeof(error), 0);
	return -error;
}

void subject_collect(struct subject *subject)
{
	if (subject->is_command)
		reap(subject);
	if (subject->stop_signal && !subject->ended &&
	    signal_relay_follow_stop(&subject->relay, subject->stop_signal))
		subject->stop_signal = 0;
}

/* Whether a relative of `stat` is the command, or an orphan of the command's. */
static bool heads_a_family(const struct subject *subject, struct relative relative)
{
	struct task_status status;
	siginfo_t news;

	for (size_t i = 0; i < subject->inherited->count; i++)
		if (subject->inherited->threads[i].pid == relative.pid)
			return false;
	return relative.tid == relative.pid && relative.pid != subject->relay.witness.pid &&
	       task_read_status(relative.pid, relative.pid, &status) == 0 &&
	       status.parent == getpid() &&
	       waitid(P_PID, relative.pid, &news, WEXITED | WNOWAIT | OWN_CHILDREN) == 0;
}

size_t subject_count_running(const struct subject *subject, pid_t *ret_first)
{
	CLEANUP(freep) struct family *family = subject->is_command ? family_find(getpid()) : NULL;
	size_t count = 0;

	for (size_t i = 0; family && i < family->count; i++)
		if (heads_a_family(subject, family->threads[i]) && count++ == 0 && ret_first)
			*ret_first = family->threads[i].pid;
	return count;
}

static uint64_t cpu_time_of_family(pid_t head)
{
	CLEANUP(freep) struct family *family = family_find(head);
	struct task_status status;
	uint64_t sum_ns = 0;
	char folder[32];

	for (size_t i = 0; family && i < family->count; i++) {
		snprintf(folder, sizeof(folder), "/proc/%d", family->threads[i].pid);
		if (family->threads[i].tid == family->threads[i].pid &&
		    proc_read_status(folder, &status) == 0)
			sum_ns += status.cpu_ns;
	}
	return sum_ns;
}

uint64_t subject_cpu_time_ns(const struct subject *subject)
{
	CLEANUP(freep) struct family *family = subject->is_command ? family_find(getpid()) : NULL;
	uint64_t sum_ns = subject->reaped_cpu_ns;

	for (size_t i = 0; family && i < family->count; i++)
		if (heads_a_family(subject, family->threads[i]))
			sum_ns += cpu_time_of_family(family->threads[i].pid);
	return sum_ns;
}

static void signal_family(pid_t head, int signal)
{
	CLEANUP(freep) struct family *family = family_find(head);

	kill(head, signal);
	for (size_t i = 0; family && i < family->count; i++)
		if (family->threads[i].tid == family->threads[i].pid &&
		    family->threads[i].pid != head)
			kill(family->threads[i].pid, signal);
}

/* The command shares our process group, for the sake of job control, so no group signal will do. */
static void signal_descendants(const struct subject *subject, int signal)
{
	CLEANUP(freep) struct family *family = family_find(getpid());

	if (!subject->ended) /* Also where the kernel lists no children. */
		signal_family(subject->pid, signal);
	for (size_t i = 0; family && i < family->count; i++)
		if (family->threads[i].pid != subject->pid &&
		    heads_a_family(subject, family->threads[i]))
			signal_family(family->threads[i].pid, signal);
}

static bool await_end(struct subject *subject)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;

	for (reap(subject); !subject->ended || subject_count_running(subject, NULL) > 0;
	     reap(subject)) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return false;
		poll(NULL, 0, GRACE_STEP_MS);
	}
	return true;
}

void subject_terminate(struct subject *subject)
{
	if (!subject->is_command)
		return;
	signal_descendants(subject, SIGTERM);
	if (await_end(subject))
		return;
	signal_descendants(subject, SIGKILL);
	await_end(subject);
}

void subject_untrace(struct subject *subject)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;

	if (!subject->tracer)
		return;
	tracer_let_go(subject->tracer);
	for (reap(subject);
	     tracer_task_count(subject->tracer) > 0 && clock_ns(CLOCK_MONOTONIC) < deadline_ns;
	     reap(subject))
		poll(NULL, 0, 1);
}

void subject_done(struct subject *subject)
{
	closep(&subject->gate);
	closep(&subject->pidfd);
	signal_relay_done(&subject->relay);
	free(subject->inherited);
}
