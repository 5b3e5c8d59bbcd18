#include "daemon/stacks/frame_list.h"

#include <vecmond/authorship.h>
#include <vecmond/text.h>

#include <fnmatch.h>
#include <string.h>

#define WOVEN_FRAMES_MAX (LISTED_FRAMES_MAX + PYTHON_FRAMES_MAX)

struct weave {
	unsigned count;
	struct listed_frame frames[WOVEN_FRAMES_MAX];
	const struct python_calls *python;
	unsigned next_call;
};

static bool runs_bytecode(const struct listed_frame *listed)
{
	return strcmp(listed->frame.function, "_PyEval_EvalFrameDefault") == 0;
}

/* Adds the frames that one call of the interpreter's loop runs, or all that are left. */
static void add_python_calls(struct weave *weave, bool all)
{
	while (weave->next_call < weave->python->count) {
		const struct python_call *call = &weave->python->calls[weave->next_call++];

		weave->frames[weave->count++] = (struct listed_frame){
			.frame = { call->function, call->file, "", "", .line = call->line,
				   .language = LANGUAGE_PYTHON, .guessed = call->after_gap }
		};
		if (call->from_c && !all)
			return;
	}
}

/* Where the Python frames go that no call of the loop has taken: parts of it can be unnamed. */
static unsigned place_of_rest(const struct frame_list *native)
{
	unsigned place = native->count;

	for (unsigned i = 0; native->complete && i < native->count; i++)
		if (runs_bytecode(&native->frames[i]) ||
		    (native->frames[i].interpreter && place == native->count))
			place = i;
	return place;
}

/* Python's frames stand for the interpreter's own, which tell the user nothing. */
static void interleave(const struct frame_list *native, struct weave *weave)
{
	unsigned rest = place_of_rest(native);

	for (unsigned i = 0; i < native->count; i++) {
		const struct listed_frame *listed = &native->frames[i];

		if (i == 0 || !listed->interpreter || weave->python->count == 0)
			weave->frames[weave->count++] = *listed;
		if (i == rest || runs_bytecode(listed))
			add_python_calls(weave, i == rest);
	}
	add_python_calls(weave, true);
}

static bool is_users(const struct listed_frame *listed)
{
	const struct named_frame *frame = &listed->frame;

	/* Files in angle brackets are made up, as in <frozen runpy>. These hold typed-in code. */
	if (frame->language == LANGUAGE_PYTHON && frame->file[0] == '<')
		return fnmatch("<@(string|stdin|?(i)python-input-*)>", frame->file, FNM_EXTMATCH) ==
		       0;
	if (frame->language == LANGUAGE_PYTHON)
		return !path_is_installed(frame->file);
	/* Wherever it is, a library with a version and no debug information is a released one. */
	return frame->has_offset && !listed->installed &&
	       !source_is_installed(frame->function, frame->file) &&
	       (frame->line > 0 || fnmatch("*/lib*.so.[0-9]*", frame->object, 0) != 0);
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
		const struct named_frame *frame = &weave->frames[i].frame;

		if (frame->library)
			continue;
		if (caller == NO_CALLER)
			caller = (int)i;
		if (has_source(frame) &&
		    strcmp(frame->object, weave->frames[caller].frame.object) == 0)
			return (int)i;
	}
	return caller;
}

/* Keeps the innermost frames, and the caller however far out it is. */
static void append(struct named_stack *stack, const struct named_frame *frame, bool is_caller)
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

void frame_list_weave(const struct frame_list *native, const struct python_calls *python,
		      struct named_stack *ret)
{
	struct weave weave = { .python = python };

	interleave(native, &weave);
	for (unsigned i = 0; i < weave.count; i++)
		weave.frames[i].frame.library = !is_users(&weave.frames[i]);
	*ret = (struct named_stack){ .caller = NO_CALLER,
				     .complete = native->complete && python->complete,
				     .note = "" };

	int caller = find_caller(&weave);
	for (unsigned i = 0; i < weave.count; i++) {
		weave.frames[i].frame.library |= (int)i < caller;
		append(ret, &weave.frames[i].frame, (int)i == caller);
	}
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
			  const struct named_stack *calling, unsigned first)
{
	worker->count = kept;
	worker->complete = calling->complete;
	for (unsigned i = first; i < calling->count; i++) {
		struct named_frame frame = calling->frames[i];

		frame.guessed = true;
		append(worker, &frame, (int)i == calling->caller);
	}
}

/* The calling thread does a share in the same functions, or else waits in the same library. */
bool join_calling_thread(struct named_stack *worker, const struct named_stack *calling)
{
	for (unsigned i = 0; i < worker->count; i++)
		for (int j = 0; j < calling->caller; j++)
			if (in_same_function(&worker->frames[i], &calling->frames[j])) {
				continue_with(worker, i + 1, calling, (unsigned)j + 1);
				return true;
			}
	for (unsigned i = worker->count; i-- > 0;)
		for (int j = 0; j < calling->caller; j++)
			if (in_same_library(&worker->frames[i], &calling->frames[j])) {
				continue_with(worker, i + 1, calling, (unsigned)j);
				return true;
			}
	return false;
}
