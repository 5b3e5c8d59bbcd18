/* Turns the spots of a table of time into functions: says when a question to the resolver is worth
 * its cost and which addresses go into it, and files the answer. */
#pragma once

#include "daemon/profiles/function_times.h"

struct answer;
struct question;
struct named_frame;

/* When one process's next question is due. Starts as all zeros. */
struct naming_pace {
	uint64_t due_samples;
	uint64_t checked_samples; /* At this count, nothing was worth a question. */
	unsigned questions;
	unsigned questions_since_end;
};

enum naming_need {
	NAMES_NOT_NEEDED,
	NAMES_CAN_WAIT, /* They are only for people to read. */
	NAMES_NEEDED,	/* Of arithmetic or waiting: advice, FLOPs or a finding depend on them. */
};

enum naming_need function_names_need(const struct function_times *times, struct naming_pace *pace,
				     bool ended);

/* Puts the addresses that are most worth a name into the question. */
void function_names_ask(const struct function_times *times, struct naming_pace *pace, bool ended,
			struct question *question);

/* Takes what it can use from an answer about this process's sites. */
void function_names_learn(struct function_times *times, const struct answer *answer,
			  struct string_table *strings);

/* Adds to a site what the resolver found. */
void site_take_names(struct site *site, const struct named_frame *names,
		     struct string_table *strings);
