/* One task at one moment, in a layout that no back end shows through.
 *
 * A capture holds other people's secrets. Its registers, memory, code and address never leave the
 * collector; inspect() reduces it to an observation. Its names are raw bytes, NUL-terminated. */
#pragma once

#include <vecmond/base.h>
#include <vecmond/memory_operands.h>
#include <vecmond/python_chain.h>

#define CAPTURE_CODE_BEFORE 96
#define CAPTURE_CODE_AFTER 64
#define CAPTURE_VECTORS 32
#define CAPTURE_VECTOR_BYTES 64 /* Of a longer SVE register, the low 512 bits. */
#define CAPTURE_MASKS 16
#define CAPTURE_X87 8
#define CAPTURE_X87_BYTES 10
#define CAPTURE_GENERAL 32
#define CAPTURE_STACK_BYTES (64 << 10)
#define STACK_WATCHES_MAX 4
#define PROFILED_MAX 1024

enum isa { ISA_UNKNOWN, ISA_X86_64, ISA_X86_32, ISA_ARM64 };

/* Ids are those of vecmond's own PID namespace. */
struct task_identity {
	uint32_t pid;
	uint32_t tid;
	uint32_t uid;	    /* The real one. */
	uint64_t start_ns;  /* When the process began, on CLOCK_BOOTTIME: tells a reused pid. */
	uint64_t exec_id;   /* Changes when the process calls execve(). */
	uint64_t cgroup_id; /* Equal for tasks in the same cgroups; 0 if unknown. */
	char command[16];   /* The name of the process's first thread. */
	char thread[16];
};

enum mapping_type { MAPPING_UNKNOWN, MAPPING_ANONYMOUS, MAPPING_FILE };

/* Where the instruction pointer was. The last four fields need MAPPING_FILE. */
struct code_location {
	enum mapping_type mapping;
	uint64_t address;
	uint64_t offset; /* In the file. */
	uint64_t device;
	uint64_t inode;
	char name[64]; /* The file's base name. */
};

/* bytes[CAPTURE_CODE_BEFORE] is at the instruction pointer. */
struct code_window {
	uint8_t bytes[CAPTURE_CODE_BEFORE + CAPTURE_CODE_AFTER];
	uint16_t before; /* How many bytes could be read on each side. */
	uint16_t after;
};

enum upper_state { UPPER_UNKNOWN, UPPER_CLEAN, UPPER_DIRTY };

/* State that the CPU marks as unused reads as zeros. Lanes are little-endian, lowest first. */
struct vector_registers {
	uint8_t vectors[CAPTURE_VECTORS][CAPTURE_VECTOR_BYTES];
	uint64_t masks[CAPTURE_MASKS]; /* x86: k0-k7, a bit a lane. SVE: p0-p15, a bit a byte. */
	uint8_t vector_count;	       /* How much the back end saw. The rest cannot be judged. */
	uint8_t vector_bytes;
	uint8_t mask_count;
	uint16_t sve_bytes; /* The task's SVE vector length, or 0. */
	enum upper_state
		upper; /* x86: whether the upper halves of YMM0-15 or ZMM0-15 are in use. */
	uint8_t x87[CAPTURE_X87][CAPTURE_X87_BYTES]; /* From the top of its stack. */
	uint8_t x87_in_use;			     /* A bit for each of them. */
	bool has_control;
	uint32_t control; /* MXCSR, or FPCR. */
	uint32_t status;  /* FPSR. */
};

/* What it takes to unwind a thread, all of one moment. */
struct captured_stack {
	/* In DWARF's order. x86-64: rax rdx rcx rbx rsi rdi rbp rsp r8-r15. arm64: x0-x30, sp. */
	uint64_t general[CAPTURE_GENERAL];
	uint64_t address; /* The instruction pointer: in user mode, whatever the capture's mode. */
	uint64_t start;	  /* The address of bytes[0]: SP, less x86-64's red zone. */
	uint32_t size;	  /* Up to the last page that could be read. Others read as zeros. */
	const uint8_t *bytes;
	struct python_chain python;
};

/* A process whose captures carry stacks. */
struct stack_watch {
	uint32_t pid;
	struct python_layout python;
};

struct capture {
	struct task_identity task;
	uint64_t task_handle; /* The back end's own. */
	uint32_t cpu;
	uint64_t time_ns;   /* CLOCK_MONOTONIC. */
	uint64_t weight_ns; /* The CPU time that it stands for: less during a burst. */
	uint16_t skipped; /* About how many of its ticks sampler_follow_arithmetic() has passed. */
	bool in_kernel;	  /* If so, nothing below is set but the next, and a stack. */
	/* Only if in_kernel. -1 in an interrupt or a fault, and 0 if the back end cannot tell. */
	int32_t system_call;
	enum isa isa;
	struct code_location location;
	struct code_window code;
	struct memory_operands memory;
	const struct vector_registers *registers; /* NULL if they were missed. */
	const struct captured_stack *stack;	  /* NULL unless it was asked for. */
	/* Of the process's first thread, if the process is watched and that thread is off the CPU.
	 * It may be waiting for a pool in which this task works. */
	const struct captured_stack *waiting_stack;
};
