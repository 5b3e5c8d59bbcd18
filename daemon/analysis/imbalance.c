#include "daemon/analysis/imbalance.h"

#include <math.h>

/* The busiest rank must work this many times the mean, and the second figure must hold even if its
 * samples were off by so many standard errors. The largest of many even ranks is often off by two.
 */
#define BUSIEST_TO_MEAN_MIN 1.2
#define PROVEN_TO_MEAN_MIN 1.1
#define STANDARD_ERRORS 3

/* A rank with this share of waiting in its recent time does nothing else. The rest is in the
 * functions of the C library that MPI calls while it polls. */
#define ONLY_WAITS_SHARE 0.9

static uint64_t work_of(const struct process *process)
{
	const struct activity_time *activity = &process->profile.activity;

	return activity_time_total(activity) - activity->ns[ACTIVITY_WAITING];
}

/* That of a count of samples, each as heavy as those that the process has had. */
static double error_of_work(const struct process *process)
{
	const struct function_times *times = &process->profile.times;
	double weight_ns = times->squares / ns_to_seconds(times->total.ns) * (double)NS_PER_S;

	return sqrt((double)work_of(process) * weight_ns);
}

/* A job may run its program several times over. One run is the ranks that were there at a moment.
 * A rank that works may never have been seen in MPI, so the others of its program count too. */
static bool was_there(const struct process *process, uint64_t moment_ns)
{
	return process->first_ns <= moment_ns &&
	       (moment_ns <= process->last_ns || !process_has_ended(process));
}

/* The middle of the life of the latest rank, or 0 if none is still to be judged. */
static uint64_t moment_of_run(const struct program *program)
{
	const struct process *process, *latest = NULL;

	LIST_FOREACH(process, &program->processes, in_program)
		if (process->profile.is_rank && process->life < LIFE_CONCLUDED &&
		    (!latest || process->first_ns > latest->first_ns))
			latest = process;
	return latest ? latest->first_ns + (latest->last_ns - latest->first_ns) / 2 : 0;
}

struct run {
	unsigned ranks;
	uint64_t work_ns;
	const struct process *busiest;
	bool all_wait;
};

static struct run survey_run(const struct program *program, uint64_t moment_ns)
{
	struct run run = { .all_wait = true };
	const struct process *process;

	LIST_FOREACH(process, &program->processes, in_program) {
		if (!was_there(process, moment_ns))
			continue;
		run.ranks++;
		run.work_ns += work_of(process);
		run.all_wait &= process->profile.recent_waiting_share >= ONLY_WAITS_SHARE;
		if (!run.busiest || work_of(process) > work_of(run.busiest))
			run.busiest = process;
	}
	return run;
}

static bool is_uneven(const struct run *run)
{
	double mean_ns = (double)run->work_ns / run->ranks;
	double most_ns = (double)work_of(run->busiest);

	return most_ns > BUSIEST_TO_MEAN_MIN * mean_ns &&
	       most_ns - STANDARD_ERRORS * error_of_work(run->busiest) >
		       PROVEN_TO_MEAN_MIN * mean_ns;
}

void imbalance_judge(struct program *program)
{
	uint64_t moment_ns = moment_of_run(program);
	struct process *process;

	if (!moment_ns)
		return;

	const struct run run = survey_run(program, moment_ns);
	bool uneven = run.busiest && is_uneven(&run);
	LIST_FOREACH(process, &program->processes, in_program) {
		struct imbalance imbalance = { .all_wait = run.all_wait };

		if (!was_there(process, moment_ns) || process->life >= LIFE_CONCLUDED)
			continue;
		if (uneven) {
			imbalance.ranks = run.ranks;
			imbalance.busiest_to_mean =
				(double)work_of(run.busiest) * run.ranks / (double)run.work_ns;
			imbalance.lag_ns = work_of(run.busiest) - work_of(process);
		}
		process_profile_set_imbalance(&process->profile, &imbalance);
	}
}
