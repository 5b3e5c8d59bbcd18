#include "daemon/commands/client/url.h"

#include <ctype.h>
#include <errno.h>
#include <microhttpd.h>
#include <regex.h>
#include <string.h>

#define URL_PATTERN                                                                                \
	"^(http(s)?://)?(([^/]*)@)?"                                                               \
	"((\\[([[:alnum:]:.%]+)]|([[:alnum:]._-]+))(:([0-9]{1,5}))?)"                              \
	"(/[^?#[:space:][:cntrl:]]*)?(#.*)?$"

/* The pattern's groups. */
enum {
	PART_SCHEME = 1,
	PART_TLS = 2,
	PART_CREDENTIALS = 4,
	PART_AUTHORITY = 5,
	PART_IPV6 = 7,
	PART_NAME = 8,
	PART_PORT = 10,
	PART_PATH = 11,
	PART_COUNT
};

static bool present(regmatch_t part)
{
	return part.rm_so >= 0;
}

static void copy_part(char *target, const char *text, regmatch_t part)
{
	if (present(part))
		*(char *)mempcpy(target, text + part.rm_so, (size_t)(part.rm_eo - part.rm_so)) =
			'\0';
}

static int match(const char *text, regmatch_t parts[PART_COUNT])
{
	regex_t pattern;

	if (regcomp(&pattern, URL_PATTERN, REG_EXTENDED | REG_ICASE) != 0)
		return -ENOMEM;
	int r = regexec(&pattern, text, PART_COUNT, parts, 0);
	regfree(&pattern);
	return r == 0 ? 0 : -EINVAL;
}

int url_parse(const char *text, unsigned usual_port, struct problem *problem, struct url *ret)
{
	struct url url = { 0 };
	regmatch_t parts[PART_COUNT];

	if (strlen(text) >= URL_SIZE)
		return problem_set(problem, -EINVAL, "the URL is longer than %d bytes",
				   URL_SIZE - 1);
	int r = match(text, parts);
	if (r == -ENOMEM)
		return problem_set(problem, r, "out of memory");
	if (r < 0)
		return problem_set_remedy(problem, r,
					  "write http[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX], "
					  "with %2F for a slash in the password",
					  "the URL is not valid");

	url.tls = present(parts[PART_TLS]);
	if (present(parts[PART_SCHEME]))
		usual_port = url.tls ? 443 : 80;
	snprintf(url.port, sizeof(url.port), "%u", usual_port);
	copy_part(url.credentials, text, parts[PART_CREDENTIALS]);
	copy_part(url.authority, text, parts[PART_AUTHORITY]);
	copy_part(url.host, text, parts[present(parts[PART_IPV6]) ? PART_IPV6 : PART_NAME]);
	copy_part(url.port, text, parts[PART_PORT]);
	copy_part(url.prefix, text, parts[PART_PATH]);
	if (strtoul(url.port, NULL, 10) > UINT16_MAX)
		return problem_set(problem, -EINVAL, "the URL's port is above 65535");

	MHD_http_unescape(url.credentials);
	for (size_t n = strlen(url.prefix); n > 0 && url.prefix[n - 1] == '/'; n--)
		url.prefix[n - 1] = '\0';
	*ret = url;
	return 0;
}

char *url_encode(const char *text)
{
	char *encoded = malloc(strlen("%00") * strlen(text) + 1), *end = encoded;

	if (!encoded)
		return NULL;
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		end += snprintf(end, sizeof("%00"), isalnum(*c) ? "%c" : "%%%02X", *c);
	*end = '\0';
	return encoded;
}
