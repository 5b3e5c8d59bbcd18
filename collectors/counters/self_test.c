#include "collectors/counters/self_test.h"

#include "collectors/counters/known_loops.h"

#include <vecmond/counter_check.h>
#include <vecmond/text.h>

#include <math.h>
#include <sched.h>
#include <string.h>

#define ROUNDS 100000 /* A fraction of a millisecond. */
#define CHECK_ROUNDS 2000000
#define CHECK_TOLERANCE 0.02
#define ERROR_NO_LOOP (-ENOEXEC)

struct loop_count {
	const struct known_loop *loop;
	unsigned rounds;
	double counted;
};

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

static enum exercise exercise_of(const struct planned_event *event)
{
	return event->name && event->term_count ? event->name->exercise : EXERCISE_NONE;
}

/* Counts one event over a loop in the calling thread, which meanwhile stays on the plan's CPUs.
 * Returns ERROR_NO_LOOP if this CPU has no such loop, or an error for plan_explain(). */
static int count_event(const struct event_plan *plan, const struct host *host,
		       const struct perf_ops *ops, const struct planned_event *event,
		       enum exercise exercise, unsigned rounds, struct loop_count *ret)
{
	struct loop_count run = { .rounds = rounds };

	run.loop = known_loop_find(exercise, event->record.precision, event->record.width);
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
static double least_plausible(const struct loop_count *run)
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

/* A hypervisor may pass on some events and silence others, which then run and count 0. Arm does not
 * tell a guest that it is one, but an event that has failed gives it away. */
static void set_doubts(struct event_plan *plan)
{
	for (size_t i = 0; i < plan->event_count; i++) {
		struct planned_event *event = &plan->events[i];
		const struct planned_counter *counter = plan_first_counter(plan, event);

		event->doubted = counter && counter->role == ROLE_NATIVE &&
				 event->proof == PROOF_NONE &&
				 (plan->pmus[counter->pmu].identity.guest ||
				  any_event(plan, counter->pmu, ROLE_NATIVE, PROOF_FAILED));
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

		int r = count_event(plan, host, ops, event, exercise_of(event), ROUNDS, &run);
		if (r == 0)
			event->proof =
				run.counted >= least_plausible(&run) ? PROOF_PASSED : PROOF_FAILED;
		unsettled |= r != ERROR_NO_LOOP && event->proof != PROOF_PASSED;
	}
	set_vetoes(plan);
	set_doubts(plan);
	return unsettled;
}

/* The kernel refuses a group that could never fit. This one is not enabled, so it takes nothing. */
static void probe_size(struct planned_pmu *pmu, const struct perf_ops *ops,
		       const struct perf_request *cycles, const struct perf_request *instructions)
{
	struct perf_counter *group[32] = { NULL };
	unsigned size = 0;
	int r = 0;

	while (r == 0 && size < MIN(pmu->general + pmu->fixed, ARRAY_LEN(group))) {
		r = ops->open(ops, size ? instructions : cycles, (struct perf_target){ .cpu = -1 },
			      group[0], &group[size]);
		size += r == 0;
	}
	if (r == -EINVAL && size >= pmu->fixed)
		pmu->general = size - pmu->fixed;
	while (size > 0)
		ops->close(group[--size]);
}

void self_test_size_pmus(struct event_plan *plan, const struct perf_ops *ops)
{
	for (unsigned i = 0; i < plan->core_pmu_count; i++) {
		const struct planned_counter *cycles = plan_find_counter(plan, i, ROLE_CYCLES);
		const struct planned_counter *instructions =
			plan_find_counter(plan, i, ROLE_INSTRUCTIONS);

		if (cycles && instructions)
			probe_size(&plan->pmus[i], ops, &cycles->request, &instructions->request);
	}
}

static void judge(const struct loop_count *run, struct counter_check *check)
{
	static const char *const verbs[] = {
		[EXERCISE_ADD] = "add",	      [EXERCISE_MULTIPLY] = "multiply",
		[EXERCISE_DIVIDE] = "divide", [EXERCISE_FMA] = "fma",
		[EXERCISE_INTEGER] = "add",
	};
	const struct known_loop *loop = run->loop;

	TEXT_FORMAT(check->loop, "%s %s %s", loop->precision, loop->width, verbs[loop->exercise]);
	check->counted = true;
	check->count = run->counted;
	check->at_least = strcmp(check->event.unit, "flops") != 0;
	check->expected =
		check->at_least ? least_plausible(run) : (double)run->rounds * loop->flops;
	check->passed = check->at_least
				? check->count >= check->expected
				: fabs(check->count / check->expected - 1) <= CHECK_TOLERANCE;
}

/* Returns false if this CPU has no such loop. */
static bool check_event(const struct event_plan *plan, const struct host *host,
			const struct perf_ops *ops, const struct planned_event *event,
			enum exercise exercise, struct counter_check *check)
{
	struct loop_count run;

	int r = count_event(plan, host, ops, event, exercise, CHECK_ROUNDS, &run);
	if (r == ERROR_NO_LOOP)
		return false;
	check->event = event->record;
	if (r < 0)
		plan_explain(host, r, NULL, &check->problem);
	else
		judge(&run, check);
	return true;
}

int counter_checks_run(const struct event_plan *plan, const struct host *host,
		       const struct perf_ops *ops, struct counter_check **ret)
{
	struct counter_check *checks = calloc(2 * plan->event_count, sizeof(*checks));
	int count = 0;

	if (!checks)
		return -ENOMEM;
	for (size_t i = 0; i < plan->event_count && !plan->pmus[0].absent; i++) {
		const struct planned_event *event = &plan->events[i];

		count += check_event(plan, host, ops, event, exercise_of(event), &checks[count]);
		/* Additions cannot show that an FMA counts twice, or that a counter keeps up. */
		if (event->name == &event_names[EVENT_FLOPS] && event->term_count)
			count += check_event(plan, host, ops, event, EXERCISE_FMA, &checks[count]);
	}
	*ret = checks;
	return count;
}
