/* Keeps a flood of traps from slowing a thread, and from hiding the births that follow it.
 *
 * A loop that divides a million zeros would trap a million times, and the CPU cannot mask one
 * instruction alone. So after a few traps the thread "rests": it runs with the traps masked, and
 * hardware breakpoints at the loop's exits unmask them again.
 *
 * Traps may take a share of the run's time, the allowance. Once that is overdrawn, the thread rests
 * for the whole of the outermost loop that can be found. If there is none, it rests until a sample
 * finds that the allowance has recovered. */
#pragma once

#include "collectors/tracer/x86/loop_exits.h"

#define FLOOD_SITES 128

/* What a new run may spend on traps. */
#define TRAP_ALLOWANCE_NS ((int64_t)(100 * NS_PER_MS))

/* Of one thread. Starts zeroed. */
struct flood {
	struct flood_site {
		uint64_t hash;	  /* Of its address and the stack pointer. */
		unsigned repeats; /* In quick succession. */
		bool explored;	  /* Its exits have been searched for. */
		struct loop_exits exits[LOOP_EXTENT_COUNT];
	} sites[FLOOD_SITES];
	uint64_t resumed_ns; /* The thread's CPU time at its last trap. */
	bool resting;
	bool has_rested;
	bool has_breakpoints;
};

struct trap_facts {
	uint64_t address;
	uint64_t stack_pointer;
	uint64_t cpu_time_ns;
	bool wants_more; /* The birth is new, so its NaNs are worth marking one by one. */
	int64_t allowance_ns;
};

enum rest { REST_NONE, REST_IN_LOOP, REST_FOR_A_WHILE };

/* After a trap's step: decides whether the thread rests, and sets the breakpoints. */
enum rest flood_take_trap(struct flood *flood, pid_t tid, const struct trap_facts *trap);

/* Ends a rest, and removes its breakpoints. The caller unmasks the traps. */
void flood_end_rest(struct flood *flood, pid_t tid);
