/* What the BPF programs and their loader both know. */
#pragma once

#include "collectors/registers/task/aim.h"
#include "collectors/registers/task/stack_extent.h"

#include <vecmond/memory_operands.h>
#include <vecmond/python_chain.h>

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
	RECORD_GAP, /* It is a struct gap_record, and a saved state follows that. */
};

enum record_mapping { RECORD_MAPPING_UNKNOWN, RECORD_MAPPING_ANONYMOUS, RECORD_MAPPING_FILE };

enum record_stack { RECORD_OWN_STACK, RECORD_WAITING_STACK, RECORD_STACKS };

/* RECORD_KERNEL and RECORD_NEW_CGROUP end here. */
struct record_head {
	__u32 type;
	__u32 cpu;
	__u64 time_ns;
	__u64 weight_ns;
	__u64 cpu_ns; /* All that the thread has run so far. */
	__u64 task;   /* A pointer that holds no reference. */
	__u32 kernel_tid;
	__u32 pid;
	__u32 tid;
	__u32 uid;
	__u64 compat; /* A 32-bit task. */
	__u64 start_ns;
	__u64 exec_id;
	__u64 cgroup_id;
	__u64 skipped;
	__s64 system_call; /* Of RECORD_KERNEL. Only its low half is the number. */
	char command[16];
	char thread[16];
	__u32 tickets[RECORD_STACKS]; /* Each is 0, or 1 more than the index of a stack_slot. */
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
	struct memory_operands memory;
};

#define GAP_POINTS 3
#define GAP_STACK_BYTES 4096

struct gap_point {
	__u64 time_ns;
	__u64 general[32];
	__u64 address;
	__u64 flags;
	__u64 stack_start;
	__u64 stack_size;
	__u8 stack[GAP_STACK_BYTES];
};

struct gap_record {
	struct record record; /* Its head, and the mapping of the middle point. */
	__u64 thread_pointer;
	__u64 has_registers; /* The saved state is that of the last point. */
	struct gap_point points[GAP_POINTS];
};

/* What `grab` returns. */
enum gap_order { GAP_TIMER_OFF, GAP_TIMER_ON, GAP_TIMER_AS_IS };

/* A stack is too large for the ring, and would have to be kept from the tick until the grab. */
struct stack_slot {
	__u64 time_ns; /* Of its record. A ticket can outlive the slots that it was drawn for. */
	__u64 general[32];
	__u64 address;
	__u64 start;
	__u64 size;
	struct python_chain python;
	__u8 pages[STACK_COPY_BYTES / STACK_PAGE + 1][STACK_PAGE]; /* The first holds start. */
};

#define WISH_FOR_EVERYONE 0 /* In place of a pid. */

struct record_wish {
	struct python_layout python;
	__u64 waiting_stack;
};

/* One CPU's timer and counts, in cache lines of their own. Only one side writes a field. */
struct meter {
	/* The loader's. */
	__u64 period_ns;
	__u64 cut_short_ns;   /* Changing the period restarts the timer, and so skips this time. */
	__u64 aims[AIMS_MAX]; /* Up to the first 0. */
	__u64 others_ns;      /* How often tasks that are not aimed at are captured. */
	__u64 rehearsing; /* The CPU's thread is measuring the gap timer's interrupt on itself. */
	/* The programs'. */
	__u64 passed_ns; /* The weight of their ticks since then. */
	__u64 made_up_ns;
	__u64 last_tick_ns;
	__u64 unobserved_ns;
	__u64 overruns;
	__u64 unanswered_ns;	 /* The weight of the ticks since the last grab. */
	__u16 skipped[AIMS_MAX]; /* For lack of arithmetic, since the aim's last capture. */
	__u64 padding[2];
};

/* The arguments of the program that stores a verdict. */
struct cgroup_verdict {
	__u64 task;
	__u64 kernel_tid;
	__u64 cgroup_id;
	__u64 allowed;
};

/* Those of the program that finds a task's CPU. */
struct task_query {
	__u64 task;
	__u64 tid;
};
