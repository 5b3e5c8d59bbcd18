/* One process's lost speed: takes its samples, says which names and stacks it needs, and keeps its
 * opportunities up to date. A process whose code is fine needs neither. */
#pragma once

#include "daemon/profiles/function_times.h"

#include <vecmond/opportunity.h>

struct library_use;
struct named_stack;

/* Starts as all zeros. */
struct process_profile {
	struct function_times times;
	struct opportunities opportunities;
	uint64_t counted_ns[REASON_COUNT]; /* The improvable time that has been told of. */
	uint64_t ask_at;		   /* A number of samples. */
	unsigned questions;
	unsigned callers_sought; /* Stacks named since the opportunities were last new. */
	uint64_t stacks_until;	 /* The number of samples at which the search ends. */
	uint64_t sought;	 /* A bit for each place that there has been one for. */
	bool changed;
};

/* Takes every sample, also those in the kernel. Returns whether its stack would tell a caller. */
bool process_profile_add(struct process_profile *profile, const struct capture *capture,
			 const struct observation *observation);

/* Whether a question is due, and its sites. A process that has ended gets one last question. */
bool process_profile_needs_names(const struct process_profile *profile, bool ended);
void process_profile_ask(struct process_profile *profile, bool ended, struct question *question);

/* Takes any answer about the process's sites. */
void process_profile_learn(struct process_profile *profile, const struct answer *answer,
			   struct string_table *strings);

bool process_profile_wants_stacks(const struct process_profile *profile);

/* Takes the stack of a sample at this location. */
void process_profile_take_stack(struct process_profile *profile,
				const struct code_location *location,
				const struct named_stack *stack, struct string_table *strings);

/* Renews the opportunities and the use of a slow library. Returns whether more time has turned out
 * to be improvable, and how much. */
bool process_profile_judge(struct process_profile *profile, struct string_table *strings,
			   struct library_use *use, uint64_t ret_ns[static REASON_COUNT]);

void process_profile_move_strings(struct process_profile *profile, const struct string_table *from,
				  struct string_table *to);

void process_profile_done(struct process_profile *profile);
