/* How inih treats long lines, indentation and trailing comments is fixed when it is built, and
 * differs between distributions. So it is shown the start of one unindented line at a time, and a
 * value is then taken from the whole line. */
#include "config/ini_file.h"

#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <string.h>

#define HEAD_MAX 160  /* Fits the 200-byte line of inih's default build. */
#define HEADER_MAX 48 /* inih cuts a longer one short without a word. */

struct head {
	char section[HEAD_MAX];
	char key[HEAD_MAX];
};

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

static int keep_head(void *context, const char *section, const char *key, const char *value)
{
	struct head *head = context;

	TEXT_COPY(head->section, section);
	TEXT_COPY(head->key, key ? key : "");
	return !key || value;
}

static int parse_line(char *line, struct head *head, struct problem *problem,
		      struct ini_entry *entry)
{
	char start[HEAD_MAX + 8];

	/* inih reports a section only with a key, so a header is given one. */
	snprintf(start, sizeof(start), "%.*s%s", HEAD_MAX, line, line[0] == '[' ? "\nx=" : "");
	if (ini_parse_string(start, keep_head, head) != 0 || !head->key[0])
		return problem_set(problem, -EINVAL,
				   "expected [SECTION] or KEY = VALUE, not \"%.60s\"", line);
	if (line[0] != '[') {
		entry->key = head->key;
		entry->value = text_trim(line + strcspn(line, "=:") + 1);
		return 0;
	}

	size_t length = strcspn(line + 1, "]");
	const char *rest = text_trim(line + length + 2);
	if (length > HEADER_MAX)
		return problem_set(problem, -EINVAL, "a section's header is longer than %d bytes",
				   HEADER_MAX);
	if (*rest && !starts_comment(*rest))
		return problem_set(problem, -EINVAL, "\"%.60s\" needs a line of its own", rest);
	entry->header = text_trim(head->section);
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
		struct head head = { 0 };
		char *content = text_take_line(&text);

		if (!*content || starts_comment(*content))
			continue;
		int r = parse_line(content, &head, problem, &entry);
		if (r >= 0)
			r = handler(context, &entry);
		if (r < 0)
			return r;
	}
	return 0;
}
