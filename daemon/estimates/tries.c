#include "daemon/estimates/tries.h"

#include <vecmond/array.h>
#include <vecmond/hash.h>

#define TRIES_FOR_A_REFUSAL 6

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

struct try try_of(const struct gap_samples *samples, const struct replay_result *result,
		  uint64_t process)
{
	struct try try = { .place = code_place_of(&samples->location, process),
			   .process = process,
			   .counted = result->outcome == REPLAY_COUNTED };
	double figures[RATE_FIGURES] = { [OPERATION_INSTRUCTIONS] =
						 (double)result->total.instructions,
					 [OPERATION_BYTES] = (double)result->total.bytes };
	uint64_t ran_ns = 0;

	if (!try.counted)
		return try;
	for (size_t i = 1; i < REPLAY_SAMPLES; i++)
		ran_ns += samples->samples[i].state.ran_ns;
	try.loops = loop_notes_of(result, samples->location.address, ran_ns);
	add_lanes(&result->total, figures);
	for (unsigned figure = 0; figure < RATE_FIGURES; figure++)
		try.per_second[figure] = (float)(figures[figure] / ns_to_seconds(ran_ns));
	return try;
}

void try_log_add(struct try_log *log, const struct try *try)
{
	if (log->kept == TRIES_KEPT || ARRAY_APPEND(log->tries, log->kept))
		log->tries[log->added++ % TRIES_KEPT] = *try;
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
	for (unsigned figure = 0; figure < RATE_FIGURES; figure++) {
		double value = try->per_second[figure];

		rate->sums[figure] += value;
		rate->squares[figure] += value * value;
	}
}

bool rate_is_trusted(const struct rate *rate)
{
	return rate->counted >= TRIES_FOR_A_RATE && 2 * rate->counted > rate->tries;
}

bool rate_is_decided(const struct rate *rate)
{
	return rate_is_trusted(rate) || rate->tries >= TRIES_FOR_A_REFUSAL;
}

double rate_mean(const struct rate *rate, unsigned figure)
{
	return rate->sums[figure] / rate->counted;
}

double rate_variance(const struct rate *rate, unsigned figure)
{
	double n = rate->counted, mean = rate_mean(rate, figure);
	double spread = MAX(rate->squares[figure] - n * mean * mean, 0) / (n - 1);
	/* A few tries can agree by chance. This is close to (Student's t / 2)², at 95%. */
	double caution = 1 + 2.6 / (n - 2.3);

	return caution * spread / n;
}
