/* Beside each bound is a program of tests/e2e/corpus.py that needs it. */
#include "daemon/rules/takeover.h"

#include <vecmond/hash.h>
#include <vecmond/settings.h>

/* Values that look like a failure need only outlast a moment. Others could be a stretch of missing
 * data (openblas-nan), the more so in a program that has been seen to compute with numbers. */
#define FAILED_NS (1500 * NS_PER_MS)
#define DOUBTFUL_NS (5 * NS_PER_S)
#define STRETCH_NS (15 * NS_PER_S)

/* A run needs many hits. If it has many samples and looks like a failure, a few are enough, since
 * an interpreter seldom computes (gawk-nan). The first two are times min_eligible and min_samples.
 */
#define MANY_HITS 2.5
#define MANY_SAMPLES 4.0
#define FEW_HITS 6

/* A program that is hardly ever seen to compute is judged on few hits after this long, if it has
 * shown no number (cpython-nan), or arithmetic made some of its NaNs (scipy-stuck-solver). */
#define SPARSE_GENERATED_MIN (1.0 / 4)
#define SPARSE_NS (20 * NS_PER_S)
#define SPARSE_HITS 12

/* A run must have this many times the hits, and the length, of any that ended (gdal-mosaic-edge).
 */
#define OUTDO_HITS 5
#define OUTDO_LENGTH 3

/* With this many times their hits, it is worth a closer look. */
#define UNUSUAL_OUTDO_HITS 2

/* A failed program still meets a constant now and then, but not this often in a row
 * (numpy-spectral-unstable). One comeback can be the blow-up itself, which is patchy at first. */
#define COMEBACK_RECOVERIES 5
#define HABITUAL_COMEBACKS 3

/* A program has been seen to compute with numbers if this many samples between its runs had no hit
 * (numpy-clouds-later), or if its missing values lie beside numbers in this many samples for each
 * hit (octave-gaps). */
#define CLEAN_BETWEEN_RUNS 10
#define BESIDE_NUMBERS_MIN (1.0 / 4)

/* Values that neither look like a failure nor feed back must fill nearly all of the arithmetic. A
 * mask can fill most of it (numpy-forward-algorithm). */
#define DOUBTFUL_FILL_MIN 0.85

/* A run of this many hits, times min_eligible, keeps a finding up. */
#define SUSTAINING_HITS 2.0

/* A proven run forgets half of itself at this many eligible samples, times min_samples. */
#define HALVING_ELIGIBLE 16.0

/* A process may end while the budget allows no burst. This many hits in a row must then do. */
#define ENDED_HITS 10

/* A burst gives up on a program with fewer hits than one in this many samples. */
#define PATIENCE_SAMPLES 4000

/* The share of a run's eligible samples from which one file is said to do its arithmetic. */
#define MAIN_FILE_MIN (1.0 / 2)

/* Processes that map a file at different addresses agree on this. */
static uint64_t site_hash(const struct code_location *location)
{
	uint64_t file = location_file(location);
	uint64_t place = location->mapping == MAPPING_FILE ? location->offset : location->address;

	return hash_bytes(hash_bytes(HASH_START, &file, sizeof(file)), &place, sizeof(place));
}

static bool shows_recovery(struct takeover *takeover, const struct symptom *symptom)
{
	const struct code_location *location = &symptom->sample->capture->location;

	if (!symptom->tally.hits && !symptom->clean)
		return false;

	uint64_t hash = site_hash(location);
	uint16_t *site = &takeover->sites[(hash >> 16) % ARRAY_LEN(takeover->sites)];
	uint16_t fingerprint = (uint16_t)(hash >> 32) | 1;

	if (symptom->tally.hits)
		*site = fingerprint;
	if (!symptom->clean || *site != fingerprint)
		return false;
	/* A small routine may handle clean inputs as well as spoiled weights. Its numbers are no
	 * recovery if another file does most of the arithmetic (pytorch-hole-in-input). */
	return location_file(location) == takeover->main.file ||
	       ratio(takeover->main.lead, takeover->run.eligible) <= MAIN_FILE_MIN;
}

static uint64_t length_ns(const struct takeover *takeover)
{
	return takeover->last_hit_ns - takeover->began_ns;
}

void takeover_restart(struct takeover *takeover)
{
	takeover->run = (struct tally){ 0 };
	takeover->began_ns = takeover->last_hit_ns = takeover->main.lead = 0;
	takeover->proven = false;
}

static void note_run(struct longest_run *longest, uint64_t hits, uint64_t ns)
{
	*longest = (struct longest_run){ MAX(longest->hits, hits), MAX(longest->ns, ns) };
}

/* Long runs of missing values or masks are no excuse for a later run that looks like a failure. */
static struct longest_run run_to_outdo(const struct takeover *takeover, enum nature nature)
{
	return nature_looks_failed(nature) ? takeover->ended_failed : takeover->ended;
}

static void end_run(struct takeover *takeover, const struct kind *kind, bool recovered)
{
	uint64_t hits = takeover->run.hits, ns = recovered ? length_ns(takeover) : 0;

	if (hits == 0)
		return;
	takeover->last_run_looked_failed = nature_looks_failed(kind->nature(&takeover->run));
	if (!takeover->proven)
		note_run(&takeover->ended, hits, ns);
	if (!takeover->proven && takeover->last_run_looked_failed)
		note_run(&takeover->ended_failed, hits, ns);
	takeover_restart(takeover);
}

static void add_recovery(struct takeover *takeover, const struct kind *kind)
{
	struct comebacks *comebacks = &takeover->comebacks;

	end_run(takeover, kind, true);
	takeover->has_recovered = true;
	takeover->clean_between_runs++;
	if (++takeover->recoveries_in_a_row != COMEBACK_RECOVERIES)
		return;
	if (takeover->last_run_looked_failed)
		comebacks->from_failed++;
	else
		comebacks->from_other++;
}

bool takeover_keeps_coming_back(const struct takeover *takeover)
{
	return takeover->comebacks.from_failed >= HABITUAL_COMEBACKS;
}

static bool fills(const struct takeover *takeover, const struct thresholds *thresholds,
		  enum bar bar)
{
	return tally_fills_eligible(&takeover->run, thresholds->saturated_samples, bar);
}

/* Whether other code does so much clean arithmetic that the run is no takeover. */
static bool is_diluted(const struct takeover *takeover, const struct thresholds *thresholds)
{
	uint64_t eligible = takeover->run.eligible;
	bool is_long = (double)eligible >= MANY_SAMPLES * thresholds->min_samples;

	return eligible >= thresholds->min_eligible &&
	       !fills(takeover, thresholds,
		      is_long && !takeover->proven ? BAR_REACHED : BAR_HALFWAY);
}

static bool feeds_back(const struct tally *run)
{
	return values_are_carried(run) || values_feed_matrix_products(run);
}

/* A program that has computed with numbers may have come to a long stretch of missing data
 * (numpy-clouds-later). Only where the values feed back into a state can that be ruled out. */
static bool may_be_missing_data(const struct takeover *takeover, enum nature nature, bool was_clean)
{
	const struct tally *run = &takeover->run;
	bool had_numbers = was_clean || takeover->clean_between_runs >= CLEAN_BETWEEN_RUNS ||
			   ratio(run->missing, run->hits) >= BESIDE_NUMBERS_MIN;

	if (nature != NATURE_MISSING)
		return false;
	return takeover->comebacks.from_other >= HABITUAL_COMEBACKS ||
	       (had_numbers && !feeds_back(run));
}

static bool has_many_hits(const struct tally *run, const struct thresholds *thresholds)
{
	return (double)run->hits >= MANY_HITS * thresholds->min_eligible;
}

static bool has_many_samples(const struct tally *run, const struct thresholds *thresholds)
{
	return (double)run->samples >= MANY_SAMPLES * thresholds->min_samples;
}

/* The usual case: a solver has blown up, and its NaNs have the bits that arithmetic gives. */
static bool failed_run_is_long(const struct takeover *takeover, const struct thresholds *thresholds)
{
	const struct tally *run = &takeover->run;
	uint64_t needed_ns = takeover_keeps_coming_back(takeover) ? STRETCH_NS : FAILED_NS;

	return length_ns(takeover) >= needed_ns &&
	       (has_many_hits(run, thresholds) ||
		(has_many_samples(run, thresholds) && run->hits >= FEW_HITS));
}

/* An interpreter's loop is seldom caught computing, but for 20 s it has never had a number. */
static bool sparse_run_is_long(const struct takeover *takeover)
{
	const struct tally *run = &takeover->run;

	return length_ns(takeover) >= SPARSE_NS && run->hits >= SPARSE_HITS &&
	       !takeover->has_recovered &&
	       (run->hits == run->eligible ||
		ratio(run->generated, run->hits) >= SPARSE_GENERATED_MIN);
}

/* One missing value in the input has spoiled a model's weights. The bits say "missing data", so
 * the run must be far longer, and must fill the arithmetic or be seen to feed back into it. */
static bool doubtful_run_is_long(const struct takeover *takeover,
				 const struct thresholds *thresholds, bool was_clean)
{
	const struct tally *run = &takeover->run;
	uint64_t ns = length_ns(takeover);
	uint64_t needed_ns = was_clean || takeover->has_recovered ? STRETCH_NS : DOUBTFUL_NS;
	bool has_samples = has_many_samples(run, thresholds) ||
			   (ns >= SPARSE_NS && run->samples >= thresholds->min_samples);

	return ns >= needed_ns && has_many_hits(run, thresholds) && has_samples &&
	       (feeds_back(run) || ratio(run->hits, run->eligible) >= DOUBTFUL_FILL_MIN);
}

static bool is_long_enough(const struct takeover *takeover, enum nature nature,
			   const struct thresholds *thresholds, bool was_clean)
{
	struct longest_run ended = run_to_outdo(takeover, nature);

	if (takeover->run.hits < OUTDO_HITS * ended.hits ||
	    length_ns(takeover) < OUTDO_LENGTH * ended.ns)
		return false;
	if (nature_looks_failed(nature))
		return failed_run_is_long(takeover, thresholds);
	return sparse_run_is_long(takeover) ||
	       doubtful_run_is_long(takeover, thresholds, was_clean);
}

static void add_hit(struct takeover *takeover, const struct symptom *symptom)
{
	uint64_t file = location_file(&symptom->sample->capture->location);

	if (!takeover->began_ns)
		takeover->began_ns = symptom->time_ns;
	takeover->last_hit_ns = MAX(takeover->last_hit_ns, symptom->time_ns);
	takeover->recoveries_in_a_row = 0;
	file_vote_add(&takeover->main, file);
}

void takeover_add(struct takeover *takeover, const struct kind *kind,
		  const struct thresholds *thresholds, const struct symptom *symptom,
		  bool was_clean)
{
	struct tally *run = &takeover->run;

	if (shows_recovery(takeover, symptom))
		return add_recovery(takeover, kind);
	if (!symptom->tally.hits && !run->hits) {
		takeover->clean_between_runs += symptom->tally.eligible;
		return;
	}
	tally_add(run, &symptom->tally);
	if (is_diluted(takeover, thresholds))
		return end_run(takeover, kind, false);
	if (!symptom->tally.hits)
		return;

	add_hit(takeover, symptom);
	enum nature nature = kind->nature(run);
	takeover->is_explained =
		nature_is_benign(nature, run) || may_be_missing_data(takeover, nature, was_clean);
	if (takeover->is_explained || !fills(takeover, thresholds, BAR_REACHED))
		return;
	if (run->hits > takeover->longest.hits)
		takeover->longest = *run;
	takeover->proven |= is_long_enough(takeover, nature, thresholds, was_clean);

	/* A long past must not outweigh what the program does now. */
	if (takeover->proven &&
	    (double)run->eligible >= HALVING_ELIGIBLE * thresholds->min_samples) {
		tally_halve(run);
		takeover->main.lead /= 2;
	}
}

bool takeover_sustained(const struct takeover *takeover, const struct thresholds *thresholds)
{
	return takeover->proven ||
	       ((double)takeover->run.hits >= SUSTAINING_HITS * thresholds->min_eligible &&
		fills(takeover, thresholds, BAR_REACHED));
}

bool takeover_is_unusual(const struct takeover *takeover, const struct thresholds *thresholds)
{
	return takeover_sustained(takeover, thresholds) &&
	       takeover->run.hits > UNUSUAL_OUTDO_HITS * takeover->ended.hits;
}

bool takeover_promising(const struct takeover *takeover, const struct kind *kind,
			const struct thresholds *thresholds)
{
	const struct tally *run = &takeover->run;

	if (takeover->proven || run->hits == 0 || run->samples > run->hits * PATIENCE_SAMPLES)
		return false;

	enum nature nature = kind->nature(run);
	struct longest_run ended = run_to_outdo(takeover, nature);
	uint64_t hits_to_be_sure = nature == NATURE_MASK ? FEW_HITS : thresholds->min_samples;

	if (run->hits <= UNUSUAL_OUTDO_HITS * ended.hits ||
	    (takeover->is_explained && run->hits >= hits_to_be_sure))
		return false;
	return fills(takeover, thresholds, ended.hits ? BAR_REACHED : BAR_HALFWAY);
}

bool takeover_lasted_to_the_end(const struct takeover *takeover, const struct kind *kind)
{
	const struct tally *run = &takeover->run;

	return run->hits >= ENDED_HITS && run->hits == run->eligible &&
	       length_ns(takeover) >= MAX(FAILED_NS, OUTDO_LENGTH * takeover->ended_failed.ns) &&
	       nature_looks_failed(kind->nature(run));
}
