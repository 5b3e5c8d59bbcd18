#include "daemon/rules/raw_site.h"

#include <vecmond/inspect.h>
#include <vecmond/text.h>

#include <string.h>

void raw_site_from_capture(const struct capture *capture, int at, struct raw_site *ret)
{
	*ret = (struct raw_site){ .tid = capture->task.tid, .location = capture->location };
	memcpy(ret->thread, capture->task.thread, sizeof(ret->thread));
	ret->location.address += (uint64_t)at;
	if (at >= 0 || ret->location.offset >= (uint64_t)-at)
		ret->location.offset += (uint64_t)at;
	inspect_format(capture, at, ret->instruction, sizeof(ret->instruction));
}

void raw_site_to_site(const struct raw_site *raw, struct site *ret)
{
	const struct code_location *location = &raw->location;

	*ret = (struct site){ 0 };
	TEXT_COPY(ret->instruction, raw->instruction);
	if (location->mapping == MAPPING_FILE) {
		TEXT_COPY(ret->object, location->name);
		ret->has_offset = true;
		ret->offset = location->offset;
	} else {
		TEXT_COPY(ret->object,
			  location->mapping == MAPPING_ANONYMOUS ? "[anon]" : "[unknown]");
	}
}

void site_take_names(struct site *site, const struct site *names)
{
	struct site named = *names;

	if (!named.object[0])
		return;
	memcpy(named.instruction, site->instruction, sizeof(named.instruction));
	*site = named;
}

bool location_same_object(const struct code_location *a, const struct code_location *b)
{
	return a->mapping == b->mapping &&
	       (a->mapping != MAPPING_FILE || (a->inode == b->inode && a->device == b->device));
}
