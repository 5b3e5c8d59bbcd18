/* Where CPU time went: by activity, and by function. A process has one of each record, and a job
 * or a `stat` run has the sum of its processes'. */
#pragma once

#include <vecmond/stack.h>

enum activity {
	ACTIVITY_VECTOR,     /* Vector instructions, and the loops around floating-point ones. */
	ACTIVITY_OTHER,	     /* All other work in user mode. */
	ACTIVITY_WAITING,    /* On a CPU, but only to wait for another thread or process. */
	ACTIVITY_KERNEL,     /* System calls, page faults and interrupts. */
	ACTIVITY_UNOBSERVED, /* Its code could not be read. */
	ACTIVITY_COUNT
};

extern const char *const activity_names[ACTIVITY_COUNT];

/* The parts add up to the sampled CPU time. That sum only grows, but a part can shrink: earlier
 * time becomes waiting when its function turns out to be one that waits. */
struct activity_time {
	uint64_t ns[ACTIVITY_COUNT];
};

void activity_time_add(struct activity_time *sum, const struct activity_time *term);
uint64_t activity_time_total(const struct activity_time *time);

/* The activity that has most of the time. */
enum activity activity_time_largest(const struct activity_time *time);

#define HOT_FUNCTIONS_MAX 5

/* The name under which all time in the kernel is listed. */
#define KERNEL_FUNCTION "[kernel]"

struct hot_function {
	struct frame frame; /* The offset is where it starts, and the line is a hot one. */
	double time_share;  /* Of the sampled time of the process or job. */
	enum activity activity;
	struct frame caller;	     /* The line of the user's own code that leads to it. */
	double flops_per_cpu_second; /* 0 if unknown. */
	double flops_per_byte;	     /* Of its loads and stores. Likewise. */
	enum bound bound;	     /* What limits its hottest loop. */
};

/* The hottest first. */
struct hot_functions {
	struct hot_function items[HOT_FUNCTIONS_MAX];
	uint32_t count;
};

/* sum is about sum_ns of sampled time, and term about term_ns more. Afterwards sum is about both.
 * The strings of both must be in one table. */
void hot_functions_add(struct hot_functions *sum, uint64_t sum_ns, const struct hot_functions *term,
		       uint64_t term_ns);

/* Adds one function's share to a list. It is left out if the list is full of hotter ones. */
void hot_functions_insert(struct hot_functions *list, const struct hot_function *function);
