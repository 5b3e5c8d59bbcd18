#include "daemon/formats/json/json.h"
#include "daemon/state/document.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <string.h>

static const struct document_format format = {
	.version_max = 2, .member = "wanted", .mib_max = 1, .values_max = 100
};

static int read_text(const char *text, struct problem *problem, cJSON **ret)
{
	CLEANUP(fclosep) FILE *stream = fmemopen((char *)text, strlen(text), "r");

	return document_read(stream, &format, problem, ret);
}

/* The middle is repeated count times. */
static char *repeat(const char *head, const char *middle, size_t count, const char *tail)
{
	char *text = malloc(strlen(head) + count * strlen(middle) + strlen(tail) + 1);
	char *end = stpcpy(text, head);

	while (count--)
		end = stpcpy(end, middle);
	stpcpy(end, tail);
	return text;
}

START_TEST(other_members_are_passed_over_whatever_they_hold)
{
	CLEANUP(freep)
	char *text = repeat(
		"\xef\xbb\xbf{\"a\":\"wanted\",\r\n\"other\":[", "{\"wanted\":[\"]}\\\"\\\\\"]},",
		100000, "0],\"wanted\":[\"[,\",{\"x\":[1]}],\"\":{\"y\":1},\"format_version\":2}");
	CLEANUP(cJSON_Deletep) cJSON *root = NULL;
	struct problem problem;

	ck_assert_int_eq(read_text(text, &problem, &root), 2);
	CLEANUP(freep) char *printed = cJSON_PrintUnformatted(root);
	ck_assert_str_eq(printed, "{\"a\":\"wanted\",\"other\":[],\"wanted\":[\"[,\",{\"x\":[1]}],"
				  "\"\":{},\"format_version\":2}");
}
END_TEST

START_TEST(each_refusal_has_its_true_reason)
{
	CLEANUP(freep) char *many = repeat("{\"format_version\":1,\"wanted\":[", "0,", 100, "0]}");
	CLEANUP(freep) char *large = repeat("{\"wanted\":[\"", "x", 1 << 20, "\"]}");
	const struct {
		const char *text, *reason;
		int error;
	} cases[] = {
		{ many, "over 100 values", -EFBIG },
		{ large, "larger than 1 MiB", -EFBIG },
		{ "{\"format_version\":3}", "later release", -EPROTONOSUPPORT },
		{ "{\"format_version\":1e99}", "no format_version", -EBADMSG },
		{ "[1]", "no format_version", -EBADMSG },
		{ "{\"format_version\":1,\"other\":[[1]", "not valid JSON", -EBADMSG },
		{ "{\"format_version\":1} junk", "not valid JSON", -EBADMSG },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct problem problem;
		cJSON *root;

		ck_assert_int_eq(read_text(cases[i].text, &problem, &root), cases[i].error);
		ck_assert_str_has(problem.reason, cases[i].reason);
	}
}
END_TEST

UNIT_SUITE("document", other_members_are_passed_over_whatever_they_hold,
	   each_refusal_has_its_true_reason)
