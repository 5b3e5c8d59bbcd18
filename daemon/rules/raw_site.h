/* An instruction that a thread was caught at, before its file and symbol have been looked up.
 * It holds an address, so it stays in the collector; a struct site is what leaves. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/finding.h>

struct raw_site {
	uint32_t tid;
	char thread[16];
	struct code_location location;
	char instruction[80];
};

/* at is in bytes from the instruction pointer. */
void raw_site_from_capture(const struct capture *capture, int at, struct raw_site *ret);

/* The site as far as the capture told it: a base name and an offset. */
struct site raw_site_to_site(const struct raw_site *raw, struct string_table *strings);

/* Tells files apart well enough for a vote. All generated code is 0. */
static inline uint64_t location_file(const struct code_location *location)
{
	return location->mapping == MAPPING_FILE ? location->inode : 0;
}

bool location_same_object(const struct code_location *a, const struct code_location *b);
