/* Plans the events that the operator names in perf's spelling. */
#include "collectors/counters/plan/plan_builder.h"
#include "collectors/counters/plan/spelling.h"

#include <vecmond/text.h>

#include <string.h>

/* A raw code takes what the table's natives with its event number take: on AMD, maybe a pair. */
static unsigned extra_cost(const struct event_table *table, const struct perf_request *request)
{
	bool raw = request->type != PERF_TYPE_HARDWARE && request->type != PERF_TYPE_HW_CACHE;

	for (size_t i = 0; raw && i < table->native_count; i++) {
		if ((uint8_t)table->natives[i].config == (uint8_t)request->config[0])
			return table->natives[i].cost;
	}
	return 1;
}

/* Each extra event is a group of its own, so that it costs the others as little as possible. */
static int add_extra_on(struct builder *builder, unsigned pmu, const char *text,
			const struct spelled_event *spelled, struct perf_request request)
{
	const struct event_name name = { .name = spelled->name, .help = "An extra event." };
	struct planned_event event = builder_describe(builder, pmu, &name, spelled->unit, "exact");
	struct planned_counter counter = { .request = request, .role = ROLE_EXTRA, .pmu = pmu };
	char group[20];

	event.name = NULL;
	event.record.extra = true;
	TEXT_COPY(event.record.native, text);
	TEXT_COPY(event.missing, spelled->missing);
	if (event.missing[0])
		return builder_add_missing(builder, &event);
	if (builder->plan->pmus[pmu].core)
		counter.cost = extra_cost(&builder->tables[pmu], &request);
	TEXT_FORMAT(group, "extra-%u", builder->extra_count);
	return builder_add_simple(builder, &event, group, counter, spelled->scale);
}

static bool is_core_pmu(const struct event_plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->core_pmu_count; i++) {
		if (strcmp(plan->pmus[i].name, name) == 0)
			return true;
	}
	return false;
}

/* A label names one series on each CPU, so only events for different kinds of core can share it. */
static int check_label(struct builder *builder, const char *text,
		       const struct spelled_event *spelled)
{
	const struct event_plan *plan = builder->plan;

	for (size_t i = 0; i < plan->event_count; i++) {
		const struct event_record *other = &plan->events[i].record;

		if (!other->extra || strcmp(other->name, spelled->name) != 0 ||
		    !plan->events[i].term_count || spelled->missing[0])
			continue;

		bool renamed = strcasestr(text, "name") || strcasestr(other->native, "name");
		bool apart = is_core_pmu(plan, other->pmu) && is_core_pmu(plan, spelled->pmu) &&
			     strcmp(other->pmu, spelled->pmu) != 0;
		if (renamed && !apart && strcmp(other->native, text) != 0)
			return problem_set(builder->problem, -EINVAL,
					   "two events have the name \"%s\"", spelled->name);
	}
	return 0;
}

int builder_add_extra(struct builder *builder, const char *text)
{
	struct event_plan *plan = builder->plan;
	struct spelled_event spelled;
	char mask[1024];

	int r = spelling_parse(builder->host, text, builder->problem, &spelled);
	if (r >= 0)
		r = check_label(builder, text, &spelled);
	if (r < 0)
		return r;

	builder->extra_count++;
	if (!spelled.pmu[0]) {
		for (unsigned pmu = 0; r >= 0 && pmu < plan->core_pmu_count; pmu++)
			r = add_extra_on(builder, pmu, text, &spelled,
					 builder_aim(plan, pmu, spelled.request));
		return r;
	}

	r = plan_add_pmu(plan, spelled.pmu);
	if (r < 0)
		return r;
	plan->pmus[r].masked =
		pmu_file_read(builder->host, spelled.pmu, "cpumask", mask, sizeof(mask)) &&
		cpu_list_parse(mask, &plan->pmus[r].mask) == 0;
	return add_extra_on(builder, (unsigned)r, text, &spelled, spelled.request);
}
