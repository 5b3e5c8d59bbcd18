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
	uint64_t own_ns;   /* The same, less held_ns. */
	uint32_t pid;
	uint32_t tid;
	bool marked;
	pid_t trapped_pid;	 /* The last process to get SIGFPE here by its own wish, or 0. */
	uint64_t trapped_own_ns; /* When it did. */
	bool fatal;		 /* That process then died of it. */
	bool before_failure;	 /* Its first event came shortly before its process failed. */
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
	struct resolver *resolver; /* Borrowed. The owner sets it before the command runs. */
	/* Recent traps whose birth can be told without unwinding. */
	struct shortcut {
		uint64_t hash;
		size_t birth;
	} shortcuts[SHORTCUTS];
	uint64_t began_ns;
	uint64_t held_ns; /* For how long naming has held the command up. */
	bool command_failed;
};

/* Makes the tracer. Call before any thread starts. */
int births_start(struct births *births, struct problem *problem);

/* The command has ended by itself, with this status as a shell would give it. */
void births_note_end(struct births *births, int status);

void births_done(struct births *births);
