/* Holds the shipped vecmond.conf and its man page to the settings table. */
#include "config/values.h"
#include "tests/unit/unit.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <limits.h>

static char *read_source(const char *name)
{
	char path[PATH_MAX], *text;

	TEXT_FORMAT(path, "%s/%s", unit_source_folder(), name);
	ck_assert_int_eq(file_read(path, 1 << 20, &text, NULL), 0);
	return text;
}

/* Copies from the first start in text up to the next end, or to the end of text. */
static char *excerpt(const char *text, const char *start, const char *end)
{
	const char *from = strstr(text, start);
	ck_assert_msg(from, "\"%s\" is missing", start);
	const char *to = strstr(from + 1, end);

	return strndup(from, to ? (size_t)(to - from) + 1 : strlen(from));
}

static size_t occurrences(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static void default_line(const struct key *key, const char *prefix, char *buffer, size_t size)
{
	snprintf(buffer, size, "\n%s%s =%s%s\n", prefix, key->name, key->default_text ? " " : "",
		 key->default_text ? key->default_text : "");
}

START_TEST(shipped_file_shows_every_key_with_its_default)
{
	CLEANUP(freep) char *file = read_source("config/vecmond.conf");
	char line[128];

	for (enum section_id id = 0; !section_is_named(id); id++) {
		snprintf(line, sizeof(line), "\n[%s]\n", sections[id].name);
		CLEANUP(freep) char *section = excerpt(file, line, "\n\n");

		for (size_t i = 0; i < sections[id].key_count; i++) {
			default_line(&sections[id].keys[i], "#", line, sizeof(line));
			ck_assert_msg(strstr(section, line), "vecmond.conf lacks%s", line);
		}
	}
}
END_TEST

static struct settings *load(const char *text)
{
	struct settings_origin origin = { .path = unit_write("v.conf", text) };
	struct problem problem = { 0 };
	struct settings *settings = NULL;

	ck_assert_msg(settings_load(&origin, &problem, &settings) == 0, "%s", problem.reason);
	return settings;
}

START_TEST(shipped_file_loads_with_every_key_uncommented)
{
	CLEANUP(freep) char *file = read_source("config/vecmond.conf");

	settings_free(load(file));
	for (char *c = file; (c = strstr(c, "\n#")); c++)
		if (c[2] != ' ')
			c[1] = ' ';
	CLEANUP(settings_freep) struct settings *settings = load(file);
	ck_assert_uint_eq(settings->findings.silence_count, 1);
	ck_assert_uint_eq(settings->findings.override_count, 1);
}
END_TEST

static void assert_described(const struct key *key, const char *section)
{
	char wanted[128];

	default_line(key, ".B ", wanted, sizeof(wanted));
	CLEANUP(freep) char *entry = excerpt(section, wanted, "\n.TP");

	if (key->type->quantity) {
		number_range(key, wanted, sizeof(wanted));
		ck_assert_str_has(entry, wanted);
	} else if (key->max > 0) {
		TEXT_FORMAT(wanted, "at most %g", key->max);
		ck_assert_str_has(entry, wanted);
	}
	for (size_t i = 0; i < key->word_count; i++)
		if (key->words[i])
			ck_assert_str_has(entry, key->words[i]);
}

START_TEST(man_page_gives_every_key_its_default_and_range)
{
	CLEANUP(freep) char *page = read_source("docs/vecmond.conf.5");
	char header[64];

	for (enum section_id id = 0; id < SECTION_COUNT; id++) {
		snprintf(header, sizeof(header), "\n.SS [%s", sections[id].name);
		CLEANUP(freep) char *section = excerpt(page, header, "\n.S");
		/* Past its patterns, [thresholds] refers to [findings]. */
		size_t count = id == SECTION_THRESHOLDS ? 4 : sections[id].key_count;

		ck_assert_uint_le(sections[id].key_count, SECTION_KEYS_MAX);
		ck_assert_uint_eq(occurrences(section, "\n.TP\n"), count);
		for (size_t i = 0; i < count; i++)
			assert_described(&sections[id].keys[i], section);
	}
}
END_TEST

START_TEST(man_page_example_loads)
{
	CLEANUP(freep) char *page = read_source("docs/vecmond.conf.5");
	CLEANUP(freep) char *example = excerpt(strstr(page, "\n.nf\n"), "\n[", "\n.fi");
	char *kept = example;

	/* \- is a hyphen and \e a backslash. */
	for (const char *c = example; *c; c++)
		*kept++ = *c != '\\' ? *c : *++c == 'e' ? '\\' : *c;
	*kept = '\0';
	CLEANUP(settings_freep) struct settings *settings = load(example);
	ck_assert_str_eq(settings->workloads.rewrites[0].name, "batch-\\1");
}
END_TEST

UNIT_SUITE("settings_reference", shipped_file_shows_every_key_with_its_default,
	   shipped_file_loads_with_every_key_uncommented,
	   man_page_gives_every_key_its_default_and_range, man_page_example_loads)
