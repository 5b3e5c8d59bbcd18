#include "daemon/analysis/job_losses.h"

#include "daemon/workloads/cgroup_name.h"

#include <vecmond/text.h>

#include <math.h>
#include <string.h>

/* Any job leaves its cores idle while it starts, and a little now and then. Advice needs a job that
 * has run for this long, and has left this share of its cores and half a core idle on average. */
#define IDLE_ELAPSED_MIN_NS (10 * NS_PER_S)
#define IDLE_SHARE_MIN 0.25
#define IDLE_CORES_MIN 0.5

/* A job that never kept this much of one CPU busy has hardly run at all. */
#define ASLEEP_CORES 0.05

/* A job that was 4.02 cores busy has four threads, and the rest is the scheduler's helpers. */
#define BUSIEST_SLACK_CORES 0.1

/* A smaller share of what the job was given is not worth naming as its main loss. */
#define MAIN_REASON_SHARE_MIN 0.1

struct loss {
	uint64_t ns;
	const char *reason;
};

/* A job that runs one thread on each core loses nothing by leaving the second threads idle. */
static uint64_t lost_to_idling(const struct job_record *job)
{
	uint64_t given_ns = job_given_physical_ns(job);

	return given_ns - MIN(given_ns, job->cpu_ns);
}

static uint64_t saved_by(const struct job_record *job, const struct opportunity *opportunity)
{
	return (uint64_t)((double)job->cpu_ns * opportunity_saving(opportunity));
}

/* The first, and so the largest, that is about waiting, or that is about code. */
static const struct opportunity *first_opportunity(const struct job_record *job, bool waiting)
{
	for (size_t i = 0; i < job->opportunities.count; i++)
		if (reason_is_waiting(job->opportunities.items[i].reason) == waiting)
			return &job->opportunities.items[i];
	return NULL;
}

static void add_up_losses(struct job_record *job)
{
	const struct opportunity *waiting = first_opportunity(job, true);
	const struct opportunity *code = first_opportunity(job, false);
	const struct loss idle = { lost_to_idling(job), reason_names[REASON_IDLE_CORES] };
	const struct loss while_running[] = {
		{ job->sick_ns, kind_names[job->findings[0].kind] },
		{ job->activity.ns[ACTIVITY_WAITING],
		  waiting ? reason_names[waiting->reason] : activity_names[ACTIVITY_WAITING] },
		{ code ? saved_by(job, code) : 0, code ? reason_names[code->reason] : "" },
	};
	struct loss largest = idle;
	uint64_t sum_ns = 0;

	for (size_t i = 0; i < ARRAY_LEN(while_running); i++) {
		sum_ns += while_running[i].ns;
		if (while_running[i].ns > largest.ns)
			largest = while_running[i];
	}
	/* These can overlap: a sick job also waits. */
	job->lost_ns = idle.ns + MIN(sum_ns, job->cpu_ns);

	bool is_notable = (double)largest.ns > MAIN_REASON_SHARE_MIN * (double)job_given_ns(job);
	TEXT_COPY(job->main_reason, is_notable ? largest.reason : "");
}

static void add_up_improvable_time(struct job_record *job)
{
	double share = 0;

	for (size_t i = 0; i < job->opportunities.count; i++)
		share += opportunity_saving(&job->opportunities.items[i]);

	uint64_t sampled_ns = job->cpu_ns - job->activity.ns[ACTIVITY_UNOBSERVED];
	job->improvable_ns =
		MAX(job->improvable_ns, (uint64_t)(MIN(share, 1) * (double)sampled_ns));
}

static const char *setting_for_cores(const char *folder)
{
	switch (cgroup_name_parse(folder, true).kind) {
	case CGROUP_POD:
		return "resources.limits.cpu";
	case CGROUP_PBS:
		return "ncpus";
	default:
		return "--cpus-per-task or --ntasks";
	}
}

static void word_idle_advice(const struct job_record *job, const char *folder, char *text,
			     size_t size)
{
	double needed = MAX(ceil(job->busiest_cores - BUSIEST_SLACK_CORES), 1);
	double mean = (double)job->cpu_ns / (double)job->elapsed_ns;
	bool can_ask_for_fewer = job->physical_cores > 1;

	if (job->busiest_cores < ASLEEP_CORES && !can_ask_for_fewer)
		return text_copy(text, size, "It has hardly run. If it is stuck, end it.");
	if (job->busiest_cores < ASLEEP_CORES)
		return text_format(
			text, size,
			"It has hardly run. If it is stuck, end it; if it has only to wait, "
			"ask for fewer cores (%s).",
			setting_for_cores(folder));
	if (!can_ask_for_fewer)
		return text_format(text, size,
				   "It used %.0f%% of the CPU time that it was given. Look for "
				   "phases that sleep, or that wait for files or the network.",
				   100 * (double)job->cpu_ns / (double)job_given_physical_ns(job));

	text_format(text, size, "It kept %.1f of its %g cores busy on average, and %.1f at most.",
		    mean, job->cores, job->busiest_cores);
	if (needed < job->physical_cores)
		text_format(text, size, "%s Ask for %g (%s), or run more threads or ranks.", text,
			    needed, setting_for_cores(folder));
	else
		text_format(text, size,
			    "%s Look for phases that use one thread, or that wait for files or the "
			    "network, and give those a smaller job (%s).",
			    text, setting_for_cores(folder));
}

static bool idles_notably(const struct job_record *job)
{
	double idle_ns = (double)lost_to_idling(job);

	return job->elapsed_ns >= IDLE_ELAPSED_MIN_NS &&
	       idle_ns >= IDLE_SHARE_MIN * (double)job_given_physical_ns(job) &&
	       idle_ns >= IDLE_CORES_MIN * (double)job->elapsed_ns;
}

/* Fewer cores do not make the job faster, so it has no gain, and is placed by the time it saves. */
static void advise_on_idle_cores(struct job_record *job, const char *folder,
				 struct string_table *strings)
{
	struct opportunities *list = &job->opportunities;
	char advice[STRING_SIZE_MAX];
	size_t at = 0;

	while (at < list->count && saved_by(job, &list->items[at]) > lost_to_idling(job))
		at++;
	if (at == OPPORTUNITIES_MAX)
		return;
	list->count = MIN(list->count + 1, OPPORTUNITIES_MAX);
	memmove(list->items + at + 1, list->items + at,
		(list->count - at - 1) * sizeof(*list->items));

	word_idle_advice(job, folder, advice, sizeof(advice));
	list->items[at] = (struct opportunity){
		.reason = REASON_IDLE_CORES,
		.advice = string_intern(strings, advice),
		.time_share = (double)job->idle_ns / (double)job_given_ns(job),
		.gain_at_most = 1,
		.gain_likely = 1,
	};
}

void job_weigh_losses(struct job_record *job, const char *folder, struct string_table *strings)
{
	add_up_improvable_time(job);
	add_up_losses(job);
	if (idles_notably(job))
		advise_on_idle_cores(job, folder, strings);
}
