#include "daemon/commands/client/prometheus.h"
#include "tests/unit/unit.h"

#include <vecmond/text.h>

#define REPLY_START "{\"status\":\"success\",\"data\":{\"resultType\":\"vector\",\"result\":["
#define ONE_SERIES "{\"metric\":{\"id\":\"a\"},\"value\":[7.5,\"1\"]}"

static const char whole_reply[] = REPLY_START ONE_SERIES
	" ,\n{\"metric\":{\"id\":\"}]\\\" {\\\\\"},\"value\":[7.5,\"2e3\"]}]}}";

static char seen[256];
static struct problem problem;

static int note_series(void *context, const struct series *series)
{
	(void)context;
	TEXT_FORMAT(seen, "%s<%s %g %g>", seen, series_label(series, "id"), series->time,
		    series->value);
	return 0;
}

static int read_in_pieces(const char *reply, size_t size, size_t piece)
{
	static struct vector_reader reader;
	int r = 0;

	reader = (struct vector_reader){ .visitor = note_series, .problem = &problem };
	seen[0] = '\0';
	for (size_t at = 0; at < size && r == 0; at += piece)
		r = vector_reader_feed(&reader, reply + at, MIN(piece, size - at));
	return r < 0 ? r : vector_reader_finish(&reader);
}

static int read_reply(const char *reply)
{
	return read_in_pieces(reply, strlen(reply), 64);
}

START_TEST(series_are_the_same_however_the_reply_is_split)
{
	for (size_t piece = 1; piece < sizeof(whole_reply); piece++) {
		ck_assert_int_eq(read_in_pieces(whole_reply, strlen(whole_reply), piece), 0);
		ck_assert_str_eq(seen, "<a 7.5 1><}]\" {\\ 7.5 2000>");
	}
}
END_TEST

START_TEST(reply_that_is_cut_anywhere_is_refused)
{
	for (size_t size = 0; size < strlen(whole_reply); size++) {
		ck_assert_int_lt(read_in_pieces(whole_reply, size, 64), 0);
		ck_assert_str_has(problem.reason, "cut short");
	}
}
END_TEST

START_TEST(warning_after_good_series_fails_the_query)
{
	ck_assert_int_lt(
		read_reply(REPLY_START ONE_SERIES "]},\"warnings\":[\"store 2 is down\"]}"), 0);
	ck_assert_str_has(problem.reason, "store 2 is down");
	ck_assert_int_eq(read_reply(REPLY_START "]},\"warnings\":[],\"infos\":[\"a hint\"]}"), 0);
}
END_TEST

START_TEST(other_json_is_not_taken_for_an_empty_answer)
{
	static const char *const replies[] = {
		"{}",
		"<html>Log in</html>",
		"{\"status\":\"error\",\"error\":\"too many samples\"}",
		"{\"status\":\"success\",\"data\":{\"resultType\":\"scalar\",\"result\":[1,\"1\"]}"
		"}",
		REPLY_START "{\"metric\":{},\"value\":[1,\"many\"]}]}}",
		REPLY_START "{\"metric\":{}}]}}",
	};

	for (size_t i = 0; i < ARRAY_LEN(replies); i++)
		ck_assert_msg(read_reply(replies[i]) < 0, "%s", replies[i]);
}
END_TEST

START_TEST(series_past_the_size_limit_is_refused)
{
	static char reply[2 * VECTOR_PART_SIZE_MAX];

	snprintf(reply, sizeof(reply),
		 REPLY_START "{\"metric\":{\"id\":\"%*s\"},\"value\":[1,\"1\"]}]}}",
		 VECTOR_PART_SIZE_MAX, "");
	ck_assert_int_lt(read_reply(reply), 0);
}
END_TEST

START_TEST(quoted_text_cannot_end_its_string)
{
	char longest[2 * LABEL_SIZE_MAX] = "";
	struct quoted quoted = promql_quote("a\"} or {\\\n");

	ck_assert_str_eq(quoted.text, "\"a\\x22} or {\\x5c\\x0a\"");
	quoted = promql_quote(memset(longest, '"', sizeof(longest) - 1));
	ck_assert_uint_eq(strlen(quoted.text), sizeof(quoted.text) - 1);
}
END_TEST

UNIT_SUITE("vector_reader", series_are_the_same_however_the_reply_is_split,
	   reply_that_is_cut_anywhere_is_refused, warning_after_good_series_fails_the_query,
	   other_json_is_not_taken_for_an_empty_answer, series_past_the_size_limit_is_refused,
	   quoted_text_cannot_end_its_string)
