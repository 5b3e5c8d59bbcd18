#include "daemon/formats/json/reader.h"

#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <math.h>

bool json_has(const cJSON *object, const char *key)
{
	const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);

	return member && !cJSON_IsNull(member);
}

bool json_is_true(const cJSON *object, const char *key)
{
	return cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(object, key));
}

/* types is a mask of cJSON's. */
static const cJSON *get(struct json_reader *reader, const cJSON *object, const char *key, int types)
{
	const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);

	if (member && member->type & types)
		return member;
	if ((object && !cJSON_IsObject(object)) || json_has(object, key))
		reader->failed = true;
	return NULL;
}

static const char *get_string(struct json_reader *reader, const cJSON *object, const char *key)
{
	const cJSON *member = get(reader, object, key, cJSON_String);

	return member ? member->valuestring : "";
}

const cJSON *json_get_object(struct json_reader *reader, const cJSON *object, const char *key)
{
	return get(reader, object, key, cJSON_Object);
}

const cJSON *json_get_array(struct json_reader *reader, const cJSON *object, const char *key)
{
	return get(reader, object, key, cJSON_Array);
}

void json_get_text(struct json_reader *reader, const cJSON *object, const char *key, char *target,
		   size_t size)
{
	text_copy(target, size, get_string(reader, object, key));
}

string_id json_get_string(struct json_reader *reader, const cJSON *object, const char *key)
{
	const char *text = get_string(reader, object, key);
	string_id id = string_intern(reader->strings, text);

	reader->out_of_memory |= text[0] && !id;
	return id;
}

double json_get_number(struct json_reader *reader, const cJSON *object, const char *key, double max)
{
	/* A tree that has not been printed and parsed still has the builder's raw numbers. */
	const cJSON *member = get(reader, object, key, cJSON_Number | cJSON_Raw);
	if (!member)
		return NAN;

	double value =
		cJSON_IsRaw(member) ? strtod(member->valuestring, NULL) : member->valuedouble;
	if (value >= 0 && value <= max)
		return value;
	reader->failed = true;
	return NAN;
}

double json_get_known_number(struct json_reader *reader, const cJSON *object, const char *key,
			     double max)
{
	double value = json_get_number(reader, object, key, max);

	return isnan(value) ? 0 : value;
}

uint64_t json_get_bits(struct json_reader *reader, const cJSON *object, const char *key)
{
	const char *text = get_string(reader, object, key);
	char *end;

	errno = 0;
	uint64_t value = strtoull(text, &end, 0);
	if (text[0] && (!isdigit((unsigned char)text[0]) || *end || errno == ERANGE))
		reader->failed = true;
	return value;
}

uint64_t json_get_time(struct json_reader *reader, const cJSON *object, const char *key)
{
	struct tm fields = { 0 };
	const char *end = strptime(get_string(reader, object, key), "%Y-%m-%dT%H:%M:%SZ", &fields);
	time_t seconds = end && !*end ? timegm(&fields) : -1;

	if (seconds >= 0 && (uint64_t)seconds <= INT64_MAX / NS_PER_S)
		return (uint64_t)seconds * NS_PER_S;
	reader->failed = true;
	return 0;
}

int json_get_name(struct json_reader *reader, const cJSON *object, const char *key,
		  const char *const names[], size_t count)
{
	int index = text_lookup(names, count, get_string(reader, object, key));

	if (index >= 0)
		return index;
	reader->failed = true;
	return 0;
}
