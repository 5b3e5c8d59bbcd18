#include "daemon/state/baselines_json.h"

#include "daemon/formats/json/reader.h"

#include <errno.h>
#include <inttypes.h>

#define SECONDS_MAX 1e12

void json_put_baseline(struct json_builder *json, const struct baseline *baseline)
{
	const struct vector_use *use = &baseline->use;
	char script[24];

	snprintf(script, sizeof(script), "0x%" PRIx64, baseline->key.script_hash);
	if (baseline->key.uid != UID_UNKNOWN)
		json_put_integer(json, "uid", baseline->key.uid);
	json_put_known_text(json, "workload", baseline->key.workload);
	json_put_text(json, "executable", baseline->key.executable);
	json_put_text(json, "script_hash", script);
	json_put_integer(json, "arguments_hash", baseline->key.arguments_hash);
	json_put_time(json, "confirmed", baseline->confirmed_s * NS_PER_S);
	json_put_text(json, "object", use->object);
	json_put_estimate(json, "object_share", use->object_share);
	json_put_estimate(json, "arithmetic_share", use->arithmetic);
	json_put_estimate(json, "warm_up_seconds", use->warm_up_seconds);
	json_open_object(json, "feature_share");
	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
		json_put_estimate(json, feature_names[feature], use->shares[feature]);
	json_close(json);
}

void baselines_to_json(const struct baselines *baselines, struct json_builder *json)
{
	json_open_array(json, "baselines");
	for (size_t i = 0; i < baselines->count; i++) {
		json_open_object(json, NULL);
		json_put_baseline(json, &baselines->items[i]);
		json_close(json);
	}
	json_close(json);
}

bool json_read_baseline(const cJSON *object, struct baseline *ret)
{
	struct json_reader in = { 0 };
	struct vector_use *use = &ret->use;
	const cJSON *shares = json_get_object(&in, object, "feature_share");

	*ret = (struct baseline){ 0 };
	ret->key.uid = json_has(object, "uid")
			       ? (uint32_t)json_get_known_number(&in, object, "uid", UID_UNKNOWN)
			       : UID_UNKNOWN;
	JSON_GET_TEXT(&in, object, "workload", ret->key.workload);
	JSON_GET_TEXT(&in, object, "executable", ret->key.executable);
	ret->key.script_hash = json_get_bits(&in, object, "script_hash");
	ret->key.arguments_hash =
		(uint16_t)json_get_known_number(&in, object, "arguments_hash", UINT16_MAX);
	ret->confirmed_s = json_get_time(&in, object, "confirmed") / NS_PER_S;
	JSON_GET_TEXT(&in, object, "object", use->object);
	use->object_share = json_get_known_number(&in, object, "object_share", 1);
	use->arithmetic = json_get_known_number(&in, object, "arithmetic_share", 1);
	use->warm_up_seconds = json_get_known_number(&in, object, "warm_up_seconds", SECONDS_MAX);
	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
		use->shares[feature] =
			json_get_known_number(&in, shares, feature_names[feature], 1);
	return !in.failed && shares && ret->key.executable[0];
}

int baselines_from_json(struct baselines *baselines, const cJSON *root)
{
	const cJSON *object, *array = cJSON_GetObjectItem(root, "baselines");

	if (!cJSON_IsArray(array) || cJSON_GetArraySize(array) > BASELINES_MAX)
		return -EBADMSG;
	cJSON_ArrayForEach(object, array) {
		struct baseline baseline;

		int r = json_read_baseline(object, &baseline) ? baselines_put(baselines, &baseline)
							      : -EBADMSG;
		if (r < 0)
			return r;
	}
	return 0;
}
