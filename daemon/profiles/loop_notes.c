/* The machine's clock and bandwidths are not measured, since that would take more memory than the
 * daemon has. These figures are those of one core of a server of the last few years. */
#include "daemon/profiles/loop_notes.h"

#include <math.h>

#define CYCLES_PER_NS 3.5
#define INSTRUCTIONS_PER_CYCLE 4.0
#define CYCLES_PER_DIVISION 4.0

/* Data of at least this size comes from that level, at about this many bytes a nanosecond. */
#define MAIN_MEMORY_BYTES (16 << 20)
#define MAIN_MEMORY_RATE 20.0
#define LAST_CACHE_BYTES (2 << 20)
#define LAST_CACHE_RATE 45.0
#define SECOND_CACHE_BYTES (64 << 10)
#define SECOND_CACHE_RATE 110.0
#define FIRST_CACHE_RATE 400.0

/* A loop that gets this much of that would hardly be faster for computing faster. The figure for
 * main memory is lower, since other cores share it and stores use it twice. */
#define MAIN_MEMORY_BUSY_RATE 10.0
#define LAST_CACHE_BUSY_RATE 30.0
/* Slower machines have less bandwidth. There a loop shows by stalling that it has used it up. */
#define STALL_FACTOR 2.5
#define STREAMING_RATE 5.0

#define CHAIN_SHARE_MIN 0.6
#define SHORT_PASSES 8 /* A vector loop would hardly begin before the rest is done one by one. */
#define DIVISION_SHARE_MIN 0.1
#define SAME_FUNCTION_BYTES (16 << 10)
#define TRIES_WANTED 5

static double divisions_of(const struct replay_counts *counts)
{
	double divisions = 0;

	for (enum element element = 0; element < ELEMENT_COUNT; element++)
		divisions += (double)counts->lanes[CLASS_FP_DIV][element];
	return divisions;
}

static void vote(const struct replay_loop *loop, double cycles, uint16_t votes[])
{
	double divisions = divisions_of(&loop->counts);
	double chain_cycles = (double)loop->chain_cycles * (double)loop->passes;
	double busy_cycles = MAX((double)loop->counts.instructions / INSTRUCTIONS_PER_CYCLE,
				 divisions * CYCLES_PER_DIVISION);

	votes[LOOP_IS_SHORT] = loop->passes < SHORT_PASSES * loop->entries;
	votes[LOOP_SUMS] = loop->chain_is_sum;
	votes[LOOP_RECURS] = loop->chain_cycles && !loop->chain_is_sum;
	/* The core overlaps the chains of short loops. */
	votes[LOOP_WAITS_FOR_LAST_PASS] =
		chain_cycles >= CHAIN_SHARE_MIN * cycles && !votes[LOOP_IS_SHORT];
	votes[LOOP_STALLS] =
		cycles >= STALL_FACTOR * MAX(busy_cycles, votes[LOOP_IS_SHORT] ? 0 : chain_cycles);
	votes[LOOP_BRANCHES] = loop->branches_on_data;
	votes[LOOP_CHECKS_ROOT] = loop->checks_root;
	votes[LOOP_LOADS_BY_INDEX] = loop->loads_by_index;
	votes[LOOP_STORES_BY_INDEX] = loop->stores_by_index;
	votes[LOOP_STRIDED] = loop->strided;
	votes[LOOP_CALLS] = loop->calls;
	votes[LOOP_DIVIDES] = divisions >= DIVISION_SHARE_MIN * (double)replay_flops(&loop->counts);
}

struct loop_notes loop_notes_of(const struct replay_result *result, uint64_t address,
				uint64_t ran_ns)
{
	const struct replay_loop *loop = &result->loop;
	struct loop_notes notes = { 0 };

	if (!loop->found || replay_flops(&loop->counts) == 0 ||
	    loop->address - address + SAME_FUNCTION_BYTES > 2 * SAME_FUNCTION_BYTES)
		return notes;

	double share = (double)loop->counts.instructions / (double)result->total.instructions;

	notes.tries = 1;
	notes.reach_bytes = (float)loop->reach_bytes;
	notes.fresh_bytes_per_ns = (float)loop->fresh_bytes / (float)ran_ns;
	notes.moved_bytes_per_ns = (float)result->total.bytes / (float)ran_ns;
	vote(loop, share * (double)ran_ns * CYCLES_PER_NS, notes.votes);
	return notes;
}

void loop_notes_add(struct loop_notes *sum, const struct loop_notes *term)
{
	sum->tries += term->tries;
	for (enum loop_trait trait = 0; trait < LOOP_TRAIT_COUNT; trait++)
		sum->votes[trait] += term->votes[trait];
	sum->reach_bytes = MAX(sum->reach_bytes, term->reach_bytes);
	sum->fresh_bytes_per_ns += term->fresh_bytes_per_ns;
	sum->moved_bytes_per_ns += term->moved_bytes_per_ns;
}

bool loop_notes_want_more(const struct loop_notes *notes)
{
	return notes->tries < TRIES_WANTED;
}

bool loop_has(const struct loop_notes *notes, enum loop_trait trait)
{
	return 2 * notes->votes[trait] > notes->tries;
}

double loop_room_in_memory(const struct loop_notes *notes)
{
	if (notes->tries == 0)
		return INFINITY;

	double fresh = notes->fresh_bytes_per_ns / notes->tries;
	double moved = notes->moved_bytes_per_ns / notes->tries;
	double room =
		(notes->reach_bytes >= SECOND_CACHE_BYTES ? SECOND_CACHE_RATE : FIRST_CACHE_RATE) /
		moved;

	if (notes->reach_bytes >= LAST_CACHE_BYTES)
		room = MIN(room, LAST_CACHE_RATE / fresh);
	if (notes->reach_bytes >= MAIN_MEMORY_BYTES)
		room = MIN(room, MAIN_MEMORY_RATE / fresh);
	return MAX(room, 1);
}

/* A loop with indexes cannot be followed far, so its data seems smaller than it is. */
static bool waits_for_memory(const struct loop_notes *notes)
{
	double fresh = notes->fresh_bytes_per_ns / notes->tries;
	bool indexed = loop_has(notes, LOOP_LOADS_BY_INDEX);

	if (fresh < STREAMING_RATE || (notes->reach_bytes < LAST_CACHE_BYTES && !indexed))
		return false;
	if (loop_has(notes, LOOP_STALLS))
		return true;
	return fresh >= (indexed || notes->reach_bytes >= MAIN_MEMORY_BYTES ? MAIN_MEMORY_BUSY_RATE
									    : LAST_CACHE_BUSY_RATE);
}

enum bound loop_bound(const struct loop_notes *notes)
{
	if (notes->tries == 0)
		return BOUND_UNKNOWN;
	if (loop_has(notes, LOOP_BRANCHES) || loop_has(notes, LOOP_STORES_BY_INDEX))
		return BOUND_BRANCHES;
	if (waits_for_memory(notes))
		return BOUND_MEMORY;
	return loop_has(notes, LOOP_WAITS_FOR_LAST_PASS) ? BOUND_DEPENDENCY : BOUND_THROUGHPUT;
}
