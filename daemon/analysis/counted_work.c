#include "daemon/analysis/counted_work.h"

#include "daemon/analysis/analysis_state.h"

#include <vecmond/cpu_list.h>

/* System services wander over every CPU, and one sample of theirs does not make it a shared one. */
#define STRANGERS_SAMPLES_MIN 2
#define STRANGERS_SHARE_MIN 0.1

struct cpu_owner {
	struct job *job;
	bool is_shared;
	struct sampled_work strangers; /* Of processes outside that job. */
};

struct sharing {
	struct analysis *analysis;
	struct cpu_counts *counts;
	struct cpu_owner *owners; /* As many as there are counts. */
	double peak_flops;
};

/* In the interval in which a job's cgroup goes, the next job may already have its CPUs. */
static void claim(struct cpu_owner *owner, struct job *job)
{
	if (owner->job && job->cgroup_is_gone)
		return;
	owner->is_shared |= owner->job && !owner->job->cgroup_is_gone;
	owner->job = job;
}

static void claim_cpusets(const struct sharing *sharing)
{
	struct cpu_list cpus;
	struct job *job;

	TAILQ_FOREACH(job, &sharing->analysis->jobs.running, link) {
		if (!job->cpuset ||
		    cpu_list_parse(string_get(&sharing->analysis->strings, job->cpuset), &cpus) < 0)
			continue;
		CPU_LIST_FOREACH(cpu, &cpus)
			if (cpu < sharing->counts->count)
				claim(&sharing->owners[cpu], job);
		/* Its record stays open for a few seconds more, in which others have its CPUs. */
		if (job->cgroup_is_gone)
			job->cpuset = 0;
	}
}

static void add_up_samples(const struct sharing *sharing, const struct process *process)
{
	const struct cpu_visits *visits = estimate_uncounted_visits(process->estimate);

	for (const struct cpu_visit *visit = visits->each; visit < visits->each + visits->count;
	     visit++) {
		if (visit->cpu >= sharing->counts->count)
			continue;
		sampled_work_add(&sharing->counts->cpus[visit->cpu].work, &visit->work);
		if (process->job.job != sharing->owners[visit->cpu].job)
			sampled_work_add(&sharing->owners[visit->cpu].strangers, &visit->work);
	}
}

/* Whoever computes on the CPU of a job that has just ended is likely to be its next owner. */
static bool strangers_compute(const struct cpu_owner *owner, const struct sampled_work *all)
{
	if (owner->job->cgroup_is_gone)
		return owner->strangers.float_samples > 0;
	return owner->strangers.float_samples >= STRANGERS_SAMPLES_MIN &&
	       owner->strangers.float_seconds >= STRANGERS_SHARE_MIN * all->seconds;
}

static struct job *sole_owner(const struct sharing *sharing, unsigned cpu)
{
	const struct cpu_owner *owner = &sharing->owners[cpu];

	if (!owner->job || owner->is_shared ||
	    strangers_compute(owner, &sharing->counts->cpus[cpu].work))
		return NULL;
	return owner->job;
}

/* From its first count on, a job keeps its own total, and is no longer the sum of its processes. */
static void give_to_job(struct job *job, const struct operations *operations)
{
	if (!job->is_counted)
		job->counted = job->sums ? job->sums->former.operations : job->record.operations;
	job->is_counted = job->has_news = true;
	operations_add(&job->counted, operations, 1);
}

static void give_to_process(const struct sharing *sharing, struct process *process)
{
	struct cpu_visits *visits = estimate_uncounted_visits(process->estimate);
	struct sourced_flops flops = { 0 };

	for (const struct cpu_visit *visit = visits->each; visit < visits->each + visits->count;
	     visit++) {
		if (visit->cpu >= sharing->counts->count)
			continue;

		struct operations part = cpu_count_part(&sharing->counts->cpus[visit->cpu],
							&visit->work, sharing->peak_flops);
		struct job *job = process->job.job;
		bool own_cpu = job && job == sole_owner(sharing, visit->cpu);
		bool is_all = part.margins[OPERATION_FLOPS] == 0;

		operations_add(&process->profile.operations, &part, 1);
		/* A job's cpuset is read an interval after its first sample. That must not make all
		 * its counts an estimate, if it had the CPU to itself meanwhile. */
		if (job && !job->meter.was_read && is_all)
			part.estimated_seconds = 0;
		if (job && !own_cpu)
			give_to_job(job, &part);
		*(own_cpu && is_all ? &flops.counted : &flops.estimated) +=
			part.counts[OPERATION_FLOPS];
	}
	visits->count = 0;
	if (flops.counted + flops.estimated > 0)
		label_sets_add(&sharing->analysis->labels, &process->owner, &process->label,
			       &(struct workload_record){ .flops = flops }, process->last_ns);
}

static struct operations give_whole_cpus(const struct sharing *sharing)
{
	struct operations host = { 0 };

	for (unsigned cpu = 0; cpu < sharing->counts->count; cpu++) {
		struct operations whole =
			cpu_count_whole(&sharing->counts->cpus[cpu], sharing->peak_flops);

		operations_add(&host, &whole, 1);
		if (sole_owner(sharing, cpu))
			give_to_job(sole_owner(sharing, cpu), &whole);
	}
	return host;
}

void counted_work_share_out(struct analysis *analysis, struct cpu_counts *counts, uint64_t now_ns)
{
	struct estimator *estimator = analysis->options.estimator;
	CLEANUP(freep) struct cpu_owner *owners = calloc(counts->count + 1, sizeof(*owners));
	const struct sharing sharing = { analysis, counts, owners,
					 estimator_peak(estimator, now_ns) };
	struct process *process;

	if (!owners)
		return;
	claim_cpusets(&sharing);
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age)
		if (process->estimate)
			add_up_samples(&sharing, process);
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age)
		if (process->estimate)
			give_to_process(&sharing, process);

	struct operations host = give_whole_cpus(&sharing);
	estimator_take_counted(estimator, &host);
}
