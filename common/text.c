#include <vecmond/text.h>

#include <stdarg.h>
#include <string.h>
#include <strings.h>
#include <unistr.h>

#define REPLACEMENT 0xfffd

/* Control characters, line separators and the marks that change the direction of text. */
static bool steers_display(ucs4_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

void text_copy(char *target, size_t size, const char *source)
{
	const uint8_t *next = (const uint8_t *)source;
	const uint8_t *end = next + strlen(source);
	size_t length = 0;

	while (next < end) {
		ucs4_t c;

		next += u8_mbtouc(&c, next, (size_t)(end - next));
		int written =
			u8_uctomb((uint8_t *)target + length, steers_display(c) ? REPLACEMENT : c,
				  (ptrdiff_t)(size - 1 - length));
		if (written < 0)
			break;
		length += (size_t)written;
	}
	target[length] = '\0';
}

void text_format(char *target, size_t size, const char *format, ...)
{
	char formatted[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(formatted, sizeof(formatted), format, arguments);
	va_end(arguments);
	text_copy(target, size, formatted);
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

int text_lookup(const char *const names[], size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && strcasecmp(names[i], name) == 0)
			return (int)i;
	return -1;
}
