/* Traps the instructions that make a new NaN or Inf, in every thread and child of one command.
 *
 * The tracer unmasks three floating-point exceptions, and at each trap lets the instruction run
 * masked, so the program gets the ordinary result. A task can have only one tracer, so this is also
 * the back end that samples them. If this process dies, the kernel kills the tasks: untraced, they
 * would die of their next trap.
 *
 * All calls come from the thread that waits for the command, with SIGCHLD blocked. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/problem.h>

#include <signal.h>

#define TRACER_MARKS_MAX 1023
#define TRACER_REFUSAL "--origin needs an x86-64 CPU that traps floating-point exceptions"

struct register_backend;
struct tracer;

enum birth_value { BIRTH_NAN, BIRTH_INF, BIRTH_VALUE_COUNT };

/* What one instruction has made of one value. */
struct newborn {
	enum birth_value value;
	const char *operation; /* A literal, such as "0 / 0". */
	unsigned lanes;
	bool overflow;
	/* The infinities that it made, or that it made a NaN of: a bit for each type and sign. */
	unsigned infinities;
	bool markable;
	/* The program has enabled this trap itself, and gets SIGFPE in place of the value. There
	 * are no lanes if there would have been no new value, as when a NaN is compared. */
	bool own_trap;
};

/* What the listener knows of a birth. */
struct birth_receipt {
	unsigned mark; /* For its NaNs to carry, up to TRACER_MARKS_MAX. 0 for none. */
	uint64_t earlier_events;
};

/* All that the calls are given is borrowed. */
struct tracer_listener {
	void (*find_python)(void *context, const struct task_identity *task,
			    struct python_layout *ret);
	/* The thread is stopped meanwhile. The capture has a stack, and shows the operands. */
	struct birth_receipt (*born)(void *context, const struct capture *capture,
				     const struct newborn *newborn);
	/* Gets each sample while its NaNs have their marks. The sampler gets it without. */
	void (*sampled)(void *context, const struct capture *capture);
	/* Called for each thread that ends, with the exit status as a shell would give it. */
	void (*exited)(void *context, pid_t pid, int status);
	/* Says in a sentence where a birth could go unseen. It may repeat itself. */
	void (*blind)(void *context, const char *where);
	void *context;
};

/* Returns -EOPNOTSUPP where the CPU cannot trap. Call before any thread starts. */
int tracer_new(const struct tracer_listener *listener, struct problem *problem,
	       struct tracer **ret);

/* Takes hold of a child that has yet to execute the command. */
int tracer_attach(struct tracer *tracer, pid_t pid, struct problem *problem);

const struct register_backend *tracer_backend(struct tracer *tracer);

/* Readable when tracer_tick() is due. */
int tracer_fd(const struct tracer *tracer);
void tracer_tick(struct tracer *tracer);

/* Takes each report of waitid(). It may use up a SIGCHLD, so wait again until there is no news.
 * Returns the signal for job control if the caller should now stop too, or else 0. */
int tracer_take(struct tracer *tracer, const siginfo_t *news);

/* For born() to call: stops the thread that started the trapped one, as a library's caller starts
 * its pool, and gives a capture with its stack. NULL if there is none. */
const struct capture *tracer_capture_starter(struct tracer *tracer);

/* The mark in a payload from inspect_marks(), or 0 if the tracer did not write it. */
unsigned tracer_mark_of(uint32_t payload);

/* From now on each task is put back as it was and set free, as its news comes in. */
void tracer_let_go(struct tracer *tracer);
size_t tracer_task_count(const struct tracer *tracer);

void tracer_free(struct tracer *tracer); /* Accepts NULL. */
