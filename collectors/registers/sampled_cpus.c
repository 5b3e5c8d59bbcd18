#include "collectors/registers/sampled_cpus.h"

#include "collectors/registers/busy_time.h"

#include <vecmond/host.h>

#include <errno.h>
#include <string.h>

#define ANALYSIS_MEMORY 256 /* Captures over which the cost of analysis is averaged. */

struct sampled_cpu {
	struct sampler_totals totals;
	struct pace pace;
	struct suspects suspects;
	uint64_t unaimed_until_ns; /* The end of a burst that is for everyone. */
	bool aiming;
	uint64_t period_ns; /* What the back end was last told. */
	unsigned batch;	    /* Captures in this drain. */
	bool seen;
	bool has_busy;
	uint64_t busy_ns;     /* The last reading of the kernel's account. */
	uint64_t captured_ns; /* The weight that has not been set against that account yet. */
};

#define SAMPLED_FOREACH(cpu, cpus)                                                                 \
	for (unsigned cpu = 0; (cpu) < (cpus)->count; (cpu)++)                                     \
		if ((cpus)->each[cpu].totals.sampled)

int sampled_cpus_grow(struct sampled_cpus *cpus)
{
	const struct cpu_list *online = host_online(cpus->host);
	unsigned count = cpus->count;

	CPU_LIST_FOREACH(cpu, online)
		count = MAX(count, cpu + 1);
	if (count > cpus->count) {
		struct sampled_cpu *grown = reallocarray(cpus->each, count, sizeof(*grown));
		if (!grown)
			return -ENOMEM;

		memset(grown + cpus->count, 0, (count - cpus->count) * sizeof(*grown));
		cpus->each = grown;
		cpus->count = count;
	}
	CPU_LIST_FOREACH(cpu, online)
		cpus->each[cpu].seen = true;
	return 0;
}

static bool is_sampled(const struct sampled_cpus *cpus, unsigned cpu)
{
	return cpu < cpus->count && cpus->each[cpu].totals.sampled;
}

/* Returns whether the CPU still ticks. */
static bool collect_losses(struct sampled_cpus *cpus, unsigned cpu)
{
	struct sampler_totals *totals = &cpus->each[cpu].totals;
	struct tick_losses losses = { 0 };
	bool ticking = cpus->backend->check_cpu(cpus->state, cpu, &losses);

	totals->unobserved_ns += losses.unobserved_ns;
	totals->misses[MISS_OVERRUN] += losses.overruns;
	return ticking;
}

static void remove_cpu(struct sampled_cpus *cpus, unsigned cpu)
{
	collect_losses(cpus, cpu);
	if (cpus->backend->remove_cpu)
		cpus->backend->remove_cpu(cpus->state, cpu);
	else
		cpus->backend->set_period(cpus->state, cpu, 0);
	cpus->each[cpu].totals.sampled = false;
}

static int add_cpu(struct sampled_cpus *cpus, unsigned cpu, uint64_t now_ns,
		   struct problem *problem)
{
	const struct register_backend *backend = cpus->backend;
	struct sampled_cpu *each = &cpus->each[cpu];

	pace_start(&each->pace, &cpus->rules, now_ns);

	int r = backend->add_cpu ? backend->add_cpu(cpus->state, cpu, each->pace.period_ns, problem)
				 : backend->set_period(cpus->state, cpu, each->pace.period_ns);
	if (r < 0)
		return r;

	each->period_ns = each->pace.period_ns;
	each->totals.sampled = true;
	each->has_busy = each->aiming = false;
	return 0;
}

void sampled_cpus_adjust(struct sampled_cpus *cpus, uint64_t now_ns)
{
	struct cpu_list wanted;

	cpus->failure = (struct problem){ 0 };
	host_choose(cpus->host, &cpus->wanted, &wanted);
	for (unsigned cpu = 0; cpu < cpus->count; cpu++) {
		if (is_sampled(cpus, cpu) == cpu_list_has(&wanted, cpu))
			continue;

		struct problem problem = { 0 };

		if (is_sampled(cpus, cpu))
			remove_cpu(cpus, cpu);
		else if (add_cpu(cpus, cpu, now_ns, &problem) >= 0)
			cpus->caveat = problem;
		else if (!cpus->failure.reason[0])
			cpus->failure = problem;
	}
}

void sampled_cpus_check(struct sampled_cpus *cpus)
{
	SAMPLED_FOREACH(cpu, cpus) {
		if (!collect_losses(cpus, cpu))
			remove_cpu(cpus, cpu);
	}
}

void sampled_cpus_remove_all(struct sampled_cpus *cpus)
{
	SAMPLED_FOREACH(cpu, cpus) {
		remove_cpu(cpus, cpu);
	}
	cpus->failure = cpus->caveat = (struct problem){ 0 };
}

void sampled_cpus_count_capture(struct sampled_cpus *cpus, const struct capture *capture,
				enum miss miss)
{
	if (capture->cpu >= cpus->count)
		return;

	struct sampled_cpu *each = &cpus->each[capture->cpu];

	if (capture->registers)
		each->totals.register_samples++;
	else if (miss < MISS_COUNT)
		each->totals.misses[miss]++;
	if (!capture->in_kernel)
		pace_pay_for_capture(&each->pace, &cpus->rules);
	pace_pay(&each->pace, STACK_COST_NS * (!!capture->stack + !!capture->waiting_stack));
	suspects_count_capture(&each->suspects, capture);
	each->captured_ns += capture->weight_ns;
	each->batch++;
	cpus->batch++;
}

void sampled_cpus_pay_for_analysis(struct sampled_cpus *cpus, uint64_t spent_ns)
{
	struct pace_rules *rules = &cpus->rules;

	rules->analysis_ns =
		(rules->analysis_ns * ANALYSIS_MEMORY + spent_ns) / (ANALYSIS_MEMORY + cpus->batch);
	for (unsigned cpu = 0; cpu < cpus->count; cpu++) {
		struct sampled_cpu *each = &cpus->each[cpu];

		pace_pay(&each->pace, spent_ns * TAKE(each->batch, 0) / cpus->batch);
		each->totals.cost_ns = each->pace.cost_ns;
	}
	cpus->batch = 0;
}

void sampled_cpus_charge(struct sampled_cpus *cpus, unsigned cpu, uint64_t cost_ns)
{
	if (is_sampled(cpus, cpu))
		pace_pay(&cpus->each[cpu].pace, cost_ns);
}

static void apply_period(struct sampled_cpus *cpus, unsigned cpu)
{
	struct sampled_cpu *each = &cpus->each[cpu];

	each->totals.cost_ns = each->pace.cost_ns;
	if (each->period_ns != each->pace.period_ns &&
	    cpus->backend->set_period(cpus->state, cpu, each->pace.period_ns) >= 0)
		each->period_ns = each->pace.period_ns;
}

static void ask_for_burst(struct sampled_cpus *cpus, struct sampled_cpu *each, uint64_t now_ns)
{
	enum burst_answer answer = pace_burst(&each->pace, &cpus->rules, now_ns);

	each->totals.bursts += answer == BURST_STARTED;
	each->totals.bursts_refused += answer == BURST_REFUSED;
}

/* Keeps a burst going while there are suspects and a budget, and points it at them. */
static void steer(struct sampled_cpus *cpus, unsigned cpu, uint64_t now_ns)
{
	struct sampled_cpu *each = &cpus->each[cpu];
	bool unaimed = now_ns < each->unaimed_until_ns, was_aiming = each->aiming;
	uint64_t aims[AIMS_MAX];

	pace_update(&each->pace, &cpus->rules, now_ns);
	suspects_update(&each->suspects, was_aiming, each->pace.cost_ns, now_ns);
	if (each->suspects.count > 0)
		ask_for_burst(cpus, each, now_ns);
	else if (!unaimed)
		pace_end_burst(&each->pace, &cpus->rules);
	apply_period(cpus, cpu);

	each->aiming = each->pace.burst_ends_ns != 0 && !unaimed;
	if (!cpus->backend->aim)
		return;
	if (each->aiming)
		cpus->backend->aim(cpus->state, cpu, aims, suspects_aims(&each->suspects, aims),
				   pace_affordable_period(&cpus->rules));
	else if (was_aiming)
		cpus->backend->aim(cpus->state, cpu, NULL, 0, 0);
}

/* A suspect that a burst does not meet may have moved, and is then awaited where it has gone. */
static void chase(struct sampled_cpus *cpus, unsigned cpu)
{
	struct suspects *suspects = &cpus->each[cpu].suspects;
	struct suspect unseen[AIMS_MAX];

	for (size_t i = suspects_take_unseen(suspects, unseen); i-- > 0;) {
		int now_on =
			cpus->backend->locate(cpus->state, unseen[i].task_handle, unseen[i].tid);

		if (now_on >= 0 && (unsigned)now_on != cpu && is_sampled(cpus, now_on)) {
			suspects_remove(suspects, unseen[i].aim);
			suspects_add(&cpus->each[now_on].suspects, &unseen[i]);
		}
	}
}

bool sampled_cpus_update_paces(struct sampled_cpus *cpus, uint64_t now_ns)
{
	bool bursting = false;

	SAMPLED_FOREACH(cpu, cpus) {
		if (cpus->backend->locate)
			chase(cpus, cpu);
	}
	SAMPLED_FOREACH(cpu, cpus) {
		steer(cpus, cpu, now_ns);
		bursting |= cpus->each[cpu].pace.burst_ends_ns != 0;
	}
	return bursting;
}

void sampled_cpus_burst(struct sampled_cpus *cpus, unsigned cpu, uint64_t now_ns)
{
	if (!is_sampled(cpus, cpu))
		return;

	struct sampled_cpu *each = &cpus->each[cpu];

	ask_for_burst(cpus, each, now_ns);
	each->unaimed_until_ns = each->pace.burst_ends_ns;
	steer(cpus, cpu, now_ns);
}

void sampled_cpus_follow(struct sampled_cpus *cpus, unsigned cpu, const struct suspect *suspect,
			 uint64_t now_ns)
{
	if (is_sampled(cpus, cpu) && suspects_add(&cpus->each[cpu].suspects, suspect))
		steer(cpus, cpu, now_ns);
}

static bool ticks_cover(const struct sampled_cpus *cpus, unsigned cpu)
{
	return is_sampled(cpus, cpu) && !cpus->backend->sees_only_captures;
}

/* The kernel's account and the captures are both estimates. Where the captures run ahead, a little
 * of that is carried over, so that their noise does not add up to unobserved time. */
static void count_busy_time(void *context, unsigned cpu, uint64_t busy_ns)
{
	struct sampled_cpus *cpus = context;

	if (cpu >= cpus->count || ticks_cover(cpus, cpu))
		return;

	struct sampled_cpu *each = &cpus->each[cpu];
	uint64_t fresh_ns = busy_ns - MIN(each->busy_ns, busy_ns);
	uint64_t explained_ns = MIN(each->captured_ns, fresh_ns);

	if (each->has_busy)
		each->totals.unobserved_ns += fresh_ns - explained_ns;
	each->captured_ns = each->has_busy ? MIN(each->captured_ns - explained_ns, NS_PER_S) : 0;
	each->busy_ns = busy_ns;
	each->has_busy = true;
}

/* /proc/stat is slow to make on a large host, so it is read only if some CPU needs it. */
void sampled_cpus_account_for_rest(struct sampled_cpus *cpus)
{
	const struct host *host = cpus->host;

	CPU_LIST_FOREACH(cpu, host_online(host)) {
		if (!ticks_cover(cpus, cpu)) {
			busy_time_read(host_root(host), count_busy_time, cpus);
			return;
		}
	}
}

bool sampled_cpus_any(const struct sampled_cpus *cpus)
{
	SAMPLED_FOREACH(cpu, cpus)
		return true;
	return false;
}

const struct sampler_totals *sampled_cpus_totals(const struct sampled_cpus *cpus, unsigned cpu)
{
	return cpu < cpus->count && cpus->each[cpu].seen ? &cpus->each[cpu].totals : NULL;
}

void sampled_cpus_clear(struct sampled_cpus *cpus)
{
	free(cpus->each);
}
