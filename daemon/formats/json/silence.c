#include "daemon/formats/json/silence.h"

#include <vecmond/hash.h>
#include <vecmond/text.h>

#include <unistr.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define HEADER_SIZE 64

_Static_assert(SILENCE_SECTION_SIZE >=
		       2 * HEADER_SIZE + 2 * (WORKLOAD_SIZE + COMMAND_SIZE + PATH_SIZE),
	       "every byte of a name may double");

/* The settings refuse typographic quotes and spaces, so a wildcard has to stand in for one. */
static bool is_typographic(ucs4_t c)
{
	return c == 0xa0 || (c >= 0x2000 && c <= 0x202f) || c == 0xfeff;
}

/* Returns the new end of the text. An unknown name gets no key. */
static char *append_pattern(char *end, const char *key, const char *name)
{
	const char *quote = strpbrk(name, " \"'#;") ? "\"" : "";
	const uint8_t *at = (const uint8_t *)name, *next;
	ucs4_t c;

	if (!name[0])
		return end;
	end += sprintf(end, "%s = %s", key, quote);
	for (; (next = u8_next(&c, at)); at = next) {
		if (strchr("*?[\\", *at))
			*end++ = '\\';
		if (c == '"')
			*end++ = '"';
		end = is_typographic(c) ? stpcpy(end, "*") : mempcpy(end, at, (size_t)(next - at));
	}
	return end + sprintf(end, "%s\n", quote);
}

void silence_section(const struct string_table *strings, const struct finding *finding,
		     char ret[SILENCE_SECTION_SIZE])
{
	const char *command = finding->owner.command, *kind = kind_names[finding->kind];
	char keys[SILENCE_SECTION_SIZE - HEADER_SIZE], *end = keys, object[PATH_SIZE];

	end += sprintf(end, "kind = %s\n", kind);
	end = append_pattern(end, "workload", finding->owner.workload);
	end = append_pattern(end, "command", command);
	TEXT_COPY(object, text_base_name(string_get(strings, finding->site.object)));
	append_pattern(end, "object", object);

	/* Sections of one name are merged, so the hash keeps different silences apart. */
	int readable = (int)MIN(strspn(command, ALPHANUMERIC), 12);
	snprintf(ret, SILENCE_SECTION_SIZE, "[silence %s-%.*s%s%06x]\n%s", kind, readable, command,
		 readable ? "-" : "", (unsigned)(hash_string(HASH_START, keys) >> 40), keys);
}
