/* Words the health of the counters: one clause for each cause, naming the events that
 * it affects. */
#include "collectors/counters/count_records.h"

#include <vecmond/text.h>

#include <string.h>

#define CAUSES_MAX 4
#define NAMES_MAX 4

struct cause {
	int error;
	const struct event_record *events[NAMES_MAX];
	size_t name_count;
	bool more_names;
	bool partial; /* Some CPUs do count an event that it affects. */
	unsigned cpu; /* The first that does not. */
};

struct health {
	const struct event_plan *plan;
	const struct counted_cpus *cpus;
	bool any_planned;
	bool any_counting; /* Of the source's own events, as opposed to extra ones and the clock. */
	struct cause causes[CAUSES_MAX];
	size_t cause_count;
};

static void note_cause(struct health *health, const struct cause *found,
		       const struct event_record *event)
{
	struct cause *cause = health->causes;

	while (cause < health->causes + health->cause_count &&
	       (cause->error != found->error || cause->partial != found->partial))
		cause++;
	if (cause == health->causes + CAUSES_MAX)
		return;
	if (cause == health->causes + health->cause_count)
		health->causes[health->cause_count++] = *found;
	/* A hybrid host has an event once for each PMU. */
	for (size_t i = 0; i < cause->name_count; i++) {
		if (!event->precision[0] && strcmp(cause->events[i]->name, event->name) == 0)
			return;
	}
	if (cause->name_count < NAMES_MAX)
		cause->events[cause->name_count++] = event;
	else
		cause->more_names = true;
}

/* Returns whether any CPU counts the event. */
static bool note_event(struct health *health, const struct planned_event *event)
{
	struct cause found = { .error = plan_veto(health->plan, event) };

	for (size_t i = 0; i < health->cpus->count; i++) {
		const struct cpu_totals *totals = &health->cpus->items[i];

		if (!cpu_totals_wants(totals, event))
			continue;

		int error = cpu_totals_error(totals, event);
		found.partial |= !error;
		if (error && !found.error) {
			found.error = error;
			found.cpu = totals->counters->cpu;
		}
	}
	if (found.error)
		note_cause(health, &found, &event->record);
	return found.partial;
}

static void explain_cause(const struct host *host, const struct cause *cause,
			  struct problem *problem)
{
	struct problem clause;
	char what[200] = "";

	for (size_t i = 0; i < cause->name_count; i++) {
		const struct event_record *event = cause->events[i];

		TEXT_FORMAT(what, "%s%s%s", what, i ? ", " : "", event->name);
		if (event->precision[0])
			TEXT_FORMAT(what, "%s (%s %s)", what, event->precision, event->width);
	}
	if (cause->more_names)
		TEXT_FORMAT(what, "%s and more", what);
	if (cause->partial)
		TEXT_FORMAT(what, "%s on some CPUs, such as CPU %u", what, cause->cpu);
	plan_explain(host, cause->error, what, &clause);
	problem_append(problem, &clause);
}

static void explain_missing(const struct event_plan *plan, struct problem *problem)
{
	struct problem clause;

	for (size_t i = 0; plan->hardware && i < plan->core_pmu_count; i++) {
		const struct planned_pmu *pmu = &plan->pmus[i];

		/* Privileges are checked first, and their remedy would not bring
		 * hardware events. */
		if (pmu->absent && !strstr(problem->reason, "has no PMU")) {
			problem_set(
				&clause, 0,
				"hardware events would also need a PMU, which this machine lacks");
			problem_append(problem, &clause);
		}
		if (pmu->absent || pmu->microarch[0])
			continue;
		problem_set_remedy(
			&clause, 0,
			"upgrade vecmond, or add a table for this CPU to counters.table_directory",
			"unknown CPU (%s family 0x%x model 0x%x): with no event table, %s counts "
			"only cycles and instructions",
			pmu->identity.vendor, pmu->identity.family, pmu->identity.model, pmu->name);
		problem_append(problem, &clause);
	}
	for (size_t i = 0; i < plan->event_count; i++) {
		if (plan->events[i].term_count)
			continue;
		problem_set(&clause, 0, "%s: %s", plan->events[i].record.name,
			    plan->events[i].missing);
		problem_append(problem, &clause);
	}
}

static void describe_source(const struct event_plan *plan, const struct counted_cpus *cpus,
			    const struct host *host, bool precise, struct source_status *status)
{
	struct health health = { .plan = plan, .cpus = cpus };

	for (size_t i = 0; i < plan->event_count; i++) {
		const struct planned_counter *counter = plan_first_counter(plan, &plan->events[i]);

		if (!counter || event_is_precise_cycles(&plan->events[i]) != precise)
			continue;

		bool own = counter->role != ROLE_CLOCK && counter->role != ROLE_EXTRA;
		health.any_planned |= own;
		health.any_counting |= note_event(&health, &plan->events[i]) && own;
	}

	*status = (struct source_status){ .up = health.any_counting, .backend = "libperf" };
	if (!health.any_planned)
		problem_set_remedy(&status->problem, 0, "set it to yes",
				   "turned off by the setting counters.%s",
				   plan->hardware ? "precise_cycles" : "enabled");
	else if (!status->up && !health.cause_count)
		problem_set_remedy(&status->problem, 0, "change counters.cpus",
				   "the settings select no online CPU");
	for (size_t i = 0; i < health.cause_count; i++)
		explain_cause(host, &health.causes[i], &status->problem);
}

static void explain_precision(const struct event_plan *plan, const struct counted_cpus *cpus,
			      struct problem *problem)
{
	for (unsigned i = 0; i < plan->core_pmu_count; i++) {
		const struct planned_pmu *pmu = &plan->pmus[i];
		struct precision precision;
		struct problem clause;

		if (!least_precision(cpus, i, &precision) ||
		    (precision.level && !precision.substitute))
			continue;
		if (precise_uses_ibs(pmu))
			problem_set(&clause, 0,
				    "%s counts plain cycles (level 0), which leaves the one IBS "
				    "counter "
				    "to perf",
				    pmu->name);
		else if (precision.substitute)
			problem_set(&clause, 0,
				    "the kernel refused precise generic cycles, so %s counts %s at "
				    "level %u",
				    pmu->name, pmu->precise.name, precision.level);
		else
			problem_set(&clause, 0, "%s counts plain cycles (level 0): %s", pmu->name,
				    pmu->identity.arch == ARCH_X86
					    ? "the kernel refused every precise level, as it does "
					      "without PEBS"
					    : "this architecture's PMU has no precise mode");
		problem_append(problem, &clause);
	}
}

void describe_status(const struct event_plan *plan, const struct counted_cpus *cpus,
		     const struct host *host, struct source_status *ret_counters,
		     struct source_status *ret_precise)
{
	describe_source(plan, cpus, host, false, ret_counters);
	explain_missing(plan, &ret_counters->problem);
	describe_source(plan, cpus, host, true, ret_precise);
	explain_precision(plan, cpus, &ret_precise->problem);
}
