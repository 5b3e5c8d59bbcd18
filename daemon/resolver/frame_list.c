#include "daemon/resolver/frame_list.h"

#include <string.h>

struct weave {
	unsigned count;
	const struct named_frame *frames[LISTED_FRAMES_MAX + INTERPRETED_FRAMES_MAX];
	const struct interpreted_frames *interpreted;
	unsigned next_interpreted;
};

/* Adds the frames that one call of the interpreter's loop runs, or all that are left. */
static void add_interpreted(struct weave *weave, bool all)
{
	while (weave->next_interpreted < weave->interpreted->count) {
		const struct named_frame *frame =
			&weave->interpreted->frames[weave->next_interpreted++];

		weave->frames[weave->count++] = frame;
		if (frame->role == FRAME_ENTERED && !all)
			return;
	}
}

/* One call of the loop can be several frames in a row, where an opcode has its own function. */
static bool ends_loop(const struct frame_list *native, unsigned index)
{
	return native->frames[index].role == FRAME_LOOP &&
	       (index + 1 == native->count || native->frames[index + 1].role != FRAME_LOOP);
}

/* Where the frames go that no call of the loop has taken: parts of the loop can be unnamed. */
static unsigned place_of_rest(const struct frame_list *native)
{
	unsigned place = native->count;

	for (unsigned i = 0; native->complete && i < native->count; i++)
		if (native->frames[i].role == FRAME_LOOP ||
		    (native->frames[i].role == FRAME_OF_INTERPRETER && place == native->count))
			place = i;
	return place;
}

/* Interpreted frames stand for the interpreter's own, which tell the user nothing. */
static void interleave(const struct frame_list *native, struct weave *weave)
{
	unsigned rest = place_of_rest(native);

	for (unsigned i = 0; i < native->count; i++) {
		const struct named_frame *frame = &native->frames[i];

		if (i == 0 || frame->role == FRAME_PLAIN || weave->interpreted->count == 0)
			weave->frames[weave->count++] = frame;
		if (i == rest || ends_loop(native, i))
			add_interpreted(weave, i == rest);
	}
	add_interpreted(weave, true);
}

static bool has_source(const struct named_frame *frame)
{
	return frame->file[0] && strcmp(frame->file, "<string>") != 0;
}

/* Code without a source, where code further out in the same file has one, is generated or comes
 * from a static library. */
static int find_caller(const struct weave *weave)
{
	int caller = NO_CALLER;

	for (unsigned i = 0; i < weave->count; i++) {
		const struct named_frame *frame = weave->frames[i];

		if (frame->library)
			continue;
		if (caller == NO_CALLER)
			caller = (int)i;
		if (has_source(frame) && strcmp(frame->object, weave->frames[caller]->object) == 0)
			return (int)i;
	}
	return caller;
}

void frame_list_weave(const struct frame_list *native, const struct interpreted_frames *interpreted,
		      struct named_stack *ret)
{
	struct weave weave = { .interpreted = interpreted };

	interleave(native, &weave);
	*ret = (struct named_stack){ .caller = NO_CALLER,
				     .complete = native->complete && interpreted->complete,
				     .note = "" };

	int caller = find_caller(&weave);
	for (unsigned i = 0; i < weave.count; i++) {
		struct named_frame frame = *weave.frames[i];

		frame.library |= (int)i < caller;
		named_stack_append(ret, &frame, (int)i == caller);
	}
}
