#include "tests/unit/unit.h"

#include "daemon/server/headers.h"

#define OPEN "application/openmetrics-text"

START_TEST(format_with_the_highest_weight_is_served)
{
	static const struct {
		const char *accept;
		enum format format;
	} cases[] = {
		{ NULL, FORMAT_TEXT },
		{ "", FORMAT_TEXT },
		{ "*/*", FORMAT_TEXT },
		{ "application/json", FORMAT_TEXT },
		{ OPEN, FORMAT_OPENMETRICS },
		{ OPEN ";q=0", FORMAT_TEXT },
		{ OPEN ";version=2.0.0", FORMAT_TEXT },
		{ OPEN "-other", FORMAT_TEXT },
		{ OPEN ";q=0.3,text/plain;q=0.4", FORMAT_TEXT },
		{ "text/plain," OPEN, FORMAT_TEXT },
		{ "text/plain;version=1.0.0," OPEN ";q=0.1", FORMAT_OPENMETRICS },
		{ "text/plain; Q=0.2 ,, Application/OpenMetrics-Text ; Version=\"1.0.0\" ; q=0.3",
		  FORMAT_OPENMETRICS },
		{ "text/html;note=\"a," OPEN "\"", FORMAT_TEXT },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		ck_assert_msg(header_choose_format(cases[i].accept) == cases[i].format, "case %zu",
			      i);
}
END_TEST

START_TEST(gzip_is_used_only_where_it_is_accepted)
{
	ck_assert(header_accepts_gzip("gzip"));
	ck_assert(header_accepts_gzip("br, GZIP;q=0.1"));
	ck_assert(header_accepts_gzip("*"));
	ck_assert(!header_accepts_gzip(NULL));
	ck_assert(!header_accepts_gzip("identity, notgzip"));
	ck_assert(!header_accepts_gzip("*, gzip;q=0.000"));
}
END_TEST

START_TEST(host_that_dns_could_redirect_is_not_literal)
{
	ck_assert(header_host_is_literal("LocalHost:9465"));
	ck_assert(header_host_is_literal("127.0.0.1"));
	ck_assert(header_host_is_literal("[::1]:9465"));
	ck_assert(!header_host_is_literal("page.example:9465"));
	ck_assert(!header_host_is_literal("localhost.example"));
	ck_assert(!header_host_is_literal("127.0.0.1.example"));
	ck_assert(!header_host_is_literal(""));
}
END_TEST

UNIT_SUITE("headers", format_with_the_highest_weight_is_served,
	   gzip_is_used_only_where_it_is_accepted, host_that_dns_could_redirect_is_not_literal)
