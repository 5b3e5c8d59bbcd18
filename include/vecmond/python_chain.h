/* Copies the chain of a CPython thread's frames, which changes as the thread runs and so must be
 * read together with its stack. What the frames mean is worked out later.
 *
 * BPF programs include this too. Whoever wants python_read_chain() first defines
 * PYTHON_READ(source, target, size, address), which reads the task's memory or leaves zeros.
 */
#pragma once

#include <linux/types.h>

#define PYTHON_THREADS_MAX 256
#define PYTHON_FRAMES_MAX 96

/* A pthread_t is the thread pointer on x86-64, and lies just below it on arm64. */
#define PYTHON_THREAD_ID_REACH 4096

/* Where one process keeps its frames. All but the first are offsets of fields. */
struct python_layout {
	__u64 interpreter; /* The address of the pointer to the newest. 0 if there is no chain. */
	__u16 interpreter_next;
	__u16 interpreter_threads;
	__u16 thread_next;
	__u16 thread_id;
	__u16 thread_frame;
	__u16 has_cframe; /* Then thread_frame leads to a struct with the frame at cframe_frame. */
	__u16 cframe_frame;
	__u16 frame_previous;
	__u16 frame_code;
	__u16 frame_position;
	__u16 frame_owner;
	__u16 code_name;
	__u16 code_first_line;
};

struct python_frame {
	__u64 code;
	__u64 position;
	__u64 name; /* These two tell whether the code object is still the same when it is read. */
	__u32 first_line;
	__u8 owner;
};

struct python_chain {
	__u32 count;  /* Innermost first. */
	__u16 looked; /* There was a layout to go by. */
	__u16 cut;    /* There are more. */
	struct python_frame frames[PYTHON_FRAMES_MAX];
};

#ifdef PYTHON_READ

static inline __attribute__((always_inline)) __u64 python_word(void *source, __u64 address)
{
	__u64 word = 0;

	PYTHON_READ(source, &word, sizeof(word), address);
	return word;
}

/* A thread has a state in each interpreter that it has entered, and the newest interpreter in
 * which it is running is taken. Each step of the one loop is to the next thread or the next
 * interpreter, since BPF's verifier would multiply the bounds of two. */
static inline __attribute__((always_inline)) __u64
python_find_frame(void *source, const struct python_layout *layout, __u64 thread_pointer)
{
	__u64 interpreter = python_word(source, layout->interpreter), thread = 0;

	for (int i = 0; i < PYTHON_THREADS_MAX; i++) {
		if (!thread) {
			if (!interpreter)
				break;
			thread = python_word(source, interpreter + layout->interpreter_threads);
			interpreter = python_word(source, interpreter + layout->interpreter_next);
			continue;
		}
		if (thread_pointer - python_word(source, thread + layout->thread_id) <
		    PYTHON_THREAD_ID_REACH) {
			__u64 frame = python_word(source, thread + layout->thread_frame);

			if (frame && layout->has_cframe)
				frame = python_word(source, frame + layout->cframe_frame);
			if (frame)
				return frame;
		}
		thread = python_word(source, thread + layout->thread_next);
	}
	return 0;
}

/* thread_pointer is the FS base, or TPIDR_EL0. */
static inline __attribute__((always_inline)) void
python_read_chain(void *source, const struct python_layout *layout, __u64 thread_pointer,
		  struct python_chain *chain)
{
	chain->count = chain->cut = 0;
	chain->looked = layout->interpreter != 0;
	if (!chain->looked)
		return;

	__u64 frame = python_find_frame(source, layout, thread_pointer);
	for (int i = 0; i < PYTHON_FRAMES_MAX && frame; i++) {
		struct python_frame *copy = &chain->frames[i];

		copy->code = python_word(source, frame + layout->frame_code) & ~3ULL; /* Tags. */
		copy->position = python_word(source, frame + layout->frame_position);
		copy->owner = (__u8)python_word(source, frame + layout->frame_owner);
		copy->name = python_word(source, copy->code + layout->code_name);
		copy->first_line = (__u32)python_word(source, copy->code + layout->code_first_line);
		chain->count = (__u32)i + 1;
		frame = python_word(source, frame + layout->frame_previous);
	}
	chain->cut = frame != 0;
}

#endif
