/* A try: two walks, which must agree. */
#include "collectors/replay/x86/tally.h"
#include "collectors/replay/x86/walk.h"

#include <errno.h>

/* Instructions in a nanosecond. No core is faster than the first. The second is slower than a loop
 * that misses the cache at every load, so a match that implies it came too early. */
#define RATE_MAX 32.0
#define RATE_MIN 0.02
/* Between the rates of the two gaps, as a factor. A loop that waits for memory which others use too
 * changes its pace by half from one gap to the next. */
#define DISAGREEMENT_MAX 2.0
#define GAP_NS_MAX (10 * NS_PER_MS)
#define STEPS_AHEAD 20000
#define WAITING_LOOP_BYTES 128

struct replayer {
	struct walk walk;
};

int replayer_new(struct replayer **ret)
{
	struct replayer *replayer = calloc(1, sizeof(*replayer));

	if (!replayer)
		return -ENOMEM;
	op_decoder_init(&replayer->walk.code.decoder);
	*ret = replayer;
	return 0;
}

void replayer_free(struct replayer *replayer)
{
	free(replayer);
}

static bool stands_still(const struct replay_sample *a, const struct replay_sample *b)
{
	if (a->address - b->address + WAITING_LOOP_BYTES > 2 * WAITING_LOOP_BYTES)
		return false;
	if (a->registers && b->registers &&
	    memcmp(a->registers->vectors, b->registers->vectors, sizeof(a->registers->vectors)) !=
		    0)
		return false;
	return memcmp(a->general, b->general, GENERAL_COUNT * sizeof(a->general[0])) == 0 &&
	       a->stack_size == b->stack_size &&
	       (a->stack_size == 0 || memcmp(a->stack, b->stack, a->stack_size) == 0);
}

static bool is_in_one_frame(const struct replay_sample *samples, unsigned gap)
{
	return sample_general(&samples[gap], PLACE_RSP) ==
	       sample_general(&samples[gap + 1], PLACE_RSP);
}

static enum replay_outcome count_gaps(struct walk *walk, const struct replay_sample *samples,
				      struct replay_result *result)
{
	struct replay_counts *counts = result->gaps;
	double rate_min = RATE_MIN;
	double rate_max = RATE_MAX;

	for (unsigned gap = 0; gap < GAPS; gap++) {
		double ns = (double)MIN(samples[gap + 1].ran_ns, GAP_NS_MAX);

		result->within_call &= is_in_one_frame(samples, gap);
		if (!result->within_call && walk->stays_in_call)
			return REPLAY_LEFT_CALL;

		enum replay_outcome outcome =
			walk_gap(walk, samples, gap, (uint64_t)(rate_max * ns));

		result->within_call &= !walk->has_returned;
		if (outcome != REPLAY_COUNTED)
			return outcome == REPLAY_NO_MATCH && gap > 0 ? REPLAY_DISAGREED : outcome;
		tally_gap(&walk->code, gap, &counts[gap]);

		double rate = (double)counts[gap].instructions / MAX(ns, 1);

		if (rate < rate_min || rate > rate_max)
			return gap > 0 ? REPLAY_DISAGREED : REPLAY_AMBIGUOUS;
		result->has_first_half |= result->within_call;
		rate_min = rate / DISAGREEMENT_MAX;
		rate_max = rate * DISAGREEMENT_MAX;
	}
	return REPLAY_COUNTED;
}

static void describe_loop(struct walk *walk, const struct replay_sample *last,
			  struct replay_loop *loop)
{
	describe_hot_loop(&walk->code, walk->block, loop);
	if (!loop->found)
		return;
	loop->fresh_bytes = footprint_bytes(&walk->footprint);
	walk_ahead(walk, last, STEPS_AHEAD);
	loop->reach_bytes = footprint_bytes(&walk->footprint);
}

static void describe_loop_of_failure(struct walk *walk, const struct replay_sample *samples,
				     struct replay_result *result)
{
	struct code *code = &walk->code;

	for (size_t i = 0; i < code->block_count; i++)
		code->blocks[i].runs_kept[1] = code->blocks[i].times_taken_kept[1] = 0;
	if (result->has_first_half)
		describe_loop(walk, &samples[1], &result->loop);
	else
		describe_calling_loop(code, walk->block, &result->loop);
}

void replay(struct replayer *replayer, const struct replay_request *request,
	    struct replay_result *ret)
{
	struct walk *walk = &replayer->walk;
	const struct replay_sample *samples = request->samples;

	*ret = (struct replay_result){ .stopped_at = samples[0].address };
	if (stands_still(&samples[0], &samples[1]) && stands_still(&samples[1], &samples[2])) {
		ret->outcome = REPLAY_AMBIGUOUS;
		ret->waits = true;
		return;
	}

	walk_open(walk, request);
	ret->within_call = true;
	ret->outcome = count_gaps(walk, samples, ret);
	ret->waits = walk->waits;
	ret->has_first_half &= ret->outcome != REPLAY_COUNTED && !ret->within_call;
	if (ret->outcome == REPLAY_COUNTED) {
		for (unsigned gap = 0; gap < GAPS; gap++)
			replay_counts_add(&ret->total, &ret->gaps[gap], 1);
		if (request->describe_loop)
			describe_loop(walk, &samples[GAPS], &ret->loop);
	} else if (walk->block) {
		ret->stopped_at = walk->block->next_address - walk->block->end[-1].length;
		if (request->describe_loop)
			describe_loop_of_failure(walk, samples, ret);
	}
	ret->steps = walk_steps(walk);
	ret->pages_read = walk->machine.memory.pages_read;
}
