/* Every section and key of the settings. A key's row drives its parsing, its default, its range
 * error, its printing and its release; tests hold vecmond.conf and its man page to the rows. */
#pragma once

#include <vecmond/settings.h>

#define SECTION_KEYS_MAX 16
#define NAMED_SECTIONS_MAX 256 /* Of each sort. */

struct key {
	const char *name;
	const struct value_type *type;
	size_t offset; /* In the section's struct. */
	size_t size;
	const char *default_text; /* NULL leaves the field zero. */
	double min, max; /* Of a number, in its field's unit. max is also a list's limit. */
	const char *const *words; /* Of a choice, by value. May have gaps. */
	size_t word_count;
};

struct section {
	const char *name;
	const struct key *keys;
	size_t key_count;
};

/* The sections from SECTION_SILENCE on take a name, and any number of them may exist. */
enum section_id {
	SECTION_HTTP,
	SECTION_COUNTERS,
	SECTION_SAMPLER,
	SECTION_FINDINGS,
	SECTION_WORKLOADS,
	SECTION_LIMITS,
	SECTION_FLEET,
	SECTION_STATE,
	SECTION_LOG,
	SECTION_SILENCE,
	SECTION_THRESHOLDS,
	SECTION_COUNT
};

extern const struct section sections[SECTION_COUNT];

static inline bool section_is_named(enum section_id id)
{
	return id >= SECTION_SILENCE;
}

/* How many sections of this sort the settings hold. */
size_t section_count(const struct settings *settings, enum section_id id);

/* The struct that the offsets of one section's keys refer to. */
void *section_base(const struct settings *settings, enum section_id id, size_t index);

/* The NAME of a named section, else NULL. */
char *section_label(const struct settings *settings, enum section_id id, size_t index);

/* Appends an empty named section. Returns -ENOMEM. */
int section_add(struct settings *settings, enum section_id id, const char *label);

/* Returns the section's id, or -EINVAL with the nearest name in the problem. */
int section_find(const char *name, struct problem *problem);

/* Returns the key's index in its section, or -EINVAL with the nearest name in the problem. */
int key_find(enum section_id id, const char *name, struct problem *problem);
