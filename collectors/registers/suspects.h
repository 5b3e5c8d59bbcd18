/* The suspects that one CPU's bursts are for. Pure.
 *
 * Users take turns, each of which lasts for the same cost. So a busy suspect, whose captures are
 * dear, takes no more of the budget than another user's rare one. */
#pragma once

#include "collectors/registers/task/aim.h"

#include <vecmond/sampler.h>

#define TURN_COST_NS (4 * NS_PER_MS)

/* A suspect that is not asked for again is dropped after whichever of these comes first. */
#define SUSPECT_CAPTURES 40
#define SUSPECT_PATIENCE_NS (2 * NS_PER_S) /* Of bursts that were aimed at it. */
#define SUSPECT_LIFE_NS (30 * NS_PER_S)

struct suspect {
	uint64_t aim;
	uint32_t uid;
	uint32_t tid;	      /* The thread that was seen last, */
	uint64_t task_handle; /* as the back end knows it. */
	uint64_t asked_ns;
	uint64_t aimed_ns; /* Since then. */
	unsigned captures;
	bool seen; /* Since the last suspects_take_unseen(). */
};

/* Starts zeroed. */
struct suspects {
	struct suspect each[AIMS_MAX];
	size_t count;
	uint32_t turn_uid;
	uint64_t turn_ends_cost_ns;
	uint64_t updated_ns;
};

struct suspect suspect_of(const struct capture *capture, enum reach reach, bool arithmetic_only,
			  uint64_t now_ns);

/* Returns whether it is new. In a full table it replaces one of the user who has most. */
bool suspects_add(struct suspects *suspects, const struct suspect *suspect);

void suspects_remove(struct suspects *suspects, uint64_t aim);

void suspects_count_capture(struct suspects *suspects, const struct capture *capture);

/* Drops those that are done with, and passes the turn on. cost_ns is all that the CPU has spent. */
void suspects_update(struct suspects *suspects, bool was_aiming, uint64_t cost_ns, uint64_t now_ns);

/* Both are about the user whose turn it is, and return how many they wrote. */
size_t suspects_aims(const struct suspects *suspects, uint64_t ret[AIMS_MAX]);
size_t suspects_take_unseen(struct suspects *suspects, struct suspect ret[AIMS_MAX]);
