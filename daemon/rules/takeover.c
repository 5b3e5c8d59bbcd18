#include "daemon/rules/takeover.h"

#include "daemon/rules/majority.h"

#include <vecmond/hash.h>
#include <vecmond/settings.h>

/* Values that look like a failure need only outlast a moment. Others could be a stretch of missing
 * data, the more so in a program that has been seen to compute with numbers. */
#define FAILURE_HITS 6
#define FAILURE_NS (1500 * NS_PER_MS)
#define DOUBTFUL_NS (5 * NS_PER_S)
#define STRETCH_NS (15 * NS_PER_S)

/* By now a program that gives few samples is judged on fewer. If arithmetic made some of its NaNs,
 * it needs fewer hits as well. */
#define SPARSE_NS (20 * NS_PER_S)
#define SPARSE_HITS 12

/* Following gives up on a program with fewer hits than one in this many samples. */
#define PATIENCE_SAMPLES 4000

/* Processes that map a file at different addresses agree on this. */
static uint64_t place_hash(const struct code_location *location)
{
	bool in_file = location->mapping == MAPPING_FILE;
	uint64_t file = in_file ? location->inode : 0;
	uint64_t place = in_file ? location->offset : location->address;

	return hash_bytes(hash_bytes(HASH_START, &file, sizeof(file)), &place, sizeof(place));
}

static uint64_t file_of(const struct code_location *location)
{
	return location->mapping == MAPPING_FILE ? location->inode : 0;
}

static bool shows_recovery(struct takeover *takeover, const struct symptom *symptom)
{
	uint64_t hash = place_hash(symptom->location);
	uint16_t *site = &takeover->sites[(hash >> 16) % ARRAY_LEN(takeover->sites)];
	uint16_t fingerprint = (uint16_t)(hash >> 32) | 1;

	if (symptom->tally.hits)
		*site = fingerprint;
	if (!symptom->clean || *site != fingerprint)
		return false;
	/* A general routine serves clean inputs as well as spoiled weights. That says nothing of a
	 * kernel in another file, which does most of the arithmetic. */
	return file_of(symptom->location) == takeover->file ||
	       2 * takeover->lead <= takeover->run.eligible;
}

static uint64_t length_ns(const struct takeover *takeover)
{
	return takeover->last_hit_ns - takeover->began_ns;
}

void takeover_restart(struct takeover *takeover)
{
	takeover->run = (struct tally){ 0 };
	takeover->began_ns = takeover->last_hit_ns = takeover->lead = 0;
	takeover->proven = false;
}

static void outdo(struct longest_run *longest, uint64_t hits, uint64_t ns)
{
	*longest = (struct longest_run){ MAX(longest->hits, hits), MAX(longest->ns, ns) };
}

/* A past of holes or masks says nothing of values that look like a failure. */
static struct longest_run run_to_beat(const struct takeover *takeover, enum nature nature)
{
	return nature_is_failure(nature) ? takeover->ended_failure : takeover->ended;
}

static void end_run(struct takeover *takeover, const struct kind *kind, bool recovered)
{
	uint64_t hits = takeover->run.hits, ns = recovered ? length_ns(takeover) : 0;

	if (!takeover->proven)
		outdo(&takeover->ended, hits, ns);
	if (!takeover->proven && nature_is_failure(kind->nature(&takeover->run)))
		outdo(&takeover->ended_failure, hits, ns);
	takeover->has_recovered |= recovered;
	takeover_restart(takeover);
}

static bool fills(const struct takeover *takeover, const struct thresholds *thresholds,
		  enum bar bar)
{
	return tally_fills_eligible(&takeover->run, thresholds->saturated_samples, bar);
}

static bool is_diluted(const struct takeover *takeover, const struct thresholds *thresholds)
{
	uint64_t eligible = takeover->run.eligible;
	bool is_long = eligible >= 4 * (uint64_t)thresholds->min_samples && !takeover->proven;

	return eligible >= thresholds->min_eligible &&
	       !fills(takeover, thresholds, is_long ? BAR_REACHED : BAR_HALFWAY);
}

static bool is_long_enough(const struct takeover *takeover, enum nature nature,
			   const struct thresholds *thresholds, bool was_clean)
{
	const struct tally *run = &takeover->run;
	bool many_samples = run->samples >= 4 * (uint64_t)thresholds->min_samples;
	uint64_t ns = length_ns(takeover), many_hits = 5 * (uint64_t)thresholds->min_eligible / 2;
	struct longest_run ended = run_to_beat(takeover, nature);

	if (run->hits < 5 * ended.hits || ns < 3 * ended.ns)
		return false;
	if (nature_is_failure(nature))
		return run->hits >= (many_samples ? FAILURE_HITS : many_hits) && ns >= FAILURE_NS;
	if (ns >= SPARSE_NS && run->hits >= SPARSE_HITS && 4 * run->generated >= run->hits &&
	    !takeover->has_recovered)
		return true;
	if (ns < (was_clean || takeover->has_recovered ? STRETCH_NS : DOUBTFUL_NS))
		return false;
	return (many_samples || (ns >= SPARSE_NS && run->samples >= thresholds->min_samples)) &&
	       run->hits >= many_hits;
}

static void add_hit(struct takeover *takeover, const struct symptom *symptom)
{
	if (!takeover->began_ns)
		takeover->began_ns = symptom->time_ns;
	takeover->last_hit_ns = MAX(takeover->last_hit_ns, symptom->time_ns);
	if (majority_vote(&takeover->lead, takeover->file == file_of(symptom->location)))
		takeover->file = file_of(symptom->location);
}

void takeover_add(struct takeover *takeover, const struct kind *kind,
		  const struct thresholds *thresholds, const struct symptom *symptom,
		  bool was_clean)
{
	struct tally *run = &takeover->run;

	if (shows_recovery(takeover, symptom))
		return end_run(takeover, kind, true);
	if (!symptom->tally.hits && !run->hits)
		return;
	tally_add(run, &symptom->tally);
	if (is_diluted(takeover, thresholds))
		return end_run(takeover, kind, false);
	if (!symptom->tally.hits)
		return;

	add_hit(takeover, symptom);
	enum nature nature = kind->nature(run);
	if (nature_is_benign(nature, run) || !fills(takeover, thresholds, BAR_REACHED))
		return;
	if (run->hits > takeover->longest.hits)
		takeover->longest = *run;
	takeover->proven |= is_long_enough(takeover, nature, thresholds, was_clean);

	/* A long past must not outweigh what the program does now. */
	if (takeover->proven && run->eligible >= 16 * (uint64_t)thresholds->min_samples) {
		tally_halve(run);
		takeover->lead /= 2;
	}
}

bool takeover_sustained(const struct takeover *takeover, const struct thresholds *thresholds)
{
	return takeover->proven || (takeover->run.hits >= 2 * (uint64_t)thresholds->min_eligible &&
				    fills(takeover, thresholds, BAR_REACHED));
}

bool takeover_promising(const struct takeover *takeover, const struct kind *kind,
			const struct thresholds *thresholds)
{
	const struct tally *run = &takeover->run;
	enum nature nature = kind->nature(run);
	struct longest_run ended = run_to_beat(takeover, nature);

	if (takeover->proven || run->hits <= 2 * ended.hits ||
	    run->samples > run->hits * PATIENCE_SAMPLES ||
	    (run->hits >= FAILURE_HITS && nature == NATURE_MASK) ||
	    (run->hits >= thresholds->min_samples && nature_is_benign(nature, run)))
		return false;
	return fills(takeover, thresholds, ended.hits ? BAR_REACHED : BAR_HALFWAY);
}
