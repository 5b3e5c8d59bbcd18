#include "daemon/analysis/oversubscription.h"

#include "daemon/analysis/programs.h"
#include "daemon/workloads/cpu_demand.h"

#include <math.h>

/* A reading opens a file for each thread. So the pause is half of the time since the first one. */
#define PAUSE_MIN_NS (250 * NS_PER_MS)
#define PAUSE_MAX_NS (60 * NS_PER_S)
#define SAMPLES_MIN 24

/* Too many is both this many times the CPUs and this many more, so that a helper thread which
 * wakes now and then is not enough. */
#define THREADS_PER_CPU_MIN 1.25
#define EXTRA_THREADS_MIN 0.5

/* A process that wanted less of a CPU than this is a launcher or a helper, and is left out. */
#define BUSY_CPUS_MIN 0.25

/* Taking turns costs little unless threads spin, or arithmetic is kept off CPUs that are free. */
static bool is_worth_reading(const struct program *program)
{
	const struct process *process;

	LIST_FOREACH(process, &program->processes, in_program) {
		const struct process_profile *profile = &process->profile;

		if (!process_has_ended(process) && process->samples >= SAMPLES_MIN &&
		    (profile->activity.ns[ACTIVITY_WAITING] > 0 ||
		     (process->is_threaded && code_time_is_numeric(&profile->times.total))))
			return true;
	}
	return false;
}

struct reading {
	uint64_t runnable_ns; /* Since the last one. */
	unsigned processes;   /* That have wanted a CPU for a good part of that time. */
	unsigned cpus;
	unsigned available_cpus;
};

static struct reading read_all(struct program *program, const struct asker *asker, uint64_t span_ns)
{
	struct reading reading = { 0 };
	struct cpu_list allowed = { 0 };
	struct cpu_demand demand;
	struct process *process;

	LIST_FOREACH(process, &program->processes, in_program) {
		uint64_t earlier_ns = TAKE(process->runnable_ns, 0);

		if (process_has_ended(process) ||
		    !asker->read_demand(asker->context, process->identity.pid, &demand))
			continue;
		process->runnable_ns = demand.runnable_ns;

		/* The sum falls when a thread ends. */
		uint64_t ns =
			earlier_ns ? demand.runnable_ns - MIN(earlier_ns, demand.runnable_ns) : 0;
		if ((double)ns < BUSY_CPUS_MIN * (double)span_ns)
			continue;
		reading.runnable_ns += ns;
		reading.processes++;
		for (size_t i = 0; i < ARRAY_LEN(allowed.words); i++)
			allowed.words[i] |= demand.allowed.words[i];

		double job_cores = process->job.job ? process->job.job->record.cores : 0;
		reading.available_cpus =
			job_cores > 0 ? (unsigned)ceil(job_cores) : demand.host_cpus;
	}
	reading.cpus = MIN(cpu_list_count(&allowed), reading.available_cpus);
	return reading;
}

static void tell_processes(struct program *program, const struct oversubscription *crowd)
{
	struct process *process;

	LIST_FOREACH(process, &program->processes, in_program)
		if (!process_has_ended(process))
			process_profile_set_oversubscription(&process->profile, crowd);
}

void oversubscription_judge(struct program *program, const struct asker *asker, uint64_t now_ns)
{
	struct demand_watch *watch = &program->demand;
	uint64_t pause_ns =
		MIN(MAX((watch->read_ns - watch->first_ns) / 2, PAUSE_MIN_NS), PAUSE_MAX_NS);
	uint64_t span_ns = now_ns - watch->read_ns;

	if (span_ns < pause_ns || !is_worth_reading(program))
		return;

	struct reading reading = read_all(program, asker, span_ns);
	double threads = (double)reading.runnable_ns / (double)span_ns;
	bool is_crowded = reading.cpus > 0 && threads >= THREADS_PER_CPU_MIN * reading.cpus &&
			  threads >= reading.cpus + EXTRA_THREADS_MIN;

	watch->first_ns = watch->first_ns ?: now_ns;
	watch->read_ns = now_ns;
	watch->crowded_ns += is_crowded ? span_ns : 0;

	/* Advice is about the whole run, so it holds if most of that was crowded. */
	if (2 * watch->crowded_ns <= now_ns - watch->first_ns)
		tell_processes(program, &(struct oversubscription){ 0 });
	else if (is_crowded)
		tell_processes(program, &(struct oversubscription){ (unsigned)lround(threads),
								    reading.processes, reading.cpus,
								    reading.available_cpus });
}
