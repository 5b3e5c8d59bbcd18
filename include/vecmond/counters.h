/* Per-CPU counters: opens the host's events, reads them and keeps scaled totals.
 * Whatever fails is reported in the status and retried. Not thread-safe. */
#pragma once

#include <vecmond/counter_report.h>
#include <vecmond/source.h>

struct counter_settings;
struct counters;
struct event_plan;
struct host;
struct perf_ops;

/* The running kernel, through libperf. Tests pass a scripted one. */
extern const struct perf_ops perf_ops_libperf;

/* Loads the event tables and parses the extra events, opening nothing. It copies what it needs of
 * the settings. Fails only for bad configuration (-EINVAL, with file and line) or for memory. */
int event_plan_new(const struct host *host, const struct counter_settings *settings,
		   struct problem *problem, struct event_plan **ret);

void event_plan_free(struct event_plan *plan); /* Accepts NULL. */
DEFINE_CLEANUP(struct event_plan *, event_plan_free)

/* Borrows host and ops. Counts nothing until it has a plan. */
int counters_new(const struct host *host, const struct perf_ops *ops, struct counters **ret);

/* Takes the plan over and opens its events. Totals carry over from the plan before. */
void counters_adopt(struct counters *counters, struct event_plan *plan);

/* Reads every group, follows CPUs that came and went, and retries what is due. */
void counters_read(struct counters *counters, uint64_t now_ns);

/* Where FLOP events do not all fit, their turns are shorter than an interval. This ends a turn that
 * is over, and returns when to call it next: UINT64_MAX for not before the next read. */
uint64_t counters_take_turns(struct counters *counters, uint64_t now_ns);

/* Gives every turn a few milliseconds, and waits meanwhile, so that the next read tries all. */
void counters_try_every_turn(struct counters *counters);

/* Valid until the next call that changes counters. */
struct counter_report counters_report(const struct counters *counters);

void counters_status(const struct counters *counters, struct source_status *ret_counters,
		     struct source_status *ret_precise);

/* As in the event tables, or "unknown". */
const char *counters_microarch(const struct counters *counters);

void counters_free(struct counters *counters); /* Accepts NULL. */
DEFINE_CLEANUP(struct counters *, counters_free)
