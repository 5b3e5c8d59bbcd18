#include <vecmond/finding.h>

#include <vecmond/text.h>

#include <inttypes.h>

void site_describe(const struct string_table *strings, const struct site *site,
		   enum path_style style, char *text, size_t size)
{
	const char *object = string_get(strings, site->object);
	char offset[24] = "";

	if (site->offset)
		TEXT_FORMAT(offset, "+0x%" PRIx64, site->offset);
	text_format(text, size, "%s%s%s%s", string_get(strings, site->function ?: site->symbol),
		    site->function || site->symbol ? " in " : "",
		    style == BASE_NAMES ? text_base_name(object) : object, offset);
}
