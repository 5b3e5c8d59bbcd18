/* What goes into a rule, and what comes out. The rules in this folder are pure: they read no clock
 * and no file. Times are CLOCK_MONOTONIC. */
#pragma once

#include "daemon/rules/raw_site.h"
#include "daemon/rules/tally.h"

#include <vecmond/inspect.h>

struct sample {
	const struct capture *capture;
	const struct observation *seen;
};

/* A severity, or none. */
enum level { LEVEL_NONE, LEVEL_INFO, LEVEL_WARNING, LEVEL_CRITICAL };

/* Why a finding holds. docs/rules.md has the conditions of each. */
enum rule {
	RULE_PRESENT,
	RULE_ONSET,
	RULE_COMPUTED,
	RULE_SATURATED,
	RULE_SHARE,
	RULE_FORBIDDEN,
	RULE_SET,
	RULE_CHANGED,
	RULE_LIBRARY,
	RULE_LOST,
	RULE_OTHER_ARGUMENTS,
	RULE_SLOW_LIBRARY,
	RULE_COUNT
};

/* A finding holds its rule by name, as users and stored files do. An unknown one is RULE_COUNT. */
enum rule evidence_rule(const struct evidence *evidence);
void evidence_set_rule(struct evidence *evidence, enum rule rule);

struct diagnosis {
	enum level level;
	bool unobserved; /* With no level: the fault was not seen to end. */
	bool has_hits;	 /* Only some samples show it, although its kind is a state. */
	uint64_t first_ns;
	uint64_t last_ns;
	struct evidence evidence;
	const struct raw_site *raw; /* Borrowed from the rule. NULL if it knows no instruction. */
	const char *advice;	    /* NULL unless it is more exact than that of the kind. */
};

static inline enum severity level_severity(enum level level)
{
	return (enum severity)(level - LEVEL_INFO);
}
