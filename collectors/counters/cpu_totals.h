/* One CPU's totals under one plan, which outlive the counters that feed them. */
#pragma once

#include "collectors/counters/cpu_counters.h"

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

struct account {
	struct bank *bank;
	struct event_total *events; /* As the plan's events and groups. */
	struct group_total *groups;
};

/* Every CPU that has been counted on, in order. */
struct accounts {
	struct account *items;
	size_t count;
};

/* Adds a CPU, unless it is there. Borrows plan and ops. */
int accounts_add(struct accounts *accounts, const struct event_plan *plan,
		 const struct perf_ops *ops, unsigned cpu);

/* Fills the empty list to for a new plan, with the totals of each series that both plans have. */
int accounts_carry_over(const struct accounts *old, const struct event_plan *plan,
			struct accounts *to);

/* Closes the counters too. */
void accounts_done(struct accounts *accounts);

/* Adds the interval that the bank has just read. */
void account_credit(struct account *account);

/* Whether this CPU is meant to count the event now. */
bool account_wants(const struct account *account, const struct planned_event *event);

/* Why an event that it wants does not count, as an error for plan_explain(), or 0. */
int account_error(const struct account *account, const struct planned_event *event);
