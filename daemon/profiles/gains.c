#include "daemon/profiles/gains.h"

#include "daemon/profiles/file_gains.h"
#include "daemon/profiles/slow_libraries.h"

#include <vecmond/runtimes.h>

#include <math.h>

#define PROCESS_SAMPLES_MIN 40
#define SAMPLES_MIN 10
#define SHARE_MIN 0.05
#define LIKELY_GAIN_MIN 1.1    /* A smaller one is not worth its owner's time. */
#define NO_HELP_SHARE_MIN 0.2  /* That nothing helps is news only of code with this much time. */
#define UNTESTED_SHARE_MIN 0.1 /* Less could not give LIKELY_GAIN_MIN. */

#define WIDER_BUILD_FACTOR 1.6 /* A tuned program's build for AVX2 over that for SSE. */

/* With less time than this, a width is only that of a loop's remainder. */
#define WIDTH_SHARE 0.1

/* The vector unit is no limit to what optimising or swapping loops can give. The most is then taken
 * to be this many times the forecast. */
#define HEADROOM 4
#define X87_FACTOR 4 /* Over scalar doubles. */

/* The least time that a loop takes itself, for each unit in the libm function that it calls. */
#define LOOP_PER_CALL 0.25

struct search {
	const struct function_times *times;
	const struct vector_unit *unit;
	const struct string_table *strings;
	library_set slow; /* The slow libraries that this process is proven to use. */
	uint64_t interpreted_ns;
	uint64_t compiled_ns;  /* In code that belongs to no known library. */
	uint64_t installed_ns; /* The part of that which is not the user's own. */
	struct gain *gains;
	size_t count;
};

static bool takes(const struct code_time *time, enum code_trait trait, double share, uint64_t of_ns)
{
	return time->trait_ns[trait] > 0 && (double)time->trait_ns[trait] >= share * (double)of_ns;
}

static unsigned bits_of(enum code_trait width)
{
	return 64U << (width - CODE_SCALAR);
}

/* The reason that the code itself shows, or REASON_COUNT. */
static enum reason reason_of(const struct code_time *time, const struct vector_unit *unit)
{
	uint64_t arithmetic_ns = code_time_arithmetic(time), narrow_ns = 0;

	if (takes(time, CODE_UNOPTIMISED, 0.5, time->ns))
		return REASON_UNOPTIMISED;
	if (!code_time_is_numeric(time))
		return REASON_COUNT;
	if (takes(time, CODE_X87, 0.5, arithmetic_ns))
		return REASON_X87;
	if (takes(time, CODE_SCALAR, 0.5, arithmetic_ns))
		return REASON_SCALAR;
	for (enum code_trait width = CODE_SCALAR; width < CODE_512 && bits_of(width) < unit->bits;
	     width++)
		narrow_ns += time->trait_ns[width];
	return narrow_ns * 2 > arithmetic_ns ? REASON_NARROW : REASON_COUNT;
}

/* A fix for these reasons applies to a whole file at once. */
static bool is_per_file(enum reason reason)
{
	return reason != REASON_SCALAR && reason != REASON_NARROW && reason != REASON_X87;
}

static void consider_caller(struct gain *gain, const struct caller_vote *caller)
{
	if (caller->lead > gain->surest_caller->lead)
		gain->surest_caller = caller;
}

static void add(struct search *search, struct gain term)
{
	struct gain *gain = search->gains;

	if (term.function && !term.function->name)
		term.function = NULL;
	for (; gain < search->gains + search->count; gain++)
		if (gain->reason == term.reason && gain->library == term.library &&
		    gain->file == term.file && (is_per_file(term.reason) || term.library))
			break;
	if (gain == search->gains + search->count) {
		if (search->count < GAINS_MAX)
			search->gains[search->count++] = term;
		return;
	}
	if (term.function && (!gain->function || term.function->time.ns > gain->function->time.ns))
		gain->function = term.function;
	consider_caller(gain, term.surest_caller);
	code_time_add(&gain->time, &term.time);
	loop_notes_add(&gain->loops, &term.loops);
	gain->ns_before += term.ns_before;
	gain->ns_after += term.ns_after;
}

/* Waiting has advice of its own, in waiting_advice.c. */
static void leave_out_waiting(struct code_time *time)
{
	uint64_t ns = TAKE(time->activity.ns[ACTIVITY_WAITING], 0);

	if (ns == 0)
		return;
	time->samples -= (uint64_t)((double)time->samples * (double)ns / (double)time->ns);
	time->ns -= ns;
}

static void forecast_function(const struct search *search, struct gain *code)
{
	if (!code->function ||
	    (code->reason != REASON_SLOW_LIBRARY && code->reason != REASON_UNOPTIMISED))
		return;

	double factor =
		code->library ? factor_of_better_library(code->function, search->slow, search->unit)
			      : factor_of_optimising(code->function, search->unit);

	code->ns_before = (double)code->time.ns;
	code->ns_after = code->ns_before / factor;
}

/* Returns whether the code was light, and is left to be judged with the rest of its file. */
static bool judge(struct search *search, struct gain *code, library_set member)
{
	if (libraries_find(member, ROLE_MESSAGES))
		return false;
	leave_out_waiting(&code->time);
	code->library = libraries_find(member & search->slow, ROLE_SLOW);
	if (code->library)
		code->reason = REASON_SLOW_LIBRARY;
	else if (libraries_find(member, ROLE_SETTLED))
		return false;
	else if (libraries_find(member, ROLE_LIBM))
		code->reason = REASON_SCALAR_LIBM;
	else
		code->reason = reason_of(&code->time, search->unit);
	if (code->reason == REASON_NARROW &&
	    takes(&code->time, CODE_SSE, 0.5, code_time_arithmetic(&code->time)))
		code->library = libraries_find(member, ROLE_BUILDS);

	if (code->reason == REASON_COUNT || !is_per_file(code->reason)) {
		search->compiled_ns += code->time.ns;
		if (code->function &&
		    (!code->function->name ||
		     (double)code->time.ns < SHARE_MIN * (double)search->times->total.ns))
			return true;
	}
	forecast_function(search, code);
	if (code->reason != REASON_COUNT)
		add(search, *code);
	return false;
}

/* Of code that is made at run time, only the user's scalar loops get advice, and only from a
 * compiler that can be told to vectorise them. */
static void judge_interpreted(struct search *search, const struct timed_file *file,
			      const struct timed_function *function)
{
	/* Code that names no source, as numba's does not, passes for a library's in stacks. */
	bool is_borrowed = function->library && function->site.file;

	search->interpreted_ns += function->time.ns;
	if (function->compiler && function->compiler->scalar_advice && !is_borrowed &&
	    reason_of(&function->time, search->unit) == REASON_SCALAR)
		add(search, (struct gain){ .reason = REASON_SCALAR,
					   .file = file,
					   .function = function,
					   .surest_caller = &file->caller,
					   .time = function->time,
					   .loops = function->loops });
}

static void search_file(struct search *search, unsigned index)
{
	const struct function_times *times = search->times;
	const struct timed_file *file = &times->files[index];
	struct gain rest = { .file = file,
			     .surest_caller = &file->caller,
			     .time = function_times_unnamed(times, index) };

	if (file_is_interpreted(file)) {
		search->interpreted_ns += rest.time.ns;
		for (size_t i = 0; i < times->function_count; i++)
			if (times->functions[i].file == index)
				judge_interpreted(search, file, &times->functions[i]);
		return;
	}
	for (size_t i = 0; i < times->function_count; i++) {
		const struct timed_function *function = &times->functions[i];
		struct gain code = { .file = file,
				     .function = function,
				     .surest_caller = &file->caller,
				     .time = function->time,
				     .loops = function->loops };

		if (function->file != index)
			continue;
		consider_caller(&code, &function->caller);
		if (judge(search, &code, function->libraries.member)) {
			consider_caller(&rest, code.surest_caller);
			search->compiled_ns -= code.time.ns;
			code_time_add(&rest.time, &code.time);
		}
	}
	/* Before the first answer, all of a file would pass for one function. */
	if (file->path)
		judge(search, &rest, file->libraries.member);
	else if (!file->libraries.member)
		search->compiled_ns += rest.time.ns;
}

/* Over the narrowest arithmetic that the code has much of. */
static double width_factor(const struct code_time *time, const struct vector_unit *unit)
{
	uint64_t arithmetic_ns = code_time_arithmetic(time);
	enum code_trait width = CODE_SCALAR;

	while (width < CODE_512 && !takes(time, width, WIDTH_SHARE, arithmetic_ns))
		width++;
	/* Vectorising also shortens chains of dependent operations, as an FMA does. */
	if (width == CODE_SCALAR)
		return 2.0 * unit->bits / (takes(time, CODE_SINGLE, 0.5, arithmetic_ns) ? 32 : 64);
	return (double)unit->bits / bits_of(width) *
	       (unit->fuses && !takes(time, CODE_FUSED, WIDTH_SHARE, arithmetic_ns) ? 2 : 1);
}

/* How many times faster the code itself could be. */
static double factor_of(const struct gain *gain, const struct vector_unit *unit)
{
	switch (gain->reason) {
	case REASON_SLOW_LIBRARY:
		return gain->library->gain *
		       exp2(unit->level - MAX(gain->library->built_for, BUILT_FOR_SSE));
	case REASON_SCALAR_LIBM: /* Its functions for floats compute in doubles, and look alike. */
		return 2.0 * unit->bits / 32;
	case REASON_X87:
		return X87_FACTOR * 2.0 * unit->bits / 64;
	case REASON_UNOPTIMISED:
		return HEADROOM * gain->next.factor;
	default:
		if (gain->next.step == STEP_SWAP_LOOPS)
			return HEADROOM * gain->next.factor;
		return width_factor(&gain->time, unit);
	}
}

/* The hottest function of a file, or for NULL of all files that their owner builds. */
static const struct timed_function *hottest_own(const struct search *search,
						const struct timed_file *only)
{
	const struct timed_function *hottest = NULL;

	for (size_t i = 0; i < search->times->function_count; i++) {
		const struct timed_function *function = &search->times->functions[i];
		const struct timed_file *file = &search->times->files[function->file];

		if ((only ? file == only : !file->libraries.member && !file->installed) &&
		    (!hottest || function->time.ns > hottest->time.ns))
			hottest = function;
	}
	return hottest;
}

/* For libm, the code to change is its caller. That is taken to be the user's own if their code has
 * more time than installed code and interpreters. */
static struct next_step own_step(const struct search *search, const struct gain *gain)
{
	bool is_libm = gain->reason == REASON_SCALAR_LIBM;
	const struct timed_function *function = is_libm ? hottest_own(search, NULL) : gain->function ?: hottest_own(search, gain->file);
	struct own_code code = { gain->reason, .time = &gain->time, .loops = &gain->loops };

	code.is_jitted = file_is_interpreted(gain->file);
	if (code.is_jitted)
		return gain->function
			       ? next_step_for_jit(&code, gain->function->compiler->scalar_advice,
						   search->unit)
			       : (struct next_step){ .step = STEP_NONE };
	if (is_libm ? 2 * search->installed_ns + search->interpreted_ns > search->compiled_ns
		    : gain->file->installed)
		return (struct next_step){ .step = STEP_NONE };
	if (function) {
		const char *file = string_get(search->strings, function->site.file);

		code.language = source_language_of(
			string_get(search->strings, function->site.symbol), file);
		code.is_borrowed =
			code.language != SOURCE_RUST &&
			source_is_installed(string_get(search->strings, function->name), file);
	}
	return next_step_for(&code, search->unit);
}

/* The loop that calls libm speeds up with it. */
static double time_of_libm_callers(const struct search *search, double libm_ns)
{
	double ns = 0;

	for (size_t i = 0; i < search->times->function_count; i++) {
		const struct timed_function *function = &search->times->functions[i];

		if (!function->libraries.member && loop_has(&function->loops, LOOP_CALLS))
			ns += (double)function->time.ns;
	}
	return MIN((double)search->compiled_ns, MAX(ns, LOOP_PER_CALL * libm_ns));
}

static double amdahl(double share, double factor)
{
	return 1 / (1 - share + share / factor);
}

/* Returns whether it is worth listing. */
static bool weigh(const struct search *search, struct gain *gain)
{
	double ns = (double)gain->time.ns, total_ns = (double)search->times->total.ns;

	if (gain->time.samples < SAMPLES_MIN || ns < SHARE_MIN * total_ns)
		return false;
	gain->next = gain->library
			     ? (struct next_step){ STEP_LIBRARY, .factor = WIDER_BUILD_FACTOR }
			     : own_step(search, gain);
	if (gain->ns_after > 0)
		gain->next.factor = gain->ns_before / gain->ns_after;
	gain->at_most = gain->likely = 1;
	if (!step_helps(gain->next.step))
		return gain->next.step != STEP_NONE && ns >= NO_HELP_SHARE_MIN * total_ns;

	if (gain->reason == REASON_SCALAR_LIBM)
		ns += time_of_libm_callers(search, ns);
	gain->at_most = amdahl(function_times_share_at_most(search->times, ns),
			       factor_of(gain, search->unit));
	gain->likely = MIN(amdahl(ns / total_ns, gain->next.factor), gain->at_most);
	return gain->next.is_untested ? ns >= UNTESTED_SHARE_MIN * total_ns
				      : gain->likely >= LIKELY_GAIN_MIN;
}

static int likelier_first(const void *left, const void *right)
{
	const struct gain *a = left, *b = right;

	if (a->likely != b->likely)
		return a->likely < b->likely ? 1 : -1;
	return (a->time.ns < b->time.ns) - (a->time.ns > b->time.ns);
}

size_t gains_find(const struct function_times *times, const struct vector_unit *unit,
		  const struct string_table *strings, struct gain gains[static GAINS_MAX])
{
	struct search search = { .times = times, .unit = unit, .strings = strings, .gains = gains };
	size_t count = 0;

	if (times->total.samples < PROCESS_SAMPLES_MIN || times->total.ns == 0)
		return 0;
	search.slow = slow_libraries_in_use(times, unit);
	for (unsigned file = 0; file < times->file_count; file++) {
		uint64_t before_ns = search.compiled_ns;

		search_file(&search, file);
		if (times->files[file].installed)
			search.installed_ns += search.compiled_ns - before_ns;
	}
	for (size_t i = 0; i < search.count; i++)
		if (weigh(&search, &gains[i]))
			gains[count++] = gains[i];
	qsort(gains, count, sizeof(*gains), likelier_first);
	return count;
}
