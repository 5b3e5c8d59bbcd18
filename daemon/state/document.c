#include "daemon/state/document.h"

#include "daemon/formats/json/json.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define PASSED_OVER_MIB_MAX 256u /* Ends an endless stream. */

/* Knows just enough of JSON to tell strings from structure. The parser judges the rest. */
struct scanner {
	const char *member;
	long depth;
	bool in_string;
	bool escaped;
	char key[32]; /* The start of the last string at the top level. */
	size_t key_length;
	size_t values;
};

static void scan_string(struct scanner *scanner, int c)
{
	if (!TAKE(scanner->escaped, false)) {
		scanner->escaped = c == '\\';
		scanner->in_string = c != '"';
	}
	if (scanner->in_string && scanner->depth == 1 &&
	    scanner->key_length < sizeof(scanner->key) - 1) {
		scanner->key[scanner->key_length++] = (char)c;
		scanner->key[scanner->key_length] = '\0';
	}
}

/* Returns whether c is wanted. */
static bool scan(struct scanner *scanner, int c)
{
	bool structure = !scanner->in_string;
	bool opens = structure && (c == '[' || c == '{');

	if (!structure)
		scan_string(scanner, c);
	else if (c == '"')
		scanner->in_string = true;
	else if (c == ']' || c == '}')
		scanner->depth--;
	if (structure && c == '"' && scanner->depth == 1)
		scanner->key[scanner->key_length = 0] = '\0';

	bool wanted = scanner->depth < 2 || !scanner->member ||
		      strcmp(scanner->key, scanner->member) == 0;
	scanner->depth += opens;
	scanner->values += wanted && (opens || (structure && c == ','));
	return wanted;
}

size_t document_count_values(const char *text)
{
	struct scanner scanner = { 0 };

	while (*text)
		scan(&scanner, *text++);
	return scanner.values;
}

static int not_json(struct problem *problem)
{
	return problem_set(problem, -EBADMSG, "it is not valid JSON in UTF-8");
}

static int copy_wanted(FILE *from, const struct document_format *format, FILE *to,
		       struct problem *problem)
{
	struct scanner scanner = { .member = format->member };
	size_t copied = 0, passed_over = 0;

	for (int c; (c = getc_unlocked(from)) != EOF;) {
		if (c == '\0')
			return not_json(problem);
		if (!scan(&scanner, c)) {
			if (++passed_over > PASSED_OVER_MIB_MAX << 20)
				return problem_set(problem, -EFBIG, "it is larger than %u MiB",
						   PASSED_OVER_MIB_MAX);
			continue;
		}
		if (++copied > (size_t)format->mib_max << 20)
			return problem_set(problem, -EFBIG, "it is larger than %u MiB",
					   format->mib_max);
		if (scanner.values > format->values_max)
			return problem_set(problem, -EFBIG,
					   "it holds over %u values, more than vecmond writes",
					   format->values_max);
		if (putc_unlocked(c, to) == EOF)
			return problem_set(problem, -ENOMEM, "out of memory");
	}
	return ferror(from) ? problem_set(problem, -errno, "%m") : 0;
}

static int check_version(const cJSON *root, int version_max, struct problem *problem)
{
	double version = cJSON_GetNumberValue(cJSON_GetObjectItem(root, "format_version"));

	if (!(version >= 1 && version <= INT_MAX))
		return problem_set(problem, -EBADMSG, "it has no format_version");
	if (version > version_max)
		return problem_set_remedy(problem, -EPROTONOSUPPORT, "upgrade vecmond",
					  "it has format version %g, from a later release",
					  version);
	return (int)version;
}

int document_read(FILE *stream, const struct document_format *format, struct problem *problem,
		  cJSON **ret)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;

	FILE *wanted = open_memstream(&text, &size);
	if (!wanted)
		return problem_set(problem, -ENOMEM, "out of memory");
	int r = copy_wanted(stream, format, wanted, problem);
	if (fclose(wanted) != 0 || !text)
		return problem_set(problem, -ENOMEM, "out of memory");
	if (r < 0)
		return r;

	/* cJSON returns NULL for bad text and for lack of memory alike. */
	errno = 0;
	CLEANUP(cJSON_Deletep) cJSON *root = cJSON_ParseWithLengthOpts(text, size + 1, NULL, true);
	if (!root)
		return errno == ENOMEM ? problem_set(problem, -ENOMEM, "out of memory")
				       : not_json(problem);

	r = check_version(root, format->version_max, problem);
	if (r >= 0)
		*ret = MOVE(root);
	return r;
}
