#include "daemon/profiles/next_step.h"

#include "daemon/profiles/file_gains.h"
#include "daemon/profiles/forecast.h"

#include <fnmatch.h>

#define X87_TO_DOUBLE_FACTOR 2.0 /* Where replay has not seen the loop: x87 has half the units. */
#define BITS_WITHOUT_ASKING 384	 /* Compilers choose 256 for some CPUs, and 512 for others. */

/* GCC adds into one vector. LLVM, which compiles Rust, Julia and numba, adds into four. */
#define PARTIAL_SUMS_OF_GCC 1
#define PARTIAL_SUMS_OF_LLVM 4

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

/* What keeps a loop from gaining by vectors, or STEP_NONE. Its calls are left to the caller. */
static enum step obstacle_of(const struct own_code *code)
{
	const struct loop_notes *loops = code->loops;
	/* A compiler for Python checks each divisor for zero, unless it is told as in its advice.
	 */
	bool is_told_away = code->is_jitted && loop_figure(loops, WORK_DIVIDED) > 0;
	bool branches = loop_has(loops, LOOP_BRANCHES) ||
			(loop_has(loops, LOOP_CHECKS_DATA) && !is_told_away);

	if (loop_has(loops, LOOP_STORES_BY_INDEX))
		return branches ? STEP_BRANCHES_AND_INDEXED_STORES : STEP_INDEXED_STORES;
	if (loop_has(loops, LOOP_CALLEE_STORES))
		return STEP_CALLEE_WITH_STATE;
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

static unsigned bits_after(const struct next_step *next, const struct vector_unit *unit)
{
	bool asks = next->lacks_cpu_flags || next->step == STEP_WIDEN;

	return asks ? unit->bits : MIN(unit->bits, BITS_WITHOUT_ASKING);
}

static double vector_factor(const struct own_code *code, const struct vector_unit *unit,
			    const struct next_step *next)
{
	bool by_llvm = code->is_jitted || code->language == SOURCE_RUST;
	/* Swapping the loops turns a sum into additions to a whole row. */
	bool has_one_sum = !by_llvm && next->step != STEP_SWAP_LOOPS;
	struct new_loop loop = { bits_after(next, unit),
				 has_one_sum ? PARTIAL_SUMS_OF_GCC : PARTIAL_SUMS_OF_LLVM };
	/* A function may have several loops. Tries fall in each by its share of the time. */
	double resisting = (double)code->loops->votes[LOOP_RESISTS_VECTORS] / code->loops->tries;

	return 1 / (resisting + (1 - resisting) / forecast_loop(code->loops, loop, unit));
}

/* Vectors of 128 bits in AVX's encoding are what the compiler or the author chose. */
static enum step step_to_vectors(const struct own_code *code, const struct next_step *next)
{
	if (loop_has(code->loops, LOOP_SUMS) && code->reason == REASON_SCALAR)
		return STEP_MARK_SUM;
	if (next->lacks_cpu_flags)
		return STEP_FLAGS;
	if (code->reason == REASON_SCALAR)
		return STEP_MARK_LOOP;
	return is_mostly(code->time, CODE_256) ? STEP_WIDEN : STEP_NONE;
}

static void choose_for_loop(const struct own_code *code, const struct vector_unit *unit,
			    struct next_step *next)
{
	if (code->loops->tries == 0) {
		if (next->lacks_cpu_flags)
			next->step = STEP_FLAGS;
		else if (code->reason == REASON_SCALAR)
			next->step = STEP_ASK_COMPILER;
		else if (is_mostly(code->time, CODE_256))
			next->step = STEP_WIDEN;
		next->is_untested = true;
	} else if (!loop_has(code->loops, LOOP_CALLS)) {
		next->step = obstacle_of(code) ?: step_to_vectors(code, next);
		next->factor = vector_factor(code, unit, next);
	}
}

/* Replay does not follow the values of x87 code. A loop that stores nothing is taken for a sum,
 * which stays scalar, and any other for one with independent passes. */
static double factor_of_doubles(const struct own_code *code, const struct vector_unit *unit)
{
	struct loop_notes loops = *code->loops;
	bool sums = loop_figure(&loops, WORK_STORED) == 0;

	if (loops.tries == 0 || loop_has(&loops, LOOP_CALLS))
		return X87_TO_DOUBLE_FACTOR;
	if (sums)
		loops.sums[WORK_SUMMED] = sizeof(double) * loops.sums[FIGURE_PASSES];

	unsigned bits = sums || obstacle_of(code) ? 0 : unit->bits;

	return forecast_loop(&loops, (struct new_loop){ bits, PARTIAL_SUMS_OF_GCC }, unit);
}

static void choose_for_libm(const struct own_code *code, const struct vector_unit *unit,
			    struct next_step *next)
{
	const struct loop_notes *loops = code->loops;
	enum step obstacle = obstacle_of(code);

	/* libm's instructions do not show how its caller was built. */
	next->lacks_cpu_flags = true;
	next->step = loop_has(loops, LOOP_SUMS) ? STEP_VECTOR_LIBM_IN_SUM : STEP_VECTOR_LIBM;
	next->is_untested = !loop_has(loops, LOOP_CALLS);
	next->factor = forecast_vector_libm(loops, unit->bits);
	if (!next->is_untested && obstacle >= STEP_BOUND_BY_MEMORY)
		next->step = obstacle;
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
		next->factor = factor_of_doubles(code, unit);
		break;
	case REASON_SCALAR_LIBM:
		choose_for_libm(code, unit, next);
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
	if (!step_helps(next.step) || next.is_untested)
		next.factor = 1;
	return next;
}

struct next_step next_step_for_jit(const struct own_code *code, const char *advice,
				   const struct vector_unit *unit)
{
	struct next_step next = next_step_for(code, unit);

	if (next.step == STEP_FLAGS || next.step == STEP_MARK_LOOP || next.step == STEP_MARK_SUM ||
	    next.step == STEP_ASK_COMPILER)
		next.own_words = advice;
	else if (step_helps(next.step))
		next.step = STEP_NONE;
	return next;
}
