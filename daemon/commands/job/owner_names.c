#include "daemon/commands/job/owner_names.h"

#include "daemon/commands/job/kept_records.h"
#include "daemon/commands/job/run_sum.h"
#include "daemon/profiles/opportunities.h"
#include "daemon/workloads/accounts.h"

#include <vecmond/text.h>

#include <string.h>

/* A home can be shared by clusters, whose ids are alike. A record of this job began when one of
 * its runs did. */
static bool is_of_job(const struct job_record *kept, const struct fleet_job *job)
{
	for (size_t i = 0; i < job->run_count; i++)
		if (seconds_to_ns(job->runs[i].started) / NS_PER_S == kept->started_ns / NS_PER_S)
			return true;
	return false;
}

/* A host's advice about idle cores gives that host's figures. Those of the whole job are known. */
static void restate_idle_cores(struct job_record *sum, struct string_table *strings)
{
	double idle_share = (double)sum->idle_ns / (double)MAX(job_given_ns(sum), 1);
	char advice[STRING_SIZE_MAX];

	TEXT_FORMAT(
		advice,
		"It kept %.1f of its %g cores busy on average. Ask for fewer cores or hosts, or "
		"run more threads or ranks.",
		(1 - idle_share) * sum->cores, sum->cores);
	for (size_t i = 0; i < sum->opportunities.count; i++) {
		struct opportunity *opportunity = &sum->opportunities.items[i];

		if (opportunity->reason == REASON_IDLE_CORES) {
			opportunity->time_share = idle_share;
			opportunity->advice = string_intern(strings, advice);
		}
	}
}

void owner_names_add(struct fleet_job *job, struct string_table *strings)
{
	struct job_record *sum = &job->record;
	struct kept_records kept;
	uint64_t sum_ns = 0;

	kept_records_read(string_get(strings, sum->job), strings, &kept);
	for (const struct job_record *term = kept.items; term < kept.items + kept.count; term++) {
		if (!is_of_job(term, job))
			continue;
		hot_functions_add(&sum->functions, sum_ns, &term->functions, term->cpu_ns);
		opportunities_add(&sum->opportunities, sum_ns, &term->opportunities, term->cpu_ns);
		sum_ns += term->cpu_ns;
		for (size_t i = 0; i < term->finding_count; i++)
			run_sum_add_finding(sum, &term->findings[i]);
		sum->uid = term->uid;
		sum->user = term->user;
		job->named_run_count = MIN(job->named_run_count + 1, job->run_count);
	}
	if (job->run_count > 1)
		restate_idle_cores(sum, strings);
}

bool caller_is_administrator(void)
{
	struct administrators administrators;

	accounts_list_administrators(&administrators);
	for (size_t i = 0; i < administrators.count; i++)
		if (administrators.uids[i] == geteuid())
			return true;
	return false;
}

bool caller_is(const char *user)
{
	char name[USER_NAME_SIZE];

	TEXT_FORMAT(name, "%u", (unsigned)geteuid());
	if (strcmp(user, name) == 0)
		return true;
	account_name(geteuid(), name);
	return strcmp(user, name) == 0;
}
