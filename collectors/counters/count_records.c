#include "collectors/counters/count_records.h"

#include <vecmond/array.h>
#include <vecmond/text.h>

#include <string.h>

void report_buffer_done(struct report_buffer *buffer)
{
	free(buffer->events);
	free(buffer->event_numbers);
	free(buffer->counts);
	free(buffer->groups);
}

bool report_precision(const struct accounts *accounts, unsigned pmu, struct precision *ret)
{
	bool found = false;

	for (size_t i = 0; i < accounts->count; i++) {
		const struct bank *bank = accounts->items[i].bank;

		for (size_t j = 0; j < bank->plan->counter_count; j++) {
			const struct planned_counter *counter = &bank->plan->counters[j];
			const struct meter *meter = &bank->meters[j];

			if (counter->role != ROLE_PRECISE || counter->pmu != pmu ||
			    !meter->wanted || bank_error(bank, j))
				continue;
			if (!found || meter->precision.level < ret->level)
				*ret = meter->precision;
			found = true;
		}
	}
	return found;
}

static bool is_measured(const struct accounts *accounts, size_t event)
{
	for (size_t i = 0; i < accounts->count; i++) {
		if (accounts->items[i].events[event].measured)
			return true;
	}
	return false;
}

static void fill_events(struct report_buffer *buffer, const struct event_plan *plan,
			const struct accounts *accounts)
{
	for (size_t i = 0; i < plan->event_count; i++) {
		const struct planned_counter *counter = plan_first_counter(plan, &plan->events[i]);
		struct precision precision;

		if (!is_measured(accounts, i))
			continue;
		buffer->event_numbers[i] = (uint32_t)buffer->report.event_count++;

		struct event_record *record = &buffer->events[buffer->event_numbers[i]];
		*record = plan->events[i].record;
		if (counter && counter->role == ROLE_PRECISE &&
		    report_precision(accounts, counter->pmu, &precision))
			precise_describe(&plan->pmus[counter->pmu], precision, record);
	}
}

static void fill_cpu(struct report_buffer *buffer, const struct account *account)
{
	const struct event_plan *plan = account->bank->plan;

	for (size_t i = 0; i < plan->event_count; i++) {
		const struct event_total *total = &account->events[i];

		if (total->measured)
			buffer->counts[buffer->report.count_count++] =
				(struct count_record){ account->bank->cpu, buffer->event_numbers[i],
						       total->value, total->raw, total->coverage };
	}
	for (size_t i = 0; i < plan->group_count; i++) {
		const struct group_total *total = &account->groups[i];

		if (!total->enabled_ns)
			continue;

		struct group_record *record = &buffer->groups[buffer->report.group_count++];
		*record = (struct group_record){ account->bank->cpu, "", total->enabled_ns,
						 total->running_ns };
		memcpy(record->name, plan->groups[i].name, sizeof(record->name));
	}
}

static bool counts_on_pmu(const struct bank *bank, unsigned pmu)
{
	for (size_t i = 0; i < bank->plan->counter_count; i++) {
		if (bank->plan->counters[i].pmu == pmu && bank->meters[i].wanted &&
		    !bank_error(bank, i))
			return true;
	}
	return false;
}

static void fill_pmu(struct report_buffer *buffer, const struct event_plan *plan, unsigned index,
		     const struct accounts *accounts, const struct cpu_list *first_threads)
{
	const struct planned_pmu *pmu = &plan->pmus[index];
	struct pmu_record record = { .peak_f64 = pmu->peak.f64, .peak_f32 = pmu->peak.f32 };
	struct precision precision;

	TEXT_COPY(record.name, pmu->name);
	record.precise_level = report_precision(accounts, index, &precision) ? precision.level : -1;
	for (size_t i = 0; i < accounts->count; i++) {
		const struct bank *bank = accounts->items[i].bank;

		if (counts_on_pmu(bank, index)) {
			record.cpus++;
			record.cores += cpu_list_has(first_threads, bank->cpu);
		}
	}
	if (record.cpus)
		buffer->pmus[buffer->report.pmu_count++] = record;
}

void report_buffer_fill(struct report_buffer *buffer, const struct event_plan *plan,
			const struct accounts *accounts, const struct cpu_list *first_threads)
{
	buffer->report = (struct counter_report){ 0 };
	if (!accounts->count ||
	    !ARRAY_GROW(buffer->events, buffer->event_room, plan->event_count) ||
	    !ARRAY_GROW(buffer->event_numbers, buffer->number_room, plan->event_count) ||
	    !ARRAY_GROW(buffer->counts, buffer->count_room, accounts->count * plan->event_count) ||
	    !ARRAY_GROW(buffer->groups, buffer->group_room, accounts->count * plan->group_count))
		return;
	buffer->report = (struct counter_report){ .events = buffer->events,
						  .counts = buffer->counts,
						  .groups = buffer->groups,
						  .pmus = buffer->pmus };
	fill_events(buffer, plan, accounts);
	for (size_t i = 0; i < accounts->count; i++)
		fill_cpu(buffer, &accounts->items[i]);
	for (unsigned i = 0; i < plan->core_pmu_count; i++)
		fill_pmu(buffer, plan, i, accounts, first_threads);
}
