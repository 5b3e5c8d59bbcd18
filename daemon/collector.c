#include "daemon/collector.h"

#include "daemon/announce.h"
#include "daemon/commands/commands.h"
#include "daemon/commands/output.h"
#include "daemon/configuration.h"
#include "daemon/descriptors.h"
#include "daemon/footprint.h"
#include "daemon/history.h"
#include "daemon/log.h"
#include "daemon/monitor.h"
#include "daemon/persistence.h"
#include "daemon/privileges.h"
#include "daemon/server/supervisor.h"
#include "daemon/status.h"

#include <vecmond/counters.h>
#include <vecmond/host.h>

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <systemd/sd-daemon.h>

struct collector {
	const struct settings_origin *origin;
	const struct platform *platform;
	struct settings *settings;
	uint64_t descriptor_limit;

	sd_event *loop;
	sd_event_source *interval;
	sd_event_source *watchdog;
	uint64_t next_interval_ns;
	uint64_t watchdog_ns;

	struct host *host;
	struct counters *counters;
	struct monitor *monitor;
	struct history *history;
	struct supervisor *supervisor;
	struct persistence store;
	struct announcer announcer;
	struct status_keeper status;
};

static void publish(void *context)
{
	struct collector *collector = context;
	struct snapshot snapshot = { .counters = counters_report(collector->counters) };
	struct snapshot_status *status = &snapshot.status;

	status_fill(&collector->status, collector->supervisor, status);
	status->state_problem = *persistence_problem(&collector->store);
	snprintf(status->microarch, sizeof(status->microarch), "%s",
		 counters_microarch(collector->counters));
	counters_status(collector->counters, &status->sources[SOURCE_COUNTERS],
			&status->sources[SOURCE_PRECISE_CYCLES]);

	/* The server goes on with the last snapshot, and says so once that is stale. */
	if (monitor_report(collector->monitor, &snapshot) < 0)
		return;
	history_record(collector->history, &snapshot);
	supervisor_publish(collector->supervisor, &snapshot);
	announce_changes(&collector->announcer, &snapshot);
}

static struct descriptor_reserve reserve_descriptors(const struct collector *collector)
{
	return descriptors_reserve(collector->descriptor_limit,
				   cpu_list_count(host_online(collector->host)));
}

static void collect(struct collector *collector, uint64_t now_ns)
{
	uint64_t interval_ns = collector->settings->counters.interval_ns;

	host_refresh(collector->host);
	struct descriptor_reserve reserve = reserve_descriptors(collector);
	counters_read(collector->counters, now_ns);
	monitor_advance(collector->monitor, now_ns);
	descriptors_release(&reserve);

	persistence_save_if_due(&collector->store, now_ns);
	publish(collector);

	/* Keeps the beat, unless it has fallen behind or the interval has changed. */
	collector->next_interval_ns += interval_ns;
	if (collector->next_interval_ns <= now_ns ||
	    collector->next_interval_ns > now_ns + interval_ns)
		collector->next_interval_ns = now_ns + interval_ns;
	timer_set(collector->interval, collector->next_interval_ns);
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
	struct collector *collector = context;

	(void)usec;
	if (!sampler_responsive(monitor_sampler(collector->monitor)))
		log_error("The sampler is stuck");
	else if (!supervisor_responsive(collector->supervisor))
		log_error("The server is stuck");
	else
		sd_notify(0, "WATCHDOG=1");
	timer_set(source, clock_ns(CLOCK_MONOTONIC) + collector->watchdog_ns / 4);
	return 0;
}

/* Moves the configuration into the sources. Nothing here can fail. */
static void adopt(struct collector *collector, struct configuration *configuration)
{
	struct settings *earlier = collector->settings;
	struct descriptor_reserve reserve = reserve_descriptors(collector);

	collector->settings = MOVE(configuration->settings);
	log_set_level(collector->settings->log_level);
	monitor_configure(collector->monitor, collector->settings, MOVE(configuration->names));
	counters_adopt(collector->counters, MOVE(configuration->plan));
	descriptors_release(&reserve);
	settings_free(earlier);
	status_loaded(&collector->status, collector->settings);
}

static int reload(struct collector *collector, struct problem *problem)
{
	CLEANUP(configuration_done) struct configuration configuration = { 0 };

	int r = configuration_load(collector->origin, collector->host, problem, &configuration);
	if (r >= 0)
		r = supervisor_configure(collector->supervisor, &configuration.settings->http,
					 problem);
	if (r < 0)
		return r;

	if (strcmp(configuration.settings->state_directory, collector->store.directory) != 0)
		log_warning("The state directory stays %s until vecmond is restarted",
			    collector->store.directory);
	adopt(collector, &configuration);
	return 0;
}

static int on_reload(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	struct collector *collector = context;
	struct problem problem;

	(void)source, (void)info;
	sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64,
		   clock_ns(CLOCK_MONOTONIC) / NS_PER_US);
	int r = reload(collector, &problem);
	if (r < 0)
		status_refused(&collector->status, &problem);
	collect(collector, clock_ns(CLOCK_MONOTONIC));

	if (r < 0)
		log_problem(LOG_ERR, "Reload refused, and the old settings stay", &problem);
	else
		log_info("Reload done; listening on %s",
			 supervisor_addresses(collector->supervisor));
	sd_notify(0, "READY=1");
	return 0;
}

static int make_loop(struct collector *collector)
{
	uint64_t watchdog_us = 0;

	int r = sd_event_new(&collector->loop);
	if (r >= 0)
		r = sd_event_add_signal(collector->loop, NULL, SIGHUP, on_reload, collector);
	/* With no handler, a signal ends the loop. */
	if (r >= 0)
		r = sd_event_add_signal(collector->loop, NULL, SIGTERM, NULL, NULL);
	if (r >= 0)
		r = sd_event_add_signal(collector->loop, NULL, SIGINT, NULL, NULL);
	if (r >= 0)
		r = timer_add(collector->loop, on_interval, collector, &collector->interval);
	if (r < 0 || sd_watchdog_enabled(0, &watchdog_us) <= 0)
		return r;

	collector->watchdog_ns = watchdog_us * NS_PER_US;
	r = timer_add(collector->loop, on_watchdog, collector, &collector->watchdog);
	if (r >= 0)
		timer_set(collector->watchdog, 0);
	return r;
}

static int make_sources(struct collector *collector)
{
	struct monitor_options options = {
		.host = collector->host,
		.backend = collector->platform->registers,
		.analysis = { .listener = announce_finding,
			      .has_ended = collector->platform->has_ended,
			      .penalties = penalties_measure() },
		.on_news = publish,
		.context = collector,
	};

	int r = privileges_reduce(host_perf_needs_admin(collector->host));
	if (r >= 0)
		r = counters_new(collector->host, collector->platform->perf, &collector->counters);
	return r < 0 ? r : monitor_new(collector->loop, &options, &collector->monitor);
}

static int cannot_start(int error)
{
	log_error("Cannot start: %s", strerror(-error));
	return EXIT_FAILURE;
}

/* Returns an exit status. */
static int start(struct collector *collector)
{
	CLEANUP(configuration_done) struct configuration configuration = { 0 };
	struct problem problem;

	int r = host_new(collector->platform->root, &collector->host);
	if (r < 0)
		return cannot_start(r);
	r = configuration_load(collector->origin, collector->host, &problem, &configuration);
	if (r < 0)
		return output_refuse_settings(r, &problem);

	collector->history = history_new();
	r = collector->history ? make_loop(collector) : -ENOMEM;
	if (r >= 0)
		r = supervisor_new(collector->loop, collector->history, &collector->supervisor);
	if (r < 0)
		return cannot_start(r);

	/* Before the capabilities go, so that root can bind a port below 1024. */
	r = supervisor_configure(collector->supervisor, &configuration.settings->http, &problem);
	if (r < 0) {
		log_problem(LOG_ERR, NULL, &problem);
		return r == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	}

	r = make_sources(collector);
	if (r < 0)
		return cannot_start(r);
	persistence_load(&collector->store, configuration.settings->state_directory,
			 monitor_analysis(collector->monitor), collector->history);
	adopt(collector, &configuration);
	return EXIT_SUCCESS;
}

static void collector_done(struct collector *collector)
{
	supervisor_free(collector->supervisor);
	monitor_free(collector->monitor);
	counters_free(collector->counters);
	host_free(collector->host);
	free(collector->history);
	settings_free(collector->settings);
	sd_event_source_unref(collector->interval);
	sd_event_source_unref(collector->watchdog);
	sd_event_unref(collector->loop);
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

int collector_run(const struct settings_origin *origin, const struct platform *platform)
{
	CLEANUP(collector_done)
	struct collector collector = { .origin = origin,
				       .platform = platform,
				       .descriptor_limit = descriptors_raise_limit() };

	block_signals();
	mallopt(M_ARENA_MAX, 1); /* The other threads hardly allocate. */
	int status = start(&collector);
	if (status != EXIT_SUCCESS)
		return status;

	collect(&collector, clock_ns(CLOCK_MONOTONIC));
	footprint_shrink();
	log_info("Listening on %s", supervisor_addresses(collector.supervisor));
	sd_notify(0, "READY=1");

	int r = sd_event_loop(collector.loop);
	sd_notify(0, "STOPPING=1");
	monitor_advance(collector.monitor, clock_ns(CLOCK_MONOTONIC));
	persistence_save(&collector.store);
	if (r < 0)
		log_error("The event loop failed: %s", strerror(-r));
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
