#include "daemon/analysis/baselines.h"

#include "daemon/json/builder.h"
#include "daemon/json/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define LAPSE_S (14 * 24 * 3600)
#define GROWTH 16
#define SECONDS_MAX 1e12

static bool same_program(const struct program_key *a, const struct program_key *b)
{
	return a->script_hash == b->script_hash && strcmp(a->executable, b->executable) == 0 &&
	       strcmp(a->workload, b->workload) == 0;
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

struct precedent baselines_find(const struct baselines *baselines, const struct program_key *key)
{
	const struct baseline *found = find(baselines, key);

	if (!found)
		return (struct precedent){ .looked_up = true };
	return (struct precedent){ .looked_up = true,
				   .exists = true,
				   .same_arguments =
					   found->key.arguments_hash == key->arguments_hash,
				   .profile = found->profile };
}

static struct baseline *make_room(struct baselines *baselines)
{
	if (baselines->count == BASELINES_MAX) {
		struct baseline *oldest = baselines->items;

		for (size_t i = 1; i < baselines->count; i++)
			if (baselines->items[i].confirmed_s < oldest->confirmed_s)
				oldest = &baselines->items[i];
		return oldest;
	}
	if (baselines->count % GROWTH == 0) {
		struct baseline *grown =
			reallocarray(baselines->items, baselines->count + GROWTH, sizeof(*grown));
		if (!grown)
			return NULL;
		baselines->items = grown;
	}
	return &baselines->items[baselines->count++];
}

int baselines_put(struct baselines *baselines, const struct baseline *baseline)
{
	struct baseline *place = find(baselines, &baseline->key);

	if (!place || place->key.arguments_hash != baseline->key.arguments_hash) {
		place = make_room(baselines);
		if (!place)
			return -ENOMEM;
		baselines->grown = true;
	}
	*place = *baseline;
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

static void write_baseline(struct json_builder *json, const struct baseline *baseline)
{
	const struct profile *profile = &baseline->profile;
	char script[24];

	snprintf(script, sizeof(script), "0x%" PRIx64, baseline->key.script_hash);
	json_open_object(json, NULL);
	json_put_known_text(json, "workload", baseline->key.workload);
	json_put_text(json, "executable", baseline->key.executable);
	json_put_text(json, "script_hash", script);
	json_put_integer(json, "arguments_hash", baseline->key.arguments_hash);
	json_put_time(json, "confirmed", baseline->confirmed_s * NS_PER_S);
	json_put_text(json, "object", profile->object);
	json_put_estimate(json, "object_share", profile->object_share);
	json_put_estimate(json, "arithmetic_share", profile->arithmetic);
	json_put_estimate(json, "warm_up_seconds", profile->warm_up_seconds);
	json_open_object(json, "feature_share");
	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
		json_put_estimate(json, feature_names[feature], profile->shares[feature]);
	json_close(json);
	json_close(json);
}

void baselines_to_json(const struct baselines *baselines, struct json_builder *json)
{
	json_open_array(json, "baselines");
	for (size_t i = 0; i < baselines->count; i++)
		write_baseline(json, &baselines->items[i]);
	json_close(json);
}

static bool read_baseline(const cJSON *object, struct baseline *ret)
{
	struct json_reader in = { 0 };
	struct profile *profile = &ret->profile;
	const cJSON *shares = json_get_object(&in, object, "feature_share");

	JSON_GET_TEXT(&in, object, "workload", ret->key.workload);
	JSON_GET_TEXT(&in, object, "executable", ret->key.executable);
	ret->key.script_hash = json_get_bits(&in, object, "script_hash");
	ret->key.arguments_hash =
		(uint16_t)json_get_known_number(&in, object, "arguments_hash", UINT16_MAX);
	ret->confirmed_s = json_get_time(&in, object, "confirmed") / NS_PER_S;
	JSON_GET_TEXT(&in, object, "object", profile->object);
	profile->object_share = json_get_known_number(&in, object, "object_share", 1);
	profile->arithmetic = json_get_known_number(&in, object, "arithmetic_share", 1);
	profile->warm_up_seconds =
		json_get_known_number(&in, object, "warm_up_seconds", SECONDS_MAX);
	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
		profile->shares[feature] =
			json_get_known_number(&in, shares, feature_names[feature], 1);
	return !in.failed && shares && ret->key.executable[0];
}

int baselines_from_json(struct baselines *baselines, const cJSON *root)
{
	const cJSON *object, *array = cJSON_GetObjectItem(root, "baselines");

	if (!cJSON_IsArray(array) || cJSON_GetArraySize(array) > BASELINES_MAX)
		return -EBADMSG;
	cJSON_ArrayForEach(object, array) {
		struct baseline baseline = { 0 };

		int r = read_baseline(object, &baseline) ? baselines_put(baselines, &baseline)
							 : -EBADMSG;
		if (r < 0)
			return r;
	}
	return 0;
}

void baselines_done(struct baselines *baselines)
{
	free(baselines->items);
	*baselines = (struct baselines){ 0 };
}
