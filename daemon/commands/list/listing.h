/* What `vecmond list` shows: the event table of each kind of core in one CPU. */
#pragma once

#include <vecmond/event_table.h>

struct counter_settings;

struct listed_pmu {
	char name[32];
	struct peak peak;
	struct event_table table; /* Empty for an unknown CPU. */
};

struct listing {
	char microarch[32];
	char note[256]; /* What stands in the way on this host, or empty. */
	struct listed_pmu pmus[HOST_PMUS_MAX];
	size_t pmu_count;
};

/* An event that the kernel names itself, on every CPU. */
struct generic_event {
	const struct event_name *name;
	const char *unit;
	uint64_t config;
};

#define GENERIC_EVENT_COUNT 3
extern const struct generic_event generic_events[GENERIC_EVENT_COUNT];

/* Lists a microarchitecture, or with NULL this host's. -EINVAL is an unknown name or a bad table.
 * The caller frees the result with free(). */
int listing_new(const struct host *host, const struct counter_settings *settings,
		const char *microarch, struct problem *problem, struct listing **ret);

/* Whether a PMU lacks an event that users would look for. */
bool listed_pmu_lacks(const struct listed_pmu *pmu, const struct event_name *name);

void listing_print_text(const struct listing *listing, FILE *stream);
int listing_print_json(const struct listing *listing, FILE *stream);
