/* Numbers with their units. A unit may be left out only where one reading is possible: a bare
 * "budget = 0.5" could be a half or half a percent, and "timeout = 500" any length of time. */
#include "config/ini_file.h"
#include "config/values.h"

#include <vecmond/text.h>

#include <errno.h>
#include <math.h>
#include <string.h>

#define NUMBER_TEXT_MAX 40

struct unit {
	const char *name;
	double size;	 /* In the field's unit. */
	bool is_printed; /* Printed units are listed from small to large. */
};

enum storage { AS_UNSIGNED, AS_UINT64, AS_DOUBLE };

struct quantity {
	const char *description;
	enum storage storage;
	bool adds_up;	       /* Takes several terms, as in 1m30s. */
	bool takes_auto;       /* Stored as 0. */
	const char *gap;       /* Printed before the unit. */
	struct unit units[16]; /* Ends with an empty row. */
};

static const struct quantity count = {
	.description = "a whole number",
	.storage = AS_UNSIGNED,
	.gap = "",
	.units = { { "", 1, true } },
};

static const struct quantity rate = {
	.description = "a whole number of hertz",
	.storage = AS_UNSIGNED,
	.gap = " ",
	.units = { { "Hz", 1, true }, { "", 1, false }, { "kHz", 1000, false } },
};

static const struct quantity duration = {
	.description = "a time with its unit (ms, s, min or h)",
	.storage = AS_UINT64,
	.adds_up = true,
	.gap = "",
	.units = { { "ms", 1e6, true },
		   { "msec", 1e6, false },
		   { "milliseconds", 1e6, false },
		   { "s", 1e9, true },
		   { "sec", 1e9, false },
		   { "second", 1e9, false },
		   { "seconds", 1e9, false },
		   { "min", 60e9, true },
		   { "m", 60e9, false },
		   { "minute", 60e9, false },
		   { "minutes", 60e9, false },
		   { "h", 3600e9, true },
		   { "hour", 3600e9, false },
		   { "hours", 3600e9, false },
		   { "d", 86400e9, false } },
};

static const struct quantity share = {
	.description = "a percentage with its % sign",
	.storage = AS_DOUBLE,
	.gap = "",
	.units = { { "%", 0.01, true } },
};

static const struct quantity factor = {
	.description = "auto or a number",
	.storage = AS_DOUBLE,
	.takes_auto = true,
	.gap = "",
	.units = { { "", 1, true }, { "x", 1, false } },
};

/* Writes value in the largest unit that it is a multiple of. */
static void format_number(const struct quantity *quantity, double value, char *buffer, size_t size)
{
	const struct unit *best = quantity->units;

	for (const struct unit *unit = best; unit->name; unit++)
		if (unit->is_printed && fmod(value, unit->size) == 0)
			best = unit;
	snprintf(buffer, size, "%.14g%s%s", value / best->size, quantity->gap, best->name);
}

void number_range(const struct key *key, char *buffer, size_t size)
{
	char low[NUMBER_TEXT_MAX], high[NUMBER_TEXT_MAX];

	format_number(key->type->quantity, key->min, low, sizeof(low));
	format_number(key->type->quantity, key->max, high, sizeof(high));
	text_format(buffer, size, "from %s to %s", low, high);
}

/* Reads a number and its unit. Returns NaN if there is none. */
static double take_term(const struct quantity *quantity, const char **text)
{
	const char *start = *text + strspn(*text, " +");
	char digits[NUMBER_TEXT_MAX], *end;

	size_t length = strspn(start, "0123456789.");
	if (length == 0 || length >= sizeof(digits))
		return NAN;
	snprintf(digits, sizeof(digits), "%.*s", (int)length, start);
	double number = strtod(digits, &end);
	if (*end)
		return NAN;

	start += length + strspn(start + length, " ");
	length = strcspn(start, "0123456789. ");
	*text = start + length + strspn(start + length, " ");
	for (const struct unit *unit = quantity->units; unit->name; unit++) {
		if (strlen(unit->name) != length || strncasecmp(start, unit->name, length) != 0)
			continue;
		/* In much of the world 2.000 is two thousand. */
		if (quantity->storage == AS_UNSIGNED && unit->size == 1 && strchr(digits, '.'))
			return NAN;
		/* Dividing makes 10% the same double as 0.1, which multiplying does not. */
		return unit->size < 1 ? number / (1 / unit->size) : number * unit->size;
	}
	return NAN;
}

static int parse_number(const struct key *key, const char *text, void *field,
			struct problem *problem)
{
	const struct quantity *quantity = key->type->quantity;
	char range[2 * NUMBER_TEXT_MAX + 16];
	double value = 0;

	if (!quantity->takes_auto || !same_word(text, "auto")) {
		do
			value += take_term(quantity, &text);
		while (quantity->adds_up && *text && !isnan(value));

		if (*text || !(value >= key->min && value <= key->max)) {
			number_range(key, range, sizeof(range));
			return problem_set(problem, -EINVAL, "expected %s %s",
					   quantity->description, range);
		}
	}

	if (quantity->storage == AS_UNSIGNED)
		*(unsigned *)field = (unsigned)llround(value);
	else if (quantity->storage == AS_UINT64)
		*(uint64_t *)field = (uint64_t)llround(value);
	else
		*(double *)field = value;
	return 0;
}

static void print_number(const struct key *key, const void *field, FILE *stream)
{
	const struct quantity *quantity = key->type->quantity;
	double value = quantity->storage == AS_UNSIGNED ? *(const unsigned *)field
		       : quantity->storage == AS_UINT64 ? (double)*(const uint64_t *)field
							: *(const double *)field;
	char text[NUMBER_TEXT_MAX] = "auto";

	if (!quantity->takes_auto || value != 0)
		format_number(quantity, value, text, sizeof(text));
	ini_print(stream, key->name, text);
}

#define NUMBER_OF(what) { .parse = parse_number, .print = print_number, .quantity = &(what) }

const struct value_type count_type = NUMBER_OF(count);
const struct value_type rate_type = NUMBER_OF(rate);
const struct value_type duration_type = NUMBER_OF(duration);
const struct value_type share_type = NUMBER_OF(share);
const struct value_type factor_type = NUMBER_OF(factor);

int duration_parse(const char *text, uint64_t *ret_ns)
{
	static const struct key any = { .type = &duration_type, .min = 1, .max = 1e18 };
	char seconds[NUMBER_TEXT_MAX + 2];
	struct problem unused;

	if (!text[strspn(text, "0123456789.")]) {
		TEXT_FORMAT(seconds, "%ss", text);
		text = seconds;
	}
	return parse_number(&any, text, ret_ns, &unused);
}
