#include "daemon/commands/client/vector_reader.h"

#include "daemon/formats/json/json.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

/* A series stands inside the reply, its "data" and that one's "result". */
#define SERIES_DEPTH 3

const char *series_label(const struct series *series, const char *name)
{
	return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(series->labels, name)) ?: "";
}

static int refuse(const struct vector_reader *reader)
{
	return problem_set_remedy(reader->problem, -EBADMSG,
				  "check that the URL is that of Prometheus",
				  "the reply is cut short, or is not an answer of Prometheus");
}

/* A series reads {"metric": {LABELS}, "value": [TIME, "VALUE"]}. */
static int visit_series(const struct vector_reader *reader)
{
	CLEANUP(cJSON_Deletep)
	cJSON *object = cJSON_ParseWithLength(reader->series.text, reader->series.size);
	const cJSON *point = cJSON_GetObjectItem(object, "value");
	const char *value = cJSON_GetStringValue(cJSON_GetArrayItem(point, 1));
	struct series series = {
		.labels = cJSON_GetObjectItem(object, "metric"),
		.time = cJSON_GetNumberValue(cJSON_GetArrayItem(point, 0)),
	};
	char *end;

	if (!value || !cJSON_IsObject(series.labels) || !isfinite(series.time))
		return refuse(reader);
	series.value = strtod(value, &end);
	if (end == value || *end)
		return refuse(reader);
	return reader->visitor(reader->context, &series);
}

static int append(const struct vector_reader *reader, struct vector_part *part, char c)
{
	if (part->size == sizeof(part->text))
		return refuse(reader);
	part->text[part->size++] = c;
	return 0;
}

static void follow_nesting(struct vector_reader *reader, char c)
{
	if (reader->after_backslash)
		reader->after_backslash = false;
	else if (c == '"')
		reader->in_string = !reader->in_string;
	else if (reader->in_string)
		reader->after_backslash = c == '\\';
	else if (c == '{' || c == '[')
		reader->depth++;
	else if ((c == '}' || c == ']') && reader->depth > 0)
		reader->depth--;
}

/* The series and the commas between them are cut out. The rest is kept as the envelope. */
static int take_byte(struct vector_reader *reader, char c)
{
	if (!reader->in_series && !reader->in_string) {
		if (isspace((unsigned char)c) || (c == ',' && reader->after_series))
			return 0;
		reader->in_series = c == '{' && reader->depth == SERIES_DEPTH;
		reader->after_series = false;
		reader->series.size = 0;
	}
	follow_nesting(reader, c);

	int r = append(reader, reader->in_series ? &reader->series : &reader->envelope, c);
	if (r < 0 || !reader->in_series || reader->depth > SERIES_DEPTH)
		return r;
	reader->in_series = false;
	reader->after_series = true;
	return visit_series(reader);
}

int vector_reader_feed(void *reader, const char *bytes, size_t size)
{
	int r = 0;

	for (size_t i = 0; i < size && r >= 0; i++)
		r = take_byte(reader, bytes[i]);
	return r;
}

static bool member_is(const cJSON *object, const char *name, const char *text)
{
	return strcmp(cJSON_GetStringValue(cJSON_GetObjectItem(object, name)) ?: "", text) == 0;
}

int vector_reader_finish(const struct vector_reader *reader)
{
	CLEANUP(cJSON_Deletep)
	cJSON *reply = cJSON_ParseWithLength(reader->envelope.text, reader->envelope.size);
	const cJSON *data = cJSON_GetObjectItem(reply, "data");
	const cJSON *warning = cJSON_GetArrayItem(cJSON_GetObjectItem(reply, "warnings"), 0);
	const char *error = cJSON_GetStringValue(cJSON_GetObjectItem(reply, "error"));

	if (error)
		return problem_set(reader->problem, -EPROTO, "Prometheus answers with an error: %s",
				   error);
	/* A warning is how Prometheus and Thanos say that one of their stores did not answer. */
	if (warning)
		return problem_set(reader->problem, -EPROTO,
				   "no answer is shown, since Prometheus warns that it may lack "
				   "some data: %s",
				   cJSON_GetStringValue(warning) ?: "no reason given");
	if (!member_is(reply, "status", "success") || !member_is(data, "resultType", "vector") ||
	    !cJSON_IsArray(cJSON_GetObjectItem(data, "result")))
		return refuse(reader);
	return 0;
}
