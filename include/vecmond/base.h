/* The few macros that every file uses: scope-bound cleanup, array sizes and time units. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX */
#include <time.h>
#include <unistd.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_index, first_arg) __attribute__((format(printf, format_index, first_arg)))

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Calls function with the variable's address when the variable goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function), unused))

/* Defines function##p, the form of a destructor that CLEANUP takes. */
#define DEFINE_CLEANUP(type, function)                                                             \
	static inline void function##p(__typeof__(type) *variable)                                 \
	{                                                                                          \
		if (*variable)                                                                     \
			function(*variable);                                                       \
	}

/* Yields a variable's value, and gives it another. That is mostly an empty one, so that its cleanup
 * does nothing. */
#define TAKE(variable, empty)                                                                      \
	({                                                                                         \
		__typeof__(variable) taken_ = (variable);                                          \
		(variable) = (empty);                                                              \
		taken_;                                                                            \
	})
#define MOVE(pointer) TAKE(pointer, NULL)
#define MOVE_FD(fd) TAKE(fd, -1)

DEFINE_CLEANUP(FILE *, fclose)

static inline void freep(void *variable)
{
	free(*(void **)variable);
}

static inline void closep(int *fd)
{
	if (*fd >= 0)
		close(MOVE_FD(*fd));
}

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline double ns_to_seconds(uint64_t ns)
{
	return (double)ns / (double)NS_PER_S;
}
