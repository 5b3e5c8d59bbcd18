/* Threads beside the event loop: small stacks, and no signal ever delivered to them. */
#pragma once

#include <vecmond/base.h>

#include <pthread.h>

#define ANY_CPU (-1)

struct thread_options {
	const char *name;
	int cpu;
	int realtime_priority; /* SCHED_FIFO, unless it is 0. */
};

/* Returns -EPERM if the priority is refused, and -EINVAL if the CPU is. */
int thread_start(const struct thread_options *options, void *(*run)(void *), void *argument,
		 pthread_t *ret);

/* Asks for the shortest time slice, which lets the calling thread preempt others soon after it
 * wakes. It needs no privilege, and kernels before 6.12 ignore it. */
void thread_shorten_slice(void);

/* Signals the eventfd that ends a thread, and joins it, even if another task holds its CPU.
 * The thread must not end sooner. */
void thread_stop(pthread_t thread, int stop_fd);
