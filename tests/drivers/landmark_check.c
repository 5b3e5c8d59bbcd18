#include "tests/drivers/landmark_check.h"

#include "tests/workloads/landmark.h"

#include <string.h>

const struct python_layout landmark_layout = {
	.interpreter = LANDMARK_RUNTIME,
	.thread_next = offsetof(struct landmark_thread, next),
	.thread_id = offsetof(struct landmark_thread, id),
	.thread_frame = offsetof(struct landmark_thread, frame),
	.frame_previous = offsetof(struct landmark_frame, previous),
	.frame_code = offsetof(struct landmark_frame, code),
	.frame_position = offsetof(struct landmark_frame, position),
	.code_name = offsetof(struct landmark_code, name),
	.code_first_line = offsetof(struct landmark_code, first_line),
};

static bool find_plaque(const struct captured_stack *stack, struct landmark_plaque *ret)
{
	for (size_t at = 0; at + sizeof(*ret) <= stack->size; at += sizeof(uint64_t)) {
		memcpy(ret, stack->bytes + at, sizeof(*ret));
		if (ret->magic == LANDMARK_MAGIC && ret->address == stack->start + at)
			return true;
	}
	return false;
}

static bool has_frames_of(const struct python_chain *chain, uint64_t thread)
{
	for (size_t i = 0; i < chain->count; i++)
		if (chain->frames[i].position != 100 * thread + i ||
		    chain->frames[i].name != LANDMARK_MAGIC || chain->frames[i].first_line != 41)
			return false;
	return chain->count == LANDMARK_FRAMES && !chain->cut;
}

const char *landmark_check_stack(const struct captured_stack *stack)
{
	struct landmark_plaque plaque;

	if (!stack)
		return "none";
	if (!find_plaque(stack, &plaque))
		return "unmarked";
	if (!stack->python.looked)
		return plaque.thread ? "second_bare" : "first_bare";
	if (!has_frames_of(&stack->python, plaque.thread))
		return "mistaken";
	if (stack->general[LANDMARK_DWARF_REGISTER] == plaque.address &&
	    plaque.address - stack->start > LANDMARK_GAP)
		return plaque.thread ? "second_spinning" : "first_spinning";
	return plaque.thread ? "second" : "first";
}
