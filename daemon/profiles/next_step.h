/* Chooses the one thing that the owner of some slow code can do, and words it. Pure. */
#pragma once

#include "daemon/profiles/code_time.h"
#include "daemon/profiles/loop_notes.h"
#include "daemon/profiles/vector_unit.h"

enum step {
	STEP_NONE,    /* There is nothing worth saying. */
	STEP_LIBRARY, /* Its entry in the table of libraries has the words. */
	STEP_OPTIMISE,
	STEP_USE_DOUBLE,
	STEP_VECTOR_LIBM,
	STEP_VECTOR_LIBM_IN_SUM,
	STEP_FLAGS,
	STEP_ASK_COMPILER, /* Why it left a loop scalar, where replay has not seen the loop. */
	STEP_WIDEN,
	STEP_MARK_LOOP,
	STEP_MARK_SUM,
	STEP_SWAP_LOOPS,

	/* These say why no flag will help. */
	STEP_BOUND_BY_MEMORY,
	STEP_RECURRENCE,
	STEP_CALLEE_WITH_STATE,
	STEP_BRANCHES,
	STEP_INDEXED_STORES,
	STEP_BRANCHES_AND_INDEXED_STORES,
	STEP_INDEXED_LOADS,
	STEP_SHORT_LOOP,
	STEP_COUNT
};

/* C stands for C++ too, and for code that shows no language. Go's compiler makes no vectors. */
enum source_language { SOURCE_C, SOURCE_FORTRAN, SOURCE_RUST, SOURCE_GO, SOURCE_LANGUAGE_COUNT };

/* Code that its owner builds. */
struct own_code {
	enum reason reason;
	enum source_language language;
	bool is_borrowed; /* Its source is a library's, such as a template, and not theirs to edit.
			   */
	bool is_jitted;	  /* It was compiled at run time. */
	const struct code_time *time;
	const struct loop_notes *loops;
};

struct next_step {
	enum step step;
	enum source_language language;
	bool lacks_cpu_flags; /* It was built for any x86-64, or nothing shows how it was built. */
	bool checks_root;
	bool is_untested; /* Replay has not seen the loop, so nothing is promised for the step. */
	const char *own_words; /* If set, these stand in for the words of the step. */
	double factor;	       /* How many times faster the code itself would likely be. */
};

/* Either may be empty. */
enum source_language source_language_of(const char *symbol, const char *file);

/* What a library or the optimiser gives is worked out by function, in file_gains.h. */
struct next_step next_step_for(const struct own_code *code, const struct vector_unit *unit);

/* For code that is compiled at run time, whose compiler vectorises a loop if told as in advice. */
struct next_step next_step_for_jit(const struct own_code *code, const char *advice,
				   const struct vector_unit *unit);

static inline bool step_helps(enum step step)
{
	return step != STEP_NONE && step < STEP_BOUND_BY_MEMORY;
}

/* In step_words.c. A step has no words in a language in which it cannot be taken. */
bool next_step_has_words(const struct next_step *next);
void next_step_word(const struct next_step *next, const struct vector_unit *unit, char *text,
		    size_t size);
