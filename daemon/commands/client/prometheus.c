#include "daemon/commands/client/prometheus.h"

#include "daemon/commands/client/url.h"

#include <vecmond/deadline.h>

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

/* Room for four quoted values of the greatest length, and the query around them. */
#define QUERY_SIZE (5 * sizeof(struct quoted))

struct quoted promql_quote(const char *text)
{
	struct quoted quoted = { "\"" };
	char *end = quoted.text + 1;

	for (size_t i = 0; text[i] && i < LABEL_SIZE_MAX; i++) {
		unsigned char c = (unsigned char)text[i];
		bool is_plain = isprint(c) && c != '"' && c != '\\';

		end += snprintf(end, sizeof("\\x00"), is_plain ? "%c" : "\\x%02x", c);
	}
	*end = '"';
	return quoted;
}

static int ask(struct prometheus *prometheus, const char *query, struct vector_reader *reader)
{
	CLEANUP(freep) char *encoded = url_encode(query);
	char route[3 * QUERY_SIZE + 64];

	if (!encoded)
		return problem_set(&prometheus->problem, -ENOMEM, "out of memory");

	/* Prometheus is told to give up too, a second after this program has. */
	snprintf(route, sizeof(route), "query?timeout=%" PRIu64 "&query=%s",
		 time_until(prometheus->deadline_ns) / NS_PER_S + 2, encoded);
	int r = api_client_stream(prometheus->client, route, prometheus->deadline_ns,
				  vector_reader_feed, reader, &prometheus->problem);
	if (r == -ETIMEDOUT)
		return problem_set_remedy(&prometheus->problem, r,
					  "try a shorter --since, or a longer --timeout",
					  "Prometheus did not answer within %g s",
					  ns_to_seconds(prometheus->timeout_ns));
	return r < 0 ? r : vector_reader_finish(reader);
}

int prometheus_query(struct prometheus *prometheus, series_visitor *visitor, void *context,
		     const char *format, ...)
{
	CLEANUP(freep) struct vector_reader *reader = calloc(1, sizeof(*reader));
	char query[QUERY_SIZE];
	va_list arguments;

	if (!reader)
		return problem_set(&prometheus->problem, -ENOMEM, "out of memory");
	reader->visitor = visitor;
	reader->context = context;
	reader->problem = &prometheus->problem;

	va_start(arguments, format);
	vsnprintf(query, sizeof(query), format, arguments);
	va_end(arguments);
	if (prometheus->deadline_ns == 0)
		prometheus->deadline_ns = clock_ns(CLOCK_MONOTONIC) + prometheus->timeout_ns;
	return ask(prometheus, query, reader);
}
