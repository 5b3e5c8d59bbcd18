/* Questions about a plan. plan_builder.c decides what goes in. */
#include "collectors/counters/plan/plan.h"

#include <vecmond/text.h>

#include <string.h>

bool event_records_match(const struct event_record *a, const struct event_record *b)
{
	return a->extra == b->extra && strcmp(a->name, b->name) == 0 &&
	       strcmp(a->pmu, b->pmu) == 0 && strcmp(a->precision, b->precision) == 0 &&
	       strcmp(a->width, b->width) == 0;
}

static unsigned counter_limit(const struct event_plan *plan, const struct planned_pmu *pmu)
{
	if (plan->max_counters)
		return plan->max_counters;
	return pmu->general > pmu->reserved ? pmu->general - pmu->reserved : 1;
}

/* Small groups alone would limit nothing: the kernel runs as many groups at once as fit. */
bool plan_take_turns(struct event_plan *plan)
{
	unsigned used[HOST_PMUS_MAX] = { 0 };
	bool changed = false;

	for (size_t i = 0; i < plan->core_pmu_count; i++)
		plan->pmus[i].turn_count = 1;
	for (size_t i = 0; i < plan->counter_count; i++) {
		struct planned_counter *counter = &plan->counters[i];
		struct planned_pmu *pmu = &plan->pmus[counter->pmu];

		if (plan->max_counters && counter->cost > plan->max_counters)
			counter->veto = ERROR_OVER_LIMIT;
		if (counter->cost == 0 || counter->veto) {
			counter->turn = TURN_ALWAYS;
			continue;
		}
		if (used[counter->pmu] &&
		    used[counter->pmu] + counter->cost > counter_limit(plan, pmu)) {
			pmu->turn_count++;
			used[counter->pmu] = 0;
		}
		used[counter->pmu] += counter->cost;
		changed |= counter->turn != (int)pmu->turn_count - 1;
		counter->turn = (int)pmu->turn_count - 1;
	}
	return changed;
}

const struct planned_counter *plan_first_counter(const struct event_plan *plan,
						 const struct planned_event *event)
{
	return event->term_count ? &plan->counters[event->terms[0].index] : NULL;
}

int plan_veto(const struct event_plan *plan, const struct planned_event *event)
{
	int veto = 0;

	for (size_t i = 0; !veto && i < event->term_count; i++)
		veto = plan->counters[event->terms[i].index].veto;
	return veto;
}

bool planned_pmu_serves(const struct planned_pmu *pmu, const struct host *host, unsigned cpu)
{
	const struct host_pmu *pmus;
	size_t count = pmu->core ? host_pmus(host, &pmus) : 0;

	for (size_t i = 0; i < count; i++) {
		if (strcmp(pmus[i].name, pmu->name) == 0)
			return host_pmu_serves(&pmus[i], cpu);
	}
	return !pmu->masked || cpu_list_has(&pmu->mask, cpu);
}

static int explain(const struct host *host, int error, const char *what, struct problem *problem)
{
	static const char ask_hypervisor[] =
		"in a virtual machine, have the hypervisor pass these PMU events through";

	switch (error) {
	case ERROR_FROZEN:
		return problem_set(problem, error, "%s: the kernel has stopped updating the count",
				   what);
	case ERROR_STARVED:
		return problem_set_remedy(
			problem, error,
			"stop the profiler that holds them, limit a running vecmond with "
			"counters.max_counters, or free one with `sysctl kernel.nmi_watchdog=0`",
			"%s: never scheduled, because others hold the hardware counters", what);
	case ERROR_SILENT:
		return problem_set_remedy(problem, error, ask_hypervisor,
					  "%s: the PMU has stopped counting, even cycles", what);
	case ERROR_IMPLAUSIBLE:
		return problem_set_remedy(problem, error, ask_hypervisor,
					  "%s: withheld as implausible, having counted next to "
					  "nothing in a test loop",
					  what);
	case ERROR_OVER_LIMIT:
		return problem_set_remedy(
			problem, error, "raise counters.max_counters to 2 or more",
			"%s: counting takes a pair of counters, which is over the limit", what);
	case -ENOMEM:
		return problem_set(problem, error, "%s: out of memory", what);
	default:
		return host_explain_perf_error(host, error, what, problem);
	}
}

int plan_explain(const struct host *host, int error, const char *what, struct problem *problem)
{
	explain(host, error, what ? what : "", problem);
	if (!what)
		TEXT_FORMAT(problem->reason, "%s", problem->reason + strlen(": "));
	return error;
}

void event_plan_free(struct event_plan *plan)
{
	if (!plan)
		return;
	free(plan->pmus);
	free(plan->groups);
	free(plan->counters);
	free(plan->events);
	free(plan);
}
