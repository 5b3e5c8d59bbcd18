#include "collectors/counters/cpu_totals.h"

#include <vecmond/array.h>

#include <math.h>
#include <string.h>

static void cpu_totals_done(struct cpu_totals *totals)
{
	cpu_counters_free(totals->counters);
	free(totals->events);
	free(totals->groups);
}

int counted_cpus_add(struct counted_cpus *cpus, const struct event_plan *plan,
		     const struct perf_ops *ops, unsigned cpu)
{
	size_t at = 0;

	while (at < cpus->count && cpus->items[at].counters->cpu < cpu)
		at++;
	if (at < cpus->count && cpus->items[at].counters->cpu == cpu)
		return 0;

	struct cpu_totals totals = { cpu_counters_new(plan, ops, cpu),
				     calloc(plan->event_count, sizeof(*totals.events)),
				     calloc(plan->group_count, sizeof(*totals.groups)) };
	if (!totals.counters || !totals.events || !totals.groups ||
	    !ARRAY_APPEND(cpus->items, cpus->count)) {
		cpu_totals_done(&totals);
		return -ENOMEM;
	}

	memmove(&cpus->items[at + 1], &cpus->items[at], (cpus->count - 1 - at) * sizeof(totals));
	cpus->items[at] = totals;
	return 0;
}

static bool groups_match(const struct event_plan *a, size_t in_a, const struct event_plan *b,
			 size_t in_b)
{
	return strcmp(a->groups[in_a].name, b->groups[in_b].name) == 0 &&
	       strcmp(a->pmus[a->groups[in_a].pmu].name, b->pmus[b->groups[in_b].pmu].name) == 0;
}

static void copy_totals(const struct counted_cpus *from, struct counted_cpus *to)
{
	const struct event_plan *old = from->items[0].counters->plan,
				*plan = to->items[0].counters->plan;

	for (size_t i = 0; i < old->event_count; i++) {
		for (size_t j = 0; j < plan->event_count; j++) {
			bool same = event_records_match(&old->events[i].record,
							&plan->events[j].record);

			for (size_t k = 0; same && k < from->count; k++)
				to->items[k].events[j] = from->items[k].events[i];
		}
	}
	for (size_t i = 0; i < old->group_count; i++) {
		for (size_t j = 0; j < plan->group_count; j++) {
			bool same = groups_match(old, i, plan, j);

			for (size_t k = 0; same && k < from->count; k++)
				to->items[k].groups[j] = from->items[k].groups[i];
		}
	}
}

int counted_cpus_carry_over(const struct counted_cpus *old, const struct event_plan *plan,
			    struct counted_cpus *to)
{
	for (size_t i = 0; i < old->count; i++) {
		const struct cpu_counters *counters = old->items[i].counters;

		if (counted_cpus_add(to, plan, counters->ops, counters->cpu) < 0)
			return -ENOMEM;
	}
	if (old->count)
		copy_totals(old, to);
	return 0;
}

void counted_cpus_done(struct counted_cpus *cpus)
{
	for (size_t i = 0; i < cpus->count; i++)
		cpu_totals_done(&cpus->items[i]);
	free(cpus->items);
}

bool cpu_totals_wants(const struct cpu_totals *totals, const struct planned_event *event)
{
	for (size_t i = 0; i < event->term_count; i++) {
		if (!totals->counters->live[event->terms[i].index].wanted)
			return false;
	}
	return event->term_count > 0;
}

int cpu_totals_error(const struct cpu_totals *totals, const struct planned_event *event)
{
	int error = 0;

	for (size_t i = 0; !error && i < event->term_count; i++)
		error = cpu_counters_error(totals->counters, event->terms[i].index);
	return error;
}

/* Of a counter that takes turns, its share of a whole round. */
static double coverage_of(const struct cpu_counters *counters, size_t index)
{
	const struct planned_counter *planned = &counters->plan->counters[index];
	const struct live_counter *live = &counters->live[index];

	return live->step.enabled_ns ? live->scaler.coverage * turn_share(counters->plan, planned)
				     : 0;
}

static void update_event(const struct cpu_totals *totals, const struct planned_event *event,
			 struct event_total *total)
{
	bool all_have_run = true;

	/* Part of a sum is not the event, so nothing is added while a term is out. */
	total->coverage = 0;
	if (!cpu_totals_wants(totals, event) || cpu_totals_error(totals, event))
		return;

	total->coverage = 1;
	for (size_t i = 0; i < event->term_count; i++) {
		const struct live_counter *live = &totals->counters->live[event->terms[i].index];

		total->value += live->step.value * event->terms[i].weight;
		total->raw += live->step.raw * event->terms[i].weight;
		total->coverage =
			MIN(total->coverage, coverage_of(totals->counters, event->terms[i].index));
		all_have_run &= live->has_run;
	}
	total->measured |= all_have_run && (!event->doubted || total->raw > 0);
}

/* A group keeps its name when it is split, and then has the times of its least covered part. */
static void update_group(const struct cpu_counters *counters, size_t group,
			 struct group_total *total)
{
	uint64_t enabled_ns = 0;
	double least = 1;

	for (size_t i = 0; i < counters->plan->counter_count; i++) {
		if (counters->plan->counters[i].group == group &&
		    counters->live[i].step.enabled_ns && coverage_of(counters, i) <= least) {
			enabled_ns = counters->live[i].step.enabled_ns;
			least = coverage_of(counters, i);
		}
	}
	total->enabled_ns += enabled_ns;
	total->running_ns += (uint64_t)llround((double)enabled_ns * least);
}

void cpu_totals_update(struct cpu_totals *totals)
{
	const struct event_plan *plan = totals->counters->plan;

	for (size_t i = 0; i < plan->event_count; i++)
		update_event(totals, &plan->events[i], &totals->events[i]);
	for (size_t i = 0; i < plan->group_count; i++)
		update_group(totals->counters, i, &totals->groups[i]);
}
