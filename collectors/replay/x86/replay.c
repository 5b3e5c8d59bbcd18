/* A try: two walks, which must agree. */
#include "collectors/replay/x86/tally.h"
#include "collectors/replay/x86/walk.h"

#include <errno.h>

/* Instructions in a nanosecond. No core is faster than the first. The second is slower than a loop
 * that misses the cache at every load, so a match that implies it came too early. */
#define RATE_MAX 32.0
#define RATE_MIN 0.02
#define DISAGREEMENT_MAX 1.5 /* Between the rates of the two gaps, as a factor. */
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

static enum replay_outcome count_gaps(struct walk *walk, const struct replay_sample *samples,
				      struct replay_counts counts[GAPS])
{
	double rate_min = RATE_MIN;
	double rate_max = RATE_MAX;

	for (unsigned gap = 0; gap < GAPS; gap++) {
		double ns = (double)MIN(samples[gap + 1].ran_ns, GAP_NS_MAX);
		enum replay_outcome outcome =
			walk_gap(walk, samples, gap, (uint64_t)(rate_max * ns));

		if (outcome != REPLAY_COUNTED)
			return outcome == REPLAY_NO_MATCH && gap > 0 ? REPLAY_DISAGREED : outcome;
		tally_gap(&walk->code, gap, &counts[gap]);

		double rate = (double)counts[gap].instructions / MAX(ns, 1);

		if (rate < rate_min || rate > rate_max)
			return gap > 0 ? REPLAY_DISAGREED : REPLAY_AMBIGUOUS;
		rate_min = rate / DISAGREEMENT_MAX;
		rate_max = rate * DISAGREEMENT_MAX;
	}
	return REPLAY_COUNTED;
}

static void describe_loop(struct walk *walk, const struct replay_sample *samples,
			  struct replay_loop *loop)
{
	describe_hot_loop(&walk->code, loop);
	if (!loop->found)
		return;
	loop->fresh_bytes = footprint_bytes(&walk->footprint);
	walk_ahead(walk, &samples[GAPS], STEPS_AHEAD);
	loop->reach_bytes = footprint_bytes(&walk->footprint);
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
	ret->outcome = count_gaps(walk, samples, ret->gaps);
	ret->waits = walk->waits;
	if (ret->outcome == REPLAY_COUNTED) {
		for (unsigned gap = 0; gap < GAPS; gap++)
			replay_counts_add(&ret->total, &ret->gaps[gap], 1);
		tally_parts(&walk->code, ret);
		if (request->describe_loop)
			describe_loop(walk, samples, &ret->loop);
	} else if (walk->block) {
		ret->stopped_at = walk->block->next_address - walk->block->end[-1].length;
	}
	ret->steps = walk_steps(walk);
	ret->pages_read = walk->machine.memory.pages_read;
}
