/* Answers QUESTION_STACK: unwinds a capture's stack, and names its frames. */
#include "daemon/resolver/worker.h"

/* A pool's worker takes its caller from a stack of the calling thread that is at most this old. */
#define CALL_LIFE_NS NS_PER_S

static void list_frames(struct worker *worker, struct process_code *code)
{
	const struct native_stack *native = &worker->native;
	struct naming *naming = &worker->naming;
	struct frame_list *list = &worker->list;
	unsigned i;

	naming_begin(naming, code);
	for (i = 0; i < native->count; i++)
		naming->addresses[naming->count++] = native->frames[i].address;
	list->count = 0;
	for (i = 0; i < native->count && list->count + PLACES_MAX <= LISTED_FRAMES_MAX; i++) {
		struct region *region = address_space_find(code->space, naming->addresses[i]);
		unsigned count = naming_frames(naming, i, region, &list->frames[list->count]);

		while (count-- > 0)
			list->frames[list->count++].guessed = native->frames[i].guessed;
	}
	list->complete = native->complete && i == native->count;
}

static const char *note_on(const struct worker *worker, const struct address_space *space,
			   const struct named_stack *named)
{
	if (space->naming_hint && frame_is_nameless(&named->frames[0]))
		return space->naming_hint;
	if (space->interpreter.note[0])
		return space->interpreter.note;
	if (!worker->interpreted.complete)
		return space->interpreter.reader->unread_note;
	if (!worker->native.complete)
		return "The outer native frames were not copied, or could not be found.";
	return named->complete ? "" : "The stack is too deep to be shown whole.";
}

static const char *placeholder_for(const struct interpreter *interpreter,
				   const struct interpreted_frames *frames)
{
	if (!interpreter->reader || frames->count > 0)
		return NULL;
	if (interpreter->version && !frames->copied)
		return interpreter->reader->not_copied;
	return interpreter->version && frames->complete ? interpreter->reader->no_frames
							: interpreter->reader->not_readable;
}

/* A frame that was read before this sample was taken may have been freed and replaced since. */
static void forget_older_frames(struct worker *worker, const struct address_space *space,
				const struct capture *capture)
{
	if (is_same_image(&worker->known_task, &capture->task) &&
	    capture->time_ns < worker->known_ns)
		return;
	worker->interpreted.known_count = 0;
	worker->known_task = capture->task;
	worker->known_ns = space->used_ns;
}

/* Without a stack, it names the one frame at the address. */
static struct named_stack *name_thread(struct worker *worker, struct process_code *code,
				       const struct capture *capture,
				       const struct captured_stack *stack)
{
	const struct interpreter *interpreter = &code->space->interpreter;
	const struct memory_reader memory = address_space_reader(code->space);
	const struct code_source source = process_code_source(code);
	struct interpreted_frames *interpreted = &worker->interpreted;
	struct named_stack named;

	/* First, while the interpreter's objects are most likely to be there still. */
	interpreted->count = 0;
	interpreted->copied = false;
	interpreted->complete = true;
	if (stack && interpreter->version)
		interpreter->reader->read(interpreter, &memory, stack, interpreted);

	worker->native.count = 1;
	worker->native.complete = false;
	worker->native.frames[0] = (struct native_frame){ .address = capture->location.address };
	if (stack)
		unwind(capture->isa, stack, &source, &worker->native);
	if (stack && code->missed && address_space_reread(code->space))
		unwind(capture->isa, stack, &source, &worker->native);

	list_frames(worker, code);
	frame_list_weave(&worker->list, interpreted, &named);
	named.note = note_on(worker, code->space, &named);
	named.placeholder = placeholder_for(interpreter, interpreted);
	return named_stack_copy(&named);
}

/* Returns a longer stack for a pool's worker, or NULL. */
static struct named_stack *join_calling_thread(struct worker *worker, struct process_code *code,
					       const struct capture *capture,
					       const struct named_stack *own)
{
	const struct address_space *space = code->space;
	CLEANUP(freep)
	struct named_stack *waiting =
		capture->waiting_stack ? name_thread(worker, code, capture, capture->waiting_stack)
				       : NULL;
	uint64_t apart_ns = MAX(capture->time_ns, space->last_call_ns) -
			    MIN(capture->time_ns, space->last_call_ns);
	const struct named_stack *recent = apart_ns < CALL_LIFE_NS ? space->last_call : NULL;
	struct named_stack joined = *own;

	if ((waiting && named_stack_join(&joined, waiting, false)) ||
	    (recent && named_stack_join(&joined, recent, false)))
		return named_stack_copy(&joined);
	return NULL;
}

/* The capture has the bytes that were running, which tell if other code has taken their place. */
static bool was_replaced(struct address_space *space, const struct capture *capture)
{
	const struct memory_reader memory = address_space_reader(space);
	uint8_t now[CAPTURE_CODE_AFTER];

	return capture->code.after > 0 && capture->code.after <= sizeof(now) &&
	       memory.read(memory.context, capture->location.address, now, capture->code.after) &&
	       memcmp(now, capture->code.bytes + CAPTURE_CODE_BEFORE, capture->code.after) != 0;
}

static struct region *find_leaf(struct address_space *space, const struct capture *capture)
{
	struct code_location location = capture->location;

	if (capture->in_kernel && capture->stack)
		location = (struct code_location){ .address = capture->stack->address };
	return address_space_locate(space, &location);
}

struct named_stack *name_stack(struct worker *worker, struct process_code *code,
			       const struct question *question)
{
	const struct capture *capture = question->capture;
	struct address_space *space = code->space;
	const struct region *leaf = find_leaf(space, capture);

	if (!leaf)
		return NULL;
	if (!leaf->has_file && !capture->in_kernel && was_replaced(space, capture)) {
		code->jit_is_stale = true;
		space->jit.replaces_code = true;
	}
	process_code_find_interpreter(code);
	forget_older_frames(worker, space, capture);

	CLEANUP(freep) struct named_stack *own = name_thread(worker, code, capture, capture->stack);
	if (!own || !capture->stack || question->own_thread_only)
		return MOVE(own);
	if (own->caller != NO_CALLER) {
		free(space->last_call);
		space->last_call = named_stack_copy(own);
		space->last_call_ns = capture->time_ns;
		return MOVE(own);
	}

	bool may_be_in_pool =
		capture->task.tid != capture->task.pid && capture->stack->python.count == 0;
	return (may_be_in_pool ? join_calling_thread(worker, code, capture, own) : NULL)
		       ?: MOVE(own);
}
