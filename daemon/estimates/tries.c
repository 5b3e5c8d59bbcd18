#include "daemon/estimates/tries.h"

#include <vecmond/array.h>
#include <vecmond/hash.h>

#include <string.h>

/* Where calls are much shorter than a gap, replay takes a later call for the same one. About one
 * such try in four passes by chance, with far too low a count. So failures beyond the end of a
 * call are excused only on this many counts, with at most a third as many failures within a call.
 */
#define COUNTS_FOR_AN_EXCUSE 4

/* Code with short phases, such as a triangular solve, fails in about half of its tries, because the
 * two gaps really differ. Many counts show that they are no chance. */
#define FAILED_SHARE_MAX 0.5
#define MANY_COUNTS 6
#define FAILED_SHARE_MAX_OF_MANY 0.65

#define HOPELESS_FAILURES_WITHIN_CALL 6
#define HOPELESS_TRIES 24 /* With no more than one count within a call. */

#define SAME_CODE_BYTES 2048 /* Places that are this close are probably in one function. */

struct code_place code_place_of(const struct code_location *location, uint64_t process)
{
	if (location->mapping == MAPPING_FILE)
		return (struct code_place){ hash_string(HASH_START, location->name),
					    location->offset };
	return (struct code_place){ process, location->address };
}

static void add_lanes(const struct replay_counts *counts, double figures[static RATE_FIGURES])
{
	static const enum operation operations[REPLAY_CLASSES] = { [CLASS_FP_ADD] = OPERATION_ADDS,
								   [CLASS_FP_MUL] = OPERATION_MULS,
								   [CLASS_FP_FMA] = OPERATION_FMAS,
								   [CLASS_FP_DIV] =
									   OPERATION_DIVS };

	for (enum instruction_class class = 0; class < REPLAY_CLASSES; class ++)
		for (enum element element = 0; element < ELEMENT_COUNT; element++) {
			double lanes = (double)counts->lanes[class][element];
			double flops = class == CLASS_FP_FMA ? 2 * lanes : lanes;

			figures[operations[class]] += lanes;
			figures[OPERATION_FLOPS] += flops;
			figures[RATE_PEAK_FLOPS] += element < ELEMENT_F64 ? flops / 2 : flops;
		}
}

static void set_rates(struct try *try, const struct replay_counts *counts, uint64_t ran_ns)
{
	double figures[RATE_FIGURES] = { [OPERATION_INSTRUCTIONS] = (double)counts->instructions,
					 [OPERATION_BYTES] = (double)counts->bytes };

	add_lanes(counts, figures);
	for (unsigned figure = 0; figure < RATE_FIGURES; figure++)
		try->per_second[figure] = (float)(figures[figure] / ns_to_seconds(ran_ns));
}

struct try try_of(const struct gap_samples *samples, const struct replay_result *result,
		  uint64_t process)
{
	struct try try = { .place = code_place_of(&samples->location, process),
			   .process = process,
			   .counted = result->outcome == REPLAY_COUNTED,
			   .within_call = result->within_call,
			   .needs_more_steps =
				   result->within_call && result->steps >= REPLAY_STEPS_DEFAULT,
			   .has_first_half = result->has_first_half };
	uint64_t first_ns = samples->samples[1].state.ran_ns;
	uint64_t ran_ns = first_ns + samples->samples[2].state.ran_ns;

	if (try.has_first_half)
		set_rates(&try, &result->gaps[0], first_ns);
	if (try.counted)
		set_rates(&try, &result->total, ran_ns);
	if (result->loop.found)
		try.loops =
			loop_notes_of(result, samples->location.address,
				      try.has_first_half ? first_ns : ran_ns, core_speeds_here());
	return try;
}

static bool are_alike(const struct try *a, const struct try *b)
{
	return a->place.file == b->place.file && a->counted == b->counted &&
	       a->place.offset - b->place.offset + SAME_CODE_BYTES < 2 * SAME_CODE_BYTES;
}

static size_t least_needed(const struct try_log *log)
{
	for (size_t old = 0; old < log->kept / 2; old++) {
		unsigned newer = 0;

		for (size_t i = old + 1; i < log->kept; i++)
			newer += are_alike(&log->tries[old], &log->tries[i]);
		if (newer >= TRIES_IN_A_RATE)
			return old;
	}
	return 0;
}

void try_log_add(struct try_log *log, const struct try *try)
{
	if (log->kept == TRIES_KEPT) {
		size_t old = least_needed(log);

		memmove(&log->tries[old], &log->tries[old + 1],
			(TRIES_KEPT - 1 - old) * sizeof(*try));
	} else if (!ARRAY_APPEND(log->tries, log->kept)) {
		return;
	}
	log->tries[log->kept - 1] = *try;
	log->added++;
}

void try_log_done(struct try_log *log)
{
	free(log->tries);
}

void rate_add(struct rate *rate, const struct try *try)
{
	rate->tries++;
	loop_notes_add(&rate->loops, &try->loops);
	rate->counted += try->counted;
	rate->counted_within_call += try->within_call && try->counted;
	rate->failed_within_call += try->within_call && !try->counted;
	rate->needs_more_steps |= try->needs_more_steps;
	rate->cost_ns += try->cost_ns;
	rate->halves += try->has_first_half;

	struct rate_sums *sums = try->counted ? &rate->of_counted : &rate->of_halves;

	for (unsigned figure = 0; figure < RATE_FIGURES; figure++) {
		double value = try->per_second[figure];

		sums->values[figure] += value;
		sums->squares[figure] += value * value;
	}
}

static bool has_excuse(const struct rate *rate)
{
	return rate->counted_within_call >= COUNTS_FOR_AN_EXCUSE &&
	       rate->counted_within_call >= 3 * rate->failed_within_call &&
	       2 * rate->counted_within_call > rate->counted;
}

double rate_failed_share(const struct rate *rate)
{
	unsigned failed = has_excuse(rate) ? rate->failed_within_call : rate->tries - rate->counted;

	return (double)failed / MAX(failed + rate->counted, 1);
}

bool rate_is_trusted(const struct rate *rate)
{
	bool has_many = rate->counted >= MANY_COUNTS;

	return rate->counted >= TRIES_FOR_A_RATE &&
	       rate_failed_share(rate) < (has_many ? FAILED_SHARE_MAX_OF_MANY : FAILED_SHARE_MAX);
}

bool rate_fails_beyond_calls(const struct rate *rate)
{
	unsigned failed_beyond = rate->tries - rate->counted - rate->failed_within_call;

	return rate->counted > 0 && rate->counted == rate->counted_within_call &&
	       failed_beyond >= 2;
}

bool rate_is_hopeless(const struct rate *rate)
{
	return !rate_is_trusted(rate) &&
	       (rate->failed_within_call >= HOPELESS_FAILURES_WITHIN_CALL ||
		(rate->tries >= HOPELESS_TRIES && rate->counted_within_call <= 1));
}

/* The values that make up a rate. */
struct values {
	double count;
	double sum;
	double squares;
};

static struct values values_of(const struct rate *rate, unsigned figure)
{
	double halves_weight = has_excuse(rate) ? 1 : 0;

	return (struct values){
		rate->counted + halves_weight * rate->halves,
		rate->of_counted.values[figure] + halves_weight * rate->of_halves.values[figure],
		rate->of_counted.squares[figure] + halves_weight * rate->of_halves.squares[figure],
	};
}

double rate_mean(const struct rate *rate, unsigned figure)
{
	struct values values = values_of(rate, figure);

	return values.sum / values.count;
}

double rate_variance(const struct rate *rate, unsigned figure)
{
	struct values values = values_of(rate, figure);
	double n = values.count, mean = values.sum / n;
	double spread = MAX(values.squares - n * mean * mean, 0) / (n - 1);
	/* A few tries can agree by chance. This is close to (Student's t / 2)², at 95%. */
	double caution = 1 + 2.6 / (n - 2.3);

	return caution * spread / n;
}
