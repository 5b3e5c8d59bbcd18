/* Turns the host's PMUs, their tables and the settings into a plan. Adding what the plan has
 * already does nothing. An add_ function returns a negative errno, or else any index it finds. */
#include "collectors/counters/plan/plan.h"
#include "collectors/counters/plan/spelling.h"

#include <vecmond/array.h>
#include <vecmond/text.h>

#include <string.h>

#define COUNTERS_FOR_PERF 2 /* Enough for a ratio, such as instructions per cycle. */
#define COUNTERS_WITHOUT_TABLE 4

/* Arm's architectural numbers for the two generic events. */
#define ARM_CPU_CYCLES 0x11
#define ARM_INST_RETIRED 0x08

struct builder {
	const struct host *host;
	const struct counter_settings *settings;
	struct problem *problem;
	struct event_plan *plan;
	unsigned extra_count;
	bool watchdog;
	struct event_table tables[HOST_PMUS_MAX]; /* Of the core PMUs; empty for an unknown CPU. */
};

static int add_pmu(struct event_plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->pmu_count; i++) {
		if (strcmp(plan->pmus[i].name, name) == 0)
			return (int)i;
	}

	struct planned_pmu *pmu = ARRAY_APPEND(plan->pmus, plan->pmu_count);
	if (!pmu)
		return -ENOMEM;
	TEXT_COPY(pmu->name, name);
	pmu->turn_count = 1;
	return (int)plan->pmu_count - 1;
}

static int add_counter(struct event_plan *plan, const char *group, struct planned_counter counter)
{
	while (counter.group < plan->group_count &&
	       (plan->groups[counter.group].pmu != counter.pmu ||
		strcmp(plan->groups[counter.group].name, group) != 0))
		counter.group++;
	if (!ARRAY_GROW(plan->groups, plan->group_count, counter.group + 1) ||
	    !ARRAY_APPEND(plan->counters, plan->counter_count))
		return -ENOMEM;
	plan->groups[counter.group].pmu = counter.pmu;
	TEXT_COPY(plan->groups[counter.group].name, group);
	counter.turn = TURN_ALWAYS;
	/* KVM cannot lend the PMU to a virtual machine while an event counts inside guests. */
	counter.request.exclude_guest = plan->pmus[counter.pmu].core;
	plan->counters[plan->counter_count - 1] = counter;
	return (int)plan->counter_count - 1;
}

static bool has_event(const struct event_plan *plan, const struct event_record *record)
{
	for (size_t i = 0; i < plan->event_count; i++) {
		if (event_records_match(&plan->events[i].record, record))
			return true;
	}
	return false;
}

/* An event that this host lacks is added too, with no terms, so that the reason is reported. */
static int add_event(struct event_plan *plan, const struct planned_event *event)
{
	if (has_event(plan, &event->record))
		return 0;
	if (!ARRAY_APPEND(plan->events, plan->event_count))
		return -ENOMEM;
	plan->events[plan->event_count - 1] = *event;
	return 0;
}

static int take_table(void *context, const struct event_table *table,
		      const struct table_model *model)
{
	struct builder *builder = context;

	for (size_t i = 0; i < builder->plan->core_pmu_count; i++) {
		struct planned_pmu *pmu = &builder->plan->pmus[i];

		if (pmu->microarch[0] ||
		    !table_model_fits(model, &pmu->identity, pmu->absent ? NULL : pmu->name))
			continue;
		builder->tables[i] = *table;
		TEXT_COPY(pmu->microarch, model->microarch);
		pmu->precise = table->precise;
		pmu->peak = model->peak;
	}
	return 0;
}

static void note_counters(struct planned_pmu *pmu, const struct event_table *table, bool watchdog)
{
	pmu->general = table->counters ? table->counters : COUNTERS_WITHOUT_TABLE;
	pmu->fixed = table->fixed_cycles + table->fixed_instructions;
	pmu->reserved = COUNTERS_FOR_PERF + (watchdog && !table->fixed_cycles);
}

static int add_core_pmus(struct builder *builder)
{
	const struct counter_settings *settings = builder->settings;
	const struct host_pmu stand_in = { .name = "cpu",
					   .type = PERF_TYPE_RAW,
					   .identity = *host_identity(builder->host) };
	struct event_plan *plan = builder->plan;
	const struct host_pmu *found;
	size_t count = host_pmus(builder->host, &found);

	for (size_t i = 0; i < MAX(count, 1); i++) {
		const struct host_pmu *each = count ? &found[i] : &stand_in;

		int r = add_pmu(plan, each->name);
		if (r < 0)
			return r;
		plan->pmus[r].core = true;
		plan->pmus[r].absent = count == 0;
		plan->pmus[r].type = each->type;
		plan->pmus[r].identity = each->identity;
	}
	plan->core_pmu_count = plan->pmu_count;

	int r = event_tables_visit(settings->table_directory, take_table, builder,
				   builder->problem);
	for (size_t i = 0; i < plan->core_pmu_count; i++) {
		peak_override(&plan->pmus[i].peak, &plan->pmus[i].identity, settings);
		note_counters(&plan->pmus[i], &builder->tables[i], builder->watchdog);
	}
	return r;
}

/* Points a raw or generic request at the core PMU with this index. */
static struct perf_request aim_at_pmu(const struct event_plan *plan, unsigned index,
				      struct perf_request request)
{
	const struct planned_pmu *pmu = &plan->pmus[index];
	bool architectural = request.type == PERF_TYPE_HARDWARE &&
			     request.config[0] <= PERF_COUNT_HW_INSTRUCTIONS;

	if (request.type == PERF_TYPE_RAW) {
		request.type = pmu->type;
	} else if (plan->core_pmu_count > 1 && pmu->identity.arch == ARCH_ARM && architectural) {
		/* Arm's drivers take a PMU's type in the config only from Linux 6.6. */
		request.type = pmu->type;
		request.config[0] = request.config[0] == PERF_COUNT_HW_CPU_CYCLES
					    ? ARM_CPU_CYCLES
					    : ARM_INST_RETIRED;
	} else if (plan->core_pmu_count > 1) {
		request.config[0] |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	}
	return request;
}

static struct planned_event new_event(const struct builder *builder, unsigned pmu,
				      const struct event_name *name, const char *unit,
				      const char *quality)
{
	struct planned_event event = { .name = name };

	TEXT_COPY(event.record.name, name->name);
	TEXT_COPY(event.record.help, name->help);
	TEXT_COPY(event.record.pmu, builder->plan->pmus[pmu].name);
	TEXT_COPY(event.record.unit, unit);
	TEXT_COPY(event.record.quality, quality);
	return event;
}

/* Adds an event that is one counter of its own. */
static int add_simple(struct builder *builder, struct planned_event *event, const char *group,
		      struct planned_counter counter, double weight)
{
	if (has_event(builder->plan, &event->record))
		return 0;

	int r = add_counter(builder->plan, group, counter);
	if (r < 0)
		return r;
	event->terms[event->term_count++] = (struct term){ (unsigned)r, weight };
	TEXT_COPY(event->record.group, group);
	if (!event->record.native[0])
		TEXT_COPY(event->record.native, event->record.name);
	return add_event(builder->plan, event);
}

static int add_clock(struct builder *builder)
{
	int pmu = add_pmu(builder->plan, "software");
	if (pmu < 0)
		return pmu;

	struct planned_event event =
		new_event(builder, pmu, &event_names[EVENT_CPU_CLOCK], "nanoseconds", "exact");
	struct planned_counter counter = { .request = { .type = PERF_TYPE_SOFTWARE,
							.config = { PERF_COUNT_SW_CPU_CLOCK } },
					   .role = ROLE_CLOCK,
					   .pmu = pmu };
	return add_simple(builder, &event, "clock", counter, 1);
}

/* Cycles, instructions or precise cycles. */
static int add_generic(struct builder *builder, unsigned pmu, const struct event_name *name)
{
	const struct event_table *table = &builder->tables[pmu];
	const char *group = table->group_count ? table->groups[0].name : "base";
	struct perf_request request = { .type = PERF_TYPE_HARDWARE,
					.config = { PERF_COUNT_HW_CPU_CYCLES } };
	struct planned_counter counter = { .role = ROLE_CYCLES, .pmu = pmu, .cost = 1 };
	struct planned_event event = new_event(builder, pmu, name, "cycles", "exact");

	if (name == &event_names[EVENT_INSTRUCTIONS]) {
		request.config[0] = PERF_COUNT_HW_INSTRUCTIONS;
		counter.role = ROLE_INSTRUCTIONS;
		counter.cost = !table->fixed_instructions;
		TEXT_COPY(event.record.unit, "instructions");
	} else if (name == &event_names[EVENT_PRECISE_CYCLES]) {
		counter.role = ROLE_PRECISE;
		/* It is opened at several levels in turn, and so leads a group of its own. */
		group = "precise";
	} else {
		/* The watchdog takes the fixed counter for itself. */
		counter.cost = !table->fixed_cycles || builder->watchdog;
	}
	counter.request = aim_at_pmu(builder->plan, pmu, request);
	return add_simple(builder, &event, group, counter, 1);
}

/* Events share the counter of a native. */
static int add_native(struct builder *builder, unsigned pmu, const struct table_native *native)
{
	struct event_plan *plan = builder->plan;
	struct planned_counter counter = {
		.request = { .type = plan->pmus[pmu].type, .config = { native->config } },
		.role = ROLE_NATIVE,
		.pmu = pmu,
		.cost = native->cost,
		.core_wide = native->core_wide,
	};

	for (size_t i = 0; i < plan->counter_count; i++) {
		const struct planned_counter *other = &plan->counters[i];

		if (other->role == ROLE_NATIVE && other->pmu == pmu &&
		    other->request.config[0] == native->config)
			return (int)i;
	}
	return add_counter(plan, builder->tables[pmu].groups[native->group].name, counter);
}

static int add_table_event(struct builder *builder, unsigned pmu, const struct table_event *source)
{
	const struct event_table *table = &builder->tables[pmu];
	struct planned_event event =
		new_event(builder, pmu, source->name, source->unit, source->quality);

	TEXT_COPY(event.record.precision, source->precision);
	TEXT_COPY(event.record.width, source->width);
	table_event_natives(table, source, event.record.native, sizeof(event.record.native));
	table_event_groups(table, source, event.record.group, sizeof(event.record.group));

	for (size_t i = 0; i < source->term_count; i++) {
		int r = add_native(builder, pmu, &table->natives[source->terms[i].index]);

		if (r < 0)
			return r;
		if (source->name == &event_names[EVENT_FLOPS])
			builder->plan->counters[r].counts_flops = true;
		event.terms[event.term_count++] =
			(struct term){ (unsigned)r, source->terms[i].weight };
	}
	return add_event(builder->plan, &event);
}

/* Adds every event of that name, which for "flops" is several. */
static int add_from_table(struct builder *builder, unsigned pmu, const struct event_name *name)
{
	const struct event_table *table = &builder->tables[pmu];
	const char *microarch = builder->plan->pmus[pmu].microarch;
	bool found = false;

	for (size_t i = 0; i < table->event_count; i++) {
		if (table->events[i].name != name)
			continue;
		found = true;
		if (add_table_event(builder, pmu, &table->events[i]) < 0)
			return -ENOMEM;
	}
	if (found)
		return 0;

	struct planned_event event = new_event(builder, pmu, name, "", "");
	if (*microarch)
		TEXT_FORMAT(event.missing, "%s has no such counter", microarch);
	else
		TEXT_COPY(event.missing, "this CPU has no event table");
	if (name->sampled_class)
		TEXT_FORMAT(event.missing, "%s; see the sampled class %s", event.missing,
			    name->sampled_class);
	return add_event(builder->plan, &event);
}

static int add_known(struct builder *builder, const struct event_name *name)
{
	int r = 0;

	if (name == &event_names[EVENT_CPU_CLOCK])
		return add_clock(builder);
	for (unsigned pmu = 0; r >= 0 && pmu < builder->plan->core_pmu_count; pmu++) {
		r = name < &event_names[EVENT_FIRST_IN_TABLES] ? add_generic(builder, pmu, name)
							       : add_from_table(builder, pmu, name);
	}
	return r;
}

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
	struct planned_event event = new_event(builder, pmu, &name, spelled->unit, "exact");
	struct planned_counter counter = { .request = request, .role = ROLE_EXTRA, .pmu = pmu };
	char group[20];

	event.name = NULL;
	event.record.extra = true;
	TEXT_COPY(event.record.native, text);
	TEXT_COPY(event.missing, spelled->missing);
	if (event.missing[0])
		return add_event(builder->plan, &event);
	if (builder->plan->pmus[pmu].core)
		counter.cost = extra_cost(&builder->tables[pmu], &request);
	TEXT_FORMAT(group, "extra-%u", builder->extra_count);
	return add_simple(builder, &event, group, counter, spelled->scale);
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

/* Adds an event in perf's spelling, on each PMU that takes it. */
static int add_extra(struct builder *builder, const char *text)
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
					 aim_at_pmu(plan, pmu, spelled.request));
		return r;
	}

	r = add_pmu(plan, spelled.pmu);
	if (r < 0)
		return r;
	plan->pmus[r].masked =
		pmu_file_read(builder->host, spelled.pmu, "cpumask", mask, sizeof(mask)) &&
		cpu_list_parse(mask, &plan->pmus[r].mask) == 0;
	return add_extra_on(builder, (unsigned)r, text, &spelled, spelled.request);
}

static int add_named(struct builder *builder, const char *const names[], size_t count)
{
	int r = 0;

	if (count > PLAN_NAMES_MAX)
		return problem_set(builder->problem, -EINVAL, "more than %d events are named",
				   PLAN_NAMES_MAX);
	for (size_t i = 0; r >= 0 && i < count; i++) {
		const struct event_name *name = event_name_find(names[i]);

		r = name ? add_known(builder, name) : add_extra(builder, names[i]);
	}
	return r;
}

static int add_defaults(struct builder *builder)
{
	const struct counter_settings *settings = builder->settings;
	int r = add_clock(builder);

	for (unsigned pmu = 0; settings->enabled && pmu < builder->plan->core_pmu_count; pmu++) {
		const struct event_table *table = &builder->tables[pmu];
		size_t count = builder->plan->pmus[pmu].absent ? 0 : table->event_count;

		for (size_t i = EVENT_CYCLES; r >= 0 && i <= EVENT_INSTRUCTIONS; i++)
			r = add_generic(builder, pmu, &event_names[i]);
		for (size_t i = 0; r >= 0 && i < count; i++) {
			if (!table_event_is_opt_in(table, &table->events[i]))
				r = add_table_event(builder, pmu, &table->events[i]);
		}
		if (r >= 0 && settings->precise_cycles)
			r = add_generic(builder, pmu, &event_names[EVENT_PRECISE_CYCLES]);
	}
	return r < 0 ? r
		     : add_named(builder, (const char *const *)settings->events.items,
				 settings->events.count);
}

int plan_build(const struct host *host, const struct counter_settings *settings,
	       const char *const names[], size_t name_count, struct problem *problem,
	       struct event_plan **ret)
{
	CLEANUP(event_plan_freep) struct event_plan *plan = calloc(1, sizeof(*plan));
	CLEANUP(freep) struct builder *builder = calloc(1, sizeof(*builder));
	int r = -ENOMEM;

	if (plan && builder) {
		builder->host = host;
		builder->settings = settings;
		builder->problem = problem;
		builder->plan = plan;
		builder->watchdog = host_sysctl(host, "kernel/nmi_watchdog", 0);
		r = add_core_pmus(builder);
	}
	if (r >= 0)
		r = name_count ? add_named(builder, names, name_count) : add_defaults(builder);
	if (r < 0)
		return r == -ENOMEM ? plan_explain(host, r, "counters", problem) : r;

	plan->cpus = settings->cpus;
	plan->hardware = settings->enabled;
	plan->self_test = settings->self_test;
	plan->max_counters = settings->max_counters;
	*ret = MOVE(plan);
	return 0;
}

int event_plan_new(const struct host *host, const struct counter_settings *settings,
		   struct problem *problem, struct event_plan **ret)
{
	return plan_build(host, settings, NULL, 0, problem, ret);
}
