#include "collectors/inspect/fate.h"

#define BIT(n) (UINT64_C(1) << (n))

/* About as many instructions as a capture has code for. */
#define STEPS_MAX 40

/* An operation on whole arrays has at most two loads for each store. */
#define MIXING_LOADS 3

struct trail {
	uint64_t vectors;	 /* The registers that hold what was computed from the start. */
	uint16_t stored_through; /* The pointer by which that went to memory, or 0. */
	bool went_round;	 /* The loop's next pass has begun. */
	unsigned loads;		 /* In that pass, of any values. */
	unsigned stores;
	unsigned traits;
};

static void pass(struct trail *trail, const struct instruction *instruction)
{
	bool reads_it = instruction->vectors_read & trail->vectors;
	bool computes = instruction->class <= CLASS_FP_DIV;
	bool loads_it_again = trail->stored_through && !instruction->stores &&
			      instruction->pointer == trail->stored_through;

	if (trail->went_round && instruction->pointer) {
		trail->stores += instruction->stores;
		trail->loads += !instruction->stores;
	}
	if (trail->went_round && ((reads_it && computes) || loads_it_again))
		trail->traits |= TRAIT_CARRIED;
	if (reads_it && computes && instruction->class != CLASS_FP_ADD)
		trail->traits |= TRAIT_MULTIPLIED;
	if (reads_it && instruction->chooses) {
		trail->traits |= TRAIT_CHOSEN;
	} else if (reads_it && instruction->stores && instruction->pointer) {
		trail->traits |= TRAIT_STORED;
		trail->stored_through = instruction->pointer;
	}
	trail->vectors &= ~instruction->vectors_written;
	if (reads_it && !instruction->chooses)
		trail->vectors |= instruction->vectors_written;
}

/* Takes a branch back, once, and no branch ahead. Returns false where the trail is lost. */
static bool take_branch(const struct decoder *decoder, const struct capture *capture,
			struct trail *trail, int *at)
{
	struct step step;

	if (!decoder->step(capture, *at, &step) || !step.has_target || !step.falls_through)
		return false;
	if (step.target > *at) {
		*at += step.length;
		return true;
	}
	if (trail->went_round || step.target < -CAPTURE_CODE_BEFORE)
		return false;
	trail->went_round = true;
	*at = (int)step.target;
	return true;
}

unsigned fate_follow(const struct decoder *decoder, const struct capture *capture,
		     struct fate_start start)
{
	struct trail trail = { .vectors = start.vectors & (BIT(CAPTURE_VECTORS) - 1) };
	struct instruction next;
	int at = start.at;

	for (int i = 0; i < STEPS_MAX && (trail.vectors || trail.stored_through); i++) {
		if (!decoder->decode(capture, at, &next))
			break;
		if (!next.ends_window) {
			pass(&trail, &next);
			at += next.length;
		} else if (!take_branch(decoder, capture, &trail, &at)) {
			break;
		}
	}
	if (trail.stored_through && trail.stores > 0 && trail.loads >= MIXING_LOADS * trail.stores)
		trail.traits |= TRAIT_MIXED;
	return trail.traits;
}
