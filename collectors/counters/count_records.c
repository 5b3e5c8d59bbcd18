#include "collectors/counters/count_records.h"

#include <vecmond/array.h>
#include <vecmond/text.h>

#include <string.h>

void count_records_done(struct count_records *records)
{
	free(records->events);
	free(records->event_numbers);
	free(records->counts);
	free(records->groups);
}

bool least_precision(const struct counted_cpus *cpus, unsigned pmu, struct precision *ret)
{
	bool found = false;

	for (size_t i = 0; i < cpus->count; i++) {
		const struct cpu_counters *counters = cpus->items[i].counters;

		for (size_t j = 0; j < counters->plan->event_count; j++) {
			const struct planned_event *event = &counters->plan->events[j];

			if (!event_is_precise_cycles(event))
				continue;

			unsigned index = event->terms[0].index;
			const struct live_counter *live = &counters->live[index];
			if (counters->plan->counters[index].pmu != pmu || !live->wanted ||
			    cpu_counters_error(counters, index))
				continue;
			if (!found || live->precision.level < ret->level)
				*ret = live->precision;
			found = true;
		}
	}
	return found;
}

static bool is_measured(const struct counted_cpus *cpus, size_t event)
{
	for (size_t i = 0; i < cpus->count; i++) {
		if (cpus->items[i].events[event].measured)
			return true;
	}
	return false;
}

static void fill_events(struct count_records *records, const struct event_plan *plan,
			const struct counted_cpus *cpus)
{
	for (size_t i = 0; i < plan->event_count; i++) {
		const struct planned_counter *counter = plan_first_counter(plan, &plan->events[i]);
		struct precision precision;

		if (!is_measured(cpus, i))
			continue;
		records->event_numbers[i] = (uint32_t)records->report.event_count++;

		struct event_record *record = &records->events[records->event_numbers[i]];
		*record = plan->events[i].record;
		if (counter && event_is_precise_cycles(&plan->events[i]) &&
		    least_precision(cpus, counter->pmu, &precision))
			precise_describe(&plan->pmus[counter->pmu], precision, record);
	}
}

static void fill_cpu(struct count_records *records, const struct cpu_totals *totals)
{
	const struct event_plan *plan = totals->counters->plan;

	for (size_t i = 0; i < plan->event_count; i++) {
		const struct event_total *total = &totals->events[i];

		if (total->measured)
			records->counts[records->report.count_count++] =
				(struct count_record){ totals->counters->cpu,
						       records->event_numbers[i], total->value,
						       total->raw, total->coverage };
	}
	for (size_t i = 0; i < plan->group_count; i++) {
		const struct group_total *total = &totals->groups[i];

		if (!total->enabled_ns)
			continue;

		struct group_record *record = &records->groups[records->report.group_count++];
		*record = (struct group_record){ totals->counters->cpu, "", total->enabled_ns,
						 total->running_ns };
		memcpy(record->name, plan->groups[i].name, sizeof(record->name));
	}
}

static bool counts_on_pmu(const struct cpu_counters *counters, unsigned pmu)
{
	for (size_t i = 0; i < counters->plan->counter_count; i++) {
		if (counters->plan->counters[i].pmu == pmu && counters->live[i].wanted &&
		    !cpu_counters_error(counters, i))
			return true;
	}
	return false;
}

static void fill_pmu(struct count_records *records, const struct event_plan *plan, unsigned index,
		     const struct counted_cpus *cpus, const struct cpu_list *first_threads)
{
	const struct planned_pmu *pmu = &plan->pmus[index];
	struct pmu_record record = { .peak_f64 = pmu->peak.f64, .peak_f32 = pmu->peak.f32 };
	struct precision precision;

	TEXT_COPY(record.name, pmu->name);
	record.precise_level = least_precision(cpus, index, &precision) ? precision.level : -1;
	for (size_t i = 0; i < cpus->count; i++) {
		const struct cpu_counters *counters = cpus->items[i].counters;

		if (counts_on_pmu(counters, index)) {
			record.cpus++;
			record.cores += cpu_list_has(first_threads, counters->cpu);
		}
	}
	if (record.cpus)
		records->pmus[records->report.pmu_count++] = record;
}

void count_records_fill(struct count_records *records, const struct event_plan *plan,
			const struct counted_cpus *cpus, const struct cpu_list *first_threads)
{
	records->report = (struct counter_report){ 0 };
	if (!cpus->count || !ARRAY_GROW(records->events, records->event_room, plan->event_count) ||
	    !ARRAY_GROW(records->event_numbers, records->number_room, plan->event_count) ||
	    !ARRAY_GROW(records->counts, records->count_room, cpus->count * plan->event_count) ||
	    !ARRAY_GROW(records->groups, records->group_room, cpus->count * plan->group_count))
		return;
	records->report = (struct counter_report){ .events = records->events,
						   .counts = records->counts,
						   .groups = records->groups,
						   .pmus = records->pmus };
	fill_events(records, plan, cpus);
	for (size_t i = 0; i < cpus->count; i++)
		fill_cpu(records, &cpus->items[i]);
	for (unsigned i = 0; i < plan->core_pmu_count; i++)
		fill_pmu(records, plan, i, cpus, first_threads);
}
