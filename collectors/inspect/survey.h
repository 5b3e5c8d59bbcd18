/* What a survey needs to know of one instruction, from each architecture. */
#pragma once

#include <vecmond/survey.h>

struct glance {
	int next;    /* Where the code goes on, if loops repeat and other branches are not taken. */
	bool leaves; /* It goes on out of sight, as after a call. */
	unsigned traits; /* Those that the instruction has by itself. */
};

unsigned arithmetic_traits(enum instruction_class class, enum width width, enum element element);

bool x86_glance(const struct capture *capture, int at, struct glance *ret);

/* CODE_UNOPTIMISED and CODE_YIELDS, which no single instruction shows. */
unsigned x86_habits(const struct capture *capture, int at);
