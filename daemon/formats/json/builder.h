/* Builds a cJSON tree from the top down. A failed allocation is remembered and makes the later
 * calls do nothing, so only json_finish() has to be checked.
 *
 * A key is NULL inside an array. Keys are not copied: they must be literals or vocabulary names.
 * Numbers go into the tree as text, because cJSON's own printing is slow and loses digits. */
#pragma once

#include <vecmond/string_table.h>

#include <cjson/cJSON.h>

#define JSON_DEPTH_MAX 8

struct json_builder {
	cJSON *open[JSON_DEPTH_MAX]; /* The root, then the containers that are being filled. */
	unsigned depth;
	bool failed;
	/* Turns each record of the root's lists into text as soon as it is closed. A tree takes
	 * many times the memory of its text, so this is for long lists that will only be printed.
	 */
	bool packs_records;
	const struct string_table *strings; /* Of the records that are put. */
};

/* Opens the root object. */
struct json_builder json_start(void);

/* Returns the tree, or NULL if any part of it is missing. */
cJSON *json_finish(struct json_builder *json);

void json_open_object(struct json_builder *json, const char *key);
void json_open_array(struct json_builder *json, const char *key);
void json_close(struct json_builder *json);

void json_put_null(struct json_builder *json, const char *key);
void json_put_bool(struct json_builder *json, const char *key, bool value);
void json_put_text(struct json_builder *json, const char *key, const char *text);
void json_put_integer(struct json_builder *json, const char *key, uint64_t value);

/* Puts units / 10^decimals, exactly. */
void json_put_decimal(struct json_builder *json, const char *key, uint64_t units,
		      unsigned decimals);
void json_put_seconds(struct json_builder *json, const char *key, uint64_t ns);

/* Puts digits that read back as the same double. NaN and infinities become null. */
void json_put_number(struct json_builder *json, const char *key, double value);

/* For an estimate, whose further digits would be noise: four decimals. */
#define JSON_ESTIMATE_UNITS 1e4
void json_put_estimate(struct json_builder *json, const char *key, double value);

/* Records hold what is unknown as an empty string or 0. These put null for it. */
void json_put_known_text(struct json_builder *json, const char *key, const char *text);
void json_put_known_number(struct json_builder *json, const char *key, double value);

/* Puts a CLOCK_REALTIME time as "2026-12-25T10:00:03Z", or null for 0. */
void json_put_time(struct json_builder *json, const char *key, uint64_t ns);
