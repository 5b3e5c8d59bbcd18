/* /api/v1/cpus: each CPU's sampled time and counts, and what the events are. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"

#include <vecmond/snapshot.h>

/* The counter records that no CPU has taken yet. Like the CPUs, they come in order. */
struct cursor {
	const struct counter_report *report;
	size_t count;
	size_t group;
};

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
		json_put_fields(json, event_name_fields, &report->events[count->event]);
		json_put_fields(json, count_fields, count);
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
		if (group->cpu == cpu)
			json_put_record(json, NULL, group_fields, group);
	}
	json_close(json);
}

static void put_cpu(struct json_builder *json, const struct cpu_record *cpu, struct cursor *cursor)
{
	json_open_object(json, NULL);
	json_put_fields(json, cpu_fields, cpu);
	json_open_object(json, "misses");
	for (enum miss miss = 0; miss < MISS_COUNT; miss++)
		json_put_integer(json, miss_names[miss], cpu->sampler.misses[miss]);
	json_close(json);
	put_counts(json, cursor, cpu->cpu);
	put_groups(json, cursor, cpu->cpu);
	json_put_mix_seconds(json, &cpu->mix);
	json_close(json);
}

cJSON *json_cpus(const struct snapshot *snapshot)
{
	const struct counter_report *report = &snapshot->counters;
	struct cursor cursor = { .report = report };
	struct json_builder json = json_start();

	json.packs_records = true;
	json_put_clock(&json, &snapshot->status);

	json_open_array(&json, "cpus");
	for (size_t i = 0; i < snapshot->cpu_count; i++)
		put_cpu(&json, &snapshot->cpus[i], &cursor);
	json_close(&json);

	json_open_array(&json, "events");
	for (size_t i = 0; i < report->event_count; i++)
		json_put_record(&json, NULL, event_fields, &report->events[i]);
	json_close(&json);

	json_open_array(&json, "pmus");
	for (size_t i = 0; i < report->pmu_count; i++)
		json_put_record(&json, NULL, pmu_fields, &report->pmus[i]);
	json_close(&json);
	return json_finish(&json);
}
