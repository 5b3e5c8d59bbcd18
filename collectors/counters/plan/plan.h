/* What to count on this host, worked out before anything is opened.
 *
 * A counter is one event that the kernel is asked for. An event is what users see: a weighted sum
 * of counters. Both belong to a PMU, and the records refer to each other by index. */
#pragma once

#include "collectors/counters/plan/perf_request.h"

#include <vecmond/counters.h>
#include <vecmond/event_table.h>
#include <vecmond/settings.h>

#include <errno.h>

#define PLAN_NAMES_MAX 256 /* Events that the operator may name. */
#define TURN_ALWAYS (-1)

struct planned_pmu {
	char name[32];
	uint32_t type;
	bool core;   /* One of the host's core PMUs, or a stand-in on a host that has none. */
	bool absent; /* The stand-in. */
	bool masked; /* It counts for a socket or a device, which mask gives one CPU for. */
	struct cpu_list mask;
	struct cpu_identity identity;
	char microarch[32]; /* Empty without a table. */
	struct peak peak;
	struct table_native precise;
	unsigned general;    /* Its general counters. */
	unsigned fixed;	     /* Those for cycles or instructions alone. */
	unsigned reserved;   /* Of the general ones, what the watchdog takes and perf may need. */
	unsigned turn_count; /* Above 1, its counters take turns to stay within the limit. */
	unsigned flop_turn_count; /* The first turns, which hold FLOPs. 0 if those are always on. */
};

struct planned_group {
	char name[20];
	unsigned pmu;
};

enum counter_role {
	ROLE_CLOCK,
	ROLE_CYCLES,
	ROLE_INSTRUCTIONS,
	ROLE_NATIVE,
	ROLE_PRECISE,
	ROLE_EXTRA,
};

struct planned_counter {
	struct perf_request request;
	enum counter_role role;
	unsigned pmu;
	unsigned group;
	unsigned cost; /* The general counters that it takes. */
	int turn;
	int previous_turn;
	bool counts_flops;
	bool core_wide;
	int veto; /* Why it must not be opened, as an error for plan_explain(), or 0. */
};

/* What the self-test has found. */
enum proof { PROOF_NONE, PROOF_PASSED, PROOF_FAILED };

struct planned_event {
	struct event_record record;
	const struct event_name *name; /* NULL for an extra event. */
	struct term terms[TABLE_TERMS_MAX];
	size_t term_count; /* 0 if this host lacks the event, for the reason in missing. */
	char missing[160];
	enum proof proof;
	bool doubted; /* No loop proves it, and a hypervisor may silence it: its 0 means nothing. */
};

struct event_plan {
	struct planned_pmu *pmus; /* The core PMUs come first. */
	size_t pmu_count;
	size_t core_pmu_count;
	struct planned_group *groups;
	size_t group_count;
	struct planned_counter *counters;
	size_t counter_count;
	struct planned_event *events;
	size_t event_count;

	struct cpu_choice cpus;
	bool hardware; /* counters.enabled */
	bool self_test;
	unsigned max_counters; /* 0 for each PMU's general counters less the reserved ones. */
};

/* Our own causes of a missing count, beside the kernel's errors. */
enum {
	ERROR_FROZEN = -ESTALE,	    /* Its clock stands still. */
	ERROR_STARVED = -EUSERS,    /* It never gets a hardware counter. */
	ERROR_SILENT = -ENODATA,    /* The whole PMU has stopped counting. */
	ERROR_IMPLAUSIBLE = -EDOM,  /* It failed the self-test. */
	ERROR_OVER_LIMIT = -EDQUOT, /* It alone needs more than max_counters. */
	ERROR_UNNEEDED = -EALREADY, /* Another counter gives the same count. */
	ERROR_UNPROVEN = -ENOMSG,   /* It is doubted, and has counted nothing. */
};

/* Plans exactly the named events. With none it plans what event_plan_new() does. */
int plan_build(const struct host *host, const struct counter_settings *settings,
	       const char *const names[], size_t name_count, struct problem *problem,
	       struct event_plan **ret);

/* Whether the two are the same series. */
bool event_records_match(const struct event_record *a, const struct event_record *b);

/* The counter of an event's first term, or NULL if the host lacks the event. */
const struct planned_counter *plan_first_counter(const struct event_plan *plan,
						 const struct planned_event *event);

/* The PMU's first counter with this role, or NULL. */
struct planned_counter *plan_find_counter(const struct event_plan *plan, unsigned pmu,
					  enum counter_role role);

static inline bool event_is_precise_cycles(const struct planned_event *event)
{
	return event->name == &event_names[EVENT_PRECISE_CYCLES];
}

/* The veto on any of an event's terms, or 0. */
int plan_veto(const struct event_plan *plan, const struct planned_event *event);

bool planned_pmu_serves(const struct planned_pmu *pmu, const struct host *host, unsigned cpu);

/* As host_explain_perf_error(), for our own causes too. With a NULL what, the cause alone. */
int plan_explain(const struct host *host, int error, const char *what, struct problem *problem);
