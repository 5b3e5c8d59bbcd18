#include "daemon/commands/stat/watch.h"

#include <inttypes.h>
#include <signal.h>

#define TICK_NS (250 * NS_PER_MS)
#define PROGRESS_AFTER_NS (2 * NS_PER_S)
#define ERASE_LINE "\033[K"

static const int ending_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

struct watch {
	sd_event *loop;
	struct monitor *monitor;
	const struct subject *subject;
	uint64_t began_ns;
	uint64_t end_ns;
	bool shows_progress;
};

void watch_block_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_LEN(ending_signals); i++)
		sigaddset(&signals, ending_signals[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

/* Leaves the cursor at the start of the line, so that the command's own output starts there. */
static void show_progress(struct watch *watch, uint64_t now_ns)
{
	struct snapshot snapshot = { 0 };
	uint64_t samples = 0;

	if (now_ns < watch->began_ns + PROGRESS_AFTER_NS || tcgetpgrp(STDERR_FILENO) != getpgrp() ||
	    monitor_report(watch->monitor, &snapshot) < 0)
		return;
	for (size_t i = 0; i < snapshot.process_count; i++)
		samples += snapshot.processes[i].samples;

	const struct finding *worst = snapshot.finding_count > 0 ? snapshot.findings : NULL;
	fprintf(stderr, "vecmond: %" PRIu64 " s, %" PRIu64 " samples, %s%s%s" ERASE_LINE "\r",
		(now_ns - watch->began_ns) / NS_PER_S, samples,
		worst ? severity_names[worst->severity] : "no finding so far", worst ? " " : "",
		worst ? kind_names[worst->kind] : "");
	watch->shows_progress = true;
}

static int on_tick(sd_event_source *source, uint64_t usec, void *context)
{
	struct watch *watch = context;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	(void)usec;
	if (now_ns >= watch->end_ns)
		return sd_event_exit(watch->loop, WATCH_TIME_UP);
	monitor_advance(watch->monitor, now_ns);
	show_progress(watch, now_ns);
	timer_set(source, MIN(now_ns + TICK_NS, watch->end_ns));
	return 0;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	const struct watch *watch = context;

	(void)source;
	if (!watch->subject->is_child)
		return sd_event_exit(watch->loop, WATCH_TIME_UP);
	/* What the terminal sends has reached the command already. */
	if (info->ssi_code != SI_KERNEL)
		kill(watch->subject->pid, (int)info->ssi_signo);
	return 0;
}

int watch_subject(sd_event *loop, struct monitor *monitor, const struct subject *subject,
		  uint64_t duration_ns)
{
	CLEANUP(sd_event_source_unrefp) sd_event_source *timer = NULL;
	struct watch watch = {
		loop, monitor, subject, clock_ns(CLOCK_MONOTONIC), UINT64_MAX, false
	};

	if (duration_ns > 0)
		watch.end_ns = watch.began_ns + duration_ns;

	/* With no handler, the event ends the loop with the code in its context: 0. */
	int r = sd_event_add_io(loop, NULL, subject->pidfd, EPOLLIN, NULL, NULL);
	for (size_t i = 0; r >= 0 && i < ARRAY_LEN(ending_signals); i++)
		r = sd_event_add_signal(loop, NULL, ending_signals[i], on_signal, &watch);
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
