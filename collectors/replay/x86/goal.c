#include "collectors/replay/x86/goal.h"

#define SLACK_PARTS 10 /* The slack of a register is this fraction of its change. */

struct evidence {
	unsigned certain; /* Changed values that agree, by their doubt. */
	unsigned probable;
	unsigned misses;
};

static bool stack_value(const struct replay_sample *sample, uint64_t address, unsigned size,
			uint64_t *ret)
{
	uint64_t offset = address - sample->stack_start;

	if (offset >= sample->stack_size || offset + size > sample->stack_size)
		return false;
	*ret = 0;
	memcpy(ret, sample->stack + offset, size);
	return true;
}

bool goal_stack_value(const struct goal *goal, uint64_t address, unsigned size, uint64_t *ret)
{
	return stack_value(goal->sample, address, size, ret);
}

/* Words that the first sample lacks count as changed if they lie below it, in newer frames. */
static void find_changed_words(struct goal *goal, const struct replay_sample *before)
{
	const struct replay_sample *sample = goal->sample;
	size_t size = MIN(sample->stack_size, REPLAY_STACK_BYTES);

	goal->changed_word_count = 0;
	for (size_t at = 0; at + GOAL_WORD_BYTES <= size; at += GOAL_WORD_BYTES) {
		uint64_t address = sample->stack_start + at;
		uint64_t was;

		if (stack_value(before, address, GOAL_WORD_BYTES, &was)
			    ? memcmp(&was, sample->stack + at, GOAL_WORD_BYTES) != 0
			    : address < before->stack_start)
			goal->changed_words[goal->changed_word_count++] = at;
	}
}

static uint32_t changed_vectors(const struct vector_registers *a, const struct vector_registers *b)
{
	uint32_t changed = 0;

	if (!a || !b)
		return 0;
	for (unsigned i = 0; i < MIN(MIN(a->vector_count, b->vector_count), VECTOR_REGISTERS); i++)
		changed |= (uint32_t)(read_word(a->vectors[i]) != read_word(b->vectors[i])) << i;
	return changed;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MIN(a - b, b - a);
}

void goal_set(struct goal *goal, const struct replay_sample *before,
	      const struct replay_sample *sample)
{
	goal->sample = sample;
	goal->changed_generals = 0;
	goal->last_differing = PLACE_RSP;
	for (unsigned place = 0; place < GENERAL_COUNT; place++) {
		goal->generals[place] = sample_general(sample, place);

		uint64_t change = distance(goal->generals[place], sample_general(before, place));

		goal->slack[place] = change / SLACK_PARTS;
		goal->changed_generals |= (change != 0) << place;
	}
	goal->changed_vectors = changed_vectors(before->registers, sample->registers);
	find_changed_words(goal, before);
}

/* Returns false if the value rules a match out. */
static bool weigh(struct evidence *evidence, struct value value, uint64_t wanted, bool changed)
{
	if (value.doubt & DOUBT_NO_VALUE)
		return true;
	if (value.bits != wanted) {
		evidence->misses++;
		return value.doubt;
	}
	if (value.doubt)
		evidence->probable += changed;
	else
		evidence->certain += changed;
	return true;
}

static bool weigh_generals(struct goal *goal, const struct machine *machine, bool has_slack,
			   struct evidence *evidence)
{
	for (unsigned i = 0; i < GENERAL_COUNT; i++) {
		unsigned place = (goal->last_differing + i) % GENERAL_COUNT;
		struct value value = machine_get(machine, place, 8);

		if (!weigh(evidence, value, goal->generals[place],
			   goal->changed_generals >> place & 1) &&
		    !(has_slack &&
		      distance(value.bits, goal->generals[place]) <= goal->slack[place])) {
			goal->last_differing = place;
			return false;
		}
	}
	return true;
}

/* This is what tells the passes of an outer loop apart, when its counter is in a caller's frame. */
static bool weigh_stack(const struct goal *goal, const struct memory *memory,
			struct evidence *evidence)
{
	for (size_t i = 0; i < goal->changed_word_count; i++) {
		uint64_t address = goal->sample->stack_start + goal->changed_words[i];
		uint32_t wanted;

		memcpy(&wanted, goal->sample->stack + goal->changed_words[i], sizeof(wanted));
		if (memory_in_stack(memory, address, GOAL_WORD_BYTES) &&
		    !weigh(evidence, memory_load_stack(memory, address, GOAL_WORD_BYTES), wanted,
			   true))
			return false;
	}
	return true;
}

enum match goal_match(struct goal *goal, const struct machine *machine, uint32_t vectors_written,
		      bool floats_steer, unsigned *ret_misses)
{
	struct evidence evidence = { 0 };

	if (!weigh_generals(goal, machine, floats_steer, &evidence) ||
	    goal->changed_vectors & ~vectors_written ||
	    machine->integers[PLACE_RSP] != goal->generals[PLACE_RSP] ||
	    !weigh_stack(goal, &machine->memory, &evidence))
		return MATCH_NONE;
	*ret_misses = evidence.misses;
	if (evidence.misses == 0)
		return evidence.certain + evidence.probable ? MATCH_EXACT : MATCH_NONE;
	return evidence.certain ? MATCH_NEAR : MATCH_NONE;
}
