/* What replays have shown of a function's hottest loop, and what follows about its speed. Pure. */
#pragma once

#include <vecmond/replay.h>

enum loop_trait {
	LOOP_SUMS,		  /* Each pass adds to a total. */
	LOOP_RECURS,		  /* Each pass needs the result of the last in some other way. */
	LOOP_WAITS_FOR_LAST_PASS, /* Either of those takes up most of a pass. */
	LOOP_STALLS,		  /* A pass takes far longer than its instructions need. */
	LOOP_BRANCHES,
	LOOP_CHECKS_ROOT,
	LOOP_LOADS_BY_INDEX,
	LOOP_STORES_BY_INDEX,
	LOOP_STRIDED,
	LOOP_CALLS,
	LOOP_DIVIDES,
	LOOP_IS_SHORT,
	LOOP_TRAIT_COUNT
};

/* Of one try, or summed over several. Starts as all zeros. */
struct loop_notes {
	uint16_t tries;
	uint16_t votes[LOOP_TRAIT_COUNT];
	float reach_bytes;	  /* The most that any try has seen. */
	float fresh_bytes_per_ns; /* These two are sums. */
	float moved_bytes_per_ns;
};

/* Has no tries unless the result describes a loop near this address. */
struct loop_notes loop_notes_of(const struct replay_result *result, uint64_t address,
				uint64_t ran_ns);

void loop_notes_add(struct loop_notes *sum, const struct loop_notes *term);

/* Whether more tries should describe their loop, which costs a little. */
bool loop_notes_want_more(const struct loop_notes *notes);

/* Whether most tries have shown it. */
bool loop_has(const struct loop_notes *notes, enum loop_trait trait);

enum bound loop_bound(const struct loop_notes *notes);

/* How many times faster it could run before its data would not come fast enough. */
double loop_room_in_memory(const struct loop_notes *notes);
