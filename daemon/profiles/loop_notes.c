#include "daemon/profiles/loop_notes.h"

#define INSTRUCTIONS_PER_CYCLE 4.0

/* A loop that takes this much of its time to fetch its data would hardly be faster for computing
 * faster. Other cores share main memory, and may leave it less than was measured. Where they leave
 * it far less, it shows by stalling. */
#define FETCHING_SHARE_MIN 0.75
#define FETCHING_SHARE_MIN_FROM_MAIN_MEMORY 0.5
#define FETCHING_SHARE_MIN_IF_STALLED 0.35
#define STALL_FACTOR 2.5

/* An inner loop over rows that fit a cache finds about this much of its data there from its last
 * run, as a stencil finds two of its rows, and a product of matrices its row of results. */
#define REUSED_SHARE 0.5

#define CHAIN_SHARE_MIN 0.6
#define SHORT_PASSES 8 /* A vector loop would hardly begin before the rest is done one by one. */
#define SAME_FUNCTION_BYTES (16 << 10)
#define TRIES_WANTED 5

static void vote(const struct replay_loop *loop, double cycles, uint16_t votes[])
{
	double passes = (double)loop->passes, chain_cycles = loop->chain_cycles * passes;
	double divider_cycles =
		passes * loop->work[WORK_DIVIDED] / MAX(loop->lanes * loop->lane_bytes, 1);
	double busy_cycles =
		MAX((double)loop->counts.instructions / INSTRUCTIONS_PER_CYCLE, divider_cycles);

	votes[LOOP_IS_SHORT] = loop->passes < SHORT_PASSES * loop->entries;
	votes[LOOP_SUMS] = loop->chain_is_sum;
	votes[LOOP_RECURS] = (loop->chain_cycles && !loop->chain_is_sum) || loop->integers_recur;
	/* The core overlaps the chains of short loops. */
	votes[LOOP_WAITS_FOR_LAST_PASS] =
		chain_cycles >= CHAIN_SHARE_MIN * cycles && !votes[LOOP_IS_SHORT];
	votes[LOOP_STALLS] =
		cycles >= STALL_FACTOR * MAX(busy_cycles, votes[LOOP_IS_SHORT] ? 0 : chain_cycles);
	votes[LOOP_BRANCHES] = loop->branches_on_data;
	votes[LOOP_CHECKS_DATA] = loop->checks_data;
	votes[LOOP_CHECKS_ROOT] = loop->checks_root;
	votes[LOOP_LOADS_BY_INDEX] = loop->loads_by_index;
	votes[LOOP_STORES_BY_INDEX] = loop->stores_by_index;
	votes[LOOP_STRIDED] = loop->strided;
	votes[LOOP_CALLS] = loop->calls;
	votes[LOOP_CALLEE_STORES] = loop->callee_stores;
	votes[LOOP_RESISTS_VECTORS] = votes[LOOP_RECURS] || votes[LOOP_IS_SHORT] || loop->calls ||
				      loop->branches_on_data || loop->loads_by_index ||
				      loop->stores_by_index;
}

static void note_work(const struct replay_loop *loop, double cycles, float figures[])
{
	double passes_per_cycle = (double)loop->passes / cycles;

	for (enum pass_work work = 0; work < WORK_COUNT; work++)
		figures[work] = (float)(loop->work[work] * passes_per_cycle);
	figures[FIGURE_PASSES] = (float)passes_per_cycle;
	figures[FIGURE_ENTRIES] = (float)((double)loop->entries / cycles);
	figures[FIGURE_CHAIN_CYCLES] = (float)(loop->chain_cycles * passes_per_cycle);
	figures[FIGURE_LANE_BYTES] = (float)loop->lane_bytes;
	figures[FIGURE_OPERAND_BYTES] = (float)(loop->lanes * loop->lane_bytes);
}

/* The bytes that would cross from a level of memory if none of the loop's data were nearer. */
static double traffic_of(const struct replay_loop *loop, enum memory_level level,
			 const struct core_speeds *speeds)
{
	double bytes = (double)loop->passes * loop->work[WORK_STREAMED];
	double written_back = (double)loop->work[WORK_STORED] / MAX(loop->work[WORK_STREAMED], 1);

	/* The footprint is exact, unless the try went over all of the data and began again. */
	if (level > SECOND_CACHE && 2 * loop->fresh_bytes <= loop->reach_bytes)
		bytes = MIN(bytes, (double)loop->fresh_bytes);
	else if (bytes / (double)loop->entries < (double)speeds->holds_bytes[level - 1])
		bytes *= 1 - REUSED_SHARE;
	return bytes * (1 + MIN(written_back, 1));
}

static void note_data(const struct replay_loop *loop, double ns, const struct core_speeds *speeds,
		      struct loop_notes *notes)
{
	for (enum memory_level level = SECOND_CACHE; level < MEMORY_LEVEL_COUNT; level++) {
		double nearer =
			(double)speeds->holds_bytes[level - 1] / (double)MAX(loop->reach_bytes, 1);

		notes->data_shares[level] = (float)MAX(1 - nearer, 0);
		notes->sums[FIGURE_FETCHING + level] =
			(float)(traffic_of(loop, level, speeds) / speeds->bytes_per_ns[level] / ns);
	}
}

static bool is_of_this_code(const struct replay_loop *loop, uint64_t address)
{
	if (loop->calls)
		return loop->lane_bytes > 0;
	return replay_flops(&loop->counts) > 0 &&
	       loop->address - address + SAME_FUNCTION_BYTES <= 2 * SAME_FUNCTION_BYTES;
}

struct loop_notes loop_notes_of(const struct replay_result *result, uint64_t address,
				uint64_t ran_ns, const struct core_speeds *speeds)
{
	const struct replay_loop *loop = &result->loop;
	struct loop_notes notes = { 0 };

	if (!speeds || !loop->found || !is_of_this_code(loop, address))
		return notes;

	uint64_t instructions =
		result->has_first_half ? result->gaps[0].instructions : result->total.instructions;
	double share = loop->calls ? 1 : (double)loop->counts.instructions / (double)instructions;
	double ns = share * (double)MAX(ran_ns, 1);

	notes.tries = 1;
	notes.sums[FIGURE_SHARE] = (float)share;
	vote(loop, ns * speeds->cycles_per_ns, notes.votes);
	note_work(loop, ns * speeds->cycles_per_ns, notes.sums);
	note_data(loop, ns, speeds, &notes);
	return notes;
}

void loop_notes_add(struct loop_notes *sum, const struct loop_notes *term)
{
	sum->tries += term->tries;
	for (enum loop_trait trait = 0; trait < LOOP_TRAIT_COUNT; trait++)
		sum->votes[trait] += term->votes[trait];
	for (enum memory_level level = 0; level < MEMORY_LEVEL_COUNT; level++)
		sum->data_shares[level] = MAX(sum->data_shares[level], term->data_shares[level]);
	for (unsigned figure = 0; figure < LOOP_FIGURE_COUNT; figure++)
		sum->sums[figure] += term->sums[figure];
}

bool loop_notes_want_more(const struct loop_notes *notes)
{
	return notes->tries < TRIES_WANTED;
}

bool loop_has(const struct loop_notes *notes, enum loop_trait trait)
{
	return 2 * notes->votes[trait] > notes->tries;
}

double loop_figure(const struct loop_notes *notes, unsigned figure)
{
	return (double)notes->sums[figure] / MAX(notes->tries, 1);
}

static double fetching_share_from(const struct loop_notes *notes, enum memory_level level)
{
	return notes->data_shares[level] * loop_figure(notes, FIGURE_FETCHING + level);
}

double loop_fetching_share(const struct loop_notes *notes)
{
	double share = 0;

	for (enum memory_level level = SECOND_CACHE; level < MEMORY_LEVEL_COUNT; level++)
		share = MAX(share, fetching_share_from(notes, level));
	return share;
}

/* A strided loop fetches whole cache lines, far more than the bytes that it uses. One with indexes
 * cannot be followed far, so its data may be larger than it seems. */
static bool waits_for_memory(const struct loop_notes *notes)
{
	double from_main_memory = fetching_share_from(notes, MAIN_MEMORY);
	double from_afar = MAX(fetching_share_from(notes, LAST_CACHE), from_main_memory);

	if (!loop_has(notes, LOOP_STALLS))
		return from_afar >= FETCHING_SHARE_MIN ||
		       from_main_memory >= FETCHING_SHARE_MIN_FROM_MAIN_MEMORY;
	if (loop_has(notes, LOOP_LOADS_BY_INDEX))
		from_afar = loop_figure(notes, FIGURE_FETCHING + MAIN_MEMORY);
	return from_afar >= FETCHING_SHARE_MIN_IF_STALLED || loop_has(notes, LOOP_STRIDED);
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
