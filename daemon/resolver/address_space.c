#include "daemon/resolver/address_space.h"

#include "daemon/resolver/process_files.h"
#include "daemon/resolver/resolver.h"

#include <vecmond/array.h>
#include <vecmond/runtimes.h>
#include <vecmond/text.h>

#include <fcntl.h>
#include <sys/stat.h>

#define MAP_LIFE_NS (30 * NS_PER_S)
#define REGIONS_MAX 4096 /* Of one process. */
#define OPEN_FILES_MAX 96

/* Of all processes together. A region takes about four times the room of an entry for JIT code. */
#define ALL_REGIONS_MAX 24576
#define JIT_ENTRIES_PER_REGION 4

void region_close(struct address_space *space, struct region *region)
{
	if (!region->opened)
		return;
	region->opened = false;
	closep(&region->file.fd);
	space->open_count--;
}

static void close_files(struct address_space *space)
{
	for (size_t i = 0; space->open_count > 0 && i < space->region_count; i++)
		region_close(space, &space->regions[i]);
	closep(&space->memory);
	closep(&space->process);
}

static void drop_regions(struct address_space *space)
{
	for (size_t i = 0; i < space->region_count; i++) {
		region_close(space, &space->regions[i]);
		free((char *)space->regions[i].mapping.path);
		free(space->regions[i].object);
	}
	free(space->regions);
}

static void drop_space(struct address_spaces *all, size_t index)
{
	struct address_space *space = all->spaces[index];

	close_files(space);
	drop_regions(space);
	jit_index_done(&space->jit);
	free(space->last_call);
	free(space);
	all->spaces[index] = all->spaces[--all->count];
}

static bool is_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->start == b->start && a->end == b->end && a->offset == b->offset &&
	       a->inode == b->inode && a->device == b->device && strcmp(a->path, b->path) == 0;
}

/* A file that is still mapped stays open, since opening a deleted one can mean copying it. */
static bool keep_region(struct address_space *space, const struct mapping *mapping,
			struct region *ret)
{
	struct region *old = address_space_find(space, mapping->start);

	if (!old || !old->object || !is_same_file(&old->mapping, mapping))
		return false;
	*ret = *old;
	old->opened = false;
	old->mapping.path = old->object = NULL;
	return true;
}

static bool make_region(const struct mapping *mapping, struct region *ret)
{
	bool has_file = mapping_has_file(mapping);
	char text[PATH_SIZE];

	TEXT_COPY(text, has_file || strcmp(mapping->path, OBJECT_VDSO) == 0 ? mapping->path
									    : OBJECT_ANONYMOUS);
	CLEANUP(freep) char *path = strdup(has_file ? mapping->path : "");
	CLEANUP(freep) char *object = strdup(text);
	if (!path || !object)
		return false;
	*ret = (struct region){ *mapping, MOVE(object), has_file, .file.fd = -1 };
	ret->mapping.path = MOVE(path);
	return true;
}

bool address_space_reread(struct address_space *space)
{
	if (!space->may_reread)
		return false;
	space->may_reread = false;

	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(space->process, "maps");
	CLEANUP(freep) struct region *regions = NULL;
	struct mapping mapping;
	size_t count = 0;

	while (count < REGIONS_MAX && memory_map_next(&map, &mapping))
		if (mapping.executable && ARRAY_APPEND(regions, count) &&
		    !keep_region(space, &mapping, &regions[count - 1]) &&
		    !make_region(&mapping, &regions[count - 1]))
			count--;
	if (count == 0) {
		/* It has ended, or the thread whose folder this is has. */
		closep(&space->process);
		return false;
	}
	drop_regions(space);
	space->regions = MOVE(regions);
	space->region_count = count;
	space->read_ns = space->used_ns;
	memset(space->searched, 0, sizeof(space->searched));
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

static struct region *find_fitting(const struct address_space *space,
				   const struct code_location *location)
{
	struct region *region = address_space_find(space, location->address);

	if (!region || location->mapping == MAPPING_UNKNOWN)
		return region;
	if (location->mapping == MAPPING_FILE)
		return region->mapping.inode == location->inode ? region : NULL;
	return region->has_file ? NULL : region;
}

struct region *address_space_locate(struct address_space *space,
				    const struct code_location *location)
{
	if (!find_fitting(space, location) || space->used_ns - space->read_ns > MAP_LIFE_NS)
		address_space_reread(space);
	return find_fitting(space, location);
}

/* By device, inode and time of change. Not by build id: anybody can give a file another's. */
static bool identify_file(int fd, struct code_id *ret)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return false;
	*ret = (struct code_id){ { status.st_dev, status.st_ino,
				   (uint64_t)status.st_ctim.tv_sec * NS_PER_S +
					   (uint64_t)status.st_ctim.tv_nsec } };
	return true;
}

const struct code_file *region_open(struct address_space *space, struct region *region)
{
	struct code_file *file = &region->file;

	file->process = space->process;
	file->path = region->mapping.path;
	if (region->has_file && !region->opened) {
		region->opened = true;
		space->open_count++;
		file->fd = process_open_mapped(space->process, &region->mapping);
		if (file->fd >= 0 && !identify_file(file->fd, &file->id))
			closep(&file->fd);
	}
	if (region->has_file && !region->classified) {
		region->classified = true;
		region->interpreter = interpreter_of(text_base_name(file->path));
		file->installed = process_file_is_installed(space->process, file->path);
	}
	return file;
}

static bool read_memory(void *context, uint64_t address, void *target, size_t size)
{
	struct address_space *space = context;

	if (space->memory < 0 && space->process >= 0)
		space->memory = openat(space->process, "mem", O_RDONLY | O_CLOEXEC);
	return pread(space->memory, target, size, (off_t)address) == (ssize_t)size;
}

struct memory_reader address_space_reader(struct address_space *space)
{
	return (struct memory_reader){ read_memory, space };
}

static size_t least_used(const struct address_spaces *all)
{
	size_t least = 0;

	for (size_t i = 1; i < all->count; i++)
		if (all->spaces[i]->used_ns < all->spaces[least]->used_ns)
			least = i;
	return least;
}

static struct address_space *find_or_add(struct address_spaces *all,
					 const struct task_identity *task)
{
	for (size_t i = 0; i < all->count; i++)
		if (is_same_image(&all->spaces[i]->task, task))
			return all->spaces[i];
	if (all->count == SPACES_MAX)
		drop_space(all, least_used(all));

	struct address_space *space = malloc(sizeof(*space));
	if (!space)
		return NULL;
	*space = (struct address_space){ .process = -1, .memory = -1 };
	all->spaces[all->count++] = space;
	return space;
}

struct address_space *address_space_enter(struct address_spaces *all,
					  const struct task_identity *task)
{
	struct address_space *space = find_or_add(all, task);

	if (!space)
		return NULL;
	space->task = *task;
	space->used_ns = clock_ns(CLOCK_MONOTONIC);
	if (space->process < 0)
		space->process = process_open(task);
	space->may_reread = space->process >= 0;
	return space;
}

static size_t weight_of(const struct address_space *space)
{
	return space->region_count + space->jit.count / JIT_ENTRIES_PER_REGION;
}

void address_space_leave(struct address_spaces *all, struct address_space *space)
{
	size_t weight = 0, files = 0;

	for (size_t i = 0; i < all->count; i++) {
		struct address_space *each = all->spaces[i];
		size_t own = each->open_count + (each->process >= 0) + (each->memory >= 0);

		if (files + own > OPEN_FILES_MAX ||
		    space->used_ns - each->used_ns > HOLD_SECONDS * NS_PER_S)
			close_files(each);
		else
			files += own;
		weight += weight_of(each);
	}
	while (weight > ALL_REGIONS_MAX) {
		size_t least = least_used(all);

		weight -= weight_of(all->spaces[least]);
		drop_space(all, least);
	}
}

void address_spaces_close_files(struct address_spaces *all)
{
	for (size_t i = 0; i < all->count; i++)
		close_files(all->spaces[i]);
}

void address_spaces_done(struct address_spaces *all)
{
	while (all->count > 0)
		drop_space(all, 0);
}
