#include "daemon/profiles/opportunities.h"

#include "daemon/profiles/gains.h"

#include <vecmond/snapshot.h>
#include <vecmond/text.h>

#include <string.h>

struct opportunity opportunity_of(const struct gain *gain, uint64_t total_ns,
				  const struct vector_unit *unit, struct string_table *strings)
{
	const struct timed_function *function = gain->function;
	bool is_one_function = function && function->time.ns >= gain->time.ns;
	char text[STRING_SIZE_MAX];

	if (gain->library)
		TEXT_COPY(text, gain->library->advice);
	else
		next_step_word(&gain->next, unit, text, sizeof(text));
	return (struct opportunity){
		.reason = gain->reason,
		.function = function ? function->name : 0,
		.object = gain->file->path,
		.advice = string_intern(strings, text),
		.caller = gain_caller(gain)->frame,
		.time_share = (double)gain->time.ns / (double)total_ns,
		.gain_at_most = gain->at_most,
		.gain_likely = gain->likely,
		.bound = is_one_function ? loop_bound(&function->loops) : BOUND_UNKNOWN,
		.flops_per_byte = is_one_function ? function->flops_per_byte : 0,
	};
}

static bool have_one_fix(const struct opportunity *a, const struct opportunity *b)
{
	/* The processes that crowd each other may each have been told a different count. */
	if (a->reason == REASON_OVERSUBSCRIBED)
		return b->reason == a->reason;

	/* Ranks and threads wait in different functions, and for one cause. */
	bool is_waiting = a->reason == REASON_SPIN || a->reason == REASON_IMBALANCE;

	return a->reason == b->reason && ((a->function == b->function && a->object == b->object) ||
					  (is_waiting && a->advice == b->advice));
}

static void take_words(struct opportunity *sum, const struct opportunity *term)
{
	sum->function = term->function;
	sum->object = term->object;
	sum->advice = term->advice;
	if (frame_is_known(&term->caller))
		sum->caller = term->caller;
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
			sum->gain_at_most = sum->gain_likely = 1;
		}
		if (term->reason == REASON_OVERSUBSCRIBED &&
		    weight * term->time_share > sum->time_share)
			take_words(sum, term);
		if (!frame_is_known(&sum->caller))
			sum->caller = term->caller;
		/* Processes may have been seen to different depths. The better informed one speaks.
		 */
		if (sum->bound == BOUND_UNKNOWN && term->bound != BOUND_UNKNOWN) {
			sum->bound = term->bound;
			sum->advice = term->advice;
		}
		sum->flops_per_byte = sum->flops_per_byte ?: term->flops_per_byte;
		sum->time_share += weight * term->time_share;
		sum->gain_likely = 1 / (1 / sum->gain_likely - weight * opportunity_saving(term));
		sum->gain_at_most =
			1 / (1 / sum->gain_at_most - weight * (1 - 1 / term->gain_at_most));
	}
}

static int larger_gain_first(const void *left, const void *right)
{
	const struct opportunity *a = left, *b = right;

	if (opportunity_saving(a) != opportunity_saving(b))
		return opportunity_saving(a) < opportunity_saving(b) ? 1 : -1;
	return (a->time_share < b->time_share) - (a->time_share > b->time_share);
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
