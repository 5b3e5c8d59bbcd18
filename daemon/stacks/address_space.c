#include "daemon/stacks/address_space.h"

#include "daemon/resolver/process_files.h"

#include <vecmond/array.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>

#define REGIONS_MAX 4096 /* Of one process. */
#define ALL_REGIONS_MAX 16384
#define OPEN_FILES_MAX 64

static void close_files(struct address_space *space)
{
	for (size_t i = 0; space->open_count > 0 && i < space->region_count; i++)
		if (TAKE(space->regions[i].opened, false))
			closep(&space->regions[i].fd);
	space->open_count = 0;
}

static void drop_regions(struct address_space *space)
{
	close_files(space);
	for (size_t i = 0; i < space->region_count; i++) {
		free((char *)space->regions[i].mapping.path);
		free(space->regions[i].object);
	}
	free(MOVE(space->regions));
	space->region_count = 0;
}

static void drop_space(struct address_space *space)
{
	if (!space)
		return;
	drop_regions(space);
	free(space->last_call);
	free(space);
}

static void add_region(struct address_space *space, const struct mapping *mapping)
{
	bool has_file = mapping_has_file(mapping);
	char text[PATH_SIZE];

	TEXT_COPY(text,
		  has_file || strcmp(mapping->path, "[vdso]") == 0 ? mapping->path : "[anon]");
	CLEANUP(freep) char *path = strdup(has_file ? mapping->path : "");
	CLEANUP(freep) char *object = strdup(text);
	struct region *region =
		path && object ? ARRAY_APPEND(space->regions, space->region_count) : NULL;
	if (!region)
		return;
	*region = (struct region){ *mapping, MOVE(object), has_file, .fd = -1 };
	region->mapping.path = MOVE(path);
}

/* A file that is still mapped stays open, since opening a deleted one can mean copying it. */
static void take_over_files(struct address_space *space, const struct address_space *old)
{
	for (struct region *new = space->regions; new < space->regions + space->region_count;
	     new ++) {
		struct region *same = address_space_find(old, new->mapping.start);

		if (!same || !same->opened || same->mapping.inode != new->mapping.inode ||
		    same->mapping.device != new->mapping.device)
			continue;
		new->opened = TAKE(same->opened, false);
		new->fd = same->fd;
		new->installed = same->installed;
		memcpy(new->file, same->file, sizeof(new->file));
		space->open_count++;
	}
}

bool address_space_reread(struct address_space *space)
{
	if (!TAKE(space->may_reread, false))
		return false;

	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(space->process, "maps");
	struct address_space fresh = { 0 };
	struct mapping mapping;

	while (fresh.region_count < REGIONS_MAX && memory_map_next(&map, &mapping))
		if (mapping.executable)
			add_region(&fresh, &mapping);
	if (fresh.region_count == 0) /* It has just ended. */
		return false;
	take_over_files(&fresh, space);
	drop_regions(space);
	space->regions = fresh.regions;
	space->region_count = fresh.region_count;
	space->open_count = fresh.open_count;
	space->read_ns = clock_ns(CLOCK_MONOTONIC);
	return true;
}

static int compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = &((const struct region *)item)->mapping;
	uint64_t address = *(const uint64_t *)key;

	return (address >= mapping->end) - (address < mapping->start);
}

struct region *address_space_find(const struct address_space *space, uint64_t address)
{
	return space->regions ? bsearch(&address, space->regions, space->region_count,
					sizeof(*space->regions), compare_address)
			      : NULL;
}

struct code_file region_open(struct address_space *space, struct region *region)
{
	const char *path = region->mapping.path;

	if (region->has_file && !TAKE(region->opened, true)) {
		space->open_count++;
		region->fd = process_open_mapped(space->process, &region->mapping);
		if (region->fd >= 0 && identify_file(region->fd, region->file) < 0)
			closep(&region->fd);
		region->installed = process_file_is_installed(space->process, path);
	}
	return (struct code_file){ space->process, path, region->fd, region->installed };
}

static bool read_memory(void *context, uint64_t address, void *target, size_t size)
{
	const struct address_space *space = context;

	return pread(space->memory, target, size, (off_t)address) == (ssize_t)size;
}

struct memory_reader address_space_reader(struct address_space *space)
{
	return (struct memory_reader){ read_memory, space };
}

static struct address_space **least_used(struct address_spaces *all)
{
	struct address_space **least = NULL;

	for (struct address_space **place = all->spaces; place < all->spaces + SPACES_MAX; place++)
		if (*place && (!least || (*place)->used_ns < (*least)->used_ns))
			least = place;
	return least;
}

static struct address_space *find_or_add(struct address_spaces *all,
					 const struct task_identity *task)
{
	struct address_space **vacant = NULL;

	for (struct address_space **place = all->spaces; place < all->spaces + SPACES_MAX; place++)
		if (!*place)
			vacant = place;
		else if (is_same_image(&(*place)->task, task))
			return *place;
	vacant = vacant ?: least_used(all);
	drop_space(*vacant);
	*vacant = calloc(1, sizeof(**vacant));
	return *vacant;
}

struct address_space *address_space_enter(struct address_spaces *all,
					  const struct task_identity *task)
{
	struct address_space *space = find_or_add(all, task);

	if (!space)
		return NULL;
	space->task = *task;
	space->used_ns = clock_ns(CLOCK_MONOTONIC);
	space->process = process_open(task);
	space->memory = openat(space->process, "mem", O_RDONLY | O_CLOEXEC);
	space->may_reread = space->process >= 0;
	return space;
}

void address_space_leave(struct address_spaces *all, struct address_space *space)
{
	size_t regions = 0, files = 0;

	closep(&space->memory);
	closep(&space->process);
	for (size_t i = 0; i < SPACES_MAX; i++) {
		if (!all->spaces[i])
			continue;
		if (files + all->spaces[i]->open_count > OPEN_FILES_MAX ||
		    space->used_ns - all->spaces[i]->used_ns > HOLD_SECONDS * NS_PER_S)
			close_files(all->spaces[i]);
		files += all->spaces[i]->open_count;
		regions += all->spaces[i]->region_count;
	}
	while (regions > ALL_REGIONS_MAX) {
		struct address_space **least = least_used(all);

		regions -= (*least)->region_count;
		drop_space(MOVE(*least));
	}
}

void address_spaces_close_files(struct address_spaces *all)
{
	for (size_t i = 0; i < SPACES_MAX; i++)
		if (all->spaces[i])
			close_files(all->spaces[i]);
}

void address_spaces_done(struct address_spaces *all)
{
	for (size_t i = 0; i < SPACES_MAX; i++)
		drop_space(MOVE(all->spaces[i]));
}
