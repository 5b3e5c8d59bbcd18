/* Keeps a plan's counters running on one CPU: it opens them in groups, reads and scales them,
 * splits a group that never runs, takes turns, and reopens whatever has died. */
#pragma once

#include "collectors/counters/plan/turns.h"
#include "collectors/counters/precise.h"
#include "collectors/counters/scaler.h"

/* One planned counter on this CPU. */
struct live_counter {
	struct perf_counter *handle; /* NULL while closed. */
	struct scaler scaler;
	struct step step;    /* The last interval. */
	uint64_t starved_ns; /* How long it has waited for a hardware counter. */
	uint64_t retry_ns;   /* While closed: when to open it. */
	int error;	     /* Why it does not count. Only a good read clears it. */
	int read_error;	     /* Of the last interval. */
	uint16_t leader;     /* While open: the counter that leads its group. */
	uint16_t part;	     /* Tells apart the pieces of a group that was split. */
	uint8_t failures;    /* In a row. */
	bool wanted;
	bool enabled; /* Of a leader. */
	bool has_run;
	bool had_turn; /* A whole one, since it was last read. */
	struct precision precision;
};

struct cpu_counters {
	const struct event_plan *plan;
	const struct perf_ops *ops;
	unsigned cpu;
	uint64_t silent_ns; /* How long cycles have been scheduled without counting. */
	bool silent;
	struct live_counter live[]; /* One for each of the plan's counters. */
};

/* Borrows plan and ops. No counter is wanted at first. Returns NULL without memory. */
struct cpu_counters *cpu_counters_new(const struct event_plan *plan, const struct perf_ops *ops,
				      unsigned cpu);

/* A counter that is no longer wanted closes at once. A wanted one waits for cpu_counters_open(). */
void cpu_counters_want(struct cpu_counters *counters, size_t index, bool wanted);

/* Sets every counter's step. elapsed_ns is the time since the read before. */
void cpu_counters_read(struct cpu_counters *counters, uint64_t now_ns, uint64_t elapsed_ns);

/* Notes that a turn on a PMU is over, so that its counters have something to be read. */
void cpu_counters_end_turn(struct cpu_counters *counters, unsigned pmu, int turn);

/* Opens what is due. */
void cpu_counters_open(struct cpu_counters *counters, uint64_t now_ns);

/* Enables the groups whose turn it is, and disables the others. Each core PMU has a rota. */
void cpu_counters_switch(struct cpu_counters *counters, const struct rota rotas[], uint64_t now_ns);

/* Why a wanted counter does not count, as an error for plan_explain(), or 0. */
int cpu_counters_error(const struct cpu_counters *counters, size_t index);

void cpu_counters_free(struct cpu_counters *counters); /* Accepts NULL. */
