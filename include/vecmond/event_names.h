/* The names that vecmond gives to what CPUs count. A name means the same on every CPU that has it.
 * Each becomes a metric, so tables choose from this list and cannot add to it. */
#pragma once

#include <vecmond/base.h>

/* A kind of arithmetic that makes an event count, by which the self-test proves it. */
enum exercise {
	EXERCISE_NONE,
	EXERCISE_ADD,
	EXERCISE_MULTIPLY,
	EXERCISE_DIVIDE,
	EXERCISE_FMA,
	EXERCISE_INTEGER,
};

struct event_name {
	const char *name;
	const char *alias; /* Or NULL. */
	const char *help;
	const char
		*sampled_class; /* What shows the same work where there is no counter, or NULL. */
	enum exercise exercise;
	bool common; /* Its absence from a CPU is worth a mention. */
};

/* The events that the kernel offers on every CPU come first. Tables define the rest. */
enum {
	EVENT_CPU_CLOCK,
	EVENT_CYCLES,
	EVENT_INSTRUCTIONS,
	EVENT_PRECISE_CYCLES,
	EVENT_FLOPS,
	EVENT_FIRST_IN_TABLES = EVENT_FLOPS,
};

extern const struct event_name event_names[];
extern const size_t event_name_count;

/* Takes a name or an alias in any letter case. Returns NULL for any other text. */
const struct event_name *event_name_find(const char *text);
