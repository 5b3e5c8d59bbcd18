/* What a rule concludes about one process. The rules in this folder are pure: observations and
 * time go in, and diagnoses come out. Times are CLOCK_MONOTONIC. */
#pragma once

#include "daemon/rules/raw_site.h"

/* A severity, or none. */
enum level { LEVEL_NONE, LEVEL_INFO, LEVEL_WARNING, LEVEL_CRITICAL };

/* The values of evidence.rule. */
#define RULE_PRESENT "present"
#define RULE_ONSET "onset"
#define RULE_SATURATED "saturated"
#define RULE_SHARE "share"
#define RULE_FORBIDDEN "forbidden"
#define RULE_SET "set"
#define RULE_CHANGED "changed"
#define RULE_LIBRARY "library"
#define RULE_LOST "lost"
#define RULE_OTHER_ARGUMENTS "other-arguments"

struct diagnosis {
	enum level level;
	uint64_t first_ns;
	uint64_t last_ns;
	struct evidence evidence;
	const struct raw_site *raw; /* Borrowed from the rule. NULL if it knows no instruction. */
};

static inline enum severity level_severity(enum level level)
{
	return (enum severity)(level - LEVEL_INFO);
}
