#include "daemon/formats/pprof/pprof.h"

#include "daemon/formats/pprof/protobuf.h"
#include "daemon/formats/pprof/thinning.h"

#include <vecmond/record_set.h>
#include <vecmond/text.h>

#include <errno.h>

/* The numbers of the fields in each message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_START = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
};
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_PATH = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

/* A mapping starts at 0, so that addresses are offsets in the file. pprof merges two hosts'
 * mappings only if they have the same size. */
#define MAPPING_SIZE (UINT64_C(1) << 40)

#define DEPTH_MAX 128

/* Two strings: a mapping's path and build id, or a function's name and file. */
struct pair {
	uint32_t first;
	uint32_t second;
};

/* Numbers things in the order of their first use, so that nothing unused is written. */
struct encoder {
	const struct profile *profile;
	struct protobuf out;
	struct string_table texts;
	struct record_set strings;   /* Of ids in texts. */
	struct record_set locations; /* Of the profile's frame numbers. */
	struct record_set functions;
	struct record_set mappings;
};

static void encoder_done(struct encoder *encoder)
{
	free(encoder->out.bytes);
	string_table_done(&encoder->texts);
	record_set_clear(&encoder->strings);
	record_set_clear(&encoder->locations);
	record_set_clear(&encoder->functions);
	record_set_clear(&encoder->mappings);
}

static uint32_t number_in(struct encoder *encoder, struct record_set *set, const void *key)
{
	uint32_t number = record_set_number(set, key);

	encoder->out.failed |= number == 0;
	return number;
}

static uint32_t string_of(struct encoder *encoder, const char *text)
{
	string_id id = string_intern(&encoder->texts, text);

	return text[0] ? number_in(encoder, &encoder->strings, &id) : 0;
}

static const char *text_of(const struct encoder *encoder, string_id id)
{
	return string_get(&encoder->profile->strings, id);
}

/* A value's type and unit, or a label's key and text. */
static void write_two_texts(struct encoder *encoder, unsigned field, const char *first,
			    const char *second)
{
	size_t opened = protobuf_open(&encoder->out, field);

	protobuf_number(&encoder->out, 1, string_of(encoder, first));
	protobuf_number(&encoder->out, 2, string_of(encoder, second));
	protobuf_close(&encoder->out, opened);
}

static void write_heading(struct encoder *encoder)
{
	const struct profile_span *span = &encoder->profile->span;
	uint64_t duration_ns = span->end_ns - span->start_ns;

	write_two_texts(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
	write_two_texts(encoder, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
	write_two_texts(encoder, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	protobuf_number(&encoder->out, PROFILE_PERIOD, span->period_ns);
	protobuf_number(&encoder->out, PROFILE_START, span->wall_end_ns - duration_ns);
	/* Parca takes a profile with no duration for a running total. */
	protobuf_number(&encoder->out, PROFILE_DURATION, MAX(duration_ns, 1));
}

static void write_sample(struct encoder *encoder, const struct profile_row *row, unsigned depth)
{
	const struct profile_node *nodes = encoder->profile->nodes;
	struct protobuf *out = &encoder->out;
	size_t sample = protobuf_open(out, PROFILE_SAMPLE);
	char pid[DECIMAL_SIZE];

	size_t list = protobuf_open(out, SAMPLE_LOCATIONS);
	for (uint32_t node = row->node; node && depth-- > 0; node = nodes[node - 1].parent)
		protobuf_varint(out,
				number_in(encoder, &encoder->locations, &nodes[node - 1].frame));
	protobuf_close(out, list);

	list = protobuf_open(out, SAMPLE_VALUES);
	protobuf_varint(out, row->samples);
	protobuf_varint(out, row->ns);
	protobuf_close(out, list);

	write_two_texts(encoder, SAMPLE_LABEL, "workload",
			row->workload ? text_of(encoder, row->workload) : "other");
	write_two_texts(encoder, SAMPLE_LABEL, "class", class_names[row->class]);
	write_two_texts(encoder, SAMPLE_LABEL, "width", width_names[row->width]);
	if (row->pid)
		write_two_texts(encoder, SAMPLE_LABEL, "pid", text_decimal(pid, row->pid, 0));
	protobuf_close(out, sample);
}

static uint32_t pair_of(struct encoder *encoder, struct record_set *set, const char *first,
			const char *second)
{
	struct pair pair = { .first = string_of(encoder, first) };

	pair.second = string_of(encoder, second);
	return number_in(encoder, set, &pair);
}

/* Pyroscope shows functions alone, so code with no name is called after its file. */
static uint32_t function_of(struct encoder *encoder, const struct profile_frame *frame)
{
	const char *name = text_of(encoder, frame->function);
	const char *object = text_base_name(text_of(encoder, frame->object));
	char bracketed[STRING_SIZE_MAX];

	if (!name[0]) {
		TEXT_FORMAT(bracketed, "[%s]", object[0] ? object : "unknown");
		name = object[0] == '[' ? object : bracketed;
	}
	return pair_of(encoder, &encoder->functions, name, text_of(encoder, frame->file));
}

static void write_location(struct encoder *encoder, size_t id, const struct profile_frame *frame)
{
	struct protobuf *out = &encoder->out;
	size_t location = protobuf_open(out, PROFILE_LOCATION);

	protobuf_number(out, LOCATION_ID, id);
	if (frame->object)
		protobuf_number(out, LOCATION_MAPPING,
				pair_of(encoder, &encoder->mappings,
					text_of(encoder, frame->object),
					text_of(encoder, frame->build_id)));
	protobuf_number(out, LOCATION_ADDRESS, frame->offset);

	size_t line = protobuf_open(out, LOCATION_LINE);
	protobuf_number(out, LINE_FUNCTION, function_of(encoder, frame));
	protobuf_number(out, LINE_NUMBER, frame->line);
	protobuf_close(out, line);
	protobuf_close(out, location);
}

static void write_function(struct protobuf *out, size_t id, struct pair strings)
{
	size_t opened = protobuf_open(out, PROFILE_FUNCTION);

	protobuf_number(out, FUNCTION_ID, id);
	protobuf_number(out, FUNCTION_NAME, strings.first);
	protobuf_number(out, FUNCTION_FILE, strings.second);
	protobuf_close(out, opened);
}

static void write_mapping(struct protobuf *out, size_t id, struct pair strings)
{
	size_t opened = protobuf_open(out, PROFILE_MAPPING);

	protobuf_number(out, MAPPING_ID, id);
	protobuf_number(out, MAPPING_LIMIT, MAPPING_SIZE);
	protobuf_number(out, MAPPING_PATH, strings.first);
	protobuf_number(out, MAPPING_BUILD_ID, strings.second);
	protobuf_number(out, MAPPING_HAS_FUNCTIONS, true); /* Or pprof looks for the file. */
	protobuf_close(out, opened);
}

/* All that the samples refer to. */
static void write_tables(struct encoder *encoder)
{
	const uint32_t *frames = encoder->locations.records;
	struct protobuf *out = &encoder->out;

	for (size_t i = 0; i < encoder->locations.count; i++)
		write_location(encoder, i + 1, &encoder->profile->frames[frames[i] - 1]);

	const struct pair *functions = encoder->functions.records;
	const struct pair *mappings = encoder->mappings.records;
	const string_id *strings = encoder->strings.records;

	for (size_t i = 0; i < encoder->functions.count; i++)
		write_function(out, i + 1, functions[i]);
	for (size_t i = 0; i < encoder->mappings.count; i++)
		write_mapping(out, i + 1, mappings[i]);
	protobuf_text(out, PROFILE_STRING, "");
	for (size_t i = 0; i < encoder->strings.count; i++)
		protobuf_text(out, PROFILE_STRING, string_get(&encoder->texts, strings[i]));
}

/* Returns -E2BIG past the limit of bytes. */
static int encode(const struct profile *profile, const struct profile_row rows[], size_t count,
		  unsigned depth, char **ret, size_t *ret_size)
{
	CLEANUP(encoder_done)
	struct encoder encoder = { .profile = profile,
				   .strings = RECORD_SET(string_id),
				   .locations = RECORD_SET(uint32_t),
				   .functions = RECORD_SET(struct pair),
				   .mappings = RECORD_SET(struct pair) };

	write_heading(&encoder);
	for (size_t i = 0; i < count; i++)
		write_sample(&encoder, &rows[i], depth);
	write_tables(&encoder);
	if (encoder.out.failed)
		return -ENOMEM;
	if (encoder.out.size > PPROF_BYTES_MAX && depth > 0)
		return -E2BIG;
	*ret = (char *)MOVE(encoder.out.bytes);
	*ret_size = encoder.out.size;
	return 0;
}

int pprof_write(const struct profile *profile, char **ret, size_t *ret_size)
{
	size_t count, most = PPROF_SAMPLES_MAX;
	CLEANUP(freep) struct profile_row *rows = rows_merge(profile, most / 2, &count);
	uint64_t total_ns = 0, quantum_ns = 1;
	unsigned depth = DEPTH_MAX;

	if (!rows)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		total_ns += rows[i].ns;

	for (;;) {
		while (count > most && quantum_ns <= total_ns) {
			quantum_ns = MAX(2 * quantum_ns, total_ns / (most + 1));
			count = rows_thin(rows, count, quantum_ns);
		}
		int r = encode(profile, rows, count, depth, ret, ret_size);
		if (r != -E2BIG)
			return r;
		/* With one row left for each combination of labels, only the stacks can shrink. */
		if (quantum_ns > total_ns)
			depth /= 2;
		most = count / 2;
	}
}
