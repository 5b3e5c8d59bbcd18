#include "daemon/service/service.h"

#include "daemon/history/history.h"
#include "daemon/os/descriptors.h"
#include "daemon/os/footprint.h"
#include "daemon/os/log.h"
#include "daemon/os/privileges.h"
#include "daemon/pipeline/loaded_settings.h"
#include "daemon/pipeline/monitor.h"
#include "daemon/service/announce.h"
#include "daemon/service/host_verdict.h"
#include "daemon/service/job_watch.h"
#include "daemon/service/status.h"
#include "daemon/service/supervisor.h"
#include "daemon/state/persistence.h"
#include "daemon/workloads/users.h"

#include <vecmond/counters.h>
#include <vecmond/host.h>

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <systemd/sd-daemon.h>

/* So that, unless the user directory is slow, the first snapshot knows the administrators, and the
 * owners of jobs that ended while vecmond was not running. */
#define USERS_PATIENCE_NS (200 * NS_PER_MS)

struct service {
	const struct settings_origin *origin;
	const struct platform *platform;
	struct settings *settings;
	uint64_t descriptor_limit;

	sd_event *loop;
	sd_event_source *interval;
	sd_event_source *turn; /* Of the counters, between intervals. */
	sd_event_source *watchdog;
	uint64_t next_interval_ns;
	uint64_t watchdog_ns;

	struct host *host;
	struct counters *counters;
	struct monitor *monitor;
	struct job_watch *job_watch;
	struct history *history;
	struct supervisor *supervisor;
	struct persistence *store;
	struct host_judge judge;
	struct announcer announcer;
	struct status_keeper status;
};

static void publish(void *context)
{
	struct service *service = context;
	struct snapshot snapshot = { .counters = counters_report(service->counters) };
	struct snapshot_status *status = &snapshot.status;

	status_fill(&service->status, service->supervisor, status);
	status->state_problem = *persistence_poll(service->store, status->monotonic_ns);
	snprintf(status->microarch, sizeof(status->microarch), "%s",
		 counters_microarch(service->counters));
	counters_status(service->counters, &status->sources[SOURCE_COUNTERS],
			&status->sources[SOURCE_PRECISE_CYCLES]);
	job_watch_name_users(service->job_watch, status->monotonic_ns);

	/* The server goes on with the last snapshot, and says so once that is stale. */
	if (monitor_report(service->monitor, &snapshot) < 0)
		return;
	snapshot.administrator_count =
		users_administrators(monitor_users(service->monitor), &snapshot.administrators);
	host_judge(&service->judge, &snapshot);
	history_record(service->history, &snapshot);
	supervisor_publish(service->supervisor, &snapshot);
	announce_changes(&service->announcer, &snapshot);
}

static struct descriptor_reserve reserve_descriptors(const struct service *service)
{
	return descriptors_reserve(service->descriptor_limit,
				   cpu_list_count(host_online(service->host)));
}

static void take_turns(struct service *service, uint64_t now_ns)
{
	uint64_t next_ns = counters_take_turns(service->counters, now_ns);

	if (next_ns != UINT64_MAX)
		timer_set(service->turn, next_ns);
}

static int on_turn(sd_event_source *source, uint64_t usec, void *context)
{
	(void)source, (void)usec;
	take_turns(context, clock_ns(CLOCK_MONOTONIC));
	return 0;
}

static void collect(struct service *service, uint64_t now_ns)
{
	uint64_t interval_ns = service->settings->counters.interval_ns;

	host_refresh(service->host);
	struct descriptor_reserve reserve = reserve_descriptors(service);
	counters_read(service->counters, now_ns);
	job_watch_advance(service->job_watch, now_ns);
	take_turns(service, now_ns);
	monitor_take_counts(service->monitor, counters_report(service->counters), now_ns);
	monitor_advance(service->monitor, now_ns);
	descriptors_release(&reserve);

	publish(service);
	persistence_save_if_due(service->store, now_ns, now_ns + interval_ns);

	/* Keeps the beat, unless it has fallen behind or the interval has changed. */
	service->next_interval_ns += interval_ns;
	if (service->next_interval_ns <= now_ns || service->next_interval_ns > now_ns + interval_ns)
		service->next_interval_ns = now_ns + interval_ns;
	timer_set(service->interval, service->next_interval_ns);
}

static int on_interval(sd_event_source *source, uint64_t usec, void *context)
{
	(void)source, (void)usec;
	collect(context, clock_ns(CLOCK_MONOTONIC));
	return 0;
}

/* sd-event's own pings would show only that this loop turns. */
static int on_watchdog(sd_event_source *source, uint64_t usec, void *context)
{
	struct service *service = context;

	(void)usec;
	if (!sampler_responsive(monitor_sampler(service->monitor)))
		log_error("The sampler is stuck");
	else if (!supervisor_responsive(service->supervisor))
		log_error("The server is stuck");
	else
		sd_notify(0, "WATCHDOG=1");
	timer_set(source, clock_ns(CLOCK_MONOTONIC) + service->watchdog_ns / 4);
	return 0;
}

/* Moves the configuration into the sources. Nothing here can fail. */
static void adopt(struct service *service, struct loaded_settings *loaded)
{
	struct settings *earlier = service->settings;
	struct descriptor_reserve reserve = reserve_descriptors(service);

	service->settings = MOVE(loaded->settings);
	log_set_level(service->settings->log_level);
	runtimes_use(MOVE(loaded->runtimes));
	monitor_configure(service->monitor, service->settings, MOVE(loaded->names));
	job_watch_configure(service->job_watch, service->settings);
	counters_adopt(service->counters, MOVE(loaded->plan));
	descriptors_release(&reserve);
	settings_free(earlier);
	status_loaded(&service->status, service->settings);
	announce_settings(service->settings);
}

static int reload(struct service *service, struct problem *problem)
{
	CLEANUP(loaded_settings_done) struct loaded_settings loaded = { 0 };

	int r = loaded_settings_read(service->origin, service->host, problem, &loaded);
	if (r >= 0)
		r = supervisor_configure(service->supervisor, &loaded.settings->http, problem);
	if (r < 0)
		return r;

	const char *directory = persistence_directory(service->store);
	if (strcmp(loaded.settings->state_directory, directory) != 0)
		log_warning("The state directory stays %s until vecmond is restarted", directory);
	adopt(service, &loaded);
	return 0;
}

static int on_reload(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	struct service *service = context;
	struct problem problem;

	(void)source, (void)info;
	sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64,
		   clock_ns(CLOCK_MONOTONIC) / NS_PER_US);
	int r = reload(service, &problem);
	if (r < 0)
		status_refused(&service->status, &problem);
	collect(service, clock_ns(CLOCK_MONOTONIC));

	if (r < 0)
		log_problem(LOG_ERR, "Reload refused, and the old settings stay", &problem);
	else
		log_info("Reload done; listening on %s", supervisor_addresses(service->supervisor));
	sd_notify(0, "READY=1");
	return 0;
}

static int make_loop(struct service *service)
{
	uint64_t watchdog_us = 0;

	int r = sd_event_new(&service->loop);
	if (r >= 0)
		r = sd_event_add_signal(service->loop, NULL, SIGHUP, on_reload, service);
	/* With no handler, a signal ends the loop. */
	if (r >= 0)
		r = sd_event_add_signal(service->loop, NULL, SIGTERM, NULL, NULL);
	if (r >= 0)
		r = sd_event_add_signal(service->loop, NULL, SIGINT, NULL, NULL);
	if (r >= 0)
		r = timer_add(service->loop, on_interval, service, &service->interval);
	if (r >= 0)
		r = timer_add(service->loop, on_turn, service, &service->turn);
	if (r < 0 || sd_watchdog_enabled(0, &watchdog_us) <= 0)
		return r;

	service->watchdog_ns = watchdog_us * NS_PER_US;
	r = timer_add(service->loop, on_watchdog, service, &service->watchdog);
	if (r >= 0)
		timer_set(service->watchdog, 0);
	return r;
}

static int make_sources(struct service *service)
{
	struct monitor_options options = {
		.host = service->host,
		.backend = service->platform->registers,
		.analysis = { .listener = announce_finding,
			      .on_job_end = announce_job,
			      .has_ended = service->platform->has_ended,
			      .penalties = penalties_measure() },
		.on_news = publish,
		.context = service,
	};

	int r = privileges_reduce(host_perf_needs_admin(service->host));
	if (r >= 0)
		r = counters_new(service->host, service->platform->perf, &service->counters);
	if (r >= 0)
		r = monitor_new(service->loop, &options, &service->monitor);
	if (r < 0)
		return r;
	service->job_watch = job_watch_new(analysis_jobs(monitor_analysis(service->monitor)),
					   monitor_users(service->monitor), service->host);
	return service->job_watch ? 0 : -ENOMEM;
}

static int load_state(struct service *service, const char *directory)
{
	struct analysis *analysis = monitor_analysis(service->monitor);
	const struct memory memory = { .baselines = analysis_baselines(analysis),
				       .findings = analysis_findings(analysis),
				       .jobs = analysis_jobs(analysis),
				       .history = service->history };

	return persistence_new(directory, &memory, &service->store);
}

static int cannot_start(int error)
{
	log_error("Cannot start: %s", strerror(-error));
	return EXIT_FAILURE;
}

/* Returns an exit status. */
static int start(struct service *service)
{
	CLEANUP(loaded_settings_done) struct loaded_settings loaded = { 0 };
	struct problem problem;

	int r = host_new(service->platform->root, &service->host);
	if (r < 0)
		return cannot_start(r);
	r = loaded_settings_read(service->origin, service->host, &problem, &loaded);
	if (r < 0) {
		log_problem(LOG_ERR, NULL, &problem);
		return r == -ENOMEM ? EXIT_FAILURE : EXIT_USAGE;
	}

	service->history = history_new();
	r = service->history ? make_loop(service) : -ENOMEM;
	if (r >= 0)
		r = supervisor_new(service->loop, service->history, &service->supervisor);
	if (r < 0)
		return cannot_start(r);

	/* Before the capabilities go, so that root can bind a port below 1024. */
	r = supervisor_configure(service->supervisor, &loaded.settings->http, &problem);
	if (r < 0) {
		log_problem(LOG_ERR, NULL, &problem);
		return r == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	}

	r = make_sources(service);
	if (r >= 0)
		r = load_state(service, loaded.settings->state_directory);
	if (r < 0)
		return cannot_start(r);
	supervisor_take_profiles_from(service->supervisor, monitor_profiler(service->monitor));
	adopt(service, &loaded);
	return EXIT_SUCCESS;
}

static void service_done(struct service *service)
{
	persistence_free(service->store);
	supervisor_free(service->supervisor);
	job_watch_free(service->job_watch);
	monitor_free(service->monitor);
	counters_free(service->counters);
	host_free(service->host);
	free(service->history);
	settings_free(service->settings);
	sd_event_source_unref(service->interval);
	sd_event_source_unref(service->turn);
	sd_event_source_unref(service->watchdog);
	sd_event_unref(service->loop);
}

/* sd-event takes signals from a descriptor, which needs them blocked before any thread starts. */
static void block_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int service_run(const struct settings_origin *origin, const struct platform *platform)
{
	CLEANUP(service_done)
	struct service service = { .origin = origin,
				   .platform = platform,
				   .descriptor_limit = descriptors_raise_limit() };

	block_signals();
	mallopt(M_ARENA_MAX, 1); /* The other threads hardly allocate. */
	int status = start(&service);
	if (status != EXIT_SUCCESS)
		return status;

	job_watch_name_users(service.job_watch, clock_ns(CLOCK_MONOTONIC));
	users_wait(monitor_users(service.monitor), USERS_PATIENCE_NS);
	collect(&service, clock_ns(CLOCK_MONOTONIC));
	footprint_shrink();
	log_info("Listening on %s", supervisor_addresses(service.supervisor));
	sd_notify(0, "READY=1");

	int r = sd_event_loop(service.loop);
	sd_notify(0, "STOPPING=1");
	monitor_advance(service.monitor, clock_ns(CLOCK_MONOTONIC));
	persistence_finish(service.store);
	if (r < 0)
		log_error("The event loop failed: %s", strerror(-r));
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
