#include <vecmond/finding.h>

#include <vecmond/text.h>

#include <inttypes.h>

void site_describe(const struct site *site, char *text, size_t size)
{
	char offset[24] = "";

	if (site->has_offset)
		TEXT_FORMAT(offset, "+0x%" PRIx64, site->offset);
	text_format(text, size, "%s%s%s%s", site->symbol, site->symbol[0] ? " in " : "",
		    site->object, offset);
}
