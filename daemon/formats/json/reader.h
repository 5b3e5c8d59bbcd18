/* Reads back the members of an object that json_builder made. A member of the wrong type or range
 * reads as empty and marks the reader as failed, so a caller checks once, at the end.
 * A member that is absent or null is unknown, which fails only where a call says so. */
#pragma once

#include <vecmond/string_table.h>

#include <cjson/cJSON.h>

struct json_reader {
	bool failed;
	bool out_of_memory;
	struct string_table *strings; /* For the records that are read. */
};

/* These return NULL for an unknown member, and every call takes NULL as an empty object. */
const cJSON *json_get_object(struct json_reader *reader, const cJSON *object, const char *key);
const cJSON *json_get_array(struct json_reader *reader, const cJSON *object, const char *key);

/* Copies as text_copy() does. Unknown is the empty string. */
void json_get_text(struct json_reader *reader, const cJSON *object, const char *key, char *target,
		   size_t size);
#define JSON_GET_TEXT(reader, object, key, array)                                                  \
	json_get_text(reader, object, key, array, sizeof(array))

string_id json_get_string(struct json_reader *reader, const cJSON *object, const char *key);

/* A number from 0 to max. Unknown is NaN. */
double json_get_number(struct json_reader *reader, const cJSON *object, const char *key,
		       double max);

/* The same, but unknown is 0. */
double json_get_known_number(struct json_reader *reader, const cJSON *object, const char *key,
			     double max);

/* 64 bits written as a string, in decimal or after "0x". Unknown is 0. */
uint64_t json_get_bits(struct json_reader *reader, const cJSON *object, const char *key);

/* In nanoseconds. Unknown fails. */
uint64_t json_get_time(struct json_reader *reader, const cJSON *object, const char *key);

/* The index of a vocabulary name. Unknown fails. */
int json_get_name(struct json_reader *reader, const cJSON *object, const char *key,
		  const char *const names[], size_t count);
#define JSON_GET_NAME(reader, object, key, names)                                                  \
	json_get_name(reader, object, key, names, ARRAY_LEN(names))

/* Whether the member is neither absent nor null. */
bool json_has(const cJSON *object, const char *key);

bool json_is_true(const cJSON *object, const char *key);
