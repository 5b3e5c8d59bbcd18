#include "collectors/registers/sampled_cpus.h"

#include "collectors/registers/busy_time.h"

#include <vecmond/host.h>

#include <errno.h>
#include <string.h>

#define ANALYSIS_MEMORY 256 /* Captures over which the cost of analysis is averaged. */

struct sampled_cpu {
	struct sampler_totals totals;
	struct pace pace;
	uint64_t period_ns; /* What the back end was last told. */
	unsigned batch;	    /* Captures in this drain. */
	bool seen;
	bool has_busy;
	uint64_t busy_ns;     /* The last reading of the kernel's account. */
	uint64_t captured_ns; /* The weight that has not been set against that account yet. */
};

#define SAMPLED_FOREACH(cpu, roster)                                                               \
	for (unsigned cpu = 0; (cpu) < (roster)->cpu_count; (cpu)++)                               \
		if ((roster)->cpus[cpu].totals.sampled)

int roster_grow(struct roster *roster)
{
	const struct cpu_list *online = host_online(roster->host);
	unsigned count = roster->cpu_count;

	CPU_LIST_FOREACH(cpu, online)
		count = MAX(count, cpu + 1);
	if (count > roster->cpu_count) {
		struct sampled_cpu *cpus = reallocarray(roster->cpus, count, sizeof(*cpus));
		if (!cpus)
			return -ENOMEM;

		memset(cpus + roster->cpu_count, 0, (count - roster->cpu_count) * sizeof(*cpus));
		roster->cpus = cpus;
		roster->cpu_count = count;
	}
	CPU_LIST_FOREACH(cpu, online)
		roster->cpus[cpu].seen = true;
	return 0;
}

static bool is_sampled(const struct roster *roster, unsigned cpu)
{
	return cpu < roster->cpu_count && roster->cpus[cpu].totals.sampled;
}

/* Returns whether the CPU still ticks. */
static bool collect_losses(struct roster *roster, unsigned cpu)
{
	struct sampler_totals *totals = &roster->cpus[cpu].totals;
	struct tick_losses losses = { 0 };
	bool ticking = roster->backend->check_cpu(roster->state, cpu, &losses);

	totals->unobserved_ns += losses.unobserved_ns;
	totals->misses[MISS_OVERRUN] += losses.overruns;
	return ticking;
}

static void remove_cpu(struct roster *roster, unsigned cpu)
{
	collect_losses(roster, cpu);
	roster->backend->remove_cpu(roster->state, cpu);
	roster->cpus[cpu].totals.sampled = false;
}

static int add_cpu(struct roster *roster, unsigned cpu, uint64_t now_ns, struct problem *problem)
{
	struct sampled_cpu *each = &roster->cpus[cpu];

	pace_start(&each->pace, &roster->rules, now_ns);

	int r = roster->backend->add_cpu(roster->state, cpu, each->pace.period_ns, problem);
	if (r < 0)
		return r;

	each->period_ns = each->pace.period_ns;
	each->totals.sampled = true;
	each->has_busy = false;
	return 0;
}

void roster_follow(struct roster *roster, uint64_t now_ns)
{
	struct cpu_list wanted;

	roster->failure = (struct problem){ 0 };
	host_choose(roster->host, &roster->wanted, &wanted);
	for (unsigned cpu = 0; cpu < roster->cpu_count; cpu++) {
		if (is_sampled(roster, cpu) == cpu_list_has(&wanted, cpu))
			continue;

		struct problem problem = { 0 };

		if (is_sampled(roster, cpu))
			remove_cpu(roster, cpu);
		else if (add_cpu(roster, cpu, now_ns, &problem) >= 0)
			roster->caveat = problem;
		else if (!roster->failure.reason[0])
			roster->failure = problem;
	}
}

void roster_check(struct roster *roster)
{
	SAMPLED_FOREACH(cpu, roster) {
		if (!collect_losses(roster, cpu))
			remove_cpu(roster, cpu);
	}
}

void roster_remove_all(struct roster *roster)
{
	SAMPLED_FOREACH(cpu, roster) {
		remove_cpu(roster, cpu);
	}
	roster->failure = roster->caveat = (struct problem){ 0 };
}

void roster_count_capture(struct roster *roster, const struct capture *capture, enum miss miss)
{
	if (capture->cpu >= roster->cpu_count)
		return;

	struct sampled_cpu *each = &roster->cpus[capture->cpu];

	if (capture->registers)
		each->totals.register_samples++;
	else if (miss < MISS_COUNT)
		each->totals.misses[miss]++;
	if (!capture->in_kernel)
		pace_pay_for_capture(&each->pace, &roster->rules);
	each->captured_ns += capture->weight_ns;
	each->batch++;
	roster->batch++;
}

void roster_pay_for_analysis(struct roster *roster, uint64_t spent_ns)
{
	struct pace_rules *rules = &roster->rules;

	rules->analysis_ns = (rules->analysis_ns * ANALYSIS_MEMORY + spent_ns) /
			     (ANALYSIS_MEMORY + roster->batch);
	for (unsigned cpu = 0; cpu < roster->cpu_count; cpu++) {
		struct sampled_cpu *each = &roster->cpus[cpu];

		pace_pay(&each->pace, spent_ns * TAKE(each->batch, 0) / roster->batch);
		each->totals.cost_ns = each->pace.cost_ns;
	}
	roster->batch = 0;
}

static void apply_period(struct roster *roster, unsigned cpu)
{
	struct sampled_cpu *each = &roster->cpus[cpu];

	each->totals.cost_ns = each->pace.cost_ns;
	if (each->period_ns != each->pace.period_ns &&
	    roster->backend->set_period(roster->state, cpu, each->pace.period_ns) >= 0)
		each->period_ns = each->pace.period_ns;
}

bool roster_update_paces(struct roster *roster, uint64_t now_ns)
{
	bool bursting = false;

	SAMPLED_FOREACH(cpu, roster) {
		pace_update(&roster->cpus[cpu].pace, &roster->rules, now_ns);
		apply_period(roster, cpu);
		bursting |= roster->cpus[cpu].pace.burst_ends_ns != 0;
	}
	return bursting;
}

void roster_burst(struct roster *roster, unsigned cpu, uint64_t now_ns)
{
	if (!is_sampled(roster, cpu))
		return;

	struct sampled_cpu *each = &roster->cpus[cpu];
	enum burst_answer answer = pace_burst(&each->pace, &roster->rules, now_ns);

	each->totals.bursts += answer == BURST_STARTED;
	each->totals.bursts_refused += answer == BURST_REFUSED;
	apply_period(roster, cpu);
}

static bool ticks_cover(const struct roster *roster, unsigned cpu)
{
	return is_sampled(roster, cpu) && !roster->backend->sees_only_captures;
}

/* The kernel's account and the captures are both estimates. Where the captures run ahead, a little
 * of that is carried over, so that their noise does not add up to unobserved time. */
static void count_busy_time(void *context, unsigned cpu, uint64_t busy_ns)
{
	struct roster *roster = context;

	if (cpu >= roster->cpu_count || ticks_cover(roster, cpu))
		return;

	struct sampled_cpu *each = &roster->cpus[cpu];
	uint64_t fresh_ns = busy_ns - MIN(each->busy_ns, busy_ns);
	uint64_t explained_ns = MIN(each->captured_ns, fresh_ns);

	if (each->has_busy)
		each->totals.unobserved_ns += fresh_ns - explained_ns;
	each->captured_ns = each->has_busy ? MIN(each->captured_ns - explained_ns, NS_PER_S) : 0;
	each->busy_ns = busy_ns;
	each->has_busy = true;
}

/* /proc/stat is slow to make on a large host, so it is read only if some CPU needs it. */
void roster_account_for_rest(struct roster *roster)
{
	const struct host *host = roster->host;

	CPU_LIST_FOREACH(cpu, host_online(host)) {
		if (!ticks_cover(roster, cpu)) {
			busy_time_read(host_root(host), count_busy_time, roster);
			return;
		}
	}
}

bool roster_samples_any(const struct roster *roster)
{
	SAMPLED_FOREACH(cpu, roster)
		return true;
	return false;
}

const struct sampler_totals *roster_totals(const struct roster *roster, unsigned cpu)
{
	return cpu < roster->cpu_count && roster->cpus[cpu].seen ? &roster->cpus[cpu].totals : NULL;
}

void roster_clear(struct roster *roster)
{
	free(roster->cpus);
}
