#include "daemon/rules/diagnosis.h"

#include <vecmond/text.h>

static const char *const rule_names[RULE_COUNT] = {
	[RULE_PRESENT] = "present",
	[RULE_ONSET] = "onset",
	[RULE_COMPUTED] = "computed",
	[RULE_SATURATED] = "saturated",
	[RULE_SHARE] = "share",
	[RULE_FORBIDDEN] = "forbidden",
	[RULE_SET] = "set",
	[RULE_CHANGED] = "changed",
	[RULE_LIBRARY] = "library",
	[RULE_LOST] = "lost",
	[RULE_OTHER_ARGUMENTS] = "other-arguments",
	[RULE_SLOW_LIBRARY] = "slow-library",
};

enum rule evidence_rule(const struct evidence *evidence)
{
	int rule = TEXT_LOOKUP(rule_names, evidence->rule);

	return rule < 0 ? RULE_COUNT : (enum rule)rule;
}

void evidence_set_rule(struct evidence *evidence, enum rule rule)
{
	TEXT_COPY(evidence->rule, rule_names[rule]);
}
