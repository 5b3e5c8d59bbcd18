#include "daemon/formats/metrics/exposition.h"

#include <vecmond/hash.h>
#include <vecmond/text.h>

#include <errno.h>
#include <math.h>
#include <string.h>

#define DECIMALS 6
#define DECIMAL_SCALE 1e6
#define FIRST_SLOT_COUNT 64

struct buffer {
	char *data;
	size_t size;
	size_t capacity;
};

struct series {
	size_t start; /* Of its text in labels. */
	size_t size;
	uint64_t hash;
	double value;
};

struct exposition {
	enum format format;
	bool failed;
	struct buffer text;

	/* The family that is being collected. */
	const char *name;
	const char *help;
	enum metric_type type;
	struct buffer labels;
	size_t sample_start; /* Where the labels of the unfinished sample begin. */
	struct series *series;
	size_t series_count;
	uint32_t *slots; /* A hash table of indexes into series, plus one. At most half full. */
	size_t slot_count;
};

static bool grow(struct buffer *buffer, size_t more)
{
	size_t capacity = MAX(2 * (buffer->size + more), 4096);
	char *data = realloc(buffer->data, capacity);

	if (!data)
		return false;
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

static inline void put(struct exposition *out, struct buffer *buffer, const char *data, size_t size)
{
	if (size >= buffer->capacity - buffer->size && !grow(buffer, size)) {
		out->failed = true;
		return;
	}
	memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
}

static inline void put_text(struct exposition *out, struct buffer *buffer, const char *text)
{
	put(out, buffer, text, strlen(text));
}

static void put_escaped(struct exposition *out, struct buffer *buffer, const char *text,
			bool quotes)
{
	for (;;) {
		size_t plain = strcspn(text, quotes ? "\\\n\"" : "\\\n");

		put(out, buffer, text, plain);
		text += plain;
		if (!*text)
			return;
		put(out, buffer, (char[]){ '\\', *text == '\n' ? 'n' : *text }, 2);
		text++;
	}
}

static void put_value(struct exposition *out, double value)
{
	char text[DECIMAL_SIZE];

	if (value >= 0 && value < 0x1p63 && (double)(uint64_t)value == value) {
		put_text(out, &out->text, text_decimal(text, (uint64_t)value, 0));
	} else if (value >= 0 && value * DECIMAL_SCALE < 0x1p53) {
		put_text(out, &out->text,
			 text_decimal(text, (uint64_t)(value * DECIMAL_SCALE + 0.5), DECIMALS));
	} else if (isfinite(value)) {
		snprintf(text, sizeof(text), "%.17g", value);
		put_text(out, &out->text, text);
	} else {
		/* The C library's spellings fail a scrape. */
		put_text(out, &out->text, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
	}
}

static void put_family_head(struct exposition *out)
{
	bool open = out->format == FORMAT_OPENMETRICS, counter = out->type == METRIC_COUNTER;
	size_t length = strlen(out->name) - (open && counter ? strlen("_total") : 0);

	put_text(out, &out->text, "# HELP ");
	put(out, &out->text, out->name, length);
	put_text(out, &out->text, " ");
	put_escaped(out, &out->text, out->help, open);
	put_text(out, &out->text, "\n# TYPE ");
	put(out, &out->text, out->name, length);
	put_text(out, &out->text, counter ? " counter\n" : " gauge\n");
}

static void end_family(struct exposition *out)
{
	if (out->series_count == 0)
		return;

	put_family_head(out);
	for (const struct series *s = out->series; s < out->series + out->series_count; s++) {
		put_text(out, &out->text, out->name);
		if (s->size > 0) {
			put(out, &out->text, out->labels.data + s->start, s->size);
			put_text(out, &out->text, "}");
		}
		put_text(out, &out->text, " ");
		put_value(out, s->value);
		put_text(out, &out->text, "\n");
	}
	out->series_count = out->labels.size = out->sample_start = 0;
	memset(out->slots, 0, out->slot_count * sizeof(*out->slots));
}

/* Returns the slot of the series with these labels, or the free one where it belongs. */
static uint32_t *find_slot(const struct exposition *out, const struct series *wanted)
{
	for (size_t i = wanted->hash ^ (wanted->hash >> 32);; i++) {
		uint32_t *slot = &out->slots[i & (out->slot_count - 1)];
		if (*slot == 0)
			return slot;

		const struct series *s = &out->series[*slot - 1];
		if (s->hash == wanted->hash && s->size == wanted->size &&
		    memcmp(out->labels.data + s->start, out->labels.data + wanted->start,
			   s->size) == 0)
			return slot;
	}
}

static bool grow_series(struct exposition *out)
{
	size_t slot_count = MAX(2 * out->slot_count, FIRST_SLOT_COUNT);

	struct series *series = reallocarray(out->series, slot_count / 2, sizeof(*series));
	if (!series)
		return false;
	out->series = series;

	uint32_t *slots = calloc(slot_count, sizeof(*slots));
	if (!slots)
		return false;
	free(out->slots);
	out->slots = slots;
	out->slot_count = slot_count;
	for (size_t i = 0; i < out->series_count; i++)
		*find_slot(out, &series[i]) = (uint32_t)i + 1;
	return true;
}

struct exposition *exposition_new(enum format format)
{
	CLEANUP(exposition_freep) struct exposition *out = calloc(1, sizeof(*out));

	if (!out || !grow(&out->labels, 0))
		return NULL;
	out->format = format;
	return MOVE(out);
}

void exposition_family(struct exposition *out, const char *name, enum metric_type type,
		       const char *help)
{
	end_family(out);
	out->name = name;
	out->type = type;
	out->help = help;
}

static void begin_label(struct exposition *out, const char *name)
{
	put(out, &out->labels, out->labels.size == out->sample_start ? "{" : ",", 1);
	put_text(out, &out->labels, name);
	put_text(out, &out->labels, "=\"");
}

void exposition_label(struct exposition *out, const char *name, const char *value)
{
	begin_label(out, name);
	put_escaped(out, &out->labels, value, true);
	put_text(out, &out->labels, "\"");
}

void exposition_label_number(struct exposition *out, const char *name, uint64_t value)
{
	char text[DECIMAL_SIZE];

	begin_label(out, name);
	put_text(out, &out->labels, text_decimal(text, value, 0));
	put_text(out, &out->labels, "\"");
}

void exposition_value(struct exposition *out, double value)
{
	if (out->series_count == out->slot_count / 2 && !grow_series(out)) {
		out->failed = true;
		return;
	}

	struct series sample = { out->sample_start, out->labels.size - out->sample_start, 0,
				 value };
	sample.hash = hash_bytes(HASH_START, out->labels.data + sample.start, sample.size);

	uint32_t *slot = find_slot(out, &sample);
	if (*slot == 0) {
		out->series[out->series_count++] = sample;
		*slot = (uint32_t)out->series_count;
		out->sample_start = out->labels.size;
		return;
	}

	double *merged = &out->series[*slot - 1].value;
	*merged = out->type == METRIC_HIGHEST ? MAX(*merged, value) : *merged + value;
	out->labels.size = out->sample_start;
}

int exposition_finish(struct exposition *out, char **ret, size_t *ret_size)
{
	end_family(out);
	put_text(out, &out->text, out->format == FORMAT_OPENMETRICS ? "# EOF\n" : "");
	if (out->failed)
		return -ENOMEM;

	out->text.data[out->text.size] = '\0';
	*ret_size = out->text.size;
	*ret = MOVE(out->text.data);
	return 0;
}

void exposition_free(struct exposition *out)
{
	if (!out)
		return;
	free(out->text.data);
	free(out->labels.data);
	free(out->series);
	free(out->slots);
	free(out);
}
