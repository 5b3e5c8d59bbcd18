#include "daemon/commands/stat/spread.h"

#include <vecmond/array.h>

#define SAMPLES_MAX 65536
#define RISE_MIN 2 /* As a factor. Less is no change. */

void spread_add(struct spread *spread, const struct spread_sample *sample)
{
	if (spread->count == SAMPLES_MAX) {
		spread->count /= 2;
		spread->thinnings++;
		for (size_t i = 0; i < spread->count; i++)
			spread->samples[i] = spread->samples[2 * i];
	}
	if (spread->offered++ % (UINT64_C(1) << spread->thinnings) == 0 &&
	    ARRAY_APPEND(spread->samples, spread->count))
		spread->samples[spread->count - 1] = *sample;
}

static bool is_bad(const struct spread_sample *sample)
{
	return sample->nan || sample->inf;
}

/* Finds the sample at which the share of bad ones jumps. Healthy work can have some too, so this is
 * not the first bad one, but the split into two stretches that explains most of the variance. It is
 * 0 if the run was bad from the start. */
static size_t find_rise(const struct spread_sample samples[], size_t count)
{
	double total = 0, before = 0, best = 0;
	size_t rise = 0;

	for (size_t i = 0; i < count; i++)
		total += is_bad(&samples[i]);
	for (size_t i = 0; i < count; before += is_bad(&samples[i++])) {
		if (i == 0 || !is_bad(&samples[i]))
			continue;

		double early = before / (double)i, late = (total - before) / (double)(count - i);
		double score = (double)i * (double)(count - i) * (late - early) * (late - early);

		if (late > RISE_MIN * early && score > best) {
			best = score;
			rise = i;
		}
	}
	return rise;
}

static void count_marks(const struct spread_sample samples[], size_t count,
			struct outbreak *outbreak)
{
	size_t by_mark[TRACER_MARKS_MAX + 1] = { 0 }, bad = 0;

	for (const struct spread_sample *sample = samples; sample < samples + count; sample++) {
		bad += is_bad(sample);
		outbreak->nans += sample->nan;
		outbreak->generated += sample->generated;
		if (sample->mark && ++by_mark[sample->mark] > outbreak->marked) {
			outbreak->marked = by_mark[sample->mark];
			outbreak->mark = sample->mark;
		}
	}
	outbreak->share = (double)bad / (double)count;
}

bool spread_find_outbreak(const struct spread *spread, struct outbreak *ret)
{
	const struct spread_sample *samples = spread->samples;
	size_t end = spread->count;

	while (end > 0 && !is_bad(&samples[end - 1]))
		end--;
	if (end == 0)
		return false;

	size_t rise = find_rise(samples, end);

	*ret = (struct outbreak){ .after_own_ns = rise > 0 ? samples[rise - 1].own_ns : 0,
				  .by_own_ns = samples[rise].own_ns,
				  .by_ns = samples[rise].time_ns };
	count_marks(samples + rise, end - rise, ret);
	return true;
}

struct later_samples spread_since(const struct spread *spread, enum birth_value value,
				  uint64_t own_ns)
{
	struct later_samples later = { 0 };

	for (size_t i = spread->count; i-- > 0 && spread->samples[i].own_ns >= own_ns;) {
		later.count++;
		later.with_value +=
			value == BIRTH_NAN ? spread->samples[i].nan : spread->samples[i].inf;
	}
	return later;
}

void spread_done(struct spread *spread)
{
	free(spread->samples);
}
