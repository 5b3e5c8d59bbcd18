/* Listens to the tracer: names each birth, gives it a mark, and keeps what samples show of NaNs.
 *
 * One line of the user's code and one operation make one birth, whichever thread or process runs
 * them. The instruction alone would not do: one division in numpy serves every line that divides.
 */
#pragma once

#include "daemon/commands/stat/spread.h"

#include <vecmond/finding.h>
#include <vecmond/tracer.h>

#define BLIND_MAX 16
#define SHORTCUTS 64

struct birth {
	struct newborn first; /* With the infinities of every event. */
	uint64_t key;
	uint64_t events;
	uint64_t count;	   /* Of values. */
	uint64_t first_ns; /* Since the command began. */
	uint64_t own_ns;   /* The same on the clock of the spread. */
	uint32_t pid;
	uint32_t tid;
	bool marked;
	struct site site;
	struct call_stack stack;
};

/* Starts zeroed, and must not move. */
struct births {
	struct birth *each; /* In order of first event. A birth's mark is its index plus 1. */
	size_t count;
	string_id blind[BLIND_MAX];
	size_t blind_count;
	struct string_table strings;
	struct spread spread;

	struct tracer *tracer;
	struct stacks *stacks;
	/* Recent traps whose birth can be told without unwinding. */
	struct shortcut {
		uint64_t hash;
		size_t birth;
	} shortcuts[SHORTCUTS];
	uint64_t began_ns;
	uint64_t held_ns; /* For how long naming has held the command up. */
};

/* Makes the tracer. Call before any thread starts. */
int births_start(struct births *births, struct problem *problem);

void births_done(struct births *births);
