/* One process's use of its time: takes its samples into its table of time, finds the callers of the
 * code that matters, and keeps what is read from the table up to date. */
#pragma once

#include "daemon/profiles/function_names.h"
#include "daemon/profiles/waiting_advice.h"

#include <vecmond/operations.h>
#include <vecmond/opportunity.h>

struct named_stack;

/* Starts as all zeros. */
struct process_profile {
	struct function_times times;
	unsigned last_traits; /* What survey() said of the latest sample. */
	struct naming_pace naming;
	struct caller_search callers;
	struct peers peers;

	bool changed; /* Since the following were read from the table. */
	struct activity_time activity;
	struct hot_functions functions;
	struct opportunities opportunities;
	bool is_rank; /* Of MPI. */
	double recent_waiting_share;
	struct operations operations; /* The estimator keeps this up to date. */

	uint64_t counted_ns[REASON_COUNT]; /* Improvable time that is in the metrics. */
};

/* Takes every sample, also those in the kernel. */
void process_profile_add(struct process_profile *profile, const struct capture *capture,
			 const struct observation *observation, struct string_table *strings);

/* Takes an answer about the process's sites. */
void process_profile_learn(struct process_profile *profile, const struct answer *answer,
			   struct string_table *strings);

/* Each takes what has been found out about its program. */
void process_profile_set_imbalance(struct process_profile *profile,
				   const struct imbalance *imbalance);
void process_profile_set_oversubscription(struct process_profile *profile,
					  const struct oversubscription *crowd);

/* Takes the stack of a sample at this location. */
void process_profile_take_stack(struct process_profile *profile,
				const struct code_location *location,
				const struct named_stack *stack, struct string_table *strings);

/* Reads the table again, and returns true, if it has changed. ret_ns gets the time that has newly
 * turned out to be improvable. */
bool process_profile_renew(struct process_profile *profile, struct string_table *strings,
			   uint64_t ret_ns[static REASON_COUNT]);

void process_profile_move_strings(struct process_profile *profile, const struct string_table *from,
				  struct string_table *to);

void process_profile_done(struct process_profile *profile);
