/* Sampled time by workload, and by workload and command, for metric labels. The number of each is
 * capped, and the rest is summed under "other". A workload has a counter of its own, since the sum
 * of its commands' counters would fall whenever an idle command was dropped. */
#pragma once

#include <vecmond/shares.h>
#include <vecmond/snapshot.h>

struct label_use {
	uint64_t hash;
	uint64_t last_ns;
	struct holder holder; /* Of the process that it was made for. */
};

enum label_depth { BY_WORKLOAD, BY_COMMAND, LABEL_DEPTH_COUNT };

struct label_table {
	struct workload_record *records;
	struct label_use *uses; /* One for each record. */
	size_t count;
	unsigned limit;
	struct shares shares;
};

/* Starts as all zeros. */
struct label_sets {
	struct label_table tables[LABEL_DEPTH_COUNT];
};

/* Remembers where a process's labels were, and is checked at each use. Starts as all zeros. */
struct label_hint {
	struct label_slot {
		uint64_t hash;
		size_t index;
	} slots[LABEL_DEPTH_COUNT];
	/* For free(). Holds the figures of a process whose workload has no name yet. */
	struct workload_record *early;
};

/* Drops the sets that a new limit no longer allows. */
void label_sets_configure(struct label_sets *sets, unsigned limit);

/* Adds a sample's time, and returns whether that went to "other". The last slots are kept for
 * processes that are established, so that a crowd of brief ones cannot take them all, and no user
 * gets more than a fair share. */
bool label_sets_charge(struct label_sets *sets, const struct owner *owner, bool established,
		       struct label_hint *hint, const struct capture *capture,
		       const struct observation *seen);

/* Adds what has been worked out for a process that was last sampled at sampled_ns, such as its
 * FLOPs. The names in figures are not used. */
void label_sets_add(struct label_sets *sets, const struct owner *owner, struct label_hint *hint,
		    const struct workload_record *figures, uint64_t sampled_ns);

/* Call when a process's workload or command has changed, or has been named at last. */
void label_sets_rename(struct label_sets *sets, const struct owner *owner, struct label_hint *hint,
		       uint64_t sampled_ns);

/* Frees the slots of sets that have not run for a while. Their series go stale. */
void label_sets_expire(struct label_sets *sets, uint64_t now_ns);

/* Lends the snapshot the records. */
void label_sets_report(const struct label_sets *sets, struct snapshot *snapshot);

void label_sets_done(struct label_sets *sets);
