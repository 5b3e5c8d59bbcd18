/* One CPU's totals under one plan, which outlive the counters that feed them. */
#pragma once

#include "collectors/counters/bank.h"

struct event_total {
	double value;
	double raw;
	double coverage;
	bool measured;
};

struct group_total {
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct ledger {
	struct bank *bank;
	struct event_total *events; /* As the plan's events and groups. */
	struct group_total *groups;
};

/* Every CPU that has been counted on, in order. */
struct ledgers {
	struct ledger *items;
	size_t count;
};

/* Adds a CPU that has no ledger yet. Borrows plan and ops. */
int ledgers_add(struct ledgers *ledgers, const struct event_plan *plan, const struct perf_ops *ops,
		unsigned cpu);

/* Makes ledgers for a new plan, with the totals of each series that the old plan had too. */
int ledgers_carry_over(const struct ledgers *old, const struct event_plan *plan,
		       struct ledgers *ret);

/* Closes the counters too. */
void ledgers_done(struct ledgers *ledgers);

/* Adds the interval that the bank has just read. */
void ledger_credit(struct ledger *ledger);

/* Whether this CPU is meant to count the event now. */
bool ledger_wants(const struct ledger *ledger, const struct planned_event *event);

/* Why an event that it wants does not count, as an error for plan_explain(), or 0. */
int ledger_error(const struct ledger *ledger, const struct planned_event *event);
