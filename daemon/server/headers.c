#include "daemon/server/headers.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t"

struct span {
	const char *start;
	size_t length;
};

/* One element of a list such as `text/plain; version=0.0.4; q=0.5, text/html`. */
struct offer {
	struct span name;
	struct span version; /* Empty if it names none. */
	double weight;
};

static bool span_is(struct span span, const char *word)
{
	return span.length == strlen(word) && strncasecmp(span.start, word, span.length) == 0;
}

/* Reads up to one of the stops outside quotes. The result has no blanks or quotes around it. */
static struct span take_word(const char **cursor, const char *stops)
{
	const char *start = *cursor + strspn(*cursor, BLANKS "\""), *end = *cursor;

	for (bool quoted = false; *end && (quoted || !strchr(stops, *end)); end++)
		if (*end == '"')
			quoted = !quoted;
		else if (quoted && *end == '\\' && end[1])
			end++;
	*cursor = end;

	while (end > start && strchr(BLANKS "\"", end[-1]))
		end--;
	return (struct span){ start, end > start ? (size_t)(end - start) : 0 };
}

static bool take_offer(const char **cursor, struct offer *ret)
{
	if (!*cursor || !**cursor)
		return false;

	*ret = (struct offer){ .name = take_word(cursor, ",;"), .weight = 1 };
	while (**cursor == ';') {
		++*cursor;
		struct span key = take_word(cursor, ",;=");
		*cursor += **cursor == '=';
		struct span value = take_word(cursor, ",;");

		if (span_is(key, "q"))
			ret->weight = strtod(value.start, NULL);
		else if (span_is(key, "version"))
			ret->version = value;
	}
	*cursor += **cursor == ',';
	return true;
}

static bool offers_version(const struct offer *offer, const char *version)
{
	return offer->version.length == 0 || span_is(offer->version, version);
}

enum format header_choose_format(const char *accept)
{
	enum format format = FORMAT_TEXT;
	double best = 0;

	for (struct offer offer; take_offer(&accept, &offer);) {
		bool open = span_is(offer.name, "application/openmetrics-text") &&
			    (offers_version(&offer, "1.0.0") || offers_version(&offer, "0.0.1"));
		bool text =
			(span_is(offer.name, "text/plain") && offers_version(&offer, "0.0.4")) ||
			span_is(offer.name, "text/*") || span_is(offer.name, "*/*");

		if ((open || text) && offer.weight > best) {
			format = open ? FORMAT_OPENMETRICS : FORMAT_TEXT;
			best = offer.weight;
		}
	}
	return format;
}

bool header_accepts_gzip(const char *accept_encoding)
{
	bool by_wildcard = false;

	for (struct offer offer; take_offer(&accept_encoding, &offer);) {
		if (span_is(offer.name, "gzip"))
			return offer.weight > 0;
		if (span_is(offer.name, "*"))
			by_wildcard = offer.weight > 0;
	}
	return by_wildcard;
}

bool header_host_is_literal(const char *host)
{
	char name[INET6_ADDRSTRLEN];
	struct in6_addr address;

	/* Every browser sends one. */
	if (!host)
		return true;

	bool ipv6 = host[0] == '[';
	size_t length = strcspn(host + ipv6, ipv6 ? "]" : ":");
	if (length >= sizeof(name))
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)length, host + ipv6);
	return strcasecmp(name, "localhost") == 0 ||
	       inet_pton(ipv6 ? AF_INET6 : AF_INET, name, &address) == 1;
}
