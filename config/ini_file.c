#include "config/ini_file.h"

#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define HEADER_MAX 48

static bool is_quote(char c)
{
	return c == '"' || c == '\'';
}

static bool starts_comment(char c)
{
	return c == '#' || c == ';';
}

/* Returns the quote that closes the one that value starts with, or NULL. */
static char *closing_quote(char *value)
{
	char *quote = strchr(value + 1, value[0]);

	while (quote && quote[1] == value[0])
		quote = strchr(quote + 2, value[0]);
	return quote;
}

void ini_cut_comment(char *value)
{
	char *quote = is_quote(value[0]) ? closing_quote(value) : NULL;
	char *start = quote ? quote + 1 : value;

	for (char *c = start; *c; c++) {
		if (starts_comment(*c) && (c == start || isspace((unsigned char)c[-1]))) {
			*c = '\0';
			break;
		}
	}
	text_trim(value);
}

int ini_unquote(char *value)
{
	char mark = value[0];
	if (!is_quote(mark))
		return 0;

	const char *end = closing_quote(value);
	if (!end || end[1])
		return -EINVAL;
	for (const char *c = value + 1; c < end; c += *c == mark ? 2 : 1)
		*value++ = *c;
	*value = '\0';
	return 0;
}

void ini_print(FILE *stream, const char *key, const char *value)
{
	size_t length = strlen(value);

	if (!length || (!strpbrk(value, "\"'#;") && value[0] != ' ' && value[length - 1] != ' ')) {
		fprintf(stream, "%s =%s%s\n", key, length ? " " : "", value);
		return;
	}
	fprintf(stream, "%s = \"", key);
	for (const char *c = value; *c; c++) {
		if (*c == '"')
			fputc('"', stream);
		fputc(*c, stream);
	}
	fputs("\"\n", stream);
}

static int parse_line(char *line, struct problem *problem, struct ini_entry *entry)
{
	char *end = line + strcspn(line, line[0] == '[' ? "]" : "=:");

	if (!*end || end == line)
		return problem_set(problem, -EINVAL,
				   "expected [SECTION] or KEY = VALUE, not \"%.60s\"", line);
	*end = '\0';
	char *rest = text_trim(end + 1);
	if (line[0] != '[') {
		entry->key = text_trim(line);
		entry->value = rest;
		return 0;
	}

	if (strlen(line + 1) > HEADER_MAX)
		return problem_set(problem, -EINVAL, "a section's header is longer than %d bytes",
				   HEADER_MAX);
	if (*rest && !starts_comment(*rest))
		return problem_set(problem, -EINVAL, "\"%.60s\" needs a line of its own", rest);
	entry->header = text_trim(line + 1);
	return 0;
}

int ini_file_parse(char *text, size_t size, ini_entry_handler *handler, void *context,
		   struct problem *problem, unsigned *line)
{
	*line = text_line_of_nul(text, size);
	if (*line)
		return problem_set(problem, -EINVAL,
				   "holds a NUL byte, as UTF-16 does: save it as UTF-8 text");

	for (*line = 1; *text; ++*line) {
		struct ini_entry entry = { .line = *line };
		char *content = text_take_line(&text);

		if (!*content || starts_comment(*content))
			continue;
		int r = parse_line(content, problem, &entry);
		if (r >= 0)
			r = handler(context, &entry);
		if (r < 0)
			return r;
	}
	return 0;
}
