#include "daemon/server/metrics.h"

#include "daemon/server/metric_writers.h"

#include <errno.h>
#include <string.h>

/* The metric of a table's event x-y that the metric table does not list: vecmond_x_y_total. */
struct derived_metric {
	struct metric metric;
	char name[sizeof("vecmond__total") + sizeof(((struct event_record *)NULL)->name)];
};

/* In OpenMetrics a counter x_total also takes the names x and x_created. */
static bool names_clash(const char *counter, const char *other)
{
	size_t stem = strlen(counter) - strlen("_total");

	return strncmp(counter, other, stem) == 0 &&
	       (!other[stem] || strcmp(other + stem, "_total") == 0 ||
		strcmp(other + stem, "_created") == 0);
}

/* Tables can come from the operator, so an event's name may be no use as a metric's. */
static bool derive(const struct event_record *event, struct derived_metric *ret)
{
	if (!event->name[0] || event->name[strspn(event->name, "abcdefghijklmnopqrstuvwxyz"
							       "0123456789-")])
		return false;

	snprintf(ret->name, sizeof(ret->name), "vecmond_%s_total", event->name);
	for (char *dash = ret->name; (dash = strchr(dash, '-'));)
		*dash = '_';
	for (const struct metric *metric = metric_table; metric < metric_table + metric_count;
	     metric++)
		if (names_clash(ret->name, metric->name))
			return false;

	ret->metric = (struct metric){ ret->name, METRIC_COUNTER, "cpu",
				       event->help[0] ? event->help : event->name,
				       .write = write_counts };
	return true;
}

static const struct metric *listed_home(const char *event)
{
	for (const struct metric *metric = metric_table; metric < metric_table + metric_count;
	     metric++)
		if (event ? metric->event && strcmp(metric->event, event) == 0
			  : metric->style == STYLE_NAMED)
			return metric;
	return NULL;
}

static const struct metric *find_home(const struct event_record events[], size_t index,
				      const struct metric *const homes[],
				      struct derived_metric *derived)
{
	const struct event_record *event = &events[index];

	if (event->extra)
		return listed_home(NULL);
	/* A hybrid host has the same event once for each PMU. */
	for (size_t i = 0; i < index; i++)
		if (!events[i].extra && strcmp(events[i].name, event->name) == 0)
			return homes[i];

	const struct metric *listed = listed_home(event->name);
	if (listed)
		return listed;
	return derive(event, derived) ? &derived->metric : listed_home(NULL);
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
	CLEANUP(freep) struct derived_metric *derived = calloc(event_count + 1, sizeof(*derived));
	CLEANUP(freep) const struct metric **homes = calloc(event_count + 1, sizeof(void *));
	if (!out || !places || !derived || !homes)
		return -ENOMEM;

	for (size_t i = 0; i < event_count; i++)
		homes[i] = find_home(snapshot->counters.events, i, homes, &derived[i]);

	struct scrape scrape = { out, NULL, snapshot, totals, places, homes };
	for (const struct metric *metric = metric_table; metric < metric_table + metric_count;
	     metric++)
		write_family(&scrape, metric);
	for (size_t i = 0; i < event_count; i++)
		if (derived[i].metric.name)
			write_family(&scrape, &derived[i].metric);
	return exposition_finish(out, ret, ret_size);
}
