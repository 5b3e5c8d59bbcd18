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

uint64_t finding_site_choose(struct finding *finding, struct process *process,
			     const struct raw_site *raw, struct lookup_schedule *schedule,
			     struct string_table *strings)
{
	struct raw_site hottest = { .tid = process->identity.tid };
	const struct raw_site *raw_sites[1 + SUSPECTS_MAX + 1] = { raw ?: &hottest };
	unsigned suspects = 0;

	if (!raw) {
		memcpy(hottest.thread, process->identity.thread, sizeof(hottest.thread));
		hot_code_recent_site(&process->profile.times, strings, &hottest);
	}
	finding->tid = raw_sites[0]->tid;
	TEXT_COPY(finding->thread, raw_sites[0]->thread);
	finding->site = raw_site_to_site(raw_sites[0], strings);

	while (kinds[finding->kind].place == PLACE_AFTER_WIDE_CODE && process->wide_code &&
	       (raw_sites[1 + suspects] =
			wide_code_of_thread(process->wide_code, finding->tid, suspects))) {
		finding->suspects[suspects] = raw_site_to_site(raw_sites[1 + suspects], strings);
		suspects++;
	}
	finding->suspect_count = suspects;

	if (kinds[finding->kind].place != PLACE_MODE)
		return look_up_finding(schedule, process, raw_sites, 1 + suspects);
	locate_mode(process, finding);
	return 0;
}

void finding_site_learn(struct finding *finding, const struct answer *answer,
			struct string_table *strings)
{
	for (unsigned i = 0; i < MIN(answer->site_count, 1 + finding->suspect_count); i++)
		if (!answer->sites[i].replaceable) /* Its stack will tell what was there. */
			site_take_names(i == 0 ? &finding->site : &finding->suspects[i - 1],
					&answer->sites[i], strings);
}
