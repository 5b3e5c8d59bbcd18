#include "daemon/profiles/gains.h"

#include <math.h>

#define PROCESS_SAMPLES_MIN 40
#define SAMPLES_MIN 10
#define SHARE_MIN 0.05

/* With less arithmetic than this, a function's work is something else, such as interpreting. */
#define NUMERIC_SHARE 0.4

/* With less time than this, a width is only that of a loop's remainder. */
#define WIDTH_SHARE 0.1

#define UNOPTIMISED_FACTOR 20 /* Inlining alone gives C++ templates ten times and more. */
#define X87_FACTOR 4	      /* Over scalar doubles. */
#define SPIN_FACTOR 100	      /* It need take no time at all. */

/* sched_yield() runs mostly in the kernel, where samples have no address. */
#define KERNEL_PER_YIELD 20

/* A loop's own time for each unit in the libm function that it calls. That speeds up too. */
#define LOOP_PER_CALL 0.25

struct search {
	const struct function_times *times;
	const struct vector_unit *unit;
	library_set slow; /* The slow libraries that this process is proven to use. */
	uint64_t interpreted_ns;
	uint64_t compiled_ns; /* In code that belongs to no known library. */
	struct gain *gains;
	size_t count;
};

static bool takes(const struct code_time *time, enum code_trait trait, double share, uint64_t of_ns)
{
	return time->trait_ns[trait] > 0 && (double)time->trait_ns[trait] >= share * (double)of_ns;
}

static bool is_numeric(const struct code_time *time)
{
	return time->ns && (double)code_time_arithmetic(time) >= NUMERIC_SHARE * (double)time->ns;
}

static unsigned bits_of(enum code_trait width)
{
	return 64U << (width - CODE_SCALAR);
}

unsigned gains_suspect_traits(const struct vector_unit *unit)
{
	/* The reference BLAS is slow at 128 bits even where nothing is wider. */
	return 1U << CODE_X87 | 1U << CODE_SCALAR | 1U << CODE_128 |
	       (unsigned)(unit->bits > 256) << CODE_256 | 1U << CODE_UNOPTIMISED |
	       1U << CODE_PAUSES | 1U << CODE_YIELDS;
}

int library_lag(const struct library *library, const struct vector_unit *unit)
{
	return (int)unit->level - (int)library->built_for;
}

static library_set find_slow_libraries(const struct function_times *times,
				       const struct vector_unit *unit)
{
	library_set slow = 0;

	for (size_t i = 0; i < times->function_count; i++) {
		const struct timed_function *function = &times->functions[i];
		const struct code_time *time = &function->time;

		for (size_t entry = 0; is_numeric(time) && entry < library_count; entry++)
			if (function->libraries.kernel >> entry & 1 &&
			    library_lag(&libraries[entry], unit) > 0 &&
			    (libraries[entry].built_for != BUILT_FOR_SSE ||
			     takes(time, CODE_SSE, 0.5, code_time_arithmetic(time))))
				slow |= 1U << entry;
	}
	return slow;
}

/* The reason that the code itself shows, or REASON_COUNT. */
static enum reason reason_of(const struct code_time *time, const struct vector_unit *unit)
{
	uint64_t arithmetic_ns = code_time_arithmetic(time), narrow_ns = 0;

	if (takes(time, CODE_UNOPTIMISED, 0.5, time->ns))
		return REASON_UNOPTIMISED;
	if (!is_numeric(time))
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
		    gain->file == term.file && is_per_file(term.reason))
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
}

/* Takes the time that is spent waiting out of the code's, and returns it. */
static struct code_time take_spinning(const struct search *search, struct code_time *time)
{
	uint64_t yield_ns = time->trait_ns[CODE_YIELDS];
	uint64_t ns = MIN(time->trait_ns[CODE_PAUSES] + yield_ns, time->ns);
	uint64_t kernel_ns = MIN(search->times->kernel_ns, KERNEL_PER_YIELD * yield_ns);
	double samples_per_ns = ns ? (double)time->samples / (double)time->ns : 0;

	time->ns -= ns;
	time->samples -= (uint64_t)(samples_per_ns * (double)ns);
	return (struct code_time){ .samples = (uint64_t)(samples_per_ns * (double)(ns + kernel_ns)),
				   .ns = ns + kernel_ns };
}

/* Returns whether the code was light, and is left to be judged with the rest of its file. */
static bool judge(struct search *search, struct gain *code, library_set member)
{
	struct gain spin = *code;

	spin.reason = REASON_SPIN;
	spin.time = take_spinning(search, &code->time);
	if (spin.time.ns)
		add(search, spin);

	code->library = libraries_find(member & search->slow, ROLE_SLOW);
	if (code->library)
		code->reason = REASON_SLOW_LIBRARY;
	else if (libraries_find(member, ROLE_LIBM))
		code->reason = REASON_SCALAR_LIBM;
	else if (libraries_find(member, ROLE_SETTLED))
		return false;
	else
		code->reason = reason_of(&code->time, search->unit);

	if (code->reason == REASON_COUNT || !is_per_file(code->reason)) {
		search->compiled_ns += code->time.ns;
		if (code->function &&
		    (!code->function->name ||
		     (double)code->time.ns < SHARE_MIN * (double)search->times->ns))
			return true;
	}
	if (code->reason != REASON_COUNT)
		add(search, *code);
	return false;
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
		return;
	}
	for (size_t i = 0; i < times->function_count; i++) {
		const struct timed_function *function = &times->functions[i];
		struct gain code = { .file = file,
				     .function = function,
				     .surest_caller = &file->caller,
				     .time = function->time };

		if (function->file != index)
			continue;
		consider_caller(&code, &function->caller);
		if (judge(search, &code, function->libraries.member)) {
			consider_caller(&rest, code.surest_caller);
			search->compiled_ns -= code.time.ns;
			code.time.trait_ns[CODE_PAUSES] = code.time.trait_ns[CODE_YIELDS] = 0;
			code_time_add(&rest.time, &code.time);
		}
	}
	/* Before the first answer, all of a file would pass for one function. */
	if (file->path)
		judge(search, &rest, file->libraries);
	else if (!file->libraries)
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
		return UNOPTIMISED_FACTOR;
	case REASON_SPIN:
		return SPIN_FACTOR;
	default:
		return width_factor(&gain->time, unit);
	}
}

/* The upper end of Wilson's interval, at two standard errors. */
static double share_at_most(const struct function_times *times, double ns)
{
	double share = MIN(ns / (double)times->ns, 1), seconds = ns_to_seconds(times->ns);
	double n = seconds * seconds / times->squares;

	return (share + 2 / n + 2 * sqrt(share * (1 - share) / n + 1 / (n * n))) / (1 + 4 / n);
}

static bool bound(const struct search *search, struct gain *gain)
{
	double ns = (double)gain->time.ns;

	if (gain->time.samples < SAMPLES_MIN || ns < SHARE_MIN * (double)search->times->ns)
		return false;
	if (gain->reason == REASON_SCALAR_LIBM) {
		/* Then its likely caller is the interpreter, whose loops are not the user's. */
		if (search->interpreted_ns > search->compiled_ns)
			return false;
		ns += MIN((double)search->compiled_ns, LOOP_PER_CALL * ns);
	}

	double share = share_at_most(search->times, ns);
	gain->at_most = 1 / (1 - share + share / factor_of(gain, search->unit));
	return true;
}

static int larger_first(const void *left, const void *right)
{
	const struct gain *a = left, *b = right;

	return (a->at_most < b->at_most) - (a->at_most > b->at_most);
}

size_t gains_find(const struct function_times *times, const struct vector_unit *unit,
		  struct gain gains[static GAINS_MAX])
{
	struct search search = { .times = times, .unit = unit, .gains = gains };
	size_t count = 0;

	if (times->samples < PROCESS_SAMPLES_MIN || times->ns == 0)
		return 0;
	search.slow = find_slow_libraries(times, unit);
	for (unsigned file = 0; file < times->file_count; file++)
		search_file(&search, file);
	for (size_t i = 0; i < search.count; i++)
		if (bound(&search, &gains[i]))
			gains[count++] = gains[i];
	qsort(gains, count, sizeof(*gains), larger_first);
	return count;
}
