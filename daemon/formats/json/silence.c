#include "daemon/formats/json/silence.h"

#include <vecmond/hash.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <unistr.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define HEADER_SIZE 64

/* A silence matches names, and other programs can have the same ones. So each says how wide it is.
 */
static const char reach_of_script[] = "# Mutes this user's scripts of this name in this workload,\n"
				      "# whichever folder they are in.\n";
static const char reach_of_command[] =
	"# Mutes this user's commands of this name in this workload. For an\n"
	"# interpreter, that is all of its workers, notebooks and one-liners.\n";

_Static_assert(SILENCE_SECTION_SIZE >= 2 * HEADER_SIZE + sizeof(reach_of_command) +
					       2 * (WORKLOAD_SIZE + COMMAND_SIZE + PATH_SIZE),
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

/* The file that is blamed can change from run to run, and so can the name of
 * a process that runs a script. The user goes by number, which needs no directory to answer. */
void silence_section(const struct string_table *strings, const struct finding *finding,
		     char ret[SILENCE_SECTION_SIZE])
{
	const struct owner *owner = &finding->owner;
	const char *kind = kind_names[finding->kind];
	char keys[SILENCE_SECTION_SIZE - HEADER_SIZE], *end = keys, script[PATH_SIZE];

	TEXT_COPY(script, string_get(strings, owner->script));
	end = stpcpy(end, script[0] ? reach_of_script : reach_of_command);
	end += sprintf(end, "kind = %s\n", kind);
	if (owner->uid != UID_UNKNOWN)
		end += sprintf(end, "user = %u\n", owner->uid);
	end = append_pattern(end, "workload", owner->workload);
	end = append_pattern(end, "command", script[0] ? "" : owner->command);
	/* A finding that was stored without a user has no word on its script either. */
	append_pattern(end, "script", script[0] || owner->uid == UID_UNKNOWN ? script : NO_SCRIPT);

	/* Sections of one name are merged, so the hash keeps different silences apart. */
	const char *program = script[0] ? script : owner->command;
	int readable = (int)MIN(strspn(program, ALPHANUMERIC), 12);
	snprintf(ret, SILENCE_SECTION_SIZE, "[silence %s-%.*s%s%06x]\n%s", kind, readable, program,
		 readable ? "-" : "", (unsigned)(hash_string(HASH_START, keys) >> 40), keys);
}
