#include "daemon/symbolizer/jit_names.h"

#include <vecmond/text.h>

#include <ctype.h>
#include <string.h>
#include <unistr.h>

#define DIGITS "0123456789"
#define NAME_BYTES 1024
#define ESCAPE_BYTES 3 /* As in _3c. */

/* julia_advance!_128 is advance!, and so is julia_advance!_128.1, a copy for another kind of CPU.
 * The other prefixes are for other calling conventions. */
static bool name_julia(const char *symbol, char *target, size_t size)
{
	static const char *const prefixes[] = { "julia_", "japi1_", "japi3_", "jfptr_", "jlcapi_" };

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
		const char *name = text_after(symbol, prefixes[i]);
		const char *number = name ? strrchr(name, '_') : NULL;

		if (number && number > name && number[1] &&
		    !number[1 + strspn(number + 1, DIGITS ".")]) {
			text_format(target, size, "%.*s", (int)(number - name), name);
			return true;
		}
	}
	return false;
}

/* The byte that an escape such as _c3 stands for, or 0. */
static uint8_t escaped_byte(const char *text, const char *end)
{
	if (end - text < ESCAPE_BYTES || text[0] != '_' || !isxdigit((uint8_t)text[1]) ||
	    !isxdigit((uint8_t)text[2]))
		return 0;
	return (uint8_t)strtoul((char[]){ text[1], text[2], '\0' }, NULL, 16);
}

/* numba does not escape the underscore, so step_3d and my_add look like escapes too. Only those
 * that a Python name can need are read: a whole character beyond ASCII, or the brackets around a
 * whole name such as <locals>. Returns how many bytes were written, each for one escape. */
static size_t unescape(const char *text, const char *start, const char *end, char *target)
{
	uint8_t bytes[4];
	size_t count = 0;
	ucs4_t character;

	while (count < sizeof(bytes) &&
	       (bytes[count] = escaped_byte(text + count * ESCAPE_BYTES, end)))
		count++;
	if (count == 0)
		return 0;

	bool is_bracket = text_after(start, "_3c") && (text == start || end - text == ESCAPE_BYTES);
	int length = u8_mbtoucr(&character, bytes, count);
	if (length < 1 || (length == 1 && !is_bracket))
		return 0;
	memcpy(target, bytes, (size_t)length);
	return (size_t)length;
}

/* Appends a dot and the part, which takes no more room than it had in the symbol. */
static char *append_part(char *to, const char *start, const char *end)
{
	*to++ = '.';
	for (const char *from = start; from < end;) {
		size_t written = unescape(from, start, end, to);

		if (written == 0)
			*to = *from;
		from += written ? written * ESCAPE_BYTES : 1;
		to += written ?: 1;
	}
	*to = '\0';
	return to;
}

/* _ZN7physics4stepB2v1B38c8tJ... is physics.step. It is C++'s form: each part after its length,
 * and then tags, of which numba's first is a version. Wrappers have a prefix or a first part more.
 */
static bool name_numba(const char *symbol, char *target, size_t size)
{
	const char *from = strstr(symbol, "_ZN");
	char name[NAME_BYTES] = "", *to = name, *part;

	if (!from)
		return false;
	for (from += strlen("_ZN"); isdigit((uint8_t)*from);) {
		size_t length = strtoul(from, &part, 10);

		if (strnlen(part, length) < length ||
		    length + 2 > (size_t)(name + sizeof(name) - to))
			return false;
		from = part + length;
		to = append_part(to, part, from);
	}
	if (!name[0] || *from != 'B' || from[1 + strspn(from + 1, DIGITS)] != 'v')
		return false;

	const char *rest = text_after(name, ".cpython.") ?: name + 1;
	/* The names of these hold an address of the program's. */
	if (strstr(rest, "__numba_parfor_gufunc_"))
		rest = "<parallel loop>";
	else if (strstr(rest, "__numba_array_expr_"))
		rest = "<array expression>";
	text_copy(target, size, text_after(rest, "__main__.") ?: rest);
	return true;
}

bool jit_demangle(const char *symbol, char *target, size_t size)
{
	return name_julia(symbol, target, size) || name_numba(symbol, target, size);
}
