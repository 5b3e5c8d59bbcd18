/* Parses one event table: a statement on each line, made of a keyword and words. */
#include <vecmond/event_table.h>
#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#define SPACES " \t\r\v\f"

#define TAKE_NAME(parser, what, array)                                                             \
	parser_copy_name(parser, what, parser_word(parser), array, sizeof(array))
#define CHOOSE(parser, what, choices, ret)                                                         \
	parser_choice(parser, what, parser_word(parser), choices, ARRAY_LEN(choices), ret)

struct parser {
	struct event_table *table;
	struct problem *problem;
	unsigned line;
	char *rest;	     /* Of the line. */
	unsigned group_cost; /* Of the group being read. */
};

PRINTF(2, 3) static int parser_refuse(struct parser *parser, const char *format, ...)
{
	char cause[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	return problem_set(parser->problem, -EINVAL, "%s:%u: %s", parser->table->file, parser->line,
			   cause);
}

/* Returns the line's next word, which is empty at its end. */
static char *parser_word(struct parser *parser)
{
	char *word = parser->rest + strspn(parser->rest, SPACES);

	parser->rest = word + strcspn(word, SPACES);
	if (*parser->rest)
		*parser->rest++ = '\0';
	return word;
}

static int parser_copy_name(struct parser *parser, const char *what, const char *word, char *target,
			    size_t size)
{
	if (!*word)
		return parser_refuse(parser, "the %s is missing", what);
	if (strlen(word) >= size)
		return parser_refuse(parser, "the %s is longer than %zu characters", what,
				     size - 1);
	for (const char *c = word; *c; c++) {
		if (!isalnum((unsigned char)*c) && !strchr("-_.|:=", *c))
			return parser_refuse(parser,
					     "the %s \"%s\" holds a character that no name has",
					     what, word);
	}
	memcpy(target, word, strlen(word) + 1);
	return 0;
}

static int parser_choice(struct parser *parser, const char *what, const char *word,
			 const char *const choices[], size_t count, const char **ret)
{
	char list[128] = "";
	int index = text_lookup(choices, count, word);

	if (index >= 0) {
		*ret = choices[index];
		return 0;
	}
	for (size_t i = 0; i < count; i++)
		TEXT_FORMAT(list, "%s%s%s", list, i ? ", " : "", choices[i]);
	return parser_refuse(parser, "the %s is \"%s\", but must be one of %s", what, word, list);
}

/* Manuals give codes in hexadecimal and /proc/cpuinfo in decimal, so a code must say which. */
static int parser_code(struct parser *parser, const char *what, const char *word, uint64_t max,
		       uint64_t *ret)
{
	char *end;

	errno = 0;
	uint64_t code = strtoull(word, &end, 16);
	if (strncasecmp(word, "0x", 2) != 0 || *end || errno || code > max)
		return parser_refuse(
			parser,
			"the %s is \"%s\", but must be a number from 0x0 to %#jx, with its 0x",
			what, word, (uintmax_t)max);
	*ret = code;
	return 0;
}

static int parser_amount(struct parser *parser, const char *what, const char *word, double *ret)
{
	char *end;
	double amount = strtod(word, &end);

	if (*end || !(amount > 0 && amount <= 65536))
		return parser_refuse(parser,
				     "the %s is \"%s\", but must be a number above 0, up to 65536",
				     what, word);
	*ret = amount;
	return 0;
}

static int parser_id_set(struct parser *parser, const char *what, char *word, struct id_set *set)
{
	*set = (struct id_set){ 0 };
	if (strcmp(word, "*") == 0)
		return 0;

	for (char *range; (range = strsep(&word, ","));) {
		const char *from = strsep(&range, "-");
		uint64_t first = 0, last = 0;

		if (parser_code(parser, what, from, UINT16_MAX, &first) < 0 ||
		    parser_code(parser, what, range ? range : from, UINT16_MAX, &last) < 0)
			return -EINVAL;
		if (last < first)
			return parser_refuse(parser, "the %s range runs backwards", what);
		if (set->count == ARRAY_LEN(set->ranges))
			return parser_refuse(parser, "more than %zu ranges: use a second line",
					     set->count);
		set->ranges[set->count].first = (uint16_t)first;
		set->ranges[set->count++].last = (uint16_t)last;
	}
	return 0;
}

/* Consumes the next word if it is this one. */
static bool parser_flag(struct parser *parser, const char *flag)
{
	char *word = parser->rest + strspn(parser->rest, SPACES);
	size_t length = strlen(flag);

	if (strcspn(word, SPACES) != length || strncasecmp(word, flag, length) != 0)
		return false;
	parser->rest = word + length;
	return true;
}

#define LINE_BYTES_MAX 512

static int parse_model_option(struct parser *parser, char *value, struct table_model *model)
{
	const char *key = strsep(&value, "=");

	if (value && strcasecmp(key, "steppings") == 0)
		return parser_id_set(parser, "stepping", value, &model->steppings);
	if (value && strcasecmp(key, "pmu") == 0)
		return parser_copy_name(parser, "PMU", value, model->pmu, sizeof(model->pmu));
	if (value && strcasecmp(key, "peak") == 0) {
		if (parser_amount(parser, "FP64 peak", strsep(&value, "/"), &model->peak.f64) < 0)
			return -EINVAL;
		return parser_amount(parser, "FP32 peak", value ? value : "", &model->peak.f32);
	}
	return parser_refuse(parser,
			     "\"%s\" is none of steppings=LIST, pmu=NAME and peak=FP64/FP32", key);
}

static void lower(char *text)
{
	for (; *text; text++)
		*text = (char)tolower((unsigned char)*text);
}

/* model MICROARCH VENDOR FAMILIES MODELS [steppings=LIST] [pmu=NAME] [peak=FP64/FP32] */
static int parse_model(struct parser *parser)
{
	struct event_table *table = parser->table;

	if (table->model_count == ARRAY_LEN(table->models))
		return parser_refuse(parser, "more than %zu models", table->model_count);

	struct table_model *model = &table->models[table->model_count++];
	if (TAKE_NAME(parser, "microarchitecture", model->microarch) < 0 ||
	    TAKE_NAME(parser, "vendor", model->vendor) < 0 ||
	    parser_id_set(parser, "family", parser_word(parser), &model->families) < 0 ||
	    parser_id_set(parser, "model", parser_word(parser), &model->models) < 0)
		return -EINVAL;
	for (char *word; *(word = parser_word(parser));) {
		if (parse_model_option(parser, word, model) < 0)
			return -EINVAL;
	}
	lower(model->microarch);
	lower(model->pmu);
	return 0;
}

/* counters NUMBER [fixed-cycles] [fixed-instructions] */
static int parse_counters(struct parser *parser)
{
	struct event_table *table = parser->table;
	const char *word = parser_word(parser);
	char *end;

	if (table->counters)
		return parser_refuse(parser, "a second counters line");

	unsigned long count = strtoul(word, &end, 10);
	if (*end || count < 2 || count > 64)
		return parser_refuse(
			parser, "the number of counters is \"%s\", but must be from 2 to 64", word);
	table->counters = (unsigned)count;
	table->fixed_cycles = parser_flag(parser, "fixed-cycles");
	table->fixed_instructions = parser_flag(parser, "fixed-instructions");
	table->fixed_cycles |= parser_flag(parser, "fixed-cycles");
	return 0;
}

static int take_encoding(struct parser *parser, struct table_native *native)
{
	if (parser_code(parser, "config", parser_word(parser), UINT64_MAX, &native->config) < 0)
		return -EINVAL;
	return TAKE_NAME(parser, "vendor's name", native->name);
}

/* precise CONFIG NAME */
static int parse_precise(struct parser *parser)
{
	if (parser->table->precise.name[0])
		return parser_refuse(parser, "a second precise line");
	return take_encoding(parser, &parser->table->precise);
}

/* group NAME [opt-in] */
static int parse_group(struct parser *parser)
{
	struct event_table *table = parser->table;

	if (!table->counters)
		return parser_refuse(parser, "a counters line must come before the first group");
	if (table->group_count == ARRAY_LEN(table->groups))
		return parser_refuse(parser, "more than %zu groups", table->group_count);

	struct table_group *group = &table->groups[table->group_count];
	if (TAKE_NAME(parser, "group's name", group->name) < 0)
		return -EINVAL;
	lower(group->name);
	if (strcmp(group->name, "clock") == 0 || strcmp(group->name, "precise") == 0 ||
	    text_after(group->name, "extra-"))
		return parser_refuse(parser, "vecmond has a group \"%s\" of its own", group->name);
	for (size_t i = 0; i < table->group_count; i++) {
		if (strcmp(table->groups[i].name, group->name) == 0)
			return parser_refuse(parser, "a second group \"%s\"", group->name);
	}
	group->opt_in = parser_flag(parser, "opt-in");
	parser->group_cost =
		table->group_count++ ? 0 : !table->fixed_cycles + !table->fixed_instructions;
	return 0;
}

static int find_native(const struct event_table *table, const char *id)
{
	for (size_t i = 0; i < table->native_count; i++) {
		if (strcasecmp(table->natives[i].id, id) == 0)
			return (int)i;
	}
	return -1;
}

/* native ID CONFIG NAME [pair | core-wide] */
static int parse_native(struct parser *parser)
{
	struct event_table *table = parser->table;

	if (!table->group_count)
		return parser_refuse(parser, "a group line must come before the first native");
	if (table->native_count == ARRAY_LEN(table->natives))
		return parser_refuse(parser, "more than %zu natives", table->native_count);

	struct table_native *native = &table->natives[table->native_count];
	if (TAKE_NAME(parser, "native's id", native->id) < 0 || take_encoding(parser, native) < 0)
		return -EINVAL;
	if (find_native(table, native->id) >= 0)
		return parser_refuse(parser, "a second native \"%s\"", native->id);
	native->group = (unsigned)table->group_count - 1;
	native->cost = parser_flag(parser, "pair") ? 2 : 1;
	native->core_wide = parser_flag(parser, "core-wide");
	table->native_count++;

	parser->group_cost += native->cost;
	if (parser->group_cost >= table->counters)
		return parser_refuse(
			parser, "group \"%s\" needs %u counters, but the NMI watchdog leaves %u",
			table->groups[native->group].name, parser->group_cost, table->counters - 1);
	return 0;
}

/* [WEIGHT*]ID */
static int parse_term(struct parser *parser, char *text, struct table_event *event)
{
	struct term term = { .weight = 1 };

	if (strchr(text, '*') &&
	    parser_amount(parser, "weight", strsep(&text, "*"), &term.weight) < 0)
		return -EINVAL;

	int index = find_native(parser->table, text);
	if (index < 0)
		return parser_refuse(parser, "no native above this line has the id \"%s\"", text);
	if (event->term_count == TABLE_TERMS_MAX)
		return parser_refuse(parser, "more than %d terms", TABLE_TERMS_MAX);
	term.index = (unsigned)index;
	event->terms[event->term_count++] = term;
	return 0;
}

/* Takes the rest of the line, where spaces around + and * mean nothing. */
static int parse_sum(struct parser *parser, struct table_event *event)
{
	char sum[LINE_BYTES_MAX] = "", *rest = sum;

	for (const char *word; *(word = parser_word(parser));) {
		if (*sum && !strchr("+*", *word) && !strchr("+*", sum[strlen(sum) - 1]))
			return parser_refuse(parser, "a + is missing before \"%s\"", word);
		TEXT_FORMAT(sum, "%s%s", sum, word);
	}
	for (char *term; (term = strsep(&rest, "+"));) {
		if (parse_term(parser, term, event) < 0)
			return -EINVAL;
	}
	return 0;
}

/* Takes the QUALITY and SUM that end both kinds of event line. */
static int add_event(struct parser *parser, struct table_event event)
{
	static const char *const qualities[] = { "exact", "approximate" };
	struct event_table *table = parser->table;

	if (CHOOSE(parser, "quality", qualities, &event.quality) < 0 ||
	    parse_sum(parser, &event) < 0)
		return -EINVAL;
	for (size_t i = 0; i < table->event_count; i++) {
		const struct table_event *other = &table->events[i];

		if (other->name == event.name && strcmp(other->precision, event.precision) == 0 &&
		    strcmp(other->width, event.width) == 0)
			return parser_refuse(parser, "a second definition of this %s event",
					     event.name->name);
	}
	if (table->event_count == ARRAY_LEN(table->events))
		return parser_refuse(parser, "more than %zu events", table->event_count);
	table->events[table->event_count++] = event;
	return 0;
}

/* event NAME UNIT QUALITY SUM */
static int parse_event(struct parser *parser)
{
	static const char *const units[] = { "flops", "instructions", "uops", "cycles", "events" };
	const char *word = parser_word(parser);
	struct table_event event = { .name = event_name_find(word), .precision = "", .width = "" };

	if (event.name == &event_names[EVENT_FLOPS])
		return parser_refuse(parser, "write FLOPs as: flops PRECISION WIDTH QUALITY SUM");
	if (!event.name || event.name < &event_names[EVENT_FIRST_IN_TABLES])
		return parser_refuse(
			parser, "\"%s\" is no event that a table can define: see events.md", word);
	if (CHOOSE(parser, "unit", units, &event.unit) < 0)
		return -EINVAL;
	return add_event(parser, event);
}

/* flops PRECISION WIDTH QUALITY SUM */
static int parse_flops(struct parser *parser)
{
	static const char *const precisions[] = { "f16", "bf16", "f32", "f64", "unknown" };
	static const char *const widths[] = { "scalar", "64", "128", "256", "512", "unknown" };
	struct table_event event = { .name = &event_names[EVENT_FLOPS], .unit = "flops" };

	if (CHOOSE(parser, "precision", precisions, &event.precision) < 0 ||
	    CHOOSE(parser, "width", widths, &event.width) < 0)
		return -EINVAL;
	return add_event(parser, event);
}

static int parse_statement(struct parser *parser)
{
	static const struct {
		const char *keyword;
		int (*parse)(struct parser *parser);
	} statements[] = {
		{ "model", parse_model },     { "counters", parse_counters },
		{ "precise", parse_precise }, { "group", parse_group },
		{ "native", parse_native },   { "event", parse_event },
		{ "flops", parse_flops },
	};
	const char *word = parser_word(parser);

	if (!*word)
		return 0;
	for (size_t i = 0; i < ARRAY_LEN(statements); i++) {
		if (strcasecmp(word, statements[i].keyword) != 0)
			continue;
		if (statements[i].parse(parser) < 0)
			return -EINVAL;
		word = parser_word(parser);
		return *word ? parser_refuse(parser, "\"%s\" does not belong on a %s line", word,
					     statements[i].keyword)
			     : 0;
	}
	return parser_refuse(
		parser,
		"\"%s\" is none of model, counters, precise, group, native, event and flops", word);
}

static int parse_line(struct parser *parser, char *line)
{
	line[strcspn(line, "#;")] = '\0';
	if (strlen(line) >= LINE_BYTES_MAX)
		return parser_refuse(parser, "the line is longer than %d bytes",
				     LINE_BYTES_MAX - 1);
	parser->rest = line;
	return parse_statement(parser);
}

int event_table_parse(const char *file, const char *text, size_t size, struct problem *problem,
		      struct event_table *table)
{
	struct parser parser = { table, problem, .line = text_line_of_nul(text, size) };

	memset(table, 0, sizeof(*table));
	TEXT_COPY(table->file, file);
	if (parser.line)
		return parser_refuse(&parser,
				     "the file holds a NUL byte: save it as UTF-8, not UTF-16");
	CLEANUP(freep) char *copy = strndup(text, size);
	if (!copy)
		return problem_set(problem, -ENOMEM, "out of memory for the event tables");

	for (char *rest = copy; *rest;) {
		parser.line++;
		if (parse_line(&parser, text_take_line(&rest)) < 0)
			return -EINVAL;
	}
	parser.line = MAX(parser.line, 1);
	return table->model_count
		       ? 0
		       : parser_refuse(&parser, "no model line says which CPUs this is for");
}
