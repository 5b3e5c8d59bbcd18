#include "daemon/analysis/job_series.h"

struct choice {
	struct job_series *series;
	const struct job_list *running, *ended;
	const struct string_table *strings;
	int64_t now_ns;
	struct shares shares;
	unsigned count;
	struct job *first_to_lose; /* NULL until it is needed, and after any change. */
};

/* The ended jobs and then the running ones, each from the oldest. NULL gives the first. */
static struct job *next_job(const struct choice *choice, const struct job *job)
{
	struct job *next =
		job ? TAILQ_PREV(job, job_list, link) : TAILQ_LAST(choice->ended, job_list);

	return next || (job && !job->record.ended_ns) ? next
						      : TAILQ_LAST(choice->running, job_list);
}

static bool wants_series(const struct choice *choice, const struct job *job)
{
	return job->record.elapsed_ns >= JOB_SERIES_AGE_NS &&
	       (!job->record.ended_ns || choice->now_ns < job->found_ended_ns + JOB_SERIES_KEPT_NS);
}

static struct holder holder_of_job(const struct choice *choice, const struct job *job)
{
	return holder_of(job->record.uid, string_get(choice->strings, job->record.workload));
}

static void give(struct choice *choice, struct job *job)
{
	job->record.has_series = true;
	job->series_holder = holder_of_job(choice, job);
	shares_take(&choice->shares, job->series_holder);
	choice->count++;
	choice->first_to_lose = NULL;
}

static void take_away(struct choice *choice, struct job *job)
{
	job->record.has_series = false;
	shares_give_back(&choice->shares, job->series_holder);
	choice->count--;
	choice->first_to_lose = NULL;
}

/* The youngest job of the user who has most. */
static struct job *first_to_lose(struct choice *choice)
{
	struct job *worst = choice->first_to_lose;

	if (worst)
		return worst;
	for (struct job *job = NULL; (job = next_job(choice, job));)
		if (job->record.has_series &&
		    (!worst ||
		     shares_lead(&choice->shares, job->series_holder, worst->series_holder) >= 0))
			worst = job;
	return choice->first_to_lose = worst;
}

static void apply(struct choice *choice, struct job *job)
{
	if (choice->count == choice->series->limit) {
		struct job *loser = first_to_lose(choice);

		choice->series->overflows += !job->was_refused_series;
		job->was_refused_series = true;
		if (!loser || shares_lead(&choice->shares, loser->series_holder,
					  holder_of_job(choice, job)) < 2)
			return;
		take_away(choice, loser);
	}
	give(choice, job);
}

void job_series_choose(struct job_series *series, const struct job_list *running,
		       const struct job_list *ended, const struct string_table *strings,
		       int64_t now_ns)
{
	struct choice choice = { series, running, ended, strings, .now_ns = now_ns };
	bool some_are_left_out = false;

	for (struct job *job = NULL; (job = next_job(&choice, job));) {
		bool keeps = job->record.has_series && choice.count < series->limit;

		job->record.has_series = false;
		if (wants_series(&choice, job) && keeps)
			give(&choice, job);
		else
			some_are_left_out |= wants_series(&choice, job);
	}
	if (!some_are_left_out || series->limit == 0)
		return;
	for (struct job *job = NULL; (job = next_job(&choice, job));)
		if (!job->record.has_series && wants_series(&choice, job))
			apply(&choice, job);
}
