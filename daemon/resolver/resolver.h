/* Names code, and answers the other questions that need a workload's files or memory.
 *
 * Such reads can block for good, on a dead NFS server or a held memory lock, so a worker thread
 * makes them, and the symbolizer process parses what it opens. Both start with the first question
 * that needs them, and end when there has been none for a while. Every question that is accepted
 * gets exactly one answer. One thread makes all the calls, and only those that say so wait. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/named_stack.h>

#define QUESTION_SITES_MAX 8

static inline bool is_same_image(const struct task_identity *a, const struct task_identity *b)
{
	return a->pid == b->pid && a->start_ns == b->start_ns && a->exec_id == b->exec_id;
}

enum question_type {
	QUESTION_PROGRAM,   /* Which program does the process run? Starts no symbolizer. */
	QUESTION_SITES,	    /* What are these sites called? Also gives the executable's build id. */
	QUESTION_FAST_MATH, /* Which of its mapped files carry fast-math start-up code? */
	QUESTION_LAYOUT,    /* Where does its interpreter keep its frames? */
	QUESTION_STACK,	    /* What are the frames of this capture? Its leaf, if it has no stack. */
};

struct question {
	enum question_type type;
	uint64_t ticket; /* Returned in the answer. */
	struct task_identity task;

	/* For QUESTION_SITES. Without symbols it finds paths only, and starts no symbolizer.
	 * A file whose path it has found before can still be named after the process has ended. */
	struct code_location sites[QUESTION_SITES_MAX];
	unsigned site_count;
	bool symbols;

	/* For QUESTION_STACK. The capture is copied. */
	const struct capture *capture;
	bool own_thread_only; /* A pool's worker does not get the calling thread's frames. */

	/* It is not urgent: its answer wakes nobody, and it cannot crowd out a finding's stacks. */
	bool for_profile;
};

/* It is borrowed for the call of its handler, and so are its frames and their strings. */
struct answer {
	struct question question;
	/* The workload's files or the symbolizer did not answer in time, so it has little more than
	 * the question had. Asking again later may give the rest. */
	bool incomplete;

	/* For the first three types of question. */
	char executable[PATH_SIZE];
	char build_id[41]; /* The executable's. */
	bool ended;
	uint64_t image_id; /* The exec_id that /proc gives, which is not that of captures. Or 0. */

	union {
		struct { /* For QUESTION_PROGRAM. */
			/* What an interpreter runs: a hash of its script, module or main class, and
			 * not of that program's arguments. 0 for any other executable. */
			uint64_t script_hash;
			char script[64];	 /* A base name or a module. Never program text. */
			bool script_unknown;	 /* It has no name, as on standard input. */
			uint16_t arguments_hash; /* Less numbers of 4 or more digits. */
		};
		/* For QUESTION_SITES, in its order; for QUESTION_FAST_MATH, libraries first. */
		struct {
			struct named_frame sites[QUESTION_SITES_MAX];
			unsigned site_count;
		};
		struct python_layout layout;	 /* Zeros if it has no frames that can be read. */
		const struct named_stack *stack; /* NULL if the code is no longer there. */
	};
};

typedef void answer_handler(void *context, const struct answer *answer);

struct resolver;

int resolver_new(struct resolver **ret);

struct worker;

/* What resolver_new() chooses, for tests that need a worker to hang. */
struct resolver_options {
	struct named_stack *(*work)(struct worker *worker, struct answer *answer);
	uint64_t patience_ns; /* These three are as in struct work_options. */
	uint64_t deadline_ns;
	uint64_t idle_ns;
};

int resolver_new_with(const struct resolver_options *options, struct resolver **ret);

/* Returns -EBUSY if too many questions like it are waiting. A question about a stack waits for
 * the next resolver_advance(), so that those of one tick can be put in order. */
int resolver_ask(struct resolver *resolver, const struct question *question,
		 answer_handler *handler, void *context);

/* For a tracer, which holds a thread stopped: waits, and calls this handler and no other. */
int resolver_ask_now(struct resolver *resolver, const struct question *question,
		     answer_handler *handler, void *context);

/* Readable when resolver_advance() has an answer to give. */
int resolver_fd(const struct resolver *resolver);

/* Calls the handlers of the answers that are ready. Call it after every drain of the sampler. */
void resolver_advance(struct resolver *resolver);

/* The same, until every question has its answer, or for this long at most. */
void resolver_wait(struct resolver *resolver, uint64_t wait_ns);

/* Accepts NULL. Calls no handler, and never waits. */
void resolver_free(struct resolver *resolver);
DEFINE_CLEANUP(struct resolver *, resolver_free)
