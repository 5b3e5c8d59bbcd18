#include "daemon/profiles/opportunities.h"

#include "daemon/profiles/gains.h"

#include <vecmond/snapshot.h>
#include <vecmond/text.h>

#include <string.h>

/* -Ofast would do several of these, but it also assumes that there are no NaNs. */
static const struct {
	const char *before_flags;
	const char *after_flags; /* NULL if the advice names no flags for the CPU. */
} advice[REASON_COUNT] = {
	[REASON_SCALAR] = { "Build with -O3 ",
			    ". A sum also needs #pragma omp simd reduction and -fopenmp-simd, and "
			    "sqrt() needs -fno-math-errno. A loop that waits for memory gains "
			    "little." },
	[REASON_NARROW] = { "Build with -O3 ",
			    ", or use a build that chooses its code at run time. Results can "
			    "change in the last bit. A loop that waits for memory gains little." },
	[REASON_SCALAR_LIBM] = { "Use a vector libm, such as libmvec or SLEEF. For libmvec, "
				 "declare the function with __attribute__((simd(\"notinbranch\"))) "
				 "and build its caller with -O3 -fno-math-errno ",
				 "." },
	[REASON_X87] = { "Use double for long double if its precision will do, and build with -O3 ",
			 ". A 32-bit program needs -mfpmath=sse." },
	[REASON_UNOPTIMISED] = { "Build with -O2. With CMake, set CMAKE_BUILD_TYPE=Release.",
				 NULL },
};

struct opportunity opportunity_of(const struct gain *gain, uint64_t total_ns,
				  const struct vector_unit *unit, struct string_table *strings)
{
	const struct timed_function *function = gain->function;
	const char *after_flags = advice[gain->reason].after_flags;
	char text[STRING_SIZE_MAX];

	TEXT_FORMAT(text, "%s%s%s",
		    gain->library ? gain->library->advice : advice[gain->reason].before_flags,
		    after_flags ? unit->flags : "", after_flags ?: "");
	return (struct opportunity){
		.reason = gain->reason,
		.function = function ? function->name : 0,
		.object = gain->file->path,
		.advice = string_intern(strings, text),
		.caller = gain_caller(gain)->frame,
		.time_share = (double)gain->time.ns / (double)total_ns,
		.gain_at_most = gain->at_most,
	};
}

static bool have_one_fix(const struct opportunity *a, const struct opportunity *b)
{
	/* Ranks and threads wait in different functions, and for one cause. */
	bool is_waiting = a->reason == REASON_SPIN || a->reason == REASON_IMBALANCE ||
			  a->reason == REASON_OVERSUBSCRIBED;

	return a->reason == b->reason && ((a->function == b->function && a->object == b->object) ||
					  (is_waiting && a->advice == b->advice));
}

/* Shares of time add up, and so do the shares that would be saved. */
static void add_weighted(struct opportunity list[], size_t *count,
			 const struct opportunities *terms, double weight)
{
	for (const struct opportunity *term = terms->items; term < terms->items + terms->count;
	     term++) {
		struct opportunity *sum = list;

		while (sum < list + *count && !have_one_fix(sum, term))
			sum++;
		if (sum == list + *count) {
			list[(*count)++] = *term;
			sum->time_share = 0;
			sum->gain_at_most = 1;
		}
		if (!frame_is_known(&sum->caller))
			sum->caller = term->caller;
		sum->time_share += weight * term->time_share;
		sum->gain_at_most =
			1 / (1 / sum->gain_at_most - weight * (1 - 1 / term->gain_at_most));
	}
}

static int larger_gain_first(const void *left, const void *right)
{
	const struct opportunity *a = left, *b = right;

	return (a->gain_at_most < b->gain_at_most) - (a->gain_at_most > b->gain_at_most);
}

void opportunities_insert(struct opportunities *list, const struct opportunity *opportunity)
{
	struct opportunity all[OPPORTUNITIES_MAX + 1];

	memcpy(all, list->items, list->count * sizeof(*all));
	all[list->count] = *opportunity;
	qsort(all, list->count + 1, sizeof(*all), larger_gain_first);
	list->count = MIN(list->count + 1, OPPORTUNITIES_MAX);
	memcpy(list->items, all, list->count * sizeof(*all));
}

void opportunities_add(struct opportunities *sum, uint64_t sum_ns, const struct opportunities *term,
		       uint64_t term_ns)
{
	struct opportunity list[2 * OPPORTUNITIES_MAX];
	size_t count = 0;

	if (term_ns == 0)
		return;

	double weight = (double)term_ns / (double)(sum_ns + term_ns);
	add_weighted(list, &count, sum, 1 - weight);
	add_weighted(list, &count, term, weight);
	qsort(list, count, sizeof(*list), larger_gain_first);
	sum->count = MIN(count, OPPORTUNITIES_MAX);
	memcpy(sum->items, list, sum->count * sizeof(*list));
}

struct opportunities opportunities_of_all(const struct snapshot *snapshot)
{
	struct opportunities sum = { .count = 0 };
	uint64_t sum_ns = 0;

	for (size_t i = 0; i < snapshot->process_count; i++) {
		const struct process_record *process = &snapshot->processes[i];
		uint64_t ns = mix_total(&process->mix);

		opportunities_add(&sum, sum_ns, &process->opportunities, ns);
		sum_ns += ns;
	}
	return sum;
}
