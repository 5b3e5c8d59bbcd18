#include "collectors/counters/cpu_counters.h"

#define SPLIT_AFTER_NS (2 * NS_PER_S)
#define SILENT_AFTER_NS (5 * NS_PER_S)
#define RETRY_DOUBLINGS_MAX 5 /* From 1 s to 32 s. */

struct cpu_counters *cpu_counters_new(const struct event_plan *plan, const struct perf_ops *ops,
				      unsigned cpu)
{
	struct cpu_counters *counters =
		calloc(1, sizeof(*counters) + plan->counter_count * sizeof(struct live_counter));

	if (counters) {
		counters->plan = plan;
		counters->ops = ops;
		counters->cpu = cpu;
	}
	return counters;
}

static bool is_led_by(const struct live_counter *live, size_t leader)
{
	return live->handle && live->leader == leader;
}

/* The kernel would turn the members of a leaderless group loose, so a group closes as a whole. */
static void close_group_of(struct cpu_counters *counters, size_t index)
{
	size_t leader = counters->live[index].leader;

	if (!counters->live[index].handle)
		return;
	for (size_t i = 0; i < counters->plan->counter_count; i++) {
		if (is_led_by(&counters->live[i], leader))
			counters->ops->close(MOVE(counters->live[i].handle));
	}
}

void cpu_counters_want(struct cpu_counters *counters, size_t index, bool wanted)
{
	if (counters->live[index].wanted == wanted)
		return;
	close_group_of(counters, index);
	counters->live[index] = (struct live_counter){ .wanted = wanted };
}

static void back_off(struct live_counter *live, int error, uint64_t now_ns)
{
	live->error = error;
	live->retry_ns = now_ns + (NS_PER_S << live->failures);
	live->failures = MIN(live->failures + 1, RETRY_DOUBLINGS_MAX);
}

/* Hotplug and suspend kill events in the normal course of things, so the first death is
 * no fault. */
static void close_dead(struct cpu_counters *counters, size_t index, int error, uint64_t now_ns)
{
	struct live_counter *live = &counters->live[index];

	close_group_of(counters, index);
	if (live->failures == 0)
		live->failures = 1;
	else
		back_off(live, error, now_ns);
}

static int read_counter(struct cpu_counters *counters, struct live_counter *live, uint64_t span_ns)
{
	struct reading reading;

	int r = counters->ops->read(live->handle, &reading);
	if (r == 0)
		r = scaler_step(&live->scaler, reading, span_ns, &live->step);
	if (r < 0)
		return r;

	live->failures = 0;
	if (live->step.running_ns) {
		live->has_run = true;
		live->starved_ns = 0;
		live->error = 0;
	} else {
		live->starved_ns += live->step.enabled_ns;
		if (live->starved_ns > SCALER_GAP_MAX_NS)
			live->error = ERROR_STARVED;
	}
	return 0;
}

/* x86 checks a group against an empty PMU, so one can open and yet never fit beside the others. */
static void split_group(struct cpu_counters *counters, size_t leader)
{
	size_t members = 0, seen = 0;
	uint16_t part = 0;

	for (size_t i = 0; i < counters->plan->counter_count; i++)
		members += is_led_by(&counters->live[i], leader);
	if (members < 2)
		return;

	for (size_t i = 0; i < counters->plan->counter_count; i++) {
		if (is_led_by(&counters->live[i], leader) && seen++ >= members / 2) {
			part = part ? part : (uint16_t)(i + 1);
			counters->live[i].part = part;
		}
	}
	close_group_of(counters, leader);
}

static bool is_on_core_pmu(const struct cpu_counters *counters, size_t index)
{
	return counters->plan->pmus[counters->plan->counters[index].pmu].core;
}

/* Even an idle CPU spends cycles on being read. A guest that has moved to a host without a PMU
 * keeps its events, which run and count nothing. */
static void watch_cycles(struct cpu_counters *counters, const struct step *cycles)
{
	if (cycles->raw > 0) {
		counters->silent = false;
		counters->silent_ns = 0;
	} else if (cycles->running_ns) {
		counters->silent_ns += cycles->enabled_ns;
	}
	if (counters->silent_ns < SILENT_AFTER_NS)
		return;

	counters->silent = true;
	counters->silent_ns = 0;
	for (size_t i = 0; i < counters->plan->counter_count; i++) {
		if (is_on_core_pmu(counters, i))
			close_group_of(counters, i);
	}
}

void cpu_counters_read(struct cpu_counters *counters, uint64_t now_ns, uint64_t elapsed_ns)
{
	size_t count = counters->plan->counter_count;

	for (size_t i = 0; i < count; i++) {
		struct live_counter *live = &counters->live[i];

		live->step = (struct step){ 0 };
		live->read_error = 0;
		if (!live->handle)
			continue;
		/* The first moments of a turn would say little about a whole interval. */
		if (counters->plan->counters[i].turn == TURN_ALWAYS)
			live->read_error = read_counter(counters, live, 0);
		else if (live->had_turn)
			live->read_error = read_counter(counters, live, elapsed_ns);
		else
			live->step = scaler_rest(&live->scaler, elapsed_ns);
		live->had_turn = false;
	}

	/* Repairs close whole groups, so they wait until every member has been read. */
	for (size_t i = 0; i < count; i++) {
		struct live_counter *live = &counters->live[i];

		if (live->read_error)
			close_dead(counters, i, live->read_error, now_ns);
		else if (is_led_by(live, i) && live->starved_ns >= SPLIT_AFTER_NS)
			split_group(counters, i);
		if (counters->plan->counters[i].role == ROLE_CYCLES)
			watch_cycles(counters, &live->step);
	}
}

void cpu_counters_end_turn(struct cpu_counters *counters, unsigned pmu, int turn)
{
	for (size_t i = 0; i < counters->plan->counter_count; i++) {
		const struct planned_counter *planned = &counters->plan->counters[i];
		struct live_counter *live = &counters->live[i];

		if (planned->pmu == pmu && planned->turn == turn && live->handle)
			live->had_turn |= counters->live[live->leader].enabled;
	}
}

/* Returns the open leader that a counter belongs with, or the counter itself. */
static size_t find_leader(const struct cpu_counters *counters, size_t index)
{
	const struct planned_counter *planned = counters->plan->counters;

	for (size_t i = 0; i < counters->plan->counter_count; i++) {
		if (is_led_by(&counters->live[i], i) && planned[i].group == planned[index].group &&
		    planned[i].turn == planned[index].turn &&
		    counters->live[i].part == counters->live[index].part)
			return i;
	}
	return index;
}

static int open_counter(struct cpu_counters *counters, size_t index)
{
	const struct planned_counter *counter = &counters->plan->counters[index];
	const struct perf_target target = { .pid = -1, .cpu = (int)counters->cpu };
	const struct perf_ops *ops = counters->ops;
	struct live_counter *live = &counters->live[index];
	size_t leader = find_leader(counters, index);

	live->scaler = (struct scaler){ 0 };
	live->starved_ns = 0;
	live->enabled = false;
	live->had_turn = false;
	live->leader = (uint16_t)leader;
	if (leader != index) {
		int r = ops->open(ops, &counter->request, target, counters->live[leader].handle,
				  &live->handle);
		if (r != -EINVAL)
			return r;

		/* A guest may have fewer counters than the table says, and the group is full. */
		live->leader = (uint16_t)index;
		live->part = (uint16_t)(index + 1);
	}
	if (counter->role == ROLE_PRECISE)
		return precise_open(ops, &counters->plan->pmus[counter->pmu], counter->request,
				    target, &live->precision, &live->handle);
	return ops->open(ops, &counter->request, target, NULL, &live->handle);
}

static bool has_turn(const struct planned_counter *counter, const struct rota rotas[])
{
	return counter->turn == TURN_ALWAYS || counter->turn == rotas[counter->pmu].turn;
}

static void switch_groups(struct cpu_counters *counters, const struct rota rotas[], bool on,
			  uint64_t now_ns)
{
	for (size_t i = 0; i < counters->plan->counter_count; i++) {
		struct live_counter *live = &counters->live[i];

		if (!is_led_by(live, i) || live->enabled == on ||
		    has_turn(&counters->plan->counters[i], rotas) != on)
			continue;
		live->enabled = on;

		int r = counters->ops->enable(live->handle, on);
		if (r < 0)
			close_dead(counters, i, r, now_ns);
	}
}

void cpu_counters_switch(struct cpu_counters *counters, const struct rota rotas[], uint64_t now_ns)
{
	switch_groups(counters, rotas, false, now_ns);
	switch_groups(counters, rotas, true, now_ns);
}

void cpu_counters_open(struct cpu_counters *counters, uint64_t now_ns)
{
	for (size_t i = 0; i < counters->plan->counter_count; i++) {
		struct live_counter *live = &counters->live[i];

		if (!live->wanted || live->handle || now_ns < live->retry_ns)
			continue;

		int r = open_counter(counters, i);
		if (r == 0)
			continue;
		/* The kernel finds its PMUs at boot, so a missing one is not worth hurrying for. */
		if (counters->plan->pmus[counters->plan->counters[i].pmu].absent)
			live->failures = RETRY_DOUBLINGS_MAX;
		back_off(live, r, now_ns);
	}
}

int cpu_counters_error(const struct cpu_counters *counters, size_t index)
{
	if (!counters->live[index].error && counters->silent && is_on_core_pmu(counters, index))
		return ERROR_SILENT;
	return counters->live[index].error;
}

void cpu_counters_free(struct cpu_counters *counters)
{
	for (size_t i = 0; counters && i < counters->plan->counter_count; i++)
		close_group_of(counters, i);
	free(counters);
}
