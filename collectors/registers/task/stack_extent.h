/* Which part of a thread's stack is copied. BPF programs include this too. */
#pragma once

#include <linux/types.h>

#define STACK_COPY_BYTES (64 << 10)
#define STACK_PAGE 4096 /* A read that crosses no multiple of this fails or succeeds whole. */

#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define STACK_RED_ZONE 128
#else
#define STACK_RED_ZONE 0
#endif

/* Frames end where a process's arguments begin, or at the block that the C library puts above a
 * later thread's stack, and that the thread pointer points into. Either may be unknown, or 0. */
static inline __attribute__((always_inline)) __u64 stack_extent(__u64 start, __u64 arguments,
								__u64 thread_pointer)
{
	__u64 size = STACK_COPY_BYTES;

	if (arguments - start < size)
		size = arguments - start;
	if (thread_pointer - start < size)
		size = thread_pointer - start;
	return size;
}
