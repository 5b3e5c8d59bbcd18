/* /api/v1/cpus: each CPU's sampled time and counts, and what the events are. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"

#include <vecmond/snapshot.h>

#include <math.h>

/* The counter records that no CPU has taken yet. Like the CPUs, they come in order. */
struct cursor {
	const struct counter_report *report;
	size_t count;
	size_t group;
};

static void put_event_identity(struct json_builder *json, const struct event_record *event)
{
	json_put_text(json, "name", event->name);
	if (event->precision[0])
		json_put_text(json, "precision", event->precision);
	if (event->width[0])
		json_put_text(json, "width", event->width);
}

static void put_counts(struct json_builder *json, struct cursor *cursor, uint32_t cpu)
{
	const struct counter_report *report = cursor->report;

	json_open_array(json, "events");
	for (; cursor->count < report->count_count; cursor->count++) {
		const struct count_record *count = &report->counts[cursor->count];

		if (count->cpu > cpu)
			break;
		if (count->cpu < cpu)
			continue;
		json_open_object(json, NULL);
		put_event_identity(json, &report->events[count->event]);
		json_put_number(json, "value", count->value);
		json_put_number(json, "raw", count->raw);
		json_put_estimate(json, "coverage", count->coverage);
		json_close(json);
	}
	json_close(json);
}

static void put_groups(struct json_builder *json, struct cursor *cursor, uint32_t cpu)
{
	const struct counter_report *report = cursor->report;

	json_open_array(json, "groups");
	for (; cursor->group < report->group_count; cursor->group++) {
		const struct group_record *group = &report->groups[cursor->group];

		if (group->cpu > cpu)
			break;
		if (group->cpu < cpu)
			continue;
		json_open_object(json, NULL);
		json_put_text(json, "name", group->name);
		json_put_seconds(json, "enabled_seconds", group->enabled_ns);
		json_put_seconds(json, "running_seconds", group->running_ns);
		json_close(json);
	}
	json_close(json);
}

static void put_sampler(struct json_builder *json, const struct sampler_totals *totals)
{
	json_put_bool(json, "sampled", totals->sampled);
	json_put_integer(json, "register_samples", totals->register_samples);
	json_open_object(json, "misses");
	for (enum miss miss = 0; miss < MISS_COUNT; miss++)
		json_put_integer(json, miss_names[miss], totals->misses[miss]);
	json_close(json);
	json_put_integer(json, "bursts", totals->bursts);
	json_put_integer(json, "bursts_refused", totals->bursts_refused);
	json_put_seconds(json, "cost_seconds", totals->cost_ns);
}

static void put_cpu(struct json_builder *json, const struct cpu_record *cpu, struct cursor *cursor)
{
	json_open_object(json, NULL);
	json_put_integer(json, "cpu", cpu->cpu);
	json_put_integer(json, "socket", cpu->socket);
	json_put_integer(json, "core", cpu->core);
	json_put_bool(json, "online", cpu->online);
	put_counts(json, cursor, cpu->cpu);
	put_groups(json, cursor, cpu->cpu);
	put_sampler(json, &cpu->sampler);
	json_put_mix_seconds(json, &cpu->mix);
	json_close(json);
}

static void put_event(struct json_builder *json, const struct event_record *event)
{
	json_open_object(json, NULL);
	put_event_identity(json, event);
	json_put_bool(json, "extra", event->extra);
	json_put_known_text(json, "pmu", event->pmu);
	json_put_known_text(json, "group", event->group);
	json_put_known_text(json, "native", event->native);
	json_put_known_text(json, "unit", event->unit);
	json_put_known_text(json, "quality", event->quality);
	json_put_known_text(json, "help", event->help);
	json_close(json);
}

static void put_pmu(struct json_builder *json, const struct pmu_record *pmu)
{
	json_open_object(json, NULL);
	json_put_text(json, "name", pmu->name);
	json_put_integer(json, "cpus", pmu->cpus);
	json_put_integer(json, "cores", pmu->cores);
	json_put_number(json, "precise_level",
			pmu->precise_level < 0 ? NAN : (double)pmu->precise_level);
	json_put_known_number(json, "peak_f64", pmu->peak_f64);
	json_put_known_number(json, "peak_f32", pmu->peak_f32);
	json_close(json);
}

cJSON *json_cpus(const struct snapshot *snapshot)
{
	const struct counter_report *report = &snapshot->counters;
	struct cursor cursor = { .report = report };
	struct json_builder json = json_start();

	json_put_clock(&json, &snapshot->status);

	json_open_array(&json, "cpus");
	for (size_t i = 0; i < snapshot->cpu_count; i++)
		put_cpu(&json, &snapshot->cpus[i], &cursor);
	json_close(&json);

	json_open_array(&json, "events");
	for (size_t i = 0; i < report->event_count; i++)
		put_event(&json, &report->events[i]);
	json_close(&json);

	json_open_array(&json, "pmus");
	for (size_t i = 0; i < report->pmu_count; i++)
		put_pmu(&json, &report->pmus[i]);
	json_close(&json);
	return json_finish(&json);
}
