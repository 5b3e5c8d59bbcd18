#include "daemon/profiles/forecast.h"

#include <math.h>

/* What a core can begin in one cycle, at any width. It holds for Haswell, Zen 2 and later. */
#define ARITHMETIC_PER_CYCLE 2.0
#define LOADS_PER_CYCLE 2.0
#define STORES_PER_CYCLE 1.0
#define INSTRUCTIONS_PER_CYCLE 4.0
#define INSTRUCTIONS_TO_LOOP 2

#define CYCLES_TO_ADD 3
#define CYCLES_TO_FUSE 4
#define CYCLES_TO_ENTER 6 /* To check for overlap, and choose a loop by the length. */

/* The core looks far enough ahead to work on two runs of a loop that has fewer passes than this. */
#define OVERLAPPING_PASSES 16

/* malloc() aligns to 16 bytes. A vector that straddles two cache lines takes two accesses. */
#define ALIGNED_BYTES 16
#define CACHE_LINE_BYTES 64.0

/* A vector function of libm takes this many times as long as the scalar one. */
#define VECTOR_CALL_COST 1.8

/* Small matrices are far from the peak. Where one run of the inner loop has this many
 * multiplications now, a tuned product has half of its full speed. */
#define HALF_SPEED_LENGTH 24

static double arithmetic_of(const struct loop_notes *notes, const struct vector_unit *unit)
{
	double added = loop_figure(notes, WORK_ADDED);
	double multiplied = loop_figure(notes, WORK_MULTIPLIED);

	return (unit->fuses ? fmax(added, multiplied) : added + multiplied) +
	       loop_figure(notes, WORK_OTHER);
}

static double accesses_per_vector(double bytes)
{
	return 1 + fmax(bytes - ALIGNED_BYTES, 0) / CACHE_LINE_BYTES;
}

/* From here on, times are shares of the time that the loop takes now. */
static double time_in_core(const struct loop_notes *notes, double bytes, unsigned partial_sums,
			   const struct vector_unit *unit)
{
	double arithmetic = arithmetic_of(notes, unit) / bytes;
	double loads = loop_figure(notes, WORK_LOADED) / bytes;
	double stores = loop_figure(notes, WORK_STORED) / bytes;
	double passes = loop_figure(notes, FIGURE_PASSES) *
			loop_figure(notes, FIGURE_OPERAND_BYTES) / bytes;
	bool sum_fuses = unit->fuses && loop_figure(notes, WORK_MULTIPLIED) > 0;
	bool sums_overlap = passes < OVERLAPPING_PASSES * loop_figure(notes, FIGURE_ENTRIES);
	const double limits[] = {
		arithmetic / ARITHMETIC_PER_CYCLE,
		loop_figure(notes, WORK_DIVIDED) / fmin(bytes, unit->divider_bits / 8.0),
		accesses_per_vector(bytes) * (loads / LOADS_PER_CYCLE + stores / STORES_PER_CYCLE),
		(arithmetic + loads + stores + INSTRUCTIONS_TO_LOOP * passes) /
			INSTRUCTIONS_PER_CYCLE,
		loop_figure(notes, WORK_SUMMED) / bytes / partial_sums / (sums_overlap ? 2 : 1) *
			(sum_fuses ? CYCLES_TO_FUSE : CYCLES_TO_ADD),
		loop_has(notes, LOOP_RECURS) ? loop_figure(notes, FIGURE_CHAIN_CYCLES) : 0,
	};
	double time = 0;

	for (size_t i = 0; i < ARRAY_LEN(limits); i++)
		time = fmax(time, limits[i]);
	return time;
}

/* A vector loop has to be set up. At its end, about a quarter of a vector is done as before, and
 * the lanes of a sum are added up. */
static double time_at_ends(const struct loop_notes *notes, double bytes)
{
	double entries = loop_figure(notes, FIGURE_ENTRIES);
	double lanes = bytes / loop_figure(notes, FIGURE_LANE_BYTES);
	double passes_left = bytes / loop_figure(notes, FIGURE_OPERAND_BYTES) / 4;

	return entries * (CYCLES_TO_ENTER + (loop_has(notes, LOOP_SUMS) ? lanes : 0) +
			  passes_left / loop_figure(notes, FIGURE_PASSES));
}

/* Beside the hottest loop there is code that will gain as much, and code that will gain nothing. It
 * is given the geometric mean. */
static double with_other_code(const struct loop_notes *notes, double time)
{
	double share = loop_figure(notes, FIGURE_SHARE);

	return fmax(1 / (share * time + (1 - share) * sqrt(time)), 1);
}

double forecast_loop(const struct loop_notes *notes, struct new_loop loop,
		     const struct vector_unit *unit)
{
	double bytes = loop.bits ? loop.bits / 8.0 : loop_figure(notes, FIGURE_LANE_BYTES);

	if (loop_figure(notes, FIGURE_LANE_BYTES) == 0)
		return 1;

	double time = time_in_core(notes, bytes, loop.partial_sums, unit) +
		      (loop.bits ? time_at_ends(notes, bytes) : 0);

	return with_other_code(notes, fmax(time, loop_fetching_share(notes)));
}

double forecast_vector_libm(const struct loop_notes *notes, unsigned bits)
{
	double lane_bytes = loop_figure(notes, FIGURE_LANE_BYTES) ?: sizeof(double);
	double time = VECTOR_CALL_COST * lane_bytes / (bits / 8.0);

	return fmax(1 / fmax(time, loop_fetching_share(notes)), 1);
}

double forecast_matrix_product(const struct loop_notes *notes, double peak_share,
			       const struct vector_unit *unit)
{
	double work = loop_figure(notes, WORK_ADDED) + loop_figure(notes, WORK_MULTIPLIED);
	double peak = ARITHMETIC_PER_CYCLE * (unit->fuses ? 2 : 1) * unit->bits / 8;
	double length = loop_figure(notes, WORK_MULTIPLIED) /
			loop_figure(notes, FIGURE_LANE_BYTES) / loop_figure(notes, FIGURE_ENTRIES);
	double reached = peak_share * peak * length / (length + HALF_SPEED_LENGTH);

	return work > 0 ? fmax(reached / (work * loop_figure(notes, FIGURE_SHARE)), 1) : 1;
}
