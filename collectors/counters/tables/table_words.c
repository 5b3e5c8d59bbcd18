#include "collectors/counters/tables/table_words.h"

#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#define SPACES " \t\r\v\f"

int parser_refuse(struct parser *parser, const char *format, ...)
{
	char cause[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	return problem_set(parser->problem, -EINVAL, "%s:%u: %s", parser->table->file, parser->line,
			   cause);
}

char *parser_word(struct parser *parser)
{
	char *word = parser->rest + strspn(parser->rest, SPACES);

	parser->rest = word + strcspn(word, SPACES);
	if (*parser->rest)
		*parser->rest++ = '\0';
	return word;
}

int parser_copy_name(struct parser *parser, const char *what, const char *word, char *target,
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

int parser_choice(struct parser *parser, const char *what, const char *word,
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
int parser_code(struct parser *parser, const char *what, const char *word, uint64_t max,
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

int parser_amount(struct parser *parser, const char *what, const char *word, double *ret)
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

int parser_id_set(struct parser *parser, const char *what, char *word, struct id_set *set)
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

bool parser_flag(struct parser *parser, const char *flag)
{
	char *word = parser->rest + strspn(parser->rest, SPACES);
	size_t length = strlen(flag);

	if (strcspn(word, SPACES) != length || strncasecmp(word, flag, length) != 0)
		return false;
	parser->rest = word + length;
	return true;
}
