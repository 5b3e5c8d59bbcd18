#include "daemon/analysis/finding_site.h"

#include "daemon/analysis/wide_code.h"
#include "daemon/profiles/hot_code.h"
#include "daemon/rules/kinds.h"

#include <vecmond/text.h>

#include <string.h>

/* A mode has no instruction of its own. Its site is the code that set it, if that is known. */
static void locate_mode(const struct process *process, struct finding *finding)
{
	finding->suspect_count = process->lookups.fast_math_count;
	memcpy(finding->suspects, process->lookups.fast_math, sizeof(finding->suspects));
	if (evidence_rule(&finding->evidence) == RULE_LIBRARY)
		finding->site = finding->suspects[0];
	else if (process->owner.executable)
		finding->site.object = process->owner.executable;
}

/* For a rule that blames no instruction, such as fallback. */
static struct raw_site hottest_site(const struct process *process, struct string_table *strings)
{
	struct raw_site site = { .tid = process->identity.tid };

	memcpy(site.thread, process->identity.thread, sizeof(site.thread));
	hot_code_recent_site(&process->profile.times, strings, &site);
	return site;
}

uint64_t finding_site_choose(struct finding *finding, struct process *process,
			     const struct raw_site *raw, struct lookup_schedule *schedule,
			     struct string_table *strings)
{
	enum cause cause = kinds[finding->kind].cause;
	struct raw_site sites[1 + SUSPECTS_MAX] = { raw ? *raw : hottest_site(process, strings) };

	finding->tid = sites[0].tid;
	TEXT_COPY(finding->thread, sites[0].thread);
	finding->site = raw_site_to_site(&sites[0], strings);
	if (cause == CAUSE_MODE_SETTER) {
		locate_mode(process, finding);
		return 0;
	}
	finding->suspect_count =
		cause == CAUSE_WIDE_CODE && process->wide_code
			? wide_code_of_thread(process->wide_code, finding->tid, sites + 1)
			: 0;
	for (unsigned i = 0; i < finding->suspect_count; i++)
		finding->suspects[i] = raw_site_to_site(&sites[1 + i], strings);
	return look_up_finding(schedule, process, sites, 1 + finding->suspect_count);
}

/* JIT code may have been replaced since the hit, and then only its stack tells what was there. */
void finding_site_learn(struct finding *finding, const struct answer *answer,
			struct string_table *strings)
{
	for (unsigned i = 0; i < MIN(answer->site_count, 1 + finding->suspect_count); i++)
		if (!answer->sites[i].replaceable)
			site_take_names(i == 0 ? &finding->site : &finding->suspects[i - 1],
					&answer->sites[i], strings);
}
