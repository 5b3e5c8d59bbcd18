/* Answers the questions whose answer is some sites: a site is a stack of one frame. */
#include "daemon/resolver/process_files.h"
#include "daemon/resolver/worker.h"

#include <vecmond/text.h>

#define FAST_MATH_FILES_MAX 2048

struct named_frame frame_at_location(const struct code_location *location,
				     char object[static PATH_SIZE])
{
	struct named_frame frame = BLANK_FRAME;

	frame.has_offset = location->mapping == MAPPING_FILE && !is_anonymous_file(location->name);
	frame.offset = frame.has_offset ? location->offset : 0;
	text_copy(object, PATH_SIZE,
		  frame.has_offset			 ? location->name
		  : location->mapping == MAPPING_UNKNOWN ? OBJECT_UNKNOWN
							 : OBJECT_ANONYMOUS);
	frame.object = object;
	return frame;
}

/* A site is in the function that the symbol names, and not in one that was inlined there. */
static struct named_frame own_frame(struct naming *naming, unsigned index, struct region *region)
{
	struct named_frame frames[PLACES_MAX];
	unsigned count = naming_frames(naming, index, region, frames);

	return frames[count - 1];
}

/* For a file that the process no longer has mapped, or whose process has ended. */
static struct named_frame frame_in_known_file(struct worker *worker, struct process_code *code,
					      const struct question *question, unsigned index,
					      char object[static PATH_SIZE])
{
	const struct code_location *location = &question->sites[index];
	struct known_file known;

	if (location->mapping != MAPPING_FILE ||
	    !known_files_recall(worker->known, location, &known))
		return frame_at_location(location, object);

	text_copy(object, PATH_SIZE, known.path);
	struct region region = { .mapping = { .start = location->address,
					      .end = location->address + 1,
					      .offset = location->offset,
					      .device = known.stat_device,
					      .inode = known.inode,
					      .path = known.path },
				 .object = object,
				 .has_file = true };
	struct named_frame frame = question->symbols ? own_frame(&worker->naming, index, &region)
						     : frame_in_region(&region, location->address);

	region_close(code->space, &region);
	return frame;
}

/* NULL unless the map has the site and its file, if it has one, can be opened or is not known. */
static struct region *region_of_site(struct worker *worker, struct address_space *space,
				     const struct code_location *location)
{
	struct region *region = address_space_locate(space, location);
	struct known_file known;

	if (!region || !region->has_file || location->mapping != MAPPING_FILE)
		return region;

	int fd = region_open(space, region)->fd;
	if (fd < 0 && known_files_recall(worker->known, location, &known))
		return NULL;
	known_files_remember(worker->known, location, &region->mapping, fd);
	return region;
}

struct named_stack *name_sites(struct worker *worker, struct process_code *code,
			       const struct question *question)
{
	struct named_stack sites = { .count = MIN(question->site_count, QUESTION_SITES_MAX) };
	struct naming *naming = &worker->naming;
	char objects[QUESTION_SITES_MAX][PATH_SIZE];

	/* If the map is to be read again, that must come before any frame borrows from it. A
	 * capture that does not tell its file cannot tell that the map is out of date. */
	naming_begin(naming, code);
	for (const struct code_location *site = question->sites;
	     site < question->sites + sites.count; site++) {
		if (site->mapping == MAPPING_UNKNOWN || !address_space_locate(code->space, site))
			address_space_reread(code->space);
		naming->addresses[naming->count++] = site->address;
	}
	for (unsigned i = 0; i < sites.count; i++) {
		struct region *region = region_of_site(worker, code->space, &question->sites[i]);

		if (!region)
			sites.frames[i] =
				frame_in_known_file(worker, code, question, i, objects[i]);
		else if (question->symbols)
			sites.frames[i] = own_frame(naming, i, region);
		else
			sites.frames[i] = frame_in_region(region, naming->addresses[i]);
	}
	return named_stack_copy(&sites);
}

/* Leaves the file as open or closed as it was, since a process can have thousands. */
static bool has_fast_math(struct worker *worker, struct process_code *code, struct region *region,
			  struct named_frame *ret)
{
	const struct symbolizer_request request = { .task = TASK_FIND_FAST_MATH };
	bool was_open = region->opened;
	int fd = region_open(code->space, region)->fd;
	struct symbolizer_reply reply;
	bool found = fd >= 0 && symbolizer_ask(code->symbolizer, &request, fd, -1, &reply) == 0 &&
		     reply.fast_math_offset;

	if (found) {
		naming_begin(&worker->naming, code);
		worker->naming.addresses[worker->naming.count++] =
			reply.fast_math_offset - region_offset(region, 0);
		*ret = own_frame(&worker->naming, 0, region);
	}
	if (!was_open)
		region_close(code->space, region);
	return found;
}

struct named_stack *find_fast_math(struct worker *worker, struct process_code *code,
				   const char *executable)
{
	struct address_space *space = code->space;
	struct named_frame site, in_executable = BLANK_FRAME;
	struct named_stack sites = { 0 };
	uint64_t last_inode = 0;

	address_space_reread(space);
	for (size_t i = 0;
	     i < MIN(space->region_count, FAST_MATH_FILES_MAX) && sites.count < QUESTION_SITES_MAX;
	     i++) {
		struct region *region = &space->regions[i];

		if (!region->has_file || region->mapping.inode == last_inode)
			continue;
		last_inode = region->mapping.inode;
		if (!has_fast_math(worker, code, region, &site))
			continue;
		if (strcmp(region->mapping.path, executable) == 0)
			in_executable = site;
		else
			sites.frames[sites.count++] = site;
	}
	if (in_executable.has_offset && sites.count < QUESTION_SITES_MAX)
		sites.frames[sites.count++] = in_executable;
	return named_stack_copy(&sites);
}
