/* Whom a burst is for, in one word that a tick can compare. BPF programs include this too. */
#pragma once

#include <linux/types.h>

#define AIMS_MAX 16

/* The threads of which gap samples are wanted are kept in this many places, each at its id modulo
 * that. A later wish replaces an earlier one in the same place. */
#define GAP_WISHES 256

#define AIM_ARITHMETIC 1ULL /* Added to an aim: only its ticks near floating-point arithmetic. */

#define AIM_INLINE static inline __attribute__((always_inline))

AIM_INLINE __u64 aim_at_thread(__u32 tid)
{
	return (__u64)tid << 3 | 2;
}

AIM_INLINE __u64 aim_at_process(__u32 pid)
{
	return (__u64)pid << 3 | 4;
}

/* A hash. Two programs that collide are only sampled together. */
AIM_INLINE __u64 aim_at_program(__u32 uid, __u64 cgroup_id, const char command[16])
{
	__u64 hash = (cgroup_id * 0x9e3779b97f4a7c15) ^ uid;

	for (int i = 0; i < 15; i++)
		hash = (hash ^ (__u8)command[i]) * 0x100000001b3;
	return hash << 3 | 6;
}
