#include "daemon/rules/fallback.h"

#include <vecmond/inspect.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <math.h>
#include <string.h>

/* Below this share a feature has not begun: string functions alone use a little of each width. */
#define ABSENT_SHARE 0.05

/* The baseline's share must predict this many samples, for a shortfall to be more than chance. */
#define EXPECTED_SAMPLES 40

/* From this share of floating-point arithmetic on, that is what a program's work is. */
#define ARITHMETIC_SHARE 0.15

/* With arithmetic close by in this share of its time, a program runs floating-point loops. An
 * interpreter does not reach it. */
#define LOOP_SHARE 0.4

/* The same work keeps at least this fraction of the baseline's share of arithmetic, or of its time
 * in one library. */
#define SAME_WORK_FRACTION 0.5

/* A run is given this many times as long as the baseline took to get to its vector code. */
#define WARM_UP_ALLOWANCE 2

/* A finding that is raised is kept at this fraction of each bound, so that it does not flap. */
#define RAISED_LENIENCY 0.5

/* A burst completes the samples once the base rate has given this part of min_samples. */
#define STARTED_FRACTION 0.5

const char *const feature_names[FEATURE_COUNT] = {
	[FEATURE_CRYPTO] = "crypto",
	[FEATURE_PACKED] = "packed",
	[FEATURE_256] = "256",
	[FEATURE_512] = "512",
};

static const char *const feature_phrases[FEATURE_COUNT] = {
	[FEATURE_CRYPTO] = "crypto instructions",
	[FEATURE_PACKED] = "packed vector instructions",
	[FEATURE_256] = "vectors of 256 bits or more",
	[FEATURE_512] = "vectors of 512 bits or more",
};

static bool shows(const struct observation *observation, enum feature feature)
{
	switch (feature) {
	case FEATURE_CRYPTO:
		return observation->class == CLASS_CRYPTO;
	case FEATURE_PACKED:
		return observation->width >= WIDTH_128 && observation->class != CLASS_VECTOR_MOVE;
	case FEATURE_256:
		return observation->width >= WIDTH_256;
	default:
		return observation->width >= WIDTH_512;
	}
}

static double share_of(const struct vector_use_sums *sums, uint64_t ns)
{
	return sums->ns ? (double)ns / (double)sums->ns : 0;
}

/* libopenblasp-r0.3.21.so and its successors are all libopenblasp. */
static struct object_time *find_object(struct vector_use_sums *sums,
				       const struct code_location *where)
{
	struct object_time found = { .stem = "[anon]" }, *least = sums->objects;

	if (where->mapping == MAPPING_FILE)
		snprintf(found.stem, sizeof(found.stem), "%.*s", (int)strcspn(where->name, ".-"),
			 where->name);
	for (size_t i = 0; i < ARRAY_LEN(sums->objects); i++) {
		if (strcmp(sums->objects[i].stem, found.stem) == 0)
			return &sums->objects[i];
		if (sums->objects[i].ns < least->ns)
			least = &sums->objects[i];
	}
	*least = found;
	return least;
}

void vector_use_sums_add(struct vector_use_sums *sums, const struct capture *capture,
			 const struct observation *observation)
{
	struct object_time *object = find_object(sums, &capture->location);
	uint64_t weight = capture->weight_ns;

	if (sums->samples++ == 0)
		sums->first_ns = capture->time_ns;
	sums->ns += weight;
	sums->last_ns = capture->time_ns;
	object->ns += weight;
	if (class_is_vector(observation->class))
		object->vector_ns += weight;
	if (observation->class <= CLASS_FP_DIV)
		sums->arithmetic_ns += weight;
	if (observation->class <= CLASS_FP_DIV || observation->near_arithmetic)
		sums->near_arithmetic_ns += weight;

	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
		if (shows(observation, feature)) {
			sums->feature_samples[feature]++;
			sums->feature_ns[feature] += weight;
		}
		if (share_of(sums, sums->feature_ns[feature]) < ABSENT_SHARE)
			sums->absent_until_ns[feature] = sums->ns;
	}
}

struct vector_use vector_use_take(const struct vector_use_sums *sums,
				  const struct thresholds *thresholds)
{
	struct vector_use use = { .arithmetic = share_of(sums, sums->arithmetic_ns) };
	const struct object_time *busiest = sums->objects;

	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
		use.shares[feature] = share_of(sums, sums->feature_ns[feature]);
		if (use.shares[feature] >= thresholds->fallback_share)
			use.warm_up_seconds = fmax(use.warm_up_seconds,
						   ns_to_seconds(sums->absent_until_ns[feature]));
	}

	for (size_t i = 1; i < ARRAY_LEN(sums->objects); i++)
		if (sums->objects[i].vector_ns > busiest->vector_ns)
			busiest = &sums->objects[i];
	TEXT_COPY(use.object, busiest->stem);
	use.object_share = share_of(sums, busiest->ns);
	return use;
}

bool vector_use_has_feature(const struct vector_use *use, const struct thresholds *thresholds)
{
	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
		if (use->shares[feature] >= thresholds->fallback_share)
			return true;
	return false;
}

enum feature vector_use_lost_feature(const struct vector_use *baseline,
				     const struct vector_use_sums *sums,
				     const struct thresholds *thresholds, double leniency)
{
	enum feature feature = 0;

	for (; feature < FEATURE_COUNT; feature++) {
		double before = baseline->shares[feature];

		if (before >= thresholds->fallback_share &&
		    share_of(sums, sums->feature_ns[feature]) * leniency <
			    before * thresholds->fallback_ratio)
			break;
	}
	return feature;
}

static bool does_same_work(const struct vector_use *baseline, const struct vector_use_sums *sums,
			   enum feature lost, double leniency)
{
	/* Few samples of a slow loop fall on the arithmetic itself, and on some CPUs hardly any. */
	if (lost != FEATURE_CRYPTO && baseline->arithmetic >= ARITHMETIC_SHARE)
		return share_of(sums, sums->arithmetic_ns) >=
			       baseline->arithmetic * SAME_WORK_FRACTION * leniency ||
		       share_of(sums, sums->near_arithmetic_ns) >= LOOP_SHARE * leniency;

	for (size_t i = 0; i < ARRAY_LEN(sums->objects); i++)
		if (strcmp(sums->objects[i].stem, baseline->object) == 0)
			return share_of(sums, sums->objects[i].ns) >=
			       baseline->object_share * SAME_WORK_FRACTION * leniency;
	return false;
}

static enum feature fallen_feature(const struct vector_use *baseline,
				   const struct vector_use_sums *sums,
				   const struct thresholds *thresholds, double leniency)
{
	enum feature lost = vector_use_lost_feature(baseline, sums, thresholds, leniency);

	if (baseline->is_same_work)
		return lost;
	if (lost == FEATURE_COUNT ||
	    ns_to_seconds(sums->ns) < WARM_UP_ALLOWANCE * baseline->warm_up_seconds ||
	    !does_same_work(baseline, sums, lost, leniency))
		return FEATURE_COUNT;
	return lost;
}

static bool has_enough(const struct vector_use *baseline, const struct vector_use_sums *sums,
		       const struct thresholds *thresholds, enum feature lost)
{
	return sums->samples >= thresholds->min_samples &&
	       (double)sums->samples * baseline->shares[lost] >= EXPECTED_SAMPLES;
}

bool fallback_undecided(const struct vector_use *baseline, const struct vector_use_sums *sums,
			const struct thresholds *thresholds)
{
	enum feature lost = fallen_feature(baseline, sums, thresholds, 1);

	return lost != FEATURE_COUNT &&
	       ratio(sums->samples, thresholds->min_samples) >= STARTED_FRACTION &&
	       !has_enough(baseline, sums, thresholds, lost);
}

static const char *busiest_object(const struct vector_use_sums *sums)
{
	const struct object_time *busiest = sums->objects;

	for (size_t i = 1; i < ARRAY_LEN(sums->objects); i++)
		if (sums->objects[i].ns > busiest->ns)
			busiest = &sums->objects[i];
	return busiest->stem;
}

void fallback_diagnose(const struct vector_use *baseline, bool same_arguments, bool raised,
		       const struct vector_use_sums *sums, const struct thresholds *thresholds,
		       struct diagnosis *ret)
{
	enum feature lost =
		fallen_feature(baseline, sums, thresholds, raised ? RAISED_LENIENCY : 1);

	*ret = (struct diagnosis){ .level = LEVEL_NONE };
	if (lost == FEATURE_COUNT || !has_enough(baseline, sums, thresholds, lost))
		return;

	/* Other arguments may well ask for other work: one cipher has instructions, the
	 * next none. */
	ret->level = same_arguments ? LEVEL_WARNING : LEVEL_INFO;
	ret->first_ns = sums->first_ns;
	ret->last_ns = sums->last_ns;
	ret->evidence = (struct evidence){
		.samples = sums->samples,
		.eligible = sums->samples,
		.hits = sums->samples - sums->feature_samples[lost],
		.time_share = share_of(sums, sums->feature_ns[lost]),
	};
	evidence_set_rule(&ret->evidence, same_arguments ? RULE_LOST : RULE_OTHER_ARGUMENTS);
	TEXT_FORMAT(ret->evidence.before, "%.0f%% of its time in %s, mostly in %s",
		    100 * baseline->shares[lost], feature_phrases[lost], baseline->object);
	TEXT_FORMAT(ret->evidence.after, "%.0f%% of its time in %s, and most in %s",
		    100 * ret->evidence.time_share, feature_phrases[lost], busiest_object(sums));
}
