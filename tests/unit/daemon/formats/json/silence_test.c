#include "daemon/formats/json/silence.h"
#include "tests/unit/unit.h"

#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <fnmatch.h>

static struct settings *load(const char *text)
{
	struct settings_origin origin = { .path = unit_write("vecmond.conf", text) };
	struct settings *settings;
	struct problem problem;

	ck_assert_msg(settings_load(&origin, &problem, &settings) == 0, "%s in\n%s", problem.reason,
		      text);
	return settings;
}

static struct string_table strings;

static struct finding finding_of(const char *name)
{
	struct finding finding = { .kind = KIND_DIRTY_UPPER };

	TEXT_COPY(finding.owner.command, name);
	TEXT_COPY(finding.owner.workload, name);
	return finding;
}

static bool pasted_silence_matches(const char *name, const char *candidate)
{
	struct finding finding = finding_of(name);
	char section[SILENCE_SECTION_SIZE];

	silence_section(&strings, &finding, section);
	CLEANUP(settings_freep) struct settings *settings = load(section);
	const struct silence *silence = settings->findings.silences;

	ck_assert_uint_eq(settings->findings.silence_count, 1);
	ck_assert_uint_eq(silence->kinds, 1u << KIND_DIRTY_UPPER);
	ck_assert_str_eq(silence->match.workload, silence->match.command);
	ck_assert_str_eq(silence->match.script, NO_SCRIPT);

	finding.owner.script = string_intern(&strings, name);
	silence_section(&strings, &finding, section);
	CLEANUP(settings_freep) struct settings *of_script = load(section);
	ck_assert_str_eq(of_script->findings.silences->match.script, silence->match.command);
	ck_assert_str_eq(of_script->findings.silences->match.user, "0");
	ck_assert_ptr_null(of_script->findings.silences->match.command);
	ck_assert_ptr_null(of_script->findings.silences->object);
	return fnmatch(silence->match.command, candidate, 0) == 0;
}

START_TEST(any_name_loads_and_matches_itself)
{
	static const char *const pieces[] = { "a",
					      " ",
					      "\"",
					      "'",
					      "#",
					      ";",
					      "*",
					      "?",
					      "[",
					      "]",
					      "\\",
					      "=",
					      ",",
					      "\xc3\xa9",
					      "\xef\xbf\xbd",
					      "\xe2\x80\x9c",
					      "\xc2\xa0" };
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		char name[COMMAND_SIZE] = "";

		for (int n = 0; n <= round % 15; n++)
			TEXT_FORMAT(name, "%s%s", name,
				    pieces[unit_random(&seed) % ARRAY_LEN(pieces)]);
		ck_assert_msg(pasted_silence_matches(name, name), "%s", name);
	}
}
END_TEST

START_TEST(a_name_with_wildcards_mutes_no_other)
{
	ck_assert(!pasted_silence_matches("*", "python3"));
	ck_assert(!pasted_silence_matches("a?c", "abc"));
	ck_assert(!pasted_silence_matches("[anon]", "a"));
	ck_assert(!pasted_silence_matches("a #b", "a"));
}
END_TEST

START_TEST(silences_for_similar_names_stay_apart)
{
	struct finding first = finding_of("job.1"), second = finding_of("job.2");
	char both[2 * SILENCE_SECTION_SIZE];

	silence_section(&strings, &first, both);
	silence_section(&strings, &second, both + strlen(both));
	CLEANUP(settings_freep) struct settings *settings = load(both);
	ck_assert_uint_eq(settings->findings.silence_count, 2);
}
END_TEST

START_TEST(offer_says_what_else_it_would_mute)
{
	struct finding worker = finding_of("python3"), script = worker;
	char section[SILENCE_SECTION_SIZE];

	silence_section(&strings, &worker, section);
	ck_assert_ptr_nonnull(strstr(section, "all of its workers, notebooks"));
	script.owner.script = string_intern(&strings, "train.py");
	silence_section(&strings, &script, section);
	ck_assert_ptr_nonnull(strstr(section, "whichever folder"));
}
END_TEST

UNIT_SUITE("silence", any_name_loads_and_matches_itself, a_name_with_wildcards_mutes_no_other,
	   silences_for_similar_names_stay_apart, offer_says_what_else_it_would_mute)
