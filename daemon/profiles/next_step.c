/* The factors here are what the same changes have given in tests/bench/advice.py. */
#include "daemon/profiles/next_step.h"

#include <fnmatch.h>

#define OPTIMISING_FACTOR 3.0
#define DOUBLE_FACTOR 3.0      /* Over x87, before any vectors. */
#define VECTOR_LIBM_FACTOR 0.4 /* For each lane of doubles. */
#define VECTOR_LIBM_FACTOR_MIN 1.3
#define SWAPPING_FACTOR 6.0
#define UNSEEN_FACTOR 1.3      /* Whole programs gain about this from flags. */
#define LANE_YIELD 0.85	       /* What is left of a vector's lanes after remainders and shuffles. */
#define DIVIDER_FACTOR_MAX 5.5 /* Few CPUs have a divider as wide as their vectors. */
#define WIDEST_YIELD 0.7       /* The same as LANE_YIELD, from 256 to 512 bits. */
#define BITS_WITHOUT_ASKING 256 /* Compilers use wider vectors only if told to. */

enum source_language source_language_of(const char *symbol, const char *file)
{
	static const struct {
		enum source_language language;
		bool of_file;
		const char *pattern;
	} signs[] = {
		{ SOURCE_RUST, true, "*.rs" },
		{ SOURCE_GO, true, "*.go" },
		{ SOURCE_FORTRAN, true, "*.[fF]" },
		{ SOURCE_FORTRAN, true, "*.[fF][0-9o][0-9r]" },
		{ SOURCE_C, true, "?*" },
		{ SOURCE_RUST, false, "_ZN*17h????????????????E*" },
		{ SOURCE_RUST, false, "_R[A-Z]*" },
		{ SOURCE_GO, false, "main.[!cip]*" },
		{ SOURCE_GO, false, "*/*.*" },
		{ SOURCE_FORTRAN, false, "__*_MOD_*" },
		{ SOURCE_FORTRAN, false, "MAIN__*" },
		{ SOURCE_FORTRAN, false, "[a-z]*_" },
	};

	for (size_t i = 0; i < ARRAY_LEN(signs); i++)
		if (fnmatch(signs[i].pattern, signs[i].of_file ? file : symbol, 0) == 0)
			return signs[i].language;
	return SOURCE_C;
}

static bool is_mostly(const struct code_time *time, enum code_trait trait)
{
	return 2 * time->trait_ns[trait] >= code_time_arithmetic(time);
}

/* What keeps a loop from gaining by vectors, or STEP_NONE. */
static enum step obstacle_of(const struct own_code *code)
{
	const struct loop_notes *loops = code->loops;
	bool branches = loop_has(loops, LOOP_BRANCHES);

	if (loop_has(loops, LOOP_CALLS))
		return STEP_CALLS;
	if (loop_has(loops, LOOP_STORES_BY_INDEX))
		return branches ? STEP_BRANCHES_AND_INDEXED_STORES : STEP_INDEXED_STORES;
	if (loop_has(loops, LOOP_RECURS))
		return STEP_RECURRENCE;
	if (branches)
		return STEP_BRANCHES;
	if (loop_has(loops, LOOP_LOADS_BY_INDEX))
		return STEP_INDEXED_LOADS;
	if (loop_has(loops, LOOP_IS_SHORT))
		return STEP_SHORT_LOOP;
	if (loop_has(loops, LOOP_STRIDED))
		return STEP_SWAP_LOOPS;
	return loop_bound(loops) == BOUND_MEMORY ? STEP_BOUND_BY_MEMORY : STEP_NONE;
}

static double vector_factor(const struct own_code *code, unsigned bits, unsigned bits_now)
{
	double factor = LANE_YIELD * bits / bits_now;

	if (loop_has(code->loops, LOOP_DIVIDES))
		factor = MIN(factor, DIVIDER_FACTOR_MAX);
	return MIN(factor, loop_room_in_memory(code->loops));
}

static void vectorise(const struct own_code *code, const struct vector_unit *unit,
		      struct next_step *next)
{
	unsigned bits = next->lacks_cpu_flags ? unit->bits : MIN(unit->bits, BITS_WITHOUT_ASKING);

	next->step = loop_has(code->loops, LOOP_SUMS) ? STEP_MARK_SUM
		     : next->lacks_cpu_flags	      ? STEP_FLAGS
						      : STEP_MARK_LOOP;
	next->factor = vector_factor(code, bits, is_mostly(code->time, CODE_SINGLE) ? 32 : 64);
}

/* Vectors of 128 bits in AVX's encoding are what the compiler or the author chose. */
static void widen(const struct own_code *code, const struct vector_unit *unit,
		  struct next_step *next)
{
	if (next->lacks_cpu_flags) {
		next->step = STEP_FLAGS;
		next->factor = vector_factor(code, unit->bits, 128);
	} else if (is_mostly(code->time, CODE_256)) {
		next->step = STEP_WIDEN;
		next->factor = vector_factor(code, unit->bits, 256) * WIDEST_YIELD / LANE_YIELD;
	}
}

static void choose_for_loop(const struct own_code *code, const struct vector_unit *unit,
			    struct next_step *next)
{
	if (code->loops->tries == 0) {
		next->step = next->lacks_cpu_flags ? STEP_FLAGS_UNSEEN : STEP_NONE;
		next->factor = UNSEEN_FACTOR;
		return;
	}
	next->step = obstacle_of(code);
	if (next->step == STEP_SWAP_LOOPS)
		next->factor = SWAPPING_FACTOR;
	else if (next->step == STEP_NONE && code->reason == REASON_SCALAR)
		vectorise(code, unit, next);
	else if (next->step == STEP_NONE)
		widen(code, unit, next);
}

static void choose(const struct own_code *code, const struct vector_unit *unit,
		   struct next_step *next)
{
	switch (code->reason) {
	case REASON_UNOPTIMISED:
		next->step = STEP_OPTIMISE;
		next->factor = OPTIMISING_FACTOR;
		break;
	case REASON_X87:
		next->step = STEP_USE_DOUBLE;
		next->lacks_cpu_flags = true;
		next->factor = DOUBLE_FACTOR;
		if (code->loops->tries && !obstacle_of(code) && !loop_has(code->loops, LOOP_SUMS))
			next->factor *= vector_factor(code, unit->bits, 64);
		break;
	case REASON_SCALAR_LIBM:
		next->step = STEP_VECTOR_LIBM;
		next->factor = MAX(VECTOR_LIBM_FACTOR * unit->bits / 64, VECTOR_LIBM_FACTOR_MIN);
		break;
	default:
		choose_for_loop(code, unit, next);
	}
}

static bool edits_source(enum step step)
{
	return step == STEP_USE_DOUBLE || step == STEP_MARK_LOOP || step == STEP_MARK_SUM ||
	       step == STEP_SWAP_LOOPS;
}

struct next_step next_step_for(const struct own_code *code, const struct vector_unit *unit)
{
	struct next_step next = {
		.language = code->language,
		.lacks_cpu_flags = !unit->shows_flags || is_mostly(code->time, CODE_SSE),
		.checks_root = loop_has(code->loops, LOOP_CHECKS_ROOT),
		.factor = 1,
	};

	choose(code, unit, &next);
	if ((code->is_borrowed && edits_source(next.step)) || !next_step_has_words(&next))
		next.step = STEP_NONE;
	if (!step_helps(next.step))
		next.factor = 1;
	return next;
}

struct next_step next_step_for_jit(const struct own_code *code, const char *advice,
				   const struct vector_unit *unit)
{
	struct next_step next = next_step_for(code, unit);

	if (next.step == STEP_FLAGS || next.step == STEP_MARK_LOOP || next.step == STEP_MARK_SUM)
		next.own_words = advice;
	else if (step_helps(next.step))
		next.step = STEP_NONE;
	return next;
}
