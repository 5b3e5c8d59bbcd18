/* What replays have shown of a function's hottest loop, and what limits it now. Pure. */
#pragma once

#include "daemon/profiles/core_speeds.h"

#include <vecmond/replay.h>

enum loop_trait {
	LOOP_SUMS,		  /* Each pass adds to a total. */
	LOOP_RECURS,		  /* Each pass needs the result of the last in some other way. */
	LOOP_WAITS_FOR_LAST_PASS, /* Either of those takes up most of a pass. */
	LOOP_STALLS,		  /* A pass takes far longer than its instructions need. */
	LOOP_BRANCHES,
	LOOP_CHECKS_DATA,
	LOOP_CHECKS_ROOT,
	LOOP_LOADS_BY_INDEX,
	LOOP_STORES_BY_INDEX,
	LOOP_STRIDED,
	LOOP_CALLS,
	LOOP_CALLEE_STORES,
	LOOP_IS_SHORT,
	LOOP_RESISTS_VECTORS, /* For any of the reasons above. */
	LOOP_TRAIT_COUNT
};

/* Each is a ratio, so that tries of different lengths and loops can be averaged. */
enum loop_figure {
	/* The first ones are enum pass_work, for each cycle that the loop takes now. */
	FIGURE_PASSES = WORK_COUNT, /* These three are for each such cycle too. */
	FIGURE_ENTRIES,
	FIGURE_CHAIN_CYCLES,
	FIGURE_LANE_BYTES,
	FIGURE_OPERAND_BYTES,
	FIGURE_SHARE, /* Of the try's instructions, how many were the loop's. */
	/* For each enum memory_level, the share of the time that fetching all data from it would
	   take. */
	FIGURE_FETCHING,
	LOOP_FIGURE_COUNT = FIGURE_FETCHING + MEMORY_LEVEL_COUNT
};

/* Of one try, or summed over several. Starts as all zeros. */
struct loop_notes {
	uint16_t tries;
	uint16_t votes[LOOP_TRAIT_COUNT];
	/* How much of its data comes from each level or beyond: the most that any try has seen. */
	float data_shares[MEMORY_LEVEL_COUNT];
	float sums[LOOP_FIGURE_COUNT];
};

/* Has no tries unless the result describes a loop that is near this address or may have called it.
 */
struct loop_notes loop_notes_of(const struct replay_result *result, uint64_t address,
				uint64_t ran_ns, const struct core_speeds *speeds);

void loop_notes_add(struct loop_notes *sum, const struct loop_notes *term);

/* Whether more tries should describe their loop, which costs a little. */
bool loop_notes_want_more(const struct loop_notes *notes);

/* Whether most tries have shown it. */
bool loop_has(const struct loop_notes *notes, enum loop_trait trait);

/* The mean of an enum loop_figure or enum pass_work. 0 without tries. */
double loop_figure(const struct loop_notes *notes, unsigned figure);

/* The share of its present time that the loop would take if it only had to fetch its data. */
double loop_fetching_share(const struct loop_notes *notes);

enum bound loop_bound(const struct loop_notes *notes);
