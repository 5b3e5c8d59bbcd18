#include "daemon/formats/metrics/metrics.h"

#include "daemon/formats/metrics/metric_writers.h"

#include <vecmond/event_names.h>

#include <errno.h>
#include <string.h>

void metric_derive(const struct event_name *event, struct derived_metric *ret)
{
	snprintf(ret->name, sizeof(ret->name), "vecmond_%s_total", event->name);
	for (char *dash = ret->name; (dash = strchr(dash, '-'));)
		*dash = '_';
	ret->metric = (struct metric){ ret->name, "cpu", event->help, METRIC_COUNTER,
				       .write = write_counts };
}

const struct metric *metric_for_event(const struct event_name *event)
{
	for (const struct metric *each = metric_table; each < metric_table + metric_count; each++)
		if (event ? each->event && strcmp(each->event, event->name) == 0
			  : each->style == STYLE_NAMED)
			return each;
	return NULL;
}

/* derived has a place for each of event_names, so an event on two PMUs is still one family. */
static const struct metric *find_home(const struct event_record *record,
				      struct derived_metric derived[])
{
	const struct event_name *event = record->extra ? NULL : event_name_find(record->name);
	const struct metric *listed = metric_for_event(event);

	if (listed || !event)
		return listed;
	metric_derive(event, &derived[event - event_names]);
	return &derived[event - event_names].metric;
}

/* Indexed by CPU number, for every CPU that any record names. */
static struct cpu_place *index_places(const struct snapshot *snapshot)
{
	uint32_t last = 0;

	for (size_t i = 0; i < snapshot->cpu_count; i++)
		last = MAX(last, snapshot->cpus[i].cpu);
	for (size_t i = 0; i < snapshot->counters.count_count; i++)
		last = MAX(last, snapshot->counters.counts[i].cpu);
	for (size_t i = 0; i < snapshot->counters.group_count; i++)
		last = MAX(last, snapshot->counters.groups[i].cpu);

	struct cpu_place *places = calloc(last + 1, sizeof(*places));
	for (size_t i = 0; places && i < snapshot->cpu_count; i++) {
		const struct cpu_record *cpu = &snapshot->cpus[i];

		places[cpu->cpu] = (struct cpu_place){ cpu->socket, cpu->core };
	}
	return places;
}

static void write_family(struct scrape *scrape, const struct metric *metric)
{
	exposition_family(scrape->out, metric->name, metric->type, metric->help);
	scrape->metric = metric;
	metric->write(scrape);
}

int metrics_render(const struct snapshot *snapshot, const struct server_totals *totals,
		   enum format format, char **ret, size_t *ret_size)
{
	size_t event_count = snapshot->counters.event_count;
	CLEANUP(exposition_freep) struct exposition *out = exposition_new(format);
	CLEANUP(freep) struct cpu_place *places = index_places(snapshot);
	CLEANUP(freep) struct derived_metric *derived = calloc(event_name_count, sizeof(*derived));
	CLEANUP(freep) const struct metric **homes = calloc(event_count + 1, sizeof(void *));
	if (!out || !places || !derived || !homes)
		return -ENOMEM;

	for (size_t i = 0; i < event_count; i++)
		homes[i] = find_home(&snapshot->counters.events[i], derived);

	struct scrape scrape = { out, NULL, snapshot, totals, places, homes };
	for (const struct metric *metric = metric_table; metric < metric_table + metric_count;
	     metric++)
		write_family(&scrape, metric);
	for (size_t i = 0; i < event_name_count; i++)
		if (derived[i].metric.name)
			write_family(&scrape, &derived[i].metric);
	return exposition_finish(out, ret, ret_size);
}
