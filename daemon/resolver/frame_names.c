#include "daemon/resolver/frame_names.h"

#include <vecmond/runtimes.h>

#include <fnmatch.h>

void naming_begin(struct naming *naming, struct process_code *code)
{
	naming->code = code;
	naming->count = 0;
	naming->has_read_perf_map = false;
}

struct named_frame frame_in_region(const struct region *region, uint64_t address)
{
	struct named_frame frame = BLANK_FRAME;

	frame.object = region ? region->object : OBJECT_UNKNOWN;
	frame.library = true;
	if (region && region->has_file) {
		frame.has_offset = true;
		frame.offset = region_offset(region, address);
	} else if (strcmp(frame.object, OBJECT_ANONYMOUS) == 0) {
		frame.language = LANGUAGE_JIT;
	}
	return frame;
}

bool frame_is_nameless(const struct named_frame *frame)
{
	return frame->language == LANGUAGE_JIT && !frame->function[0];
}

/* The file is read once for all the addresses. */
static void take_perf_name(struct naming *naming, unsigned index, struct named_frame *frame)
{
	if (!naming->has_read_perf_map) {
		CLEANUP(closep) int fd = perf_map_open(naming->code->space->process);

		naming->has_read_perf_map = true;
		for (unsigned i = 0; i < naming->count; i++)
			naming->perf_names[i] =
				(struct jit_name){ .address = naming->addresses[i] };
		if (fd >= 0)
			perf_map_name(fd, naming->perf_names, naming->count);
	}
	frame->function = naming->perf_names[index].name;
	frame->function_start = naming->perf_names[index].start;
	frame->function_end = naming->perf_names[index].end;
}

/* Whether the file makes a frame a library's, whatever its function and source are. */
static bool is_in_library(const struct region *region, const struct named_frame *frame)
{
	/* Without a source, nothing tells whose JIT code is. The line that called it says more. */
	if (!region || !region->has_file)
		return !frame->file[0];
	/* Wherever it is, a library with a version and no debug information is a released one. */
	return region->file.installed ||
	       (frame->line == 0 && fnmatch("*/lib*.so.[0-9]*", frame->object, 0) == 0);
}

static enum frame_role role_of(const struct interpreter *interpreter, const struct region *region,
			       const struct named_frame *frame)
{
	if (!interpreter->reader)
		return FRAME_PLAIN;
	if (interpreter->reader->is_loop(frame->function))
		return FRAME_LOOP;
	return region && is_read_by(region->interpreter, interpreter->reader) ? FRAME_OF_INTERPRETER
									      : FRAME_PLAIN;
}

unsigned naming_frames(struct naming *naming, unsigned index, struct region *region,
		       struct named_frame ret[static PLACES_MAX])
{
	const struct named_frame place = frame_in_region(region, naming->addresses[index]);
	const struct code_names *names =
		region ? process_code_names(naming->code, region, &naming->addresses[index],
					    naming->count - index)
		       : NULL;
	unsigned count = names ? names->count : 1;

	for (unsigned i = 0; i < count; i++) {
		struct named_frame *frame = &ret[i];

		*frame = names ? names->frames[i] : BLANK_FRAME;
		frame->object = place.object;
		frame->has_offset = place.has_offset;
		frame->offset = place.offset;
		frame->language = place.language;
		frame->replaceable =
			names && !region->has_file && naming->code->space->jit.replaces_code;
		if (frame_is_nameless(frame) && !naming->code->jit_is_stale)
			take_perf_name(naming, index, frame);
		frame->library |= is_in_library(region, frame);
		frame->role = role_of(&naming->code->space->interpreter, region, frame);
	}
	return count;
}
