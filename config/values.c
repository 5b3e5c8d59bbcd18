#include "config/values.h"

#include "config/ini_file.h"

#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <string.h>

static int fold(char c)
{
	return c == '-' ? '_' : tolower((unsigned char)c);
}

bool same_word(const char *a, const char *b)
{
	for (; *a && fold(*a) == fold(*b); a++)
		b++;
	return !*a && !*b;
}

static int parse_switch(const struct key *key, const char *text, void *field,
			struct problem *problem)
{
	static const char *const words[] = { "no", "yes", "off", "on", "false", "true", "0", "1" };
	int index = TEXT_LOOKUP(words, text);

	(void)key;
	if (index < 0)
		return problem_set(problem, -EINVAL, "expected yes or no");
	*(bool *)field = index % 2;
	return 0;
}

static void print_switch(const struct key *key, const void *field, FILE *stream)
{
	ini_print(stream, key->name, *(const bool *)field ? "yes" : "no");
}

const struct value_type switch_type = { .parse = parse_switch, .print = print_switch };

/* Joins those of the key's words whose bit is set. */
static void join_words(const struct key *key, unsigned bits, char *buffer, size_t size)
{
	buffer[0] = '\0';
	for (size_t i = 0; i < key->word_count; i++)
		if (key->words[i] && bits >> i & 1)
			text_format(buffer, size, "%s%s%s", buffer, *buffer ? ", " : "",
				    key->words[i]);
}

static int parse_choice(const struct key *key, const char *text, void *field,
			struct problem *problem)
{
	char all[128];

	for (size_t i = 0; i < key->word_count; i++) {
		if (key->words[i] && same_word(text, key->words[i])) {
			*(int *)field = (int)i;
			return 0;
		}
	}
	join_words(key, ~0U, all, sizeof(all));
	return problem_set(problem, -EINVAL, "expected one of %s", all);
}

static void print_choice(const struct key *key, const void *field, FILE *stream)
{
	ini_print(stream, key->name, key->words[*(const int *)field]);
}

const struct value_type choice_type = { .parse = parse_choice, .print = print_choice };

/* The key's first two words are "no" and "yes", which have all the spellings of a switch. */
static int parse_switch_or_auto(const struct key *key, const char *text, void *field,
				struct problem *problem)
{
	bool on = false;

	if (parse_switch(key, text, &on, problem) == 0)
		text = key->words[on];
	return parse_choice(key, text, field, problem);
}

const struct value_type switch_or_auto_type = { .parse = parse_switch_or_auto,
						.print = print_choice };

/* Other exporters say "warn". */
static int parse_level(const struct key *key, const char *text, void *field,
		       struct problem *problem)
{
	return parse_choice(key, same_word(text, "warn") ? "warning" : text, field, problem);
}

const struct value_type level_type = { .parse = parse_level, .print = print_choice };

static int parse_kind(const struct key *key, const char *text, void *field, struct problem *problem)
{
	int kind = 0;

	int r = parse_choice(key, text, &kind, problem);
	if (r < 0)
		return r;
	*(unsigned *)field |= 1U << kind;
	return 0;
}

static void print_kinds(const struct key *key, const void *field, FILE *stream)
{
	char text[128];

	join_words(key, *(const unsigned *)field, text, sizeof(text));
	ini_print(stream, key->name, text);
}

static void clear_kinds(void *field)
{
	*(unsigned *)field = 0;
}

const struct value_type kinds_type = {
	.shape = SHAPE_ITEMS,
	.parse = parse_kind,
	.print = print_kinds,
	.clear = clear_kinds,
};

static void clear_string(void *field)
{
	free(MOVE(*(char **)field));
}

static int parse_string(const struct key *key, const char *text, void *field,
			struct problem *problem)
{
	const char *value = *text ? text : key->default_text;
	char *copy = value ? strdup(value) : NULL;

	(void)problem;
	if (value && !copy)
		return -ENOMEM;
	clear_string(field);
	*(char **)field = copy;
	return 0;
}

static void print_string(const struct key *key, const void *field, FILE *stream)
{
	const char *text = *(char *const *)field;

	ini_print(stream, key->name, text ? text : "");
}

const struct value_type string_type = {
	.parse = parse_string,
	.print = print_string,
	.clear = clear_string,
};

static int parse_cpus(const struct key *key, const char *text, void *field, struct problem *problem)
{
	struct cpu_choice choice = { .automatic = same_word(text, "auto") };

	(void)key;
	if (!choice.automatic &&
	    (cpu_list_parse(text, &choice.list) < 0 || cpu_list_count(&choice.list) == 0))
		return problem_set(problem, -EINVAL,
				   "expected auto, or a list such as 0-3,8 of CPUs below %d",
				   CPUS_MAX);
	*(struct cpu_choice *)field = choice;
	return 0;
}

static void print_cpus(const struct key *key, const void *field, FILE *stream)
{
	const struct cpu_choice *choice = field;
	char text[VALUE_BYTES_MAX + 1] = "auto"; /* No longer than the list that was typed. */

	if (!choice->automatic)
		cpu_list_format(&choice->list, text, sizeof(text));
	ini_print(stream, key->name, text);
}

const struct value_type cpus_type = { .parse = parse_cpus, .print = print_cpus };

/* Refuses what a word processor or a web page leaves in a value, which would otherwise make a
 * pattern or a path that looks right and never matches. */
static int check_characters(const char *text, struct problem *problem)
{
	static const char *const lookalikes[] = { "\u2018", "\u2019", "\u201c", "\u201d", "\u201e",
						  "\u00a0", "\u202f", "\u200b", "\ufeff" };
	char shown[VALUE_BYTES_MAX + 1];

	if (strlen(text) > VALUE_BYTES_MAX)
		return problem_set(problem, -EINVAL, "longer than %d bytes", VALUE_BYTES_MAX);
	for (size_t i = 0; i < ARRAY_LEN(lookalikes); i++)
		if (strstr(text, lookalikes[i]))
			return problem_set(problem, -EINVAL,
					   "holds a typographic quote or space: type a plain one");
	TEXT_COPY(shown, text);
	if (strcmp(shown, text) != 0)
		return problem_set(problem, -EINVAL, "holds a control character, or is not UTF-8");
	return 0;
}

static int parse_one(const struct key *key, const char *text, void *field, struct problem *problem)
{
	int r = check_characters(text, problem);
	if (r >= 0)
		r = key->type->parse(key, text, field, problem);
	if (r == -EINVAL)
		return problem_set(problem, r, "bad %s \"%.100s\": %s", key->name, text,
				   problem->reason);
	return r;
}

int value_assign(const struct key *key, char *text, void *field, struct problem *problem)
{
	const struct value_type *type = key->type;

	/* A list may instead have quotes around each item. */
	if (ini_unquote(text) < 0 && type->shape != SHAPE_ITEMS)
		return problem_set(problem, -EINVAL,
				   "bad %s: its opening quote needs a closing one at the end",
				   key->name);
	for (char *tab = text; (tab = strchr(tab, '\t'));)
		*tab = ' ';

	if (type->shape != SHAPE_SINGLE && !*text) {
		type->clear(field);
		return 0;
	}
	if (type->shape != SHAPE_ITEMS)
		return parse_one(key, text, field, problem);

	for (const char *item; (item = list_next_item(type, &text));) {
		int r = parse_one(key, item, field, problem);
		if (r < 0)
			return r;
	}
	return 0;
}
