#include "daemon/rules/episode.h"

#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <string.h>

#define PRESENT_HITS 3
#define CLEAN_SAMPLES 5
#define HOLD_MAX_NS (600 * NS_PER_S)
#define SUSPECT_QUIET_NS (5 * NS_PER_S)

/* A symptom has gone once the samples since its last hit should have had this many more.
 * It takes more if they have shown no clean work either. */
#define MISSED_HITS 5
#define MISSED_HITS_UNSEEN 15

/* Fast sampling collects many clean samples while a program is only setting up. */
#define ONSET_CLEAN_NS (3 * NS_PER_S)

/* An onset outlasts a trial step that a solver takes back. */
#define ONSET_HITS 20
#define ONSET_NS (2 * NS_PER_S)

/* With fewer hits, values that are made anew can look like a failure by chance. */
#define NATURE_HITS 30

/* At their present rate, the clean past should have had this many hits. */
#define ONSET_MISSED_HITS 5

struct ruling {
	enum level level;
	const char *rule;
	const struct tally *basis;
	uint32_t tid;
};

/* A symptom that comes and goes is held across its own gaps, so that its finding does not flap. */
static uint64_t hold_ns(const struct episode *episode, const struct thresholds *thresholds)
{
	return MAX(thresholds->resolve_after_ns,
		   MIN(3 * episode->memory.longest_gap_ns, HOLD_MAX_NS));
}

static bool was_clean(const struct episode *episode, const struct thresholds *thresholds)
{
	return episode->before.eligible >= thresholds->onset_clean_samples &&
	       episode->before.ns >= ONSET_CLEAN_NS;
}

static bool looks_failed(const struct episode *episode, const struct tally *tally)
{
	return episode->kind->nature && nature_is_failure(episode->kind->nature(tally));
}

/* A few rounds of holes or of discarded values can look like a failure, so a share counts only if
 * the whole episode does. */
static bool share_counts(const struct episode *episode)
{
	return !episode->kind->nature || looks_failed(episode, &episode->total);
}

static bool could_be_onset(const struct episode *episode, const struct thresholds *thresholds,
			   enum bar bar)
{
	const struct tally *total = &episode->total;

	return was_clean(episode, thresholds) && looks_failed(episode, total) &&
	       tally_fills_lanes(total, episode->kind->onset_lanes, bar) &&
	       episode->before.eligible * total->hits >=
		       ONSET_MISSED_HITS * (1 + episode->memory.stray_failures) * total->eligible;
}

static bool is_onset(const struct episode *episode, const struct thresholds *thresholds)
{
	return episode->total.hits >= ONSET_HITS &&
	       episode->memory.last_hit_ns >= episode->first_hit_ns + ONSET_NS &&
	       could_be_onset(episode, thresholds, BAR_REACHED);
}

/* The first of two equals wins. */
static struct ruling graver(struct ruling a, struct ruling b)
{
	return b.level > a.level ? b : a;
}

static struct ruling rule_by_share(const struct kind *kind, enum level level,
				   const struct tally *basis, uint32_t tid)
{
	const char *rule = level == LEVEL_INFO	  ? RULE_PRESENT
			   : !kind->nature	  ? RULE_SHARE
			   : level == kind->worst ? RULE_SATURATED
						  : RULE_COMPUTED;

	return (struct ruling){ level, rule, basis, tid };
}

static struct ruling rule_by_tests(const struct episode *episode, const struct tests *tests,
				   const struct thresholds *thresholds, uint32_t tid)
{
	const struct kind *kind = episode->kind;

	if (tests->takeover.proven)
		return rule_by_share(kind, kind->worst, &tests->takeover.run, tid);
	if (!share_counts(episode) || (kind->nature && episode->total.hits < NATURE_HITS))
		return (struct ruling){ LEVEL_NONE, RULE_PRESENT, &episode->total, 0 };
	return rule_by_share(kind, threshold_test_proven(&tests->share, kind, thresholds),
			     &tests->share.streak, tid);
}

/* The rules that need only a few hits. */
static struct ruling rule_by_presence(const struct episode *episode,
				      const struct thresholds *thresholds)
{
	const struct kind *kind = episode->kind;
	const struct tally *total = &episode->total;

	if (total->hits < PRESENT_HITS || (kind->grade && !kind->nature))
		return (struct ruling){ LEVEL_NONE, RULE_PRESENT, total, 0 };
	if (!kind->grade && thresholds->forbid_avx512)
		return (struct ruling){ LEVEL_WARNING, RULE_FORBIDDEN, total, 0 };
	if (is_onset(episode, thresholds))
		return (struct ruling){ LEVEL_WARNING, RULE_ONSET, total, 0 };
	return (struct ruling){ LEVEL_INFO, RULE_PRESENT, total, 0 };
}

static void adopt(struct episode *episode, struct ruling ruling, uint64_t now_ns)
{
	episode->level = ruling.level;
	episode->rule = ruling.rule;
	episode->basis = *ruling.basis;
	episode->basis_tid = ruling.tid;
	episode->supported_ns = now_ns;
}

static enum level sustained(const struct kind *kind, const struct tests *tests,
			    const struct thresholds *thresholds)
{
	return takeover_sustained(&tests->takeover, thresholds)
		       ? kind->worst
		       : threshold_test_sustained(&tests->share, kind, thresholds);
}

static bool promising(const struct episode *episode, const struct tests *tests,
		      const struct thresholds *thresholds, enum level level)
{
	const struct kind *kind = episode->kind;

	return level < kind->worst &&
	       ((kind->nature && takeover_promising(&tests->takeover, kind, thresholds)) ||
		(share_counts(episode) &&
		 threshold_test_promising(&tests->share, kind, thresholds, level)));
}

static bool still_supported(const struct episode *episode, const struct thresholds *thresholds)
{
	return strcmp(episode->rule, RULE_ONSET) == 0 ||
	       MAX(sustained(episode->kind, &episode->all, thresholds),
		   sustained(episode->kind, &episode->thread, thresholds)) >= episode->level;
}

static void review(struct episode *episode, const struct thresholds *thresholds, uint64_t now_ns)
{
	struct ruling ruling =
		graver(rule_by_tests(episode, &episode->all, thresholds, 0),
		       rule_by_tests(episode, &episode->thread, thresholds, episode->suspect_tid));

	/* The lesser rules wait for a test that is under way, so that a fault is announced once. */
	if (episode->level != LEVEL_NONE || !episode_interest(episode, thresholds))
		ruling = graver(ruling, rule_by_presence(episode, thresholds));
	else if (ruling.level == LEVEL_INFO)
		return;

	if (ruling.level < episode->level && still_supported(episode, thresholds))
		episode->supported_ns = now_ns;
	else if (ruling.level >= episode->level ||
		 now_ns >= episode->supported_ns + 2 * hold_ns(episode, thresholds))
		adopt(episode, ruling, now_ns);
}

static bool suspect_holds_up(const struct episode *episode, const struct thresholds *thresholds,
			     uint64_t now_ns)
{
	return episode->suspect_tid != 0 && now_ns < episode->suspect_hit_ns + SUSPECT_QUIET_NS &&
	       (sustained(episode->kind, &episode->thread, thresholds) > LEVEL_INFO ||
		promising(episode, &episode->thread, thresholds, LEVEL_NONE));
}

static void choose_suspect(struct episode *episode, const struct thresholds *thresholds,
			   const struct symptom *symptom)
{
	if (symptom->tid != episode->suspect_tid &&
	    !suspect_holds_up(episode, thresholds, symptom->time_ns)) {
		/* Threads that share data share its holes, so each must outdo those before it. */
		episode->suspect_tid = symptom->tid;
		episode->thread.share = (struct threshold_test){ 0 };
		takeover_restart(&episode->thread.takeover);
	}
	if (symptom->tid == episode->suspect_tid)
		episode->suspect_hit_ns = symptom->time_ns;
}

static void add_hit(struct episode *episode, const struct thresholds *thresholds,
		    const struct past *past, const struct symptom *symptom)
{
	struct episode_memory *memory = &episode->memory;
	uint64_t now_ns = symptom->time_ns;

	if (!episode->open || episode->level > LEVEL_INFO)
		memory->clean = 0;
	if (!TAKE(episode->open, true)) {
		episode->first_hit_ns = now_ns;
		episode->before = *past;
	}
	/* Samples from different CPUs arrive slightly out of order. */
	if (memory->last_hit_ns && now_ns > memory->last_hit_ns &&
	    now_ns - memory->last_hit_ns < HOLD_MAX_NS)
		memory->longest_gap_ns = MAX(memory->longest_gap_ns, now_ns - memory->last_hit_ns);
	memory->last_hit_ns = MAX(memory->last_hit_ns, now_ns);
	episode->element = symptom->element;
	if (symptom->raw)
		blame_add(&episode->blame, symptom->raw);
	if (episode->kind->grade)
		choose_suspect(episode, thresholds, symptom);
}

/* Returns whether the tests have something new to say. */
static bool feed(const struct episode *episode, struct tests *tests,
		 const struct thresholds *thresholds, const struct symptom *symptom)
{
	const struct kind *kind = episode->kind;

	if (kind->nature)
		takeover_add(&tests->takeover, kind, thresholds, symptom,
			     was_clean(episode, thresholds));
	return threshold_test_add(&tests->share, kind, thresholds, &symptom->tally,
				  symptom->time_ns) ||
	       (symptom->tally.hits && episode->level < kind->worst);
}

void episode_add(struct episode *episode, const struct thresholds *thresholds,
		 const struct past *past, const struct symptom *symptom)
{
	uint64_t now_ns = symptom->time_ns;

	if (symptom->tally.hits)
		add_hit(episode, thresholds, past, symptom);
	episode->memory.clean += symptom->clean;
	if (!episode->open)
		return;

	episode->concluded = false;
	episode->last_sample_ns = MAX(episode->last_sample_ns, now_ns);
	episode->samples_since_hit =
		symptom->tally.hits ? 0 : episode->samples_since_hit + symptom->tally.samples;
	tally_add(&episode->total, &symptom->tally);
	if (!episode->kind->grade)
		return adopt(episode, rule_by_presence(episode, thresholds), now_ns);

	bool news = feed(episode, &episode->all, thresholds, symptom);
	if (symptom->tid && symptom->tid == episode->suspect_tid)
		news |= feed(episode, &episode->thread, thresholds, symptom);
	if (news && episode->total.samples >= thresholds->min_samples)
		review(episode, thresholds, now_ns);
}

static bool awaits_onset(const struct episode *episode, const struct thresholds *thresholds)
{
	return episode->level < LEVEL_WARNING && could_be_onset(episode, thresholds, BAR_HALFWAY) &&
	       !is_onset(episode, thresholds) &&
	       episode->total.samples < 8 * (uint64_t)thresholds->min_samples;
}

enum interest episode_interest(const struct episode *episode, const struct thresholds *thresholds)
{
	const struct kind *kind = episode->kind;

	if (!episode->open || episode->concluded || !kind->grade)
		return INTEREST_NONE;
	if (awaits_onset(episode, thresholds) ||
	    promising(episode, &episode->all, thresholds, episode->level))
		return INTEREST_ALL;
	return promising(episode, &episode->thread, thresholds, episode->level) ? INTEREST_THREAD
										: INTEREST_NONE;
}

bool episode_is_harmless(const struct episode *episode, const struct thresholds *thresholds)
{
	/* What a share of the time costs on this CPU is for the caller to weigh. */
	if (episode->open && !episode->kind->nature)
		return episode->level != LEVEL_NONE || episode->total.hits < 2 ||
		       !episode_interest(episode, thresholds);
	if (episode->level > LEVEL_INFO || episode_interest(episode, thresholds))
		return false;

	const struct tally *total = &episode->total;
	enum nature nature =
		total->hits >= NATURE_HITS ? episode->kind->nature(total) : NATURE_UNKNOWN;

	if (nature == NATURE_MASK)
		return true;
	return episode->memory.clean >= CLEAN_SAMPLES &&
	       (total->hits < PRESENT_HITS || nature_is_benign(nature, total) ||
		episode->kind->grade(total, thresholds, BAR_REACHED) == LEVEL_NONE);
}

bool episode_resembles(const struct episode *episode, const struct episode *pooled)
{
	const struct tally *own = &episode->total, *all = &pooled->basis;

	if (pooled->level <= LEVEL_INFO)
		return true;
	if (!episode->kind->nature)
		return 4 * own->hits * all->samples >= all->hits * own->samples;
	if (looks_failed(pooled, all))
		return 2 * own->marked <= own->hits;
	return !episode->all.takeover.has_recovered;
}

static bool has_gone(const struct episode *episode, uint64_t now_ns)
{
	const struct tally *total = &episode->total;
	uint64_t since = episode->samples_since_hit;
	uint64_t missed = episode->memory.clean < CLEAN_SAMPLES ? MISSED_HITS_UNSEEN : MISSED_HITS;

	return since * total->hits >= missed * (total->samples - since) ||
	       now_ns >= episode->memory.last_hit_ns + 2 * HOLD_MAX_NS;
}

void episode_expire(struct episode *episode, const struct thresholds *thresholds, uint64_t now_ns)
{
	struct episode_memory memory = episode->memory;
	uint64_t hold = hold_ns(episode, thresholds);

	if (!episode->open || now_ns < memory.last_hit_ns + hold ||
	    (now_ns < episode->last_sample_ns + hold && !has_gone(episode, now_ns)))
		return;

	memory.unobserved = memory.clean < CLEAN_SAMPLES || !has_gone(episode, now_ns);
	if (episode->level <= LEVEL_INFO && looks_failed(episode, &episode->total))
		memory.stray_failures += episode->total.hits;
	*episode = (struct episode){ .kind = episode->kind, .memory = memory };
}

/* A brief stretch of values that could be missing data is suspect only if it was the one such
 * stretch in the run, and only unbroken samples can tell that. */
static struct ruling rule_by_stretch(const struct episode *episode, const struct tests *tests,
				     const struct thresholds *thresholds, const struct past *past,
				     bool unbroken)
{
	const struct tally *stretch = &tests->takeover.longest;
	bool counts = stretch->samples >= thresholds->min_samples &&
		      stretch->hits >= thresholds->min_eligible &&
		      32 * stretch->samples >= past->samples &&
		      (looks_failed(episode, stretch) ||
		       (unbroken && 4 * stretch->hits >= 3 * episode->total.hits));

	return rule_by_share(episode->kind, counts ? episode->kind->worst : LEVEL_NONE, stretch,
			     tests == &episode->thread ? episode->suspect_tid : 0);
}

void episode_conclude(struct episode *episode, const struct thresholds *thresholds,
		      const struct past *past, bool unbroken)
{
	const struct kind *kind = episode->kind;
	const struct tally *total = &episode->total;

	episode->concluded = true;
	if (!episode->open || !kind->grade || past->samples < thresholds->min_samples)
		return;

	struct ruling ruling =
		graver(rule_by_stretch(episode, &episode->all, thresholds, past, unbroken),
		       rule_by_stretch(episode, &episode->thread, thresholds, past, unbroken));

	/* With no second round to confirm it, a share must have lasted a good part of the run. */
	if (4 * total->samples >= past->samples)
		ruling = graver(ruling, rule_by_share(kind, tally_proven(total, kind, thresholds),
						      total, 0));
	ruling = graver(ruling, rule_by_presence(episode, thresholds));
	if (ruling.level > episode->level)
		adopt(episode, ruling, episode->memory.last_hit_ns);
}

void episode_diagnose(const struct episode *episode, struct diagnosis *ret)
{
	const struct tally *basis = &episode->basis;

	*ret = (struct diagnosis){ .level = episode->level,
				   .unobserved = !episode->open && episode->memory.unobserved };
	if (episode->level == LEVEL_NONE)
		return;

	ret->first_ns = episode->first_hit_ns;
	ret->last_ns = episode->memory.last_hit_ns;
	ret->raw = blame_worst(&episode->blame, episode->basis_tid);
	ret->evidence = (struct evidence){
		.samples = basis->samples,
		.eligible = basis->eligible,
		.hits = basis->hits,
		.lane_share = basis->lanes ? (double)basis->hit_lanes / (double)basis->lanes : 0,
		.time_share = (double)basis->hits / (double)basis->samples,
		.element = episode->element,
	};
	TEXT_COPY(ret->evidence.rule, episode->rule);
	if (episode->kind->nature)
		TEXT_COPY(ret->evidence.nature, nature_names[episode->kind->nature(basis)]);
}
