/* The vector use of each program's last good run, for the fallback and avx512 rules.
 * Bounded: the user with the most gives up the one confirmed longest ago, and an old one lapses. */
#pragma once

#include "daemon/rules/process_rules.h"

#define BASELINES_MAX 1024

/* Which program this is. A base name is used, since a release folder changes with each deploy. */
struct program_key {
	uint32_t uid; /* UID_UNKNOWN in a report, and in a state file of format 1. */
	char workload[WORKLOAD_SIZE];
	char executable[64];
	uint64_t script_hash;
	uint16_t arguments_hash;
};

struct baseline {
	struct program_key key;
	struct vector_use use;
	uint64_t confirmed_s; /* Unix time. */
};

/* Starts as all zeros. */
struct baselines {
	struct baseline *items;
	size_t count;
	bool grown; /* Set when a program is added. The owner clears it. */
};

/* Prefers a run with the same arguments, then the latest one. Never gives another user's. */
struct baseline_match baselines_find(const struct baselines *baselines,
				     const struct program_key *key);

int baselines_put(struct baselines *baselines, const struct baseline *baseline);

/* Forgets what no run has confirmed for two weeks, so that a loss on purpose stops alerting. */
void baselines_expire(struct baselines *baselines, uint64_t now_s);

void baselines_done(struct baselines *baselines);
