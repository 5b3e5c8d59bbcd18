/* Answers questions that need a workload's files: its executable, a site's path and symbol.
 *
 * Such reads can block for good, on a dead NFS server or a held memory lock, so worker threads make
 * them, and the symbolizer process parses what they open. No call here waits. Every question gets
 * exactly one answer, with empty strings for what could not be learnt in time. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/finding.h>

#define QUESTION_SITES_MAX 8

enum question_type {
	QUESTION_PROGRAM,   /* Which program does the process run? Starts no symbolizer. */
	QUESTION_SITES,	    /* What are these sites called? Also gives the executable's build id. */
	QUESTION_FAST_MATH, /* Which of its mapped files carry fast-math start-up code? */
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
};

/* A site in plain text, since workers have no string table. Strings are empty where unknown. */
struct site_names {
	char object[PATH_SIZE];
	bool has_offset;
	uint64_t offset;
	char build_id[41];
	char symbol[128];
	char function[192]; /* The symbol demangled and shortened, or a name from a perf map. */
	char file[PATH_SIZE];
	uint32_t line;
	/* Offsets between which these names hold, but for the line. Both are 0 if unknown. */
	uint64_t function_start;
	uint64_t function_end;
};

struct answer {
	struct question question;
	char executable[PATH_SIZE];
	char build_id[41]; /* The executable's. */
	bool ended;
	uint64_t image_id; /* The exec_id that /proc gives, which is not that of captures. Or 0. */
	bool incomplete;   /* The symbolizer failed each time that it was asked. */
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
			struct site_names sites[QUESTION_SITES_MAX];
			unsigned site_count;
		};
	};
};

struct resolver;

int resolver_new(struct resolver **ret);

struct lookup_worker;

/* What resolver_new() chooses, for tests that need a worker to hang. */
struct resolver_options {
	void (*work)(struct lookup_worker *worker, struct answer *answer);
	uint64_t deadline_ns; /* For one question's work. It may wait twice as long for its turn. */
	uint64_t idle_ns;     /* After this long with no question, worker and symbolizer end. */
};

int resolver_new_with(const struct resolver_options *options, struct resolver **ret);

/* Returns -EBUSY if too many questions are waiting. */
int resolver_ask(struct resolver *resolver, const struct question *question);

/* Readable while an answer is ready. */
int resolver_fd(const struct resolver *resolver);

/* Takes the next answer. Call it at least once per interval: it also gives up on stuck workers. */
bool resolver_take(struct resolver *resolver, struct answer *ret);

void resolver_free(struct resolver *resolver); /* Accepts NULL. Does not wait for a stuck worker. */
DEFINE_CLEANUP(struct resolver *, resolver_free)
