#include "daemon/commands/stat/watch.h"

#include <errno.h>
#include <inttypes.h>

#define TICK_NS (50 * NS_PER_MS) /* How late a new process gets its burst. */
#define PROGRESS_AFTER_NS (2 * NS_PER_S)
#define PROGRESS_PERIOD_NS (250 * NS_PER_MS)
#define ERASE_LINE "\033[K"

struct watch {
	sd_event *loop;
	struct monitor *monitor;
	struct subject *subject;
	uint64_t began_ns;
	uint64_t end_ns;
	uint64_t linger_ns;
	uint64_t progress_due_ns;
	bool shows_progress;
};

/* Leaves the cursor at the start of the line, so that the command's own output starts there. */
static void show_progress(struct watch *watch, uint64_t now_ns)
{
	struct snapshot snapshot = { 0 };
	uint64_t samples = 0;

	if (now_ns < watch->progress_due_ns || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
	    monitor_report(watch->monitor, &snapshot) < 0)
		return;
	for (size_t i = 0; i < snapshot.process_count; i++)
		samples += snapshot.processes[i].samples;

	const struct finding *worst = snapshot.finding_count > 0 ? snapshot.findings : NULL;
	fprintf(stderr, "vecmond: %" PRIu64 " s, %" PRIu64 " samples, %s%s%s" ERASE_LINE "\r",
		(now_ns - watch->began_ns) / NS_PER_S, samples,
		worst ? severity_names[worst->severity] : "no finding so far", worst ? " " : "",
		worst ? kind_names[worst->kind] : "");
	watch->progress_due_ns = now_ns + PROGRESS_PERIOD_NS;
	watch->shows_progress = true;
}

static int follow_children(struct watch *watch)
{
	subject_collect(watch->subject);
	if (!watch->subject->ended)
		return 0;
	if (clock_ns(CLOCK_MONOTONIC) < watch->subject->ended_ns + watch->linger_ns &&
	    subject_count_running(watch->subject, NULL) > 0)
		return 0;
	return sd_event_exit(watch->loop, WATCH_SUBJECT_ENDED);
}

static int on_tick(sd_event_source *source, uint64_t usec, void *context)
{
	struct watch *watch = context;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	(void)usec;
	if (now_ns >= watch->end_ns)
		return sd_event_exit(watch->loop,
				     watch->subject->ended ? WATCH_SUBJECT_ENDED : WATCH_TIME_UP);
	monitor_advance(watch->monitor, now_ns);
	show_progress(watch, now_ns);
	timer_set(source, MIN(now_ns + TICK_NS, watch->end_ns));
	/* No SIGCHLD comes for a job-control stop that began while the command was traced. */
	return follow_children(watch);
}

static int on_signal(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct watch *watch = context;
	struct signalfd_siginfo received;

	(void)source, (void)events;
	if (read(fd, &received, sizeof(received)) != sizeof(received))
		return 0;
	if (!watch->subject->is_command)
		return sd_event_exit(watch->loop, WATCH_TIME_UP);
	/* A SIGCHLD that somebody else has sent with kill() is for the command. */
	if (received.ssi_signo == SIGCHLD &&
	    (received.ssi_code > 0 || (pid_t)received.ssi_pid == getpid()))
		return follow_children(watch);
	if (!watch->subject->ended)
		signal_relay_pass(&watch->subject->relay, &received);
	return 0;
}

static int on_tracer_due(sd_event_source *source, int fd, uint32_t events, void *tracer)
{
	(void)source, (void)fd, (void)events;
	tracer_tick(tracer);
	return 0;
}

static int open_blocked_signals(void)
{
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	return signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
}

int watch_subject(sd_event *loop, struct monitor *monitor, struct subject *subject,
		  struct watch_limits limits)
{
	CLEANUP(closep) int signal_fd = open_blocked_signals();
	CLEANUP(sd_event_source_unrefp) sd_event_source *signals = NULL;
	CLEANUP(sd_event_source_unrefp) sd_event_source *timer = NULL;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct watch watch = {
		.loop = loop,
		.monitor = monitor,
		.subject = subject,
		.began_ns = now_ns,
		.end_ns = limits.duration_ns ? now_ns + limits.duration_ns : UINT64_MAX,
		.progress_due_ns = now_ns + PROGRESS_AFTER_NS,
		.linger_ns = limits.linger_ns,
	};

	int r = signal_fd < 0
			? -errno
			: sd_event_add_io(loop, &signals, signal_fd, EPOLLIN, on_signal, &watch);
	/* With no handler, the event ends the loop with the code in its context: 0. */
	if (r >= 0 && !subject->is_command)
		r = sd_event_add_io(loop, NULL, subject->pidfd, EPOLLIN, NULL, NULL);
	if (r >= 0 && subject->tracer)
		r = sd_event_add_io(loop, NULL, tracer_fd(subject->tracer), EPOLLIN, on_tracer_due,
				    subject->tracer);
	if (r >= 0)
		r = timer_add(loop, on_tick, &watch, &timer);
	if (r < 0)
		return r;

	timer_set(timer, 0);
	r = sd_event_loop(loop);
	if (watch.shows_progress)
		fputs(ERASE_LINE, stderr);
	return r;
}
