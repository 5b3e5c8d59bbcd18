#include "daemon/stacks/named_stack.h"

#include <vecmond/base.h>

#include <string.h>

static size_t frame_text_size(const struct named_frame *frame)
{
	return strlen(frame->function) + 1 + strlen(frame->file) + 1 + strlen(frame->object) + 1 +
	       strlen(frame->build_id) + 1;
}

static void move_text(const char **text, char **room)
{
	const char *source = TAKE(*text, *room);

	*room = stpcpy(*room, source) + 1;
}

struct named_stack *named_stack_copy(const struct named_stack *stack)
{
	size_t size = sizeof(*stack) + strlen(stack->note) + 1;

	for (unsigned i = 0; i < stack->count; i++)
		size += frame_text_size(&stack->frames[i]);

	struct named_stack *copy = malloc(size);
	if (!copy)
		return NULL;

	char *room = (char *)(copy + 1);
	*copy = *stack;
	move_text(&copy->note, &room);
	for (struct named_frame *frame = copy->frames; frame < copy->frames + copy->count;
	     frame++) {
		move_text(&frame->function, &room);
		move_text(&frame->file, &room);
		move_text(&frame->object, &room);
		move_text(&frame->build_id, &room);
	}
	return copy;
}

struct call_stack named_stack_intern(const struct named_stack *stack, struct string_table *strings)
{
	struct frame frames[STACK_FRAMES_MAX];

	for (unsigned i = 0; i < stack->count; i++) {
		const struct named_frame *named = &stack->frames[i];

		frames[i] = (struct frame){ .offset = named->offset,
					    .function = string_intern(strings, named->function),
					    .file = string_intern(strings, named->file),
					    .object = string_intern(strings, named->object),
					    .line = named->line,
					    .language = named->language,
					    .guessed = named->guessed,
					    .library = named->library };
	}
	return (struct call_stack){
		.caller = stack->caller == NO_CALLER ? (struct frame){ 0 } : frames[stack->caller],
		.frames = stack_intern(strings, frames, stack->count),
		.complete = stack->complete,
		.note = string_intern(strings, stack->note),
	};
}
