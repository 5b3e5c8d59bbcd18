/* Each counter is a group of its own, as in perf stat: a run cannot be repeated with a group split,
 * so none may be too large to be scheduled. */
#include "collectors/counters/perf_ops.h"
#include "collectors/counters/precise.h"
#include "collectors/counters/self_test.h"

#include <vecmond/array.h>
#include <vecmond/proc.h>
#include <vecmond/task_counters.h>
#include <vecmond/text.h>

#include <string.h>

#define ERROR_CROWDED (-EMLINK)

/* One kernel event for each thread that was there at the start. Later ones inherit them. */
struct task_counter {
	struct perf_counter **handles;
	size_t count;
	int error;
	bool user_only; /* The kernel's share was refused. */
	struct precision precision;
	struct reading sum;
};

struct task_counters {
	const struct host *host;
	const struct perf_ops *ops;
	struct event_plan *plan;
	struct task_counter *live; /* As the plan's counters. */
	/* On a hybrid CPU an event stays enabled while its task is on the other kind of core. That
	 * is not multiplexing, so counts are scaled to the time on their own PMU's CPUs. */
	struct task_counter pmu_clocks[HOST_PMUS_MAX];
	struct task_count *counts; /* As the plan's events. */
};

int task_counters_new(const struct host *host, const struct perf_ops *ops,
		      const struct counter_settings *settings, const char *const names[],
		      size_t name_count, struct problem *problem, struct task_counters **ret)
{
	CLEANUP(task_counters_freep) struct task_counters *counters = calloc(1, sizeof(*counters));

	if (!counters)
		return plan_explain(host, -ENOMEM, "counters", problem);
	counters->host = host;
	counters->ops = ops;

	int r = plan_build(host, settings, names, name_count, problem, &counters->plan);
	if (r < 0)
		return r;
	counters->live = calloc(counters->plan->counter_count + 1, sizeof(*counters->live));
	counters->counts = calloc(counters->plan->event_count, sizeof(*counters->counts));
	if (!counters->live || !counters->counts)
		return plan_explain(host, -ENOMEM, "counters", problem);

	if (settings->self_test)
		self_test_run(counters->plan, host, ops);
	*ret = MOVE(counters);
	return 0;
}

static int open_once(struct task_counters *counters, struct task_counter *live,
		     const struct planned_counter *counter, struct perf_target target)
{
	const struct perf_ops *ops = counters->ops;
	struct perf_request request = counter->request;
	struct perf_counter *handle;

	request.exclude_kernel |= live->user_only;
	int r = counter->role == ROLE_PRECISE
			? precise_open(ops, &counters->plan->pmus[counter->pmu], request, target,
				       &live->precision, &handle)
			: ops->open(ops, &request, target, NULL, &handle);
	if (r < 0)
		return r;
	if (!ARRAY_APPEND(live->handles, live->count)) {
		ops->close(handle);
		return -ENOMEM;
	}
	live->handles[live->count - 1] = handle;
	return target.on_exec ? 0 : ops->enable(handle, true);
}

static void open_counter(struct task_counters *counters, struct task_counter *live,
			 const struct planned_counter *counter, const struct family *family,
			 struct perf_target target)
{
	for (size_t i = 0; !live->error && i < family->count; i++) {
		target.pid = family->threads[i].tid;

		int r = open_once(counters, live, counter, target);
		if (r == -EACCES && !live->count && !counter->request.exclude_user) {
			live->user_only = true;
			r = open_once(counters, live, counter, target);
		}
		if (r != -ESRCH) /* A thread may end at any time. */
			live->error = r;
	}
	if (!live->error && !live->count)
		live->error = -ESRCH;
}

static void open_pmu_clocks(struct task_counters *counters, const struct family *family,
			    struct perf_target target)
{
	const struct planned_counter clock = {
		.request = { .type = PERF_TYPE_SOFTWARE, .config = { PERF_COUNT_SW_CPU_CLOCK } }
	};

	for (size_t pmu = 0; pmu < counters->plan->core_pmu_count; pmu++) {
		CPU_LIST_FOREACH(cpu, host_online(counters->host)) {
			target.cpu = (int)cpu;
			if (planned_pmu_serves(&counters->plan->pmus[pmu], counters->host, cpu))
				open_counter(counters, &counters->pmu_clocks[pmu], &clock, family,
					     target);
		}
	}
}

void task_counters_attach(struct task_counters *counters, pid_t pid, bool on_exec)
{
	const struct perf_target target = { .cpu = -1, .inherit = true, .on_exec = on_exec };
	const struct event_plan *plan = counters->plan;

	/* The list is complete before anything is opened, so no thread is also counted
	 * by descent. */
	CLEANUP(freep) struct family *family = family_find(pid);
	int error = !family ? -ENOMEM : family->incomplete ? ERROR_CROWDED : 0;

	if (family && family->count == 0) /* The kernel will say what is wrong. */
		family->threads[family->count++].tid = pid;
	for (size_t i = 0; i < plan->counter_count; i++) {
		counters->live[i].error = error ? error : plan->counters[i].veto;
		if (!counters->live[i].error)
			open_counter(counters, &counters->live[i], &plan->counters[i], family,
				     target);
	}
	if (!error && plan->core_pmu_count > 1)
		open_pmu_clocks(counters, family, target);
}

static void read_counter(const struct perf_ops *ops, struct task_counter *live)
{
	live->sum = (struct reading){ 0 };
	for (size_t i = 0; !live->error && i < live->count; i++) {
		struct reading reading = { 0 };

		live->error = ops->read(live->handles[i], &reading);
		live->sum.value += reading.value;
		live->sum.enabled_ns += reading.enabled_ns;
		live->sum.running_ns += reading.running_ns;
	}
}

/* Returns an error for plan_explain(), or -EAGAIN if the task has not run where the term counts. */
static int add_term(const struct task_counters *counters, struct term term,
		    struct task_count *count)
{
	const struct task_counter *live = &counters->live[term.index];
	unsigned pmu = counters->plan->counters[term.index].pmu;
	uint64_t possible_ns = live->sum.enabled_ns;

	if (live->error)
		return live->error;
	if (counters->plan->core_pmu_count > 1 && counters->plan->pmus[pmu].core) {
		if (counters->pmu_clocks[pmu].error)
			return counters->pmu_clocks[pmu].error;
		possible_ns = counters->pmu_clocks[pmu].sum.running_ns;
	}
	if (!live->sum.running_ns)
		return possible_ns ? ERROR_STARVED : -EAGAIN;

	double coverage =
		(double)live->sum.running_ns / (double)MAX(possible_ns, live->sum.running_ns);
	count->raw += (double)live->sum.value * term.weight;
	count->value += (double)live->sum.value * term.weight / coverage;
	count->coverage = MIN(count->coverage, coverage);
	if (live->user_only)
		TEXT_COPY(count->reason, "user mode only");
	if (counters->plan->counters[term.index].role == ROLE_PRECISE)
		precise_describe(&counters->plan->pmus[pmu], live->precision, &count->event);
	return 0;
}

static void explain(const struct host *host, const struct planned_event *event, int error,
		    struct task_count *count)
{
	struct problem problem;

	*count = (struct task_count){ .event = event->record };
	if (!event->term_count) {
		TEXT_COPY(count->reason, event->missing);
	} else if (error == -EAGAIN) {
		TEXT_COPY(count->reason, "the process did not run where this is counted");
	} else if (error == -ESRCH) {
		TEXT_COPY(count->reason, "the process has ended");
	} else if (error == ERROR_CROWDED) {
		TEXT_FORMAT(count->reason, "the process and its children have over %d threads",
			    FAMILY_THREADS_MAX);
	} else {
		plan_explain(host, error, NULL, &problem);
		TEXT_COPY(count->reason, problem.reason);
		TEXT_COPY(count->remedy, problem.remedy);
	}
}

size_t task_counters_read(struct task_counters *counters, const struct task_count **ret)
{
	const struct event_plan *plan = counters->plan;

	for (size_t i = 0; i < plan->counter_count; i++)
		read_counter(counters->ops, &counters->live[i]);
	for (size_t i = 0; i < plan->core_pmu_count; i++)
		read_counter(counters->ops, &counters->pmu_clocks[i]);

	for (size_t i = 0; i < plan->event_count; i++) {
		const struct planned_event *event = &plan->events[i];
		struct task_count *count = &counters->counts[i];
		int r = event->term_count ? 0 : -ENOENT;

		*count = (struct task_count){ .event = event->record,
					      .counted = true,
					      .coverage = 1 };
		for (size_t j = 0; r == 0 && j < event->term_count; j++)
			r = add_term(counters, event->terms[j], count);
		if (r == 0 && event->doubted && count->raw == 0)
			r = ERROR_UNPROVEN;
		if (r < 0)
			explain(counters->host, event, r, count);
	}
	*ret = counters->counts;
	return plan->event_count;
}

static void close_counter(const struct perf_ops *ops, struct task_counter *live)
{
	for (size_t i = 0; i < live->count; i++)
		ops->close(live->handles[i]);
	free(live->handles);
}

void task_counters_free(struct task_counters *counters)
{
	if (!counters)
		return;
	for (size_t i = 0; counters->live && i < counters->plan->counter_count; i++)
		close_counter(counters->ops, &counters->live[i]);
	for (size_t i = 0; i < HOST_PMUS_MAX; i++)
		close_counter(counters->ops, &counters->pmu_clocks[i]);
	free(counters->live);
	free(counters->counts);
	event_plan_free(counters->plan);
	free(counters);
}
