#include "daemon/estimates/reckoning.h"

#include "daemon/profiles/vector_unit.h"
#include "daemon/profiles/waiting.h"

#include <math.h>

/* A standard error, as a share, that more tries do not lessen: the interrupt's share of a gap is
 * known only roughly, and so is what it does to the caches. */
#define METHOD_ERROR 0.035

/* Tries fail unevenly. The part of a function that fails is taken to differ by this share from the
 * part that was counted, as a standard error. */
#define FAILED_PART_ERROR 0.2

/* A function with this share of the time and no try is unlike the rest: it may enter the kernel too
 * often for gap samples. It gets no pool's rate. */
#define POOLED_UNTRIED_SHARE_MAX 0.1

/* With this many tries, code is judged by itself, and is no longer part of a pool. */
#define TRIES_TO_STAND_ALONE 6

/* Code with less floating-point time than this does next to no FLOPs of its own. */
#define NO_ARITHMETIC_SHARE 0.2

/* A short function with wide vectors can do half of the FLOPs in a twentieth of the time. Until
 * tries have counted it, this share of what its lanes could do is a standard error of the total. */
#define UNCOUNTED_PEAK_ERROR 0.15
#define UNCONFIRMED_ERROR 0.5 /* The same, of what one or two counts suggest. */

struct span {
	double seconds;
	double float_seconds;
};

/* Time that gets one rate, and the tries that make this rate. */
struct stratum {
	struct rate rate;
	unsigned fresh_tries; /* Made since time was last settled. */
	struct span open;
	struct span recent;
	bool is_pool;
};

struct walk {
	struct reckoning *reckoning;
	const struct try_log *log;
	struct function_times *times;
	bool settle;
	bool try_used[TRIES_KEPT]; /* By age. */
	bool function_done[TIMED_FUNCTIONS_MAX];
	bool file_done[TIMED_FILES_MAX];
	struct reckoned open;
	struct reckoned recent;
	/* Of functions with too few counts for a rate: the open time of those with none, times
	 * their lanes, and the FLOPs that the few counts of the others suggest. */
	double uncounted_lane_seconds;
	double unconfirmed_flops;
};

static struct code_place place_in(const struct reckoning *reckoning,
				  const struct function_times *times, unsigned file,
				  uint64_t address)
{
	struct code_location location = function_times_locate(times, file, address);

	return code_place_of(&location, reckoning->process);
}

static void offer_try(struct stratum *stratum, const struct reckoning *reckoning,
		      const struct try_log *log, size_t age)
{
	bool fresh = age < log->added - reckoning->settled_tries;

	if (!fresh && stratum->rate.counted + stratum->rate.failed_within_call >= TRIES_IN_A_RATE)
		return;
	stratum->fresh_tries += fresh;
	rate_add(&stratum->rate, try_log_at(log, age));
}

/* Marks the ages of all tries in the function. */
static struct stratum function_stratum(const struct reckoning *reckoning, const struct try_log *log,
				       const struct function_times *times,
				       const struct timed_function *function,
				       bool inside[static TRIES_KEPT])
{
	struct code_place start = place_in(reckoning, times, function->file, function->start);
	struct stratum stratum = { 0 };

	for (size_t age = 0; age < log->kept; age++) {
		struct code_place place = try_log_at(log, age)->place;

		inside[age] = place.file == start.file &&
			      place.offset - start.offset < function->end - function->start;
		if (inside[age])
			offer_try(&stratum, reckoning, log, age);
	}
	return stratum;
}

struct rate reckoning_rate_of(const struct reckoning *reckoning, const struct try_log *log,
			      const struct function_times *times,
			      const struct timed_function *function)
{
	bool inside[TRIES_KEPT] = { false };

	return function_stratum(reckoning, log, times, function, inside).rate;
}

static void add_time(struct stratum *stratum, const struct code_time *time)
{
	double open = ns_to_seconds(time->ns - time->settled_ns);
	double recent = time->recent_ns / (double)NS_PER_S;
	double float_share = code_time_is_numeric(time) ? 1
							: (double)code_time_arithmetic(time) /
								  (double)MAX(time->ns, 1);

	stratum->open.seconds += open;
	stratum->open.float_seconds += open * float_share;
	stratum->recent.seconds += recent;
	stratum->recent.float_seconds += recent * float_share;
}

/* A try that falls in a routine for copying often takes in some of the kernel beside it. The
 * kernel's own tries take in as much copying, and so show too low a rate. The two cancel only if
 * these FLOPs count, even where most tries have failed. */
static void add_flops_of_neighbours(struct reckoned *sum, const struct rate *rate, double seconds)
{
	double seconds_a_try = seconds / MAX(rate->tries, 1);

	for (unsigned figure = 0; figure < RATE_FIGURES; figure++) {
		if (figure == OPERATION_INSTRUCTIONS || figure == OPERATION_BYTES)
			continue;
		sum->counts[figure] += seconds_a_try * rate->of_counted.values[figure];
		sum->variances[figure] +=
			seconds_a_try * seconds_a_try * rate->of_counted.squares[figure];
	}
}

/* A function is taken to be the same throughout. A pool is not, so only the share of it whose tries
 * gave a count is covered. */
static void add_stratum(struct reckoned *sum, const struct stratum *stratum, struct span span,
			double reuse)
{
	const struct rate *rate = &stratum->rate;

	sum->float_seconds += span.float_seconds;
	if (!rate_is_trusted(rate)) {
		if (span.float_seconds < NO_ARITHMETIC_SHARE * span.seconds)
			add_flops_of_neighbours(sum, rate, span.seconds);
		return;
	}

	double covered = stratum->is_pool ? (double)rate->counted / rate->tries : 1;
	double seconds = covered * span.seconds;
	double doubt = FAILED_PART_ERROR * rate_failed_share(rate);

	sum->covered_seconds += covered * span.float_seconds;
	sum->replayed_seconds += seconds;
	for (unsigned figure = 0; figure < RATE_FIGURES; figure++) {
		double count = seconds * rate_mean(rate, figure);

		sum->counts[figure] += count;
		sum->squared_rates[figure] += count * rate_mean(rate, figure);
		sum->variances[figure] += reuse * (seconds * seconds * rate_variance(rate, figure) +
						   count * count * doubt * doubt);
	}
}

static bool stands_alone(const struct rate *rate)
{
	return rate_is_trusted(rate) || rate->tries >= TRIES_TO_STAND_ALONE;
}

/* Until the log is full, the functions of a pool have a good chance of rates of their own. */
static bool settles(const struct walk *walk, const struct stratum *stratum)
{
	return walk->settle && (!stratum->is_pool || walk->log->kept == TRIES_KEPT) &&
	       (rate_is_trusted(&stratum->rate) || rate_is_hopeless(&stratum->rate));
}

/* Returns whether its time has been settled. Old tries serve again and again, and their error does
 * not average out, so they weigh more in what is settled. */
static bool reckon_stratum(struct walk *walk, const struct stratum *stratum, bool can_settle)
{
	bool settle = can_settle && settles(walk, stratum);

	if (settle)
		add_stratum(&walk->reckoning->settled, stratum, stratum->open,
			    (double)stratum->rate.tries / MAX(stratum->fresh_tries, 1));
	else
		add_stratum(&walk->open, stratum, stratum->open, 1);
	add_stratum(&walk->recent, stratum, stratum->recent, 1);
	return settle;
}

static bool can_be_pooled(const struct function_times *times, const struct timed_function *function,
			  const struct rate *rate)
{
	struct activity_time activity = waiting_activity_of(times, function);

	if (stands_alone(rate) || activity_time_largest(&activity) == ACTIVITY_WAITING)
		return false;
	return rate->tries > 0 ||
	       function_times_importance(times, function->time.ns, function->time.recent_ns) <
		       POOLED_UNTRIED_SHARE_MAX;
}

static void show_rate(struct timed_function *function, const struct rate *rate)
{
	bool known = rate_is_trusted(rate) && code_time_is_numeric(&function->time);
	double bytes = known ? rate_mean(rate, OPERATION_BYTES) : 0;

	function->flops_per_cpu_second = known ? rate_mean(rate, OPERATION_FLOPS) : 0;
	function->flops_per_byte = bytes > 0 ? function->flops_per_cpu_second / bytes : 0;
}

static double open_lane_seconds(const struct code_time *time)
{
	const uint64_t *ns = time->trait_ns;
	uint64_t lane_ns = ns[CODE_SCALAR] + 2 * ns[CODE_128] + 4 * ns[CODE_256] + 8 * ns[CODE_512];

	return ns_to_seconds(lane_ns) * (double)(time->ns - time->settled_ns) /
	       (double)MAX(time->ns, 1);
}

static double variance_of_uncounted(const struct walk *walk, double peak_flops)
{
	double lane_peak = fmax(peak_flops, 0) / (vector_unit_here().bits / 64.0);

	return pow(UNCOUNTED_PEAK_ERROR * lane_peak * walk->uncounted_lane_seconds +
			   UNCONFIRMED_ERROR * walk->unconfirmed_flops,
		   2);
}

static void note_uncounted(struct walk *walk, const struct code_time *time, const struct rate *rate)
{
	if (rate->counted == 0)
		walk->uncounted_lane_seconds += open_lane_seconds(time);
	else if (rate->counted < TRIES_FOR_A_RATE)
		walk->unconfirmed_flops += ns_to_seconds(time->ns - time->settled_ns) *
					   rate_mean(rate, OPERATION_FLOPS);
}

static void reckon_function(struct walk *walk, size_t index)
{
	struct timed_function *function = &walk->times->functions[index];
	bool inside[TRIES_KEPT] = { false };
	struct stratum stratum =
		function_stratum(walk->reckoning, walk->log, walk->times, function, inside);

	/* One try tells a loop's shape, unless most fail: then it may be of other code, and several
	 * are needed. A loop that calls is described even by tries that fail. */
	bool tells_shape = rate_is_trusted(&stratum.rate) ||
			   rate_failed_share(&stratum.rate) <= 0.5 ||
			   stratum.rate.loops.tries >= TRIES_FOR_A_RATE ||
			   loop_has(&stratum.rate.loops, LOOP_CALLS);

	function->loops = tells_shape ? stratum.rate.loops : (struct loop_notes){ 0 };
	note_uncounted(walk, &function->time, &stratum.rate);
	if (can_be_pooled(walk->times, function, &stratum.rate))
		return;
	show_rate(function, &stratum.rate);
	add_time(&stratum, &function->time);
	if (reckon_stratum(walk, &stratum, true))
		function->time.settled_ns = function->time.ns;
	walk->function_done[index] = true;
	for (size_t age = 0; age < walk->log->kept; age++)
		walk->try_used[age] |= inside[age];
}

#define ALL_FILES (-1)

static bool is_in_pool(const struct walk *walk, int pool, unsigned file)
{
	return pool == ALL_FILES ? !walk->file_done[file] : (unsigned)pool == file;
}

/* Only the process's own tries: another rank may spend its time in other functions of the file. */
static struct stratum pool_stratum(struct walk *walk, int pool)
{
	uint64_t process = walk->reckoning->process;
	uint64_t file =
		pool == ALL_FILES ? 0 : place_in(walk->reckoning, walk->times, pool, 0).file;
	struct stratum stratum = { .is_pool = true };
	bool inside[TRIES_KEPT] = { false };

	for (size_t age = 0; age < walk->log->kept; age++) {
		const struct try *try = try_log_at(walk->log, age);

		inside[age] = !walk->try_used[age] && try->process == process &&
			      (pool == ALL_FILES || try->place.file == file);
		if (inside[age])
			offer_try(&stratum, walk->reckoning, walk->log, age);
	}
	for (size_t age = 0; age < walk->log->kept && stands_alone(&stratum.rate); age++)
		walk->try_used[age] |= inside[age];
	return stratum;
}

static void add_pooled_row(struct walk *walk, struct stratum *stratum, struct code_time *time)
{
	add_time(stratum, time);
	if (settles(walk, stratum))
		time->settled_ns = time->ns;
}

/* Spots have no place to note what is settled. They stay open until they have a function. */
static void reckon_pool(struct walk *walk, int pool)
{
	struct function_times *times = walk->times;
	struct stratum rows = pool_stratum(walk, pool), spots = rows;

	if (pool != ALL_FILES && !stands_alone(&rows.rate))
		return;
	for (size_t i = 0; i < times->function_count; i++)
		if (!walk->function_done[i] && is_in_pool(walk, pool, times->functions[i].file))
			add_pooled_row(walk, &rows, &times->functions[i].time);
	for (unsigned file = 0; file < times->file_count; file++)
		if (is_in_pool(walk, pool, file))
			add_pooled_row(walk, &rows, &times->files[file].rest);
	for (size_t i = 0; i < times->spot_count; i++) {
		if (!is_in_pool(walk, pool, times->spots[i].file))
			continue;

		struct code_time time = spot_time(&times->spots[i]);
		add_time(walk->settle ? &spots : &rows, &time);
	}
	reckon_stratum(walk, &rows, true);
	reckon_stratum(walk, &spots, false);
	if (pool != ALL_FILES)
		walk->file_done[pool] = true;
}

static void add_reckoned(struct reckoned *sum, const struct reckoned *term)
{
	for (unsigned figure = 0; figure < RATE_FIGURES; figure++) {
		sum->counts[figure] += term->counts[figure];
		sum->variances[figure] += term->variances[figure];
		sum->squared_rates[figure] += term->squared_rates[figure];
	}
	sum->float_seconds += term->float_seconds;
	sum->covered_seconds += term->covered_seconds;
	sum->replayed_seconds += term->replayed_seconds;
}

/* All the samples of a process in some span. */
struct sampled_time {
	double seconds;
	double squares; /* Of their weights. */
	double user_share;
};

/* The samples that share out the time are few too. Each one is worth the rate of its code, so the
 * more those rates differ, the more it matters where the samples happened to fall. */
static double variance_of_sampling(const struct reckoned *sum, enum operation operation,
				   struct sampled_time time)
{
	double mean = sum->counts[operation] / time.seconds;

	return time.squares * MAX(sum->squared_rates[operation] / time.seconds - mean * mean, 0);
}

static struct operations operations_of(const struct reckoned *sum, struct sampled_time time,
				       double peak_flops)
{
	struct operations operations = {
		.peak_seconds = sum->counts[RATE_PEAK_FLOPS] / peak_flops,
		.cpu_seconds = time.seconds,
		.estimated_seconds = time.seconds,
		.float_seconds = sum->float_seconds,
		.covered_seconds = sum->covered_seconds,
		.user_seconds = time.seconds * time.user_share,
		.replayed_seconds = sum->replayed_seconds,
	};

	for (enum operation i = 0; i < OPERATION_COUNT && time.seconds > 0; i++) {
		operations.counts[i] = sum->counts[i];
		operations.margins[i] =
			2 * sqrt(sum->variances[i] + variance_of_sampling(sum, i, time) +
				 pow(METHOD_ERROR * sum->counts[i], 2));
	}
	return operations;
}

struct reckoning_result reckon(struct reckoning *reckoning, const struct try_log *log,
			       struct function_times *times, double peak_flops, bool settle)
{
	struct walk walk = { .reckoning = reckoning, .log = log, .times = times, .settle = settle };
	const struct code_time *total = &times->total;
	double user_share =
		1 - (double)total->activity.ns[ACTIVITY_KERNEL] / (double)MAX(total->ns, 1);
	struct sampled_time life = { ns_to_seconds(total->ns), times->squares, user_share };
	struct sampled_time recent = { total->recent_ns / (double)NS_PER_S, times->recent_squares,
				       user_share };

	for (size_t i = 0; i < times->function_count; i++)
		reckon_function(&walk, i);
	for (int file = 0; file < (int)times->file_count; file++)
		reckon_pool(&walk, file);
	reckon_pool(&walk, ALL_FILES);
	if (settle)
		reckoning->settled_tries = log->added;
	walk.open.variances[OPERATION_FLOPS] += variance_of_uncounted(&walk, peak_flops);
	add_reckoned(&walk.open, &reckoning->settled);
	return (struct reckoning_result){ operations_of(&walk.open, life, peak_flops),
					  operations_of(&walk.recent, recent, peak_flops) };
}
