#include <vecmond/text.h>

#include <ctype.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>
#include <unistr.h>

#define REPLACEMENT 0xfffd
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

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

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (size_t n = strlen(text); n > 0 && isspace((unsigned char)text[n - 1]); n--)
		text[n - 1] = '\0';
	return text;
}

char *text_take_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");

	*rest = !*end ? end : end + (text_after(end, "\r\n") ? 2 : 1);
	*end = '\0';
	/* Files that were joined have one mark each. */
	for (line = text_trim(line); text_after(line, BYTE_ORDER_MARK);)
		line += strlen(BYTE_ORDER_MARK);
	return text_trim(line);
}

unsigned text_line_of_nul(const char *text, size_t size)
{
	const char *nul = memchr(text, '\0', size);
	unsigned line = 1;

	for (const char *c = text; nul && c < nul; c++)
		line += *c == '\n' || (*c == '\r' && c[1] != '\n');
	return nul ? line : 0;
}

const char *text_decimal(char buffer[static DECIMAL_SIZE], uint64_t units, unsigned decimals)
{
	char *first = buffer + DECIMAL_SIZE - 1;

	*first = '\0';
	for (; decimals > 0 && units % 10 == 0; decimals--)
		units /= 10;
	for (unsigned digits = 0; units > 0 || digits <= decimals; digits++, units /= 10) {
		if (digits > 0 && digits == decimals)
			*--first = '.';
		*--first = (char)('0' + units % 10);
	}
	return first;
}
