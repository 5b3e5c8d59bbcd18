/* What the BPF programs and their loader both know. */
#pragma once

#include <linux/types.h>

#define RECORD_CODE_BEFORE 96
#define RECORD_CODE_BYTES 160

enum record_type {
	RECORD_REGISTERS, /* The task's saved state follows the record. */
	RECORD_KERNEL,
	RECORD_RAN_ON,
	RECORD_EXITED,
	RECORD_NO_CODE,
	RECORD_UNREADABLE,
	/* Asks for a verdict. Only task, kernel_tid, tid and cgroup_id are set. */
	RECORD_NEW_CGROUP,
};

enum record_mapping { RECORD_MAPPING_UNKNOWN, RECORD_MAPPING_ANONYMOUS, RECORD_MAPPING_FILE };

/* RECORD_KERNEL and RECORD_NEW_CGROUP end here. */
struct record_head {
	__u32 type;
	__u32 cpu;
	__u64 time_ns;
	__u64 weight_ns;
	__u64 task; /* A pointer that holds no reference. */
	__u32 kernel_tid;
	__u32 pid;
	__u32 tid;
	__u32 uid;
	__u64 compat; /* A 32-bit task. */
	__u64 start_ns;
	__u64 exec_id;
	__u64 cgroup_id;
	char command[16];
	char thread[16];
};

struct record {
	struct record_head head;
	__u64 address;
	__u64 code_start;
	__u64 offset;
	__u64 inode;
	__u32 device; /* In the kernel's own encoding. */
	__u32 mapping;
	char name[64];
	__u8 code[RECORD_CODE_BYTES];
};

/* One CPU's timer and counts, in a cache line of their own. Each field has one writer. */
struct meter {
	/* The loader's. */
	__u64 period_ns;
	__u64 cut_short_ns; /* Changing the period restarts the timer, and so skips this time. */
	/* The programs'. */
	__u64 made_up_ns;
	__u64 last_tick_ns;
	__u64 unobserved_ns;
	__u64 overruns;
	__u64 unanswered_ns; /* The weight of the ticks since the last grab. */
	__u64 padding;
};

/* The arguments of the program that stores a verdict. */
struct cgroup_verdict {
	__u64 task;
	__u64 kernel_tid;
	__u64 cgroup_id;
	__u64 allowed;
};
