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

/* What one sample shows of one kind of fault. */
struct symptom {
	uint64_t time_ns;
	uint32_t tid; /* 0 if threads are not told apart. */
	const struct code_location *location;
	struct tally tally;
	bool clean; /* It shows the work going right: in full, or in lanes beside the hits. */
	enum element element;
	const struct raw_site *raw; /* NULL, or the site of a hit. */
};

/* A severity, or none. */
enum level { LEVEL_NONE, LEVEL_INFO, LEVEL_WARNING, LEVEL_CRITICAL };

/* The values of evidence.rule. */
#define RULE_PRESENT "present"
#define RULE_ONSET "onset"
#define RULE_COMPUTED "computed"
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
	bool unobserved; /* With no level: the fault was not seen to end. */
	bool has_hits;	 /* Only some samples show it, although its kind is a state. */
	uint64_t first_ns;
	uint64_t last_ns;
	struct evidence evidence;
	const struct raw_site *raw; /* Borrowed from the rule. NULL if it knows no instruction. */
};

static inline enum severity level_severity(enum level level)
{
	return (enum severity)(level - LEVEL_INFO);
}
