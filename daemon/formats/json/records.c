#include "daemon/formats/json/records.h"

#include "daemon/formats/json/operations.h"

#include <vecmond/stack.h>
#include <vecmond/text.h>

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define COUNT_MAX 0x1p63

static bool is_blank(const struct field *field, const void *value)
{
	if (field->type == FIELD_RECORD) {
		for (field = field->fields; field->size; field++)
			if (!is_blank(field, (const char *)value + field->offset))
				return false;
		return true;
	}
	if (field->type == FIELD_TEXT)
		return !*(const char *)value;
	if (field->type == FIELD_REAL || field->type == FIELD_ESTIMATE)
		return *(const double *)value == 0;
	return field_get(field, value) == 0;
}

static void put_stack(struct json_builder *json, const char *key, stack_id id)
{
	struct frame frames[STACK_FRAMES_MAX];
	size_t count = stack_get(json->strings, id, frames);

	json_open_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_put_record(json, NULL, frame_fields, &frames[i]);
	json_close(json);
}

static void put_value(struct json_builder *json, const struct field *field, const void *value)
{
	const char *key = field->name;
	char text[24];

	switch (field->type) {
	case FIELD_TEXT:
		return json_put_text(json, key, value);
	case FIELD_STRING:
		return json_put_text(json, key, string_get(json->strings, field_get(field, value)));
	case FIELD_STACK:
		return put_stack(json, key, field_get(field, value));
	case FIELD_NAME:
		return json_put_text(json, key, field->names[field_get(field, value)]);
	case FIELD_FLAG:
		return json_put_bool(json, key, field_get(field, value));
	case FIELD_ID:
		if (field_get(field, value) == UINT32_MAX)
			return json_put_null(json, key);
		/* fall through */
	case FIELD_COUNT:
		return json_put_integer(json, key, field_get(field, value));
	case FIELD_REAL:
		return json_put_number(json, key, *(const double *)value);
	case FIELD_ESTIMATE:
		return json_put_estimate(json, key, *(const double *)value);
	case FIELD_SECONDS:
		return json_put_seconds(json, key, field_get(field, value));
	case FIELD_TIME:
		return json_put_time(json, key, field_get(field, value));
	case FIELD_DIGITS:
	case FIELD_HEX:
		TEXT_FORMAT(text, field->type == FIELD_HEX ? "0x%" PRIx64 : "%" PRIu64,
			    field_get(field, value));
		return json_put_text(json, key, text);
	case FIELD_OPERATIONS:
		return json_put_operations(json, key, value);
	case FIELD_RECORD:
		return json_put_record(json, key, field->fields, value);
	case FIELD_LIST:
		json_open_array(json, key);
		for (size_t i = 0; i < *list_length(field, value); i++)
			json_put_record(json, NULL, field->fields, list_item(field, value, i));
		return json_close(json);
	}
}

void json_put_fields(struct json_builder *json, const struct field fields[], const void *record)
{
	for (const struct field *field = fields; field->size; field++) {
		const void *value = (const char *)record + field->offset;

		if (!field->name && field->type == FIELD_RECORD)
			json_put_fields(json, field->fields, value);
		else if (field->name && (field->blank == BLANK_AS_IS || !is_blank(field, value)))
			put_value(json, field, value);
		else if (field->name && field->blank == BLANK_IS_NULL)
			json_put_null(json, field->name);
	}
}

void json_put_record(struct json_builder *json, const char *key, const struct field fields[],
		     const void *record)
{
	json_open_object(json, key);
	json_put_fields(json, fields, record);
	json_close(json);
}

static stack_id get_stack(struct json_reader *reader, const cJSON *array)
{
	struct frame frames[STACK_FRAMES_MAX] = { 0 };
	const cJSON *item;
	size_t count = 0;

	cJSON_ArrayForEach(item, array)
		if (count < STACK_FRAMES_MAX)
			json_get_fields(reader, item, frame_fields, &frames[count++]);
	stack_id id = stack_intern(reader->strings, frames, count);
	reader->out_of_memory |= count > 0 && !id;
	return id;
}

static uint64_t get_whole(struct json_reader *reader, const cJSON *object,
			  const struct field *field)
{
	const char *key = field->name;
	double most = field->size == sizeof(uint32_t) ? UINT32_MAX : COUNT_MAX;

	if (!json_has(object, key) && (field->type != FIELD_NAME || field->blank != BLANK_AS_IS))
		return field->type == FIELD_ID ? UINT32_MAX : 0;
	switch (field->type) {
	case FIELD_STRING:
		return json_get_string(reader, object, key);
	case FIELD_STACK:
		return get_stack(reader, json_get_array(reader, object, key));
	case FIELD_NAME:
		if (field->blank != BLANK_AS_IS && !json_has(object, key))
			return 0;
		return (uint64_t)json_get_name(reader, object, key, field->names, field->limit);
	case FIELD_FLAG:
		return json_is_true(object, key);
	case FIELD_SECONDS:
		return (uint64_t)round(json_get_known_number(reader, object, key, most / 1e9) *
				       1e9);
	case FIELD_TIME:
		return json_get_time(reader, object, key);
	case FIELD_DIGITS: /* These are times, with the same limit. */
		reader->failed |= json_get_bits(reader, object, key) > INT64_MAX;
		/* fall through */
	case FIELD_HEX:
		return json_get_bits(reader, object, key);
	default:
		return (uint64_t)json_get_known_number(reader, object, key, most);
	}
}

static void get_value(struct json_reader *reader, const cJSON *object, const struct field *field,
		      void *value)
{
	const char *key = field->name;
	const cJSON *array, *item;

	switch (field->type) {
	case FIELD_TEXT:
		return json_get_text(reader, object, key, value, field->size);
	case FIELD_REAL:
	case FIELD_ESTIMATE:
		*(double *)value = json_get_known_number(reader, object, key, DBL_MAX);
		return;
	case FIELD_OPERATIONS:
		*(struct operations *)value = json_get_operations(reader, object, key);
		return;
	case FIELD_RECORD:
		if (field->blank != BLANK_AS_IS && !json_has(object, key))
			return;
		return json_get_fields(reader, key ? json_get_object(reader, object, key) : object,
				       field->fields, value);
	case FIELD_LIST:
		array = json_get_array(reader, object, key);
		cJSON_ArrayForEach(item, array)
			if (*list_length(field, value) < field->limit)
				json_get_fields(
					reader, item, field->fields,
					list_item(field, value, (*list_length(field, value))++));
		return;
	default:
		return field_set(field, value, get_whole(reader, object, field));
	}
}

void json_get_fields(struct json_reader *reader, const cJSON *object, const struct field fields[],
		     void *record)
{
	reader->failed |= object && !cJSON_IsObject(object);
	for (const struct field *field = fields; field->size; field++)
		if (field->name || field->type == FIELD_RECORD)
			get_value(reader, object, field, (char *)record + field->offset);
}
