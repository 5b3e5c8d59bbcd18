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

const struct planned_counter *plan_first_counter(const struct event_plan *plan,
						 const struct planned_event *event)
{
	return event->term_count ? &plan->counters[event->terms[0].index] : NULL;
}

struct planned_counter *plan_find_counter(const struct event_plan *plan, unsigned pmu,
					  enum counter_role role)
{
	for (size_t i = 0; i < plan->counter_count; i++) {
		if (plan->counters[i].pmu == pmu && plan->counters[i].role == role)
			return &plan->counters[i];
	}
	return NULL;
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
	case ERROR_UNPROVEN:
		return problem_set_remedy(problem, error, ask_hypervisor,
					  "%s: counted nothing, which is also what an event does "
					  "that a hypervisor has silenced",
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
