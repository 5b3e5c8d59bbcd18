#include "daemon/analysis/baselines.h"

#include <vecmond/array.h>
#include <vecmond/shares.h>

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#define LAPSE_S (14 * 24 * 3600)

static bool same_program(const struct program_key *a, const struct program_key *b)
{
	return a->uid == b->uid && a->script_hash == b->script_hash &&
	       strcmp(a->executable, b->executable) == 0 && strcmp(a->workload, b->workload) == 0;
}

static struct baseline *find(const struct baselines *baselines, const struct program_key *key)
{
	struct baseline *latest = NULL;

	for (size_t i = 0; i < baselines->count; i++) {
		struct baseline *each = &baselines->items[i];

		if (!same_program(&each->key, key))
			continue;
		if (each->key.arguments_hash == key->arguments_hash)
			return each;
		if (!latest || each->confirmed_s > latest->confirmed_s)
			latest = each;
	}
	return latest;
}

/* One that was stored without its user serves only where no other user can have left it. */
static const struct baseline *find_unowned(const struct baselines *baselines,
					   struct program_key key)
{
	if (key.uid != 0 && fnmatch("*.service", key.workload, 0) != 0)
		return NULL;
	key.uid = UID_UNKNOWN;
	return find(baselines, &key);
}

struct baseline_match baselines_find(const struct baselines *baselines,
				     const struct program_key *key)
{
	const struct baseline *found = find(baselines, key) ?: find_unowned(baselines, *key);

	if (!found)
		return (struct baseline_match){ .looked_up = true };
	return (struct baseline_match){ .looked_up = true,
					.exists = true,
					.same_arguments =
						found->key.arguments_hash == key->arguments_hash,
					.use = found->use };
}

static struct baseline *make_room(struct baselines *baselines)
{
	struct baseline *spare = baselines->items;
	struct shares shares = { 0 };

	if (baselines->count < BASELINES_MAX)
		return ARRAY_APPEND(baselines->items, baselines->count);
	for (struct baseline *each = baselines->items; each < baselines->items + BASELINES_MAX;
	     each++)
		shares_take(&shares, holder_of(each->key.uid, ""));
	for (struct baseline *each = baselines->items; each < baselines->items + BASELINES_MAX;
	     each++)
		if (shares_prefer_to_drop(&shares, holder_of(each->key.uid, ""),
					  holder_of(spare->key.uid, ""),
					  each->confirmed_s < spare->confirmed_s))
			spare = each;
	return spare;
}

int baselines_put(struct baselines *baselines, const struct baseline *baseline)
{
	struct baseline *slot = find(baselines, &baseline->key);

	if (!slot || slot->key.arguments_hash != baseline->key.arguments_hash) {
		slot = make_room(baselines);
		if (!slot)
			return -ENOMEM;
		baselines->grown = true;
	}
	*slot = *baseline;
	return 0;
}

void baselines_expire(struct baselines *baselines, uint64_t now_s)
{
	size_t kept = 0;

	for (size_t i = 0; i < baselines->count; i++)
		if (baselines->items[i].confirmed_s + LAPSE_S > now_s)
			baselines->items[kept++] = baselines->items[i];
	baselines->count = kept;
}

void baselines_done(struct baselines *baselines)
{
	free(baselines->items);
	*baselines = (struct baselines){ 0 };
}
