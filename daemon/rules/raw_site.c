#include "daemon/rules/raw_site.h"

#include <vecmond/inspect.h>
#include <vecmond/named_stack.h>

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

struct site raw_site_to_site(const struct raw_site *raw, struct string_table *strings)
{
	const struct code_location *location = &raw->location;
	bool in_file = location->mapping == MAPPING_FILE;
	const char *nameless =
		location->mapping == MAPPING_ANONYMOUS ? OBJECT_ANONYMOUS : OBJECT_UNKNOWN;

	return (struct site){ .offset = in_file ? location->offset : 0,
			      .object = string_intern(strings, in_file ? location->name : nameless),
			      .instruction = string_intern(strings, raw->instruction) };
}

bool location_same_object(const struct code_location *a, const struct code_location *b)
{
	return a->mapping == b->mapping &&
	       (a->mapping != MAPPING_FILE || (a->inode == b->inode && a->device == b->device));
}
