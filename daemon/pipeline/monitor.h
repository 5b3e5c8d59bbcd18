/* The sampled half of the pipeline on an event loop: the sampler, the analysis and the resolver.
 * The daemon runs one for the host, and `stat` one for its command. */
#pragma once

#include "daemon/analysis/analysis.h"
#include "daemon/os/loop.h"

struct monitor;
struct workload_names;

struct monitor_options {
	const struct host *host;
	pid_t target; /* As in struct sampler_options. */
	const struct register_backend *backend;
	/* The monitor brings the asker, the boot hash and all that is borrowed. Without has_ended
	 * it asks the kernel. */
	struct analysis_options analysis;
	/* Called when a finding has appeared or changed between two calls of monitor_advance(). */
	void (*on_news)(void *context);
	void *context;
};

int monitor_new(sd_event *loop, const struct monitor_options *options, struct monitor **ret);

/* Borrows settings until the next call, and takes names over. */
void monitor_configure(struct monitor *monitor, const struct settings *settings,
		       struct workload_names *names);

/* Gives what the counters have counted since the last call to the jobs and processes that did it.
 */
void monitor_take_counts(struct monitor *monitor, struct counter_report report, uint64_t now_ns);

/* Once per interval: brings everything up to date. In between it runs by itself, as needed. */
void monitor_advance(struct monitor *monitor, uint64_t now_ns);

/* Judges every process as if it had ended. Waits for their names. */
void monitor_finish(struct monitor *monitor);

/* Fills in all of the snapshot that comes from samples. It stays valid until the loop
 * runs again. */
int monitor_report(struct monitor *monitor, struct snapshot *snapshot);

struct analysis *monitor_analysis(const struct monitor *monitor);
struct profiler *monitor_profiler(const struct monitor *monitor);
struct resolver *monitor_resolver(const struct monitor *monitor);
struct users *monitor_users(const struct monitor *monitor);
struct sampler *monitor_sampler(const struct monitor *monitor);

void monitor_free(struct monitor *monitor); /* Accepts NULL. */
