/* Finds the line of the user's own code from which some code is called, by a vote among stacks.
 *
 * Stacks cost much more than samples. So a search is made only for code that matters, once for
 * each piece, and it ends as soon as the votes are clear. */
#pragma once

#include "daemon/profiles/waiting.h"

struct named_stack;

/* Where a process waits, in whichever function. */
struct waiting_call {
	struct caller_vote caller;
	string_id function; /* Such as MPI_Allreduce. 0 for any other waiting. */
	string_id object;
};

/* Starts as all zeros. */
struct caller_search {
	bool in_doubt;	 /* The vote on some caller that is sought is not clear yet. */
	unsigned stacks; /* Named since the search began. */
	uint64_t until;	 /* The number of samples at which it ends. */
	uint64_t sought; /* A bit for each piece of code that has had a search, by a hash. */
	struct waiting_call waiting;
	struct waiting waiting_then; /* Its figures when the last search for that call began. */
};

/* A round says again what is sought. If that is nothing, or all is clear, no stack is wanted. */
void callers_begin_round(struct caller_search *search);

/* function is NULL for a whole file. */
void callers_seek(struct caller_search *search, const struct function_times *times,
		  const struct timed_file *file, const struct timed_function *function,
		  const struct caller_vote *caller);

/* Seeks again whenever the waiting has changed much, as when a deadlock begins. */
void callers_seek_waiting(struct caller_search *search, const struct function_times *times,
			  const struct waiting *waiting);

bool callers_want_stacks(const struct caller_search *search, const struct function_times *times);

/* Whether the stack of this sample would tell a caller that is in doubt. */
bool callers_want_stack_of(const struct caller_search *search, const struct function_times *times,
			   const struct capture *capture);

/* Takes the stack of a sample at this location. */
void callers_take_stack(struct caller_search *search, struct function_times *times,
			const struct code_location *location, const struct named_stack *stack,
			struct string_table *strings);

void callers_move_strings(struct caller_search *search, const struct string_table *from,
			  struct string_table *to);
