#include "daemon/commands/stat/origin.h"

/* A cause comes shortly before its effect: within this long, or a twentieth of the run so far. */
#define SHORTLY_NS (250 * NS_PER_MS)
#define SHORTLY_SHARE 20
#define MARKED_SAMPLES_MIN 3
/* So many samples miss values that fill a tenth of the arithmetic in one run of twenty. */
#define CLEAN_SAMPLES_MIN 30
/* For an origin without a finding: so many samples carry its mark, in a stretch that is so bad, and
 * they are so many times the NaNs that it made. */
#define PROVEN_SAMPLES_MIN 20
#define PROVEN_SHARE_MIN 0.5
#define PROVEN_GROWTH_MIN 8

static bool is_shortly_before(uint64_t cause_ns, uint64_t effect_ns)
{
	return cause_ns + MAX(SHORTLY_NS, effect_ns / SHORTLY_SHARE) >= effect_ns;
}

/* The most severe finding of NaNs, or else of infinities. One of severity info is no fault. */
static const struct finding *find_finding(const struct snapshot *snapshot)
{
	const struct finding *found = NULL;

	for (size_t i = 0; i < snapshot->finding_count; i++) {
		const struct finding *finding = &snapshot->findings[i];

		if (finding->severity >= SEVERITY_WARNING && finding->kind == KIND_NAN)
			return finding;
		if (finding->severity >= SEVERITY_WARNING && finding->kind == KIND_INF && !found)
			found = finding;
	}
	return found;
}

/* Values that grow without bound overflow at one place after another. Name the first. */
static const struct birth *first_overflow(const struct births *births, const struct birth *birth)
{
	for (const struct birth *earlier = birth;
	     birth->first.overflow && earlier-- > births->each;)
		if (earlier->first.overflow && is_shortly_before(earlier->own_ns, birth->own_ns))
			birth = earlier;
	return birth;
}

/* For a NaN that was made of infinities, as by Inf - Inf: finds where those were made. An infinity
 * carries no mark, so that is the last birth of one with the same type and sign, or any overflow
 * just before. NULL if the infinities were constants, as in an attention mask. */
static const struct birth *find_parent(const struct births *births, const struct birth *nan)
{
	for (const struct birth *birth = nan; nan->first.infinities && birth-- > births->each;)
		if (birth->first.value == BIRTH_INF &&
		    ((birth->first.infinities & nan->first.infinities && birth->pid == nan->pid) ||
		     (birth->first.overflow && is_shortly_before(birth->own_ns, nan->own_ns))))
			return first_overflow(births, birth);
	return NULL;
}

/* Goes by each birth's first event: one that has recurred since long before is harmless. */
static const struct birth *find_by_order(const struct births *births,
					 const struct outbreak *outbreak)
{
	for (const struct birth *birth = births->each + births->count; birth-- > births->each;)
		if (birth->own_ns <= outbreak->by_own_ns)
			return is_shortly_before(birth->own_ns, outbreak->after_own_ns) ? birth
											: NULL;
	return NULL;
}

static void choose_birth(const struct births *births, struct origin *origin)
{
	const struct outbreak *outbreak = &origin->outbreak;
	const struct birth *ordered = find_by_order(births, outbreak), *marked = NULL;

	if (outbreak->marked >= MARKED_SAMPLES_MIN && outbreak->mark <= births->count)
		marked = &births->each[outbreak->mark - 1];
	/* A flood leaves most of a birth's NaNs unmarked, so fewer will do if the order agrees. */
	if (marked && (2 * outbreak->marked > outbreak->nans || marked == ordered)) {
		origin->birth = marked;
		origin->basis = BASIS_MARKED;
	} else if (ordered || marked) {
		origin->birth = ordered ?: marked;
		origin->basis = BASIS_ORDER;
	} else {
		origin->basis =
			outbreak->nans > 2 * outbreak->generated ? BASIS_INPUT : BASIS_UNKNOWN;
	}
}

static const struct birth *find_fatal_trap(const struct births *births)
{
	for (size_t i = 0; i < births->count; i++)
		if (births->each[i].fatal)
			return &births->each[i];
	return NULL;
}

static bool mark_was_seen(const struct births *births, const struct birth *birth)
{
	return births->spread.marks_seen[birth - births->each + 1];
}

/* The last one whose NaNs were seen in arithmetic, or else the last of all. */
static const struct birth *find_before_failure(const struct births *births)
{
	const struct birth *found = NULL;

	for (size_t i = 0; births->command_failed && i < births->count; i++) {
		const struct birth *birth = &births->each[i];

		if (birth->before_failure &&
		    (!found || mark_was_seen(births, birth) || !mark_was_seen(births, found)))
			found = birth;
	}
	return found;
}

/* There is one, since the birth that led here is such a NaN. */
static const struct birth *first_nan_of_infinities(const struct birth *after)
{
	while (after->first.value != BIRTH_NAN || !after->first.infinities)
		after++;
	return after;
}

/* Marks can prove what the rules cannot tell from missing data: a few NaNs were made, and far more
 * samples carry their mark. One NaN in a Jacobi sweep fills every other cell, and is such a case.
 */
static bool find_by_marks_alone(const struct births *births, struct origin *origin)
{
	struct outbreak outbreak;

	if (!spread_find_outbreak(&births->spread, &outbreak) || outbreak.mark == 0 ||
	    outbreak.mark > births->count || outbreak.share < PROVEN_SHARE_MIN ||
	    outbreak.marked < PROVEN_SAMPLES_MIN || 2 * outbreak.marked <= outbreak.nans)
		return false;

	const struct birth *birth = &births->each[outbreak.mark - 1];

	if (outbreak.marked < PROVEN_GROWTH_MIN * birth->count)
		return false;
	*origin = (struct origin){ .basis = BASIS_MARKED, .outbreak = outbreak, .birth = birth };
	return true;
}

static void trace_back(const struct births *births, struct origin *origin)
{
	const struct birth *parent =
		origin->birth->first.value == BIRTH_NAN ? find_parent(births, origin->birth) : NULL;

	/* A trap is shown as it happened. Otherwise the first NaN says most. */
	if (parent)
		origin->by_way_of = origin->basis == BASIS_TRAP ? origin->birth
								: first_nan_of_infinities(parent);
	if (parent && origin->basis == BASIS_MARKED)
		origin->basis = BASIS_ORDER;
	origin->birth = parent ?: first_overflow(births, origin->birth);
}

struct origin origin_find(const struct births *births, const struct snapshot *snapshot)
{
	struct origin origin = { .finding = find_finding(snapshot),
				 .birth = find_fatal_trap(births) };

	if (origin.birth) {
		origin.basis = BASIS_TRAP;
	} else if (origin.finding) {
		origin.basis = BASIS_UNKNOWN;
		if (spread_find_outbreak(&births->spread, &origin.outbreak))
			choose_birth(births, &origin);
	} else if (!find_by_marks_alone(births, &origin)) {
		origin.birth = find_before_failure(births);
		origin.basis = origin.birth ? BASIS_FAILURE : BASIS_NO_FINDING;
	}
	if (origin.birth)
		trace_back(births, &origin);
	return origin;
}

enum spread_verdict origin_has_spread(const struct births *births, const struct origin *origin,
				      const struct birth *birth)
{
	struct later_samples later =
		spread_since(&births->spread, birth->first.value, birth->own_ns);

	if (mark_was_seen(births, birth))
		return SPREAD_YES;
	if (birth == origin->birth)
		return origin->basis == BASIS_MARKED || origin->basis == BASIS_ORDER
			       ? SPREAD_YES
			       : SPREAD_UNKNOWN;
	if (later.count < CLEAN_SAMPLES_MIN || (births->command_failed && birth->before_failure))
		return SPREAD_UNKNOWN;
	return birth->marked || later.with_value == 0 ? SPREAD_NO : SPREAD_UNKNOWN;
}
