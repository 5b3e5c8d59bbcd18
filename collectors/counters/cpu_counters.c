#include "collectors/counters/cpu_counters.h"

#define SPLIT_AFTER_NS (2 * NS_PER_S)
#define SILENT_AFTER_NS (5 * NS_PER_S)
#define RETRY_DOUBLINGS_MAX 5 /* From 1 s to 32 s. */

struct bank *bank_new(const struct event_plan *plan, const struct perf_ops *ops, unsigned cpu)
{
	struct bank *bank = calloc(1, sizeof(*bank) + plan->counter_count * sizeof(struct meter));

	if (bank) {
		bank->plan = plan;
		bank->ops = ops;
		bank->cpu = cpu;
	}
	return bank;
}

static bool is_led_by(const struct meter *meter, size_t leader)
{
	return meter->handle && meter->leader == leader;
}

/* The kernel would turn the members of a leaderless group loose, so a group closes as a whole. */
static void close_group_of(struct bank *bank, size_t index)
{
	size_t leader = bank->meters[index].leader;

	if (!bank->meters[index].handle)
		return;
	for (size_t i = 0; i < bank->plan->counter_count; i++) {
		if (is_led_by(&bank->meters[i], leader))
			bank->ops->close(MOVE(bank->meters[i].handle));
	}
}

void bank_want(struct bank *bank, size_t index, bool wanted)
{
	if (bank->meters[index].wanted == wanted)
		return;
	close_group_of(bank, index);
	bank->meters[index] = (struct meter){ .wanted = wanted };
}

static void back_off(struct meter *meter, int error, uint64_t now_ns)
{
	meter->error = error;
	meter->retry_ns = now_ns + (NS_PER_S << meter->failures);
	meter->failures = MIN(meter->failures + 1, RETRY_DOUBLINGS_MAX);
}

/* Hotplug and suspend kill events in the normal course of things, so the first death is
 * no fault. */
static void bury(struct bank *bank, size_t index, int error, uint64_t now_ns)
{
	struct meter *meter = &bank->meters[index];

	close_group_of(bank, index);
	if (meter->failures == 0)
		meter->failures = 1;
	else
		back_off(meter, error, now_ns);
}

static bool has_turn(const struct bank *bank, size_t index)
{
	const struct planned_counter *counter = &bank->plan->counters[index];

	return counter->turn == TURN_ALWAYS ||
	       (unsigned)counter->turn == bank->round % bank->plan->pmus[counter->pmu].turn_count;
}

static int read_meter(struct bank *bank, struct meter *meter)
{
	struct reading reading;

	int r = bank->ops->read(meter->handle, &reading);
	if (r == 0)
		r = scaler_step(&meter->scaler, reading, &meter->step);
	if (r < 0)
		return r;

	meter->failures = 0;
	if (meter->step.running_ns) {
		meter->has_run = true;
		meter->starved_ns = 0;
		meter->error = 0;
	} else {
		meter->starved_ns += meter->step.enabled_ns;
		if (meter->starved_ns > SCALER_GAP_MAX_NS)
			meter->error = ERROR_STARVED;
	}
	return 0;
}

/* x86 checks a group against an empty PMU, so one can open and yet never fit beside the others. */
static void split_group(struct bank *bank, size_t leader)
{
	size_t members = 0, seen = 0;
	uint16_t part = 0;

	for (size_t i = 0; i < bank->plan->counter_count; i++)
		members += is_led_by(&bank->meters[i], leader);
	if (members < 2)
		return;

	for (size_t i = 0; i < bank->plan->counter_count; i++) {
		if (is_led_by(&bank->meters[i], leader) && seen++ >= members / 2) {
			part = part ? part : (uint16_t)(i + 1);
			bank->meters[i].part = part;
		}
	}
	close_group_of(bank, leader);
}

static bool is_on_core_pmu(const struct bank *bank, size_t index)
{
	return bank->plan->pmus[bank->plan->counters[index].pmu].core;
}

/* Even an idle CPU spends cycles on being read. A guest that has moved to a host without a PMU
 * keeps its events, which run and count nothing. */
static void watch_cycles(struct bank *bank, const struct step *cycles)
{
	if (cycles->raw > 0) {
		bank->silent = false;
		bank->silent_ns = 0;
	} else if (cycles->running_ns) {
		bank->silent_ns += cycles->enabled_ns;
	}
	if (bank->silent_ns < SILENT_AFTER_NS)
		return;

	bank->silent = true;
	bank->silent_ns = 0;
	for (size_t i = 0; i < bank->plan->counter_count; i++) {
		if (is_on_core_pmu(bank, i))
			close_group_of(bank, i);
	}
}

void bank_read(struct bank *bank, uint64_t now_ns, uint64_t elapsed_ns)
{
	size_t count = bank->plan->counter_count;

	for (size_t i = 0; i < count; i++) {
		struct meter *meter = &bank->meters[i];

		meter->step = (struct step){ 0 };
		meter->read_error = 0;
		if (meter->handle && has_turn(bank, i))
			meter->read_error = read_meter(bank, meter);
		else if (meter->handle)
			meter->step = scaler_rest(&meter->scaler, elapsed_ns);
	}

	/* Repairs close whole groups, so they wait until every member has been read. */
	for (size_t i = 0; i < count; i++) {
		struct meter *meter = &bank->meters[i];

		if (meter->read_error)
			bury(bank, i, meter->read_error, now_ns);
		else if (is_led_by(meter, i) && meter->starved_ns >= SPLIT_AFTER_NS)
			split_group(bank, i);
		if (bank->plan->counters[i].role == ROLE_CYCLES)
			watch_cycles(bank, &meter->step);
	}
	bank->round++;
}

/* Returns the open leader that a counter belongs with, or the counter itself. */
static size_t find_leader(const struct bank *bank, size_t index)
{
	const struct planned_counter *counters = bank->plan->counters;

	for (size_t i = 0; i < bank->plan->counter_count; i++) {
		if (is_led_by(&bank->meters[i], i) && counters[i].group == counters[index].group &&
		    counters[i].turn == counters[index].turn &&
		    bank->meters[i].part == bank->meters[index].part)
			return i;
	}
	return index;
}

static int open_meter(struct bank *bank, size_t index)
{
	const struct planned_counter *counter = &bank->plan->counters[index];
	const struct perf_target target = { .pid = -1, .cpu = (int)bank->cpu };
	const struct perf_ops *ops = bank->ops;
	struct meter *meter = &bank->meters[index];
	size_t leader = find_leader(bank, index);

	meter->scaler = (struct scaler){ 0 };
	meter->starved_ns = 0;
	meter->enabled = false;
	meter->leader = (uint16_t)leader;
	if (leader != index) {
		int r = ops->open(ops, &counter->request, target, bank->meters[leader].handle,
				  &meter->handle);
		if (r != -EINVAL)
			return r;

		/* A guest may have fewer counters than the table says, and the group is full. */
		meter->leader = (uint16_t)index;
		meter->part = (uint16_t)(index + 1);
	}
	if (counter->role == ROLE_PRECISE)
		return precise_open(ops, &bank->plan->pmus[counter->pmu], counter->request, target,
				    &meter->precision, &meter->handle);
	return ops->open(ops, &counter->request, target, NULL, &meter->handle);
}

static void switch_groups(struct bank *bank, bool on, uint64_t now_ns)
{
	for (size_t i = 0; i < bank->plan->counter_count; i++) {
		struct meter *meter = &bank->meters[i];

		if (!is_led_by(meter, i) || meter->enabled == on || has_turn(bank, i) != on)
			continue;
		meter->enabled = on;

		int r = bank->ops->enable(meter->handle, on);
		if (r < 0)
			bury(bank, i, r, now_ns);
	}
}

void bank_tend(struct bank *bank, uint64_t now_ns)
{
	for (size_t i = 0; i < bank->plan->counter_count; i++) {
		struct meter *meter = &bank->meters[i];

		if (!meter->wanted || meter->handle || now_ns < meter->retry_ns)
			continue;

		int r = open_meter(bank, i);
		if (r == 0)
			continue;
		/* The kernel finds its PMUs at boot, so a missing one is not worth hurrying for. */
		if (bank->plan->pmus[bank->plan->counters[i].pmu].absent)
			meter->failures = RETRY_DOUBLINGS_MAX;
		back_off(meter, r, now_ns);
	}
	switch_groups(bank, false, now_ns);
	switch_groups(bank, true, now_ns);
}

int bank_error(const struct bank *bank, size_t index)
{
	if (!bank->meters[index].error && bank->silent && is_on_core_pmu(bank, index))
		return ERROR_SILENT;
	return bank->meters[index].error;
}

void bank_free(struct bank *bank)
{
	for (size_t i = 0; bank && i < bank->plan->counter_count; i++)
		close_group_of(bank, i);
	free(bank);
}
