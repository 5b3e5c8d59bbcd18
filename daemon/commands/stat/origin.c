#include "daemon/commands/stat/origin.h"

/* A cause comes shortly before its effect: within this long, or a twentieth of the run so far. */
#define SHORTLY_NS (250 * NS_PER_MS)
#define SHORTLY_SHARE 20
#define MARKED_SAMPLES_MIN 3

static bool is_shortly_before(uint64_t cause_ns, uint64_t effect_ns)
{
	return cause_ns + MAX(SHORTLY_NS, effect_ns / SHORTLY_SHARE) >= effect_ns;
}

/* Findings come with the most severe first. One for information tells of no failure. */
static const struct finding *find_failure(const struct snapshot *snapshot)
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

/* Values that grow without bound overflow at one place after another. The first is the news. */
static const struct birth *first_overflow(const struct births *births, const struct birth *birth)
{
	for (const struct birth *earlier = birth;
	     birth->first.overflow && earlier-- > births->each;)
		if (earlier->first.overflow && is_shortly_before(earlier->own_ns, birth->own_ns))
			birth = earlier;
	return birth;
}

/* An infinity has no payload, but it has a type and a sign. An overflow just before needs neither,
 * since what diverges changes both. NULL if the infinities were constants, as in a mask. */
static const struct birth *find_parent(const struct births *births, const struct birth *nan)
{
	for (const struct birth *birth = nan; nan->first.infinities && birth-- > births->each;)
		if (birth->first.value == BIRTH_INF &&
		    ((birth->first.infinities & nan->first.infinities && birth->pid == nan->pid) ||
		     (birth->first.overflow && is_shortly_before(birth->own_ns, nan->own_ns))))
			return first_overflow(births, birth);
	return NULL;
}

/* A birth that has recurred since long before the outbreak is harmless, so first events count. */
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

struct origin origin_find(const struct births *births, const struct snapshot *snapshot)
{
	struct origin origin = { .finding = find_failure(snapshot) };

	if (!origin.finding)
		return origin;
	origin.basis = BASIS_UNKNOWN;
	if (spread_find_outbreak(&births->spread, &origin.outbreak))
		choose_birth(births, &origin);
	if (!origin.birth)
		return origin;

	const struct birth *parent =
		origin.birth->first.value == BIRTH_NAN ? find_parent(births, origin.birth) : NULL;

	if (parent) {
		origin.by_way_of = origin.birth;
		origin.basis = BASIS_ORDER;
	}
	origin.birth = parent ?: first_overflow(births, origin.birth);
	return origin;
}

enum spread_verdict origin_has_spread(const struct births *births, const struct origin *origin,
				      const struct birth *birth)
{
	if (birth == origin->birth || births->spread.marks_seen[birth - births->each + 1])
		return SPREAD_YES;
	if (birth->marked || !spread_shows(&births->spread, birth->first.value, birth->own_ns))
		return SPREAD_NO;
	return SPREAD_UNKNOWN;
}
