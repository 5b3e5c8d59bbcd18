#include <vecmond/named_stack.h>

#include <vecmond/text.h>

#include <string.h>

static size_t text_size(const char *text)
{
	return strlen(text ?: "") + 1;
}

size_t named_frames_text_size(const struct named_frame frames[], size_t count)
{
	size_t size = 0;

	for (const struct named_frame *frame = frames; frame < frames + count; frame++)
		size += text_size(frame->function) + text_size(frame->file) +
			text_size(frame->object) + text_size(frame->build_id) +
			text_size(frame->symbol);
	return size;
}

/* Returns the room that is left. */
static char *move_text(const char **text, char *room)
{
	const char *source = *text ?: "";

	*text = room;
	return stpcpy(room, source) + 1;
}

void named_frames_move_text(struct named_frame frames[], size_t count, char *room)
{
	for (struct named_frame *frame = frames; frame < frames + count; frame++) {
		room = move_text(&frame->function, room);
		room = move_text(&frame->file, room);
		room = move_text(&frame->object, room);
		room = move_text(&frame->build_id, room);
		room = move_text(&frame->symbol, room);
	}
}

struct named_stack *named_stack_copy(const struct named_stack *stack)
{
	struct named_stack *copy = malloc(sizeof(*stack) + text_size(stack->note) +
					  named_frames_text_size(stack->frames, stack->count));
	if (!copy)
		return NULL;

	*copy = *stack;
	named_frames_move_text(copy->frames, copy->count,
			       move_text(&copy->note, (char *)(copy + 1)));
	return copy;
}

void named_stack_append(struct named_stack *stack, const struct named_frame *frame, bool is_caller)
{
	bool fits = stack->count < STACK_FRAMES_MAX;

	stack->complete &= fits;
	if (!fits && !is_caller)
		return;
	stack->count += fits;
	stack->frames[stack->count - 1] = *frame;
	if (is_caller)
		stack->caller = (int)stack->count - 1;
}

/* Every thread is in the C library at some time. */
static bool in_same_library(const struct named_frame *a, const struct named_frame *b)
{
	return a->has_offset && strcmp(a->object, b->object) == 0 &&
	       !text_after(text_base_name(a->object), "libc.so");
}

static bool in_same_function(const struct named_frame *a, const struct named_frame *b)
{
	return in_same_library(a, b) && (a->offset == b->offset ||
					 (a->function[0] && strcmp(a->function, b->function) == 0));
}

static void continue_with(struct named_stack *worker, unsigned kept,
			  const struct named_stack *calling, unsigned first, int caller)
{
	worker->count = kept;
	worker->complete = calling->complete;
	worker->placeholder = calling->placeholder;
	worker->note =
		"A pool's worker: the outer frames are the thread's that called the library.";
	for (unsigned i = first; i < calling->count; i++) {
		struct named_frame frame = calling->frames[i];

		frame.guessed = true;
		named_stack_append(worker, &frame, (int)i == caller);
	}
}

/* The innermost of the user's frames that is outside this one, or NO_CALLER. */
static int caller_beyond(const struct named_stack *stack, unsigned frame)
{
	if ((int)frame < stack->caller)
		return stack->caller;
	for (unsigned i = frame + 1; i < stack->count; i++)
		if (!stack->frames[i].library)
			return (int)i;
	return NO_CALLER;
}

/* The calling thread does a share in the same functions, or else waits in the same library. Or that
 * library has called the user's code on it, as OpenMP does for a parallel region. */
bool named_stack_join(struct named_stack *worker, const struct named_stack *calling, bool is_known)
{
	for (unsigned i = 0; i < worker->count; i++)
		for (int j = 0; j < calling->caller; j++)
			if (in_same_function(&worker->frames[i], &calling->frames[j])) {
				continue_with(worker, i + 1, calling, (unsigned)j + 1,
					      calling->caller);
				return true;
			}
	for (unsigned i = worker->count; i-- > 0;)
		for (unsigned j = 0; j < calling->count; j++)
			if (calling->frames[j].library &&
			    in_same_library(&worker->frames[i], &calling->frames[j]) &&
			    caller_beyond(calling, j) != NO_CALLER) {
				continue_with(worker, i + 1, calling, j, caller_beyond(calling, j));
				return true;
			}
	if (!is_known || calling->caller == NO_CALLER)
		return false;
	continue_with(worker, worker->count, calling, (unsigned)calling->caller, calling->caller);
	worker->complete = false;
	return true;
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
