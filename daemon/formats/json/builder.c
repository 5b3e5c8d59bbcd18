#include "daemon/formats/json/builder.h"

#include <vecmond/text.h>

#include <assert.h>
#include <math.h>

#define NUMBER_SIZE 32
#define RECORD_DEPTH 2 /* Below the root and a list. */
#define EXACT_INTEGER_MAX 0x1p53

struct json_builder json_start(void)
{
	cJSON *root = cJSON_CreateObject();

	return (struct json_builder){ .open = { root }, .failed = !root };
}

cJSON *json_finish(struct json_builder *json)
{
	assert(json->depth == 0);
	if (json->failed)
		cJSON_Delete(MOVE(json->open[0]));
	return MOVE(json->open[0]);
}

/* Takes over item, which is NULL if it could not be allocated. */
static cJSON *put(struct json_builder *json, const char *key, cJSON *item)
{
	cJSON *parent = json->open[json->depth];

	if (!item || json->failed) {
		json->failed = true;
		cJSON_Delete(item);
		return NULL;
	}
	if (key)
		cJSON_AddItemToObjectCS(parent, key, item);
	else
		cJSON_AddItemToArray(parent, item);
	return item;
}

static void open_container(struct json_builder *json, const char *key, cJSON *container)
{
	assert(json->depth + 1 < JSON_DEPTH_MAX);
	container = put(json, key, container);
	json->open[++json->depth] = container;
}

void json_open_object(struct json_builder *json, const char *key)
{
	open_container(json, key, cJSON_CreateObject());
}

void json_open_array(struct json_builder *json, const char *key)
{
	open_container(json, key, cJSON_CreateArray());
}

static void pack(struct json_builder *json, cJSON *record)
{
	char *text = cJSON_PrintUnformatted(record);

	if (!text) {
		json->failed = true;
		return;
	}
	cJSON_Delete(MOVE(record->child));
	record->type = cJSON_Raw | (record->type & cJSON_StringIsConst);
	record->valuestring = text;
}

void json_close(struct json_builder *json)
{
	assert(json->depth > 0);
	if (json->packs_records && json->depth == RECORD_DEPTH && !json->failed)
		pack(json, json->open[json->depth]);
	json->depth--;
}

void json_put_null(struct json_builder *json, const char *key)
{
	put(json, key, cJSON_CreateNull());
}

void json_put_bool(struct json_builder *json, const char *key, bool value)
{
	put(json, key, cJSON_CreateBool(value));
}

void json_put_text(struct json_builder *json, const char *key, const char *text)
{
	put(json, key, cJSON_CreateString(text));
}

void json_put_decimal(struct json_builder *json, const char *key, uint64_t units, unsigned decimals)
{
	char text[DECIMAL_SIZE];

	put(json, key, cJSON_CreateRaw(text_decimal(text, units, decimals)));
}

void json_put_integer(struct json_builder *json, const char *key, uint64_t value)
{
	json_put_decimal(json, key, value, 0);
}

void json_put_seconds(struct json_builder *json, const char *key, uint64_t ns)
{
	json_put_decimal(json, key, ns, 9);
}

void json_put_number(struct json_builder *json, const char *key, double value)
{
	char text[NUMBER_SIZE];

	if (!isfinite(value)) {
		json_put_null(json, key);
	} else if (value >= 0 && value <= EXACT_INTEGER_MAX && value == floor(value)) {
		json_put_integer(json, key, (uint64_t)value);
	} else {
		/* 17 digits always read back, but would show 0.1 as 0.10000000000000001. */
		snprintf(text, sizeof(text), "%.15g", value);
		if (strtod(text, NULL) != value)
			snprintf(text, sizeof(text), "%.17g", value);
		put(json, key, cJSON_CreateRaw(text));
	}
}

void json_put_estimate(struct json_builder *json, const char *key, double value)
{
	double units = round(value * JSON_ESTIMATE_UNITS);

	if (units >= 0 && units <= EXACT_INTEGER_MAX)
		json_put_decimal(json, key, (uint64_t)units, 4);
	else
		json_put_number(json, key, value);
}

void json_put_known_text(struct json_builder *json, const char *key, const char *text)
{
	if (text[0])
		json_put_text(json, key, text);
	else
		json_put_null(json, key);
}

void json_put_known_number(struct json_builder *json, const char *key, double value)
{
	json_put_number(json, key, value == 0 ? NAN : value);
}

void json_put_time(struct json_builder *json, const char *key, uint64_t ns)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	char text[32] = "";
	struct tm fields;

	if (ns > 0 && gmtime_r(&seconds, &fields))
		strftime(text, sizeof(text), "%FT%TZ", &fields);
	json_put_known_text(json, key, text);
}
