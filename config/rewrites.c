/* Rewrite rules: "REGEX => NAME". */
#include "config/ini_file.h"
#include "config/values.h"

#include <vecmond/array.h>
#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <regex.h>
#include <string.h>

#define ARROW "=>"
#define GROUP_DEPTH_MAX 16
#define EXPANDED_MAX 512

/* Returns the ] that ends the bracket expression at text, or the last character. */
static const char *bracket_end(const char *text)
{
	text += text[1] == '^' ? 2 : 1;
	for (const char *first = text; *text && (*text != ']' || text == first); text++) {
		if (text[0] == '[' && text[1] && strchr(":.=", text[1])) {
			const char *end = strstr(text + 2, (char[]){ text[1], ']', '\0' });

			text = end ? end + 1 : text;
		}
	}
	return *text ? text : text - 1;
}

/* Returns how many copies of what precedes it the {M,N} at *text makes, and steps to its end. */
static size_t interval_copies(const char **text)
{
	char *end;
	size_t low = strtoul(*text + 1, &end, 10);
	size_t high = *end == ',' ? strtoul(end + 1, &end, 10) : 0;

	*text = *end ? end : end - 1;
	return MIN(MAX(low, high), EXPANDED_MAX) + 1;
}

/* regcomp() writes out every repetition, so that a dozen characters can take gigabytes. This adds
 * up what it would write. It also refuses Perl's escapes, which regcomp() takes for plain letters,
 * and back-references, whose matching time has no bound. */
static int check_pattern(const char *c, struct problem *problem)
{
	size_t group_starts[GROUP_DEPTH_MAX], depth = 0, total = 0, last = 0;

	for (; *c && total <= EXPANDED_MAX; c++) {
		if (*c == '\\' && isalnum((unsigned char)c[1]) && !strchr("sSwW", c[1]))
			return problem_set(problem, -EINVAL,
					   "a POSIX expression has no \\%c; a digit is [0-9]",
					   c[1]);
		if (*c == '(' && depth == GROUP_DEPTH_MAX)
			return problem_set(problem, -EINVAL, "groups nest more than %d deep",
					   GROUP_DEPTH_MAX);
		size_t added = 1;

		if (strchr("*?+{", *c)) {
			added += last * (*c == '{' ? interval_copies(&c) - 1 : *c == '+');
			last += added;
		} else if (*c == ')' && depth > 0) {
			last = total - group_starts[--depth] + 1;
		} else {
			if (*c == '(')
				group_starts[depth++] = total;
			c = *c == '[' ? bracket_end(c) : c + (*c == '\\' && c[1]);
			last = 1;
		}
		total += added;
	}
	if (total > EXPANDED_MAX)
		return problem_set(problem, -EINVAL,
				   "the expression has over %d parts, counting repetitions",
				   EXPANDED_MAX);
	return 0;
}

static int check_rule(const char *pattern, const char *name, struct problem *problem)
{
	char message[128];
	regex_t regex;

	int r = check_pattern(pattern, problem);
	if (r < 0)
		return r;
	r = regcomp(&regex, pattern, REG_EXTENDED);
	if (r == REG_ESPACE)
		return -ENOMEM;
	if (r != 0) {
		regerror(r, &regex, message, sizeof(message));
		return problem_set(problem, -EINVAL, "%s", message);
	}

	size_t groups = regex.re_nsub;
	regfree(&regex);
	for (const char *c = name; *c; c++) {
		if (*c == '$' && isdigit((unsigned char)c[1]))
			return problem_set(problem, -EINVAL, "write \\%c for $%c", c[1], c[1]);
		if (*c == '\\' && isdigit((unsigned char)c[1]) &&
		    (c[1] == '0' || (size_t)(c[1] - '0') > groups))
			return problem_set(problem, -EINVAL, "the expression has no group %c",
					   c[1]);
	}
	return 0;
}

static int append_rule(struct workload_settings *workloads, const char *pattern, const char *name)
{
	struct rewrite_rule *rule = ARRAY_APPEND(workloads->rewrites, workloads->rewrite_count);

	if (!rule)
		return -ENOMEM;
	*rule = (struct rewrite_rule){ .pattern = strdup(pattern), .name = strdup(name) };
	return rule->pattern && rule->name ? 0 : -ENOMEM;
}

static int parse_rewrite(const struct key *key, const char *text, void *field,
			 struct problem *problem)
{
	struct workload_settings *workloads = field;
	char copy[VALUE_BYTES_MAX + 1];
	const char *name = "";

	TEXT_COPY(copy, text);
	char *arrow = strstr(copy, ARROW);
	if (arrow) {
		*arrow = '\0';
		name = text_trim(arrow + strlen(ARROW));
	}
	const char *pattern = text_trim(copy);
	if (!*pattern || !*name || strpbrk(name, "\"'"))
		return problem_set(problem, -EINVAL,
				   "expected REGEX => NAME, with no quote in NAME");
	if (workloads->rewrite_count == (size_t)key->max)
		return problem_set(problem, -EINVAL, "%s takes at most %zu items", key->name,
				   workloads->rewrite_count);

	int r = check_rule(pattern, name, problem);
	return r < 0 ? r : append_rule(workloads, pattern, name);
}

static void print_rewrites(const struct key *key, const void *field, FILE *stream)
{
	const struct workload_settings *workloads = field;
	char text[VALUE_BYTES_MAX + sizeof("  ")];

	if (workloads->rewrite_count == 0)
		ini_print(stream, key->name, "");
	for (size_t i = 0; i < workloads->rewrite_count; i++) {
		snprintf(text, sizeof(text), "%s " ARROW " %s", workloads->rewrites[i].pattern,
			 workloads->rewrites[i].name);
		ini_print(stream, key->name, text);
	}
}

static void clear_rewrites(void *field)
{
	struct workload_settings *workloads = field;

	for (size_t i = 0; i < workloads->rewrite_count; i++) {
		free(workloads->rewrites[i].pattern);
		free(workloads->rewrites[i].name);
	}
	free(MOVE(workloads->rewrites));
	workloads->rewrite_count = 0;
}

const struct value_type rewrites_type = {
	.shape = SHAPE_LINES,
	.parse = parse_rewrite,
	.print = print_rewrites,
	.clear = clear_rewrites,
};
