/* Sampled time by workload and command, for metric labels. The number of pairs is capped, and the
 * rest is summed under "other". */
#pragma once

#include <vecmond/snapshot.h>

struct label_use {
	uint64_t hash;
	uint64_t last_ns;
	uint32_t uid; /* Of the process that it was made for. */
};

/* Starts as all zeros. */
struct label_sets {
	struct workload_record *records;
	struct label_use *uses; /* One for each record. */
	size_t count;
	unsigned limit;
	bool with_commands;
};

/* Remembers where a process's pair was, and is checked at each use. Zero it when a name changes. */
struct label_hint {
	uint64_t hash;
	size_t index;
};

/* Drops the pairs that new settings no longer allow. */
void label_sets_configure(struct label_sets *sets, unsigned limit, bool with_commands);

/* Returns the sums to add a sample of this owner to, or NULL without memory. The last places are
 * kept for processes that are established, so that a crowd of brief ones cannot take them all,
 * and the very last for workloads and users that hold less than half.
 * Sets *ret_overflow if the sums are those of "other". */
struct mix *label_sets_find(struct label_sets *sets, const struct owner *owner, bool established,
			    uint64_t now_ns, struct label_hint *hint, bool *ret_overflow);

/* Frees the places of pairs that have not run for a while. Their series go stale. */
void label_sets_expire(struct label_sets *sets, uint64_t now_ns);

void label_sets_done(struct label_sets *sets);
