#include "daemon/commands/client/url.h"
#include "daemon/commands/top/text.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <uniwidth.h>

START_TEST(urls_are_taken_as_people_type_them)
{
	static const struct {
		const char *text, *credentials, *host, *port, *prefix;
		bool tls;
	} cases[] = {
		{ "node7", "", "node7", "9465", "", false },
		{ "http://node7:9465/#findings", "", "node7", "9465", "", false },
		{ "HTTPS://proxy.example/a/b//", "", "proxy.example", "443", "/a/b", true },
		{ "http://[::1]", "", "::1", "80", "", false },
		{ "https://ops:p@ss%2F+w@10.0.0.1:1", "ops:p@ss/+w", "10.0.0.1", "1", "", true },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct problem problem;
		struct url url;

		ck_assert_int_eq(url_parse(cases[i].text, 9465, &problem, &url), 0);
		ck_assert_str_eq(url.credentials, cases[i].credentials);
		ck_assert_str_eq(url.host, cases[i].host);
		ck_assert_str_eq(url.port, cases[i].port);
		ck_assert_str_eq(url.prefix, cases[i].prefix);
		ck_assert(url.tls == cases[i].tls);
	}
}
END_TEST

START_TEST(a_bad_url_is_refused_without_repeating_its_password)
{
	char long_url[URL_SIZE + 1] = "";
	const char *const urls[] = { "",
				     "ftp://a:secret@b",
				     "a:secret@b:65536",
				     "a:secret@b:x",
				     "a:secret@b/x\r\nHeader: y",
				     "::1",
				     memset(long_url, 'a', URL_SIZE) };

	for (size_t i = 0; i < ARRAY_LEN(urls); i++) {
		struct problem problem;
		struct url url;

		ck_assert_msg(url_parse(urls[i], 9465, &problem, &url) == -EINVAL, "%s", urls[i]);
		ck_assert_ptr_null(strstr(problem.reason, "secret"));
	}
}
END_TEST

START_TEST(columns_line_up_whatever_the_script_of_a_name)
{
	struct top_row rows[] = {
		{ .owner = { .command = "plain", .workload = "host" } },
		{ .owner = { .command = "\u6f22\u5b57e\u0301",
			     .workload = "\u6f22\u5b57\u6f22\u5b57\u6f22\u5b57\u6f22\u5b57" } },
	};
	struct top_model model = { .rows = rows, .row_count = 2 };
	char plain[TOP_LINE_SIZE], wide[TOP_LINE_SIZE];

	for (int columns = 1; columns < 100; columns++) {
		struct top_layout layout = top_layout_table(&model, columns);

		top_format_row(plain, layout, &model, &rows[0]);
		top_format_row(wide, layout, &model, &rows[1]);
		ck_assert_int_eq(u8_strwidth((uint8_t *)wide, "UTF-8"), (int)strlen(plain));
	}
}
END_TEST

UNIT_SUITE("top", urls_are_taken_as_people_type_them,
	   a_bad_url_is_refused_without_repeating_its_password,
	   columns_line_up_whatever_the_script_of_a_name)
