/* The work behind an answer, on the resolver's thread. Any call can block for good. */
#pragma once

#include "daemon/resolver/frame_names.h"
#include "daemon/resolver/known_files.h"
#include "daemon/resolver/resolver.h"

/* What a worker keeps between questions. It starts as zeros. */
struct worker {
	struct known_files *known;
	struct symbolizer symbolizer;
	struct address_spaces spaces;

	/* For one question, and too large for the thread's stack. */
	struct naming naming;
	struct native_stack native;
	struct frame_list list;
	struct interpreted_frames interpreted;
	struct task_identity known_task; /* Whose frames it knows, ... */
	uint64_t known_ns;		 /* ... all of which were read after this time. */
};

/* Fills in the answer to answer->question, as far as it can be learnt. Returns the block that
 * holds its frames, for free(), or NULL if it needs none. */
struct named_stack *worker_answer(struct worker *worker, struct answer *answer);

/* The same with only what the question itself tells, such as a site's base name and offset. */
struct named_stack *answer_without_worker(struct answer *answer);

/* These two take a struct worker, as the work queue's tools. */
void worker_close_files(void *worker);
void worker_done(void *worker);

/* For worker.c. Each of the first two gives one frame for each site, as a block for free(). */

struct named_stack *name_sites(struct worker *worker, struct process_code *code,
			       const struct question *question);
struct named_stack *find_fast_math(struct worker *worker, struct process_code *code,
				   const char *executable);
struct named_stack *name_stack(struct worker *worker, struct process_code *code,
			       const struct question *question);

/* A site as far as its capture tells. The frame borrows `object`. */
struct named_frame frame_at_location(const struct code_location *location,
				     char object[static PATH_SIZE]);
