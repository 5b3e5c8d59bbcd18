/* A record as members of a JSON object, and back, by its table of fields. */
#pragma once

#include "daemon/formats/json/builder.h"
#include "daemon/formats/json/reader.h"

#include <vecmond/record.h>

/* Puts the fields into the open object. */
void json_put_fields(struct json_builder *json, const struct field fields[], const void *record);

/* Puts an object that has nothing else. */
void json_put_record(struct json_builder *json, const char *key, const struct field fields[],
		     const void *record);

/* A member that is absent or null is unknown. That fails only for a name that is never null. */
void json_get_fields(struct json_reader *reader, const cJSON *object, const struct field fields[],
		     void *record);
