/* Turns addresses into frames. This is the one way in which code is named, whether the addresses
 * are a stack's or are sites. Any call can block for good. */
#pragma once

#include "daemon/resolver/frame_list.h"
#include "daemon/resolver/perf_map.h"
#include "daemon/resolver/process_code.h"
#include "daemon/resolver/unwind/unwind.h"

/* Some addresses that are being named. The caller adds them after naming_begin(). */
struct naming {
	struct process_code *code;
	unsigned count;
	uint64_t addresses[NATIVE_FRAMES_MAX];

	bool has_read_perf_map;
	struct jit_name perf_names[NATIVE_FRAMES_MAX];
};

void naming_begin(struct naming *naming, struct process_code *code);

/* The frame at an address as far as the map tells, with no symbols. region may be NULL. */
struct named_frame frame_in_region(const struct region *region, uint64_t address);

/* Gives the frames at one of the addresses, innermost first, and returns their number: one, and
 * one more for each function that was inlined there. They borrow their strings, until the map is
 * read again or the symbolizer is tidied. */
unsigned naming_frames(struct naming *naming, unsigned index, struct region *region,
		       struct named_frame ret[static PLACES_MAX]);

/* Whether it is JIT code that has no name. */
bool frame_is_nameless(const struct named_frame *frame);
