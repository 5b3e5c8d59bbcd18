#include "collectors/counters/self_test.h"

#include <sched.h>

#define ROUNDS 100000 /* A fraction of a millisecond. */

struct affinity {
	cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
	bool saved;
};

/* Where the move fails the thread stays put. On another PMU's CPU its event then never runs. */
static void move_to_pmu(const struct event_plan *plan, const struct host *host, unsigned pmu,
			struct affinity *before)
{
	struct affinity wanted = { 0 };
	struct cpu_list chosen;

	before->saved = sched_getaffinity(0, sizeof(before->sets), before->sets) == 0;
	host_choose(host, &plan->cpus, &chosen);
	CPU_LIST_FOREACH(cpu, &chosen) {
		if (planned_pmu_serves(&plan->pmus[pmu], host, cpu) &&
		    CPU_ISSET_S(cpu, sizeof(before->sets), before->sets))
			CPU_SET_S(cpu, sizeof(wanted.sets), wanted.sets);
	}
	before->saved = before->saved &&
			!CPU_EQUAL_S(sizeof(wanted.sets), wanted.sets, before->sets) &&
			sched_setaffinity(0, sizeof(wanted.sets), wanted.sets) == 0;
}

static void move_back(struct affinity *before)
{
	if (before->saved)
		sched_setaffinity(0, sizeof(before->sets), before->sets);
}

static int count_loop(const struct perf_ops *ops, struct perf_request request,
		      const struct loop_count *run, double *ret)
{
	struct perf_counter *counter;
	struct reading reading = { 0 };

	request.exclude_kernel = true;
	int r = ops->open(ops, &request, (struct perf_target){ .cpu = -1 }, NULL, &counter);
	if (r < 0)
		return r;
	r = ops->enable(counter, true);
	if (r == 0) {
		run->loop->run(run->rounds);
		r = ops->read(counter, &reading);
	}
	ops->close(counter);
	if (r < 0)
		return r;

	/* A counter that ran for a small part of the time may have missed the loop. */
	if (reading.running_ns == 0 || reading.running_ns < reading.enabled_ns / 2)
		return ERROR_STARVED;
	*ret = (double)reading.value * (double)reading.enabled_ns / (double)reading.running_ns;
	return 0;
}

int self_test_count(const struct event_plan *plan, const struct host *host,
		    const struct perf_ops *ops, const struct planned_event *event, unsigned rounds,
		    struct loop_count *ret)
{
	struct loop_count run = { .rounds = rounds };

	if (event->name && event->term_count)
		run.loop = known_loop_find(event->name->exercise, event->record.precision,
					   event->record.width);
	if (!run.loop)
		return ERROR_NO_LOOP;

	CLEANUP(move_back)
	struct affinity before = { 0 };
	move_to_pmu(plan, host, plan_first_counter(plan, event)->pmu, &before);
	for (size_t i = 0; i < event->term_count; i++) {
		double count = 0;

		int r = count_loop(ops, plan->counters[event->terms[i].index].request, &run,
				   &count);
		if (r < 0)
			return r;
		run.counted += count * event->terms[i].weight;
	}
	*ret = run;
	return 0;
}

/* Whatever its unit, a working event counts about once a round or more. */
double loop_least_plausible(const struct loop_count *run)
{
	return run->rounds / 100.0;
}

static void set_veto(struct planned_counter *counter, bool implausible)
{
	if (!counter->veto || counter->veto == ERROR_IMPLAUSIBLE)
		counter->veto = implausible ? ERROR_IMPLAUSIBLE : 0;
}

static bool any_event(const struct event_plan *plan, unsigned pmu, enum counter_role role,
		      enum proof proof)
{
	for (size_t i = 0; i < plan->event_count; i++) {
		const struct planned_counter *counter = plan_first_counter(plan, &plan->events[i]);

		if (counter && counter->pmu == pmu && counter->role == role &&
		    plan->events[i].proof == proof)
			return true;
	}
	return false;
}

static void set_vetoes(struct event_plan *plan)
{
	/* Some events, such as assists, have no loop. A hypervisor that silences all the natives
	 * that do have one lets only architectural events through, and silences the rest too. */
	for (size_t i = 0; i < plan->counter_count; i++) {
		struct planned_counter *counter = &plan->counters[i];
		bool filtered = any_event(plan, counter->pmu, ROLE_NATIVE, PROOF_FAILED) &&
				!any_event(plan, counter->pmu, ROLE_NATIVE, PROOF_PASSED);

		if (counter->role == ROLE_PRECISE)
			set_veto(counter, any_event(plan, counter->pmu, ROLE_CYCLES, PROOF_FAILED));
		else
			set_veto(counter, counter->role == ROLE_NATIVE && filtered);
	}
	for (size_t i = 0; i < plan->event_count; i++) {
		const struct planned_event *event = &plan->events[i];

		for (size_t j = 0; event->proof == PROOF_FAILED && j < event->term_count; j++)
			set_veto(&plan->counters[event->terms[j].index], true);
	}
}

bool self_test_run(struct event_plan *plan, const struct host *host, const struct perf_ops *ops)
{
	bool unsettled = false;

	for (size_t i = 0; i < plan->event_count; i++) {
		struct planned_event *event = &plan->events[i];
		struct loop_count run;

		if (event->proof == PROOF_PASSED)
			continue;

		int r = self_test_count(plan, host, ops, event, ROUNDS, &run);
		if (r == 0)
			event->proof = run.counted >= loop_least_plausible(&run) ? PROOF_PASSED
										 : PROOF_FAILED;
		unsettled |= r != ERROR_NO_LOOP && event->proof != PROOF_PASSED;
	}
	set_vetoes(plan);
	return unsettled;
}
