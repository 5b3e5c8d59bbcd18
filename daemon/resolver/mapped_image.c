#include "daemon/resolver/mapped_image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#define IMAGE_BYTES_MAX (64 << 20)
#define SEGMENTS_MAX 16

/* Bits of an entry in /proc/PID/pagemap. */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61)

struct image {
	int memory;
	int pagemap;
	int copy;
	size_t page_bytes;
	uint64_t start; /* Of all that is mapped of the file. */
	uint64_t end;
	struct mapping segments[SEGMENTS_MAX];
	size_t count;
};

/* Of the map's current line. */
static bool is_writable(const struct memory_map *map)
{
	return strchr(map->line, ' ')[2] == 'w';
}

static void find_segments(int process, const struct mapping *wanted, struct image *image)
{
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(process, "maps");
	struct mapping mapping;

	while (image->count < SEGMENTS_MAX && memory_map_next(&map, &mapping)) {
		if (mapping.inode != wanted->inode || mapping.device != wanted->device)
			continue;
		image->start = image->start ?: mapping.start;
		image->end = mapping.end;
		if (!is_writable(&map) && mapping.offset < IMAGE_BYTES_MAX &&
		    mapping.end - mapping.start <= IMAGE_BYTES_MAX - mapping.offset)
			image->segments[image->count++] = mapping;
	}
}

static bool was_written(const struct image *image, uint64_t address)
{
	uint64_t entry;

	if (pread(image->pagemap, &entry, sizeof(entry),
		  (off_t)(address / image->page_bytes * sizeof(entry))) != sizeof(entry))
		return true;
	return entry & (PAGE_PRESENT | PAGE_SWAPPED) && !(entry & PAGE_OF_FILE);
}

/* The loader has written addresses here. Those in the library become what the file had, and what
 * could be any other is dropped. The tags of the dynamic section are small enough to stay. */
static void take_addresses_out(const struct image *image, uint64_t words[])
{
	for (size_t i = 0; i < image->page_bytes / sizeof(words[0]); i++)
		if (words[i] >= image->start && words[i] < image->end)
			words[i] -= image->start;
		else if (words[i] > INT32_MAX)
			words[i] = 0;
}

static void copy_segment(const struct image *image, const struct mapping *segment, uint64_t page[])
{
	ssize_t size = (ssize_t)image->page_bytes;

	for (uint64_t at = segment->start; at < segment->end; at += image->page_bytes) {
		if (pread(image->memory, page, image->page_bytes, (off_t)at) != size)
			return;
		if (was_written(image, at))
			take_addresses_out(image, page);
		if (pwrite(image->copy, page, image->page_bytes,
			   (off_t)(at - segment->start + segment->offset)) != size)
			return;
	}
}

int mapped_image_open(int process, const struct mapping *wanted)
{
	CLEANUP(closep) int memory = openat(process, "mem", O_RDONLY | O_CLOEXEC);
	CLEANUP(closep) int pagemap = openat(process, "pagemap", O_RDONLY | O_CLOEXEC);
	if (memory < 0)
		return -ESRCH;

	CLEANUP(closep) int copy = memfd_create("image", MFD_CLOEXEC);
	struct image image = { memory, pagemap, copy, .page_bytes = (size_t)sysconf(_SC_PAGESIZE) };
	CLEANUP(freep) uint64_t *page = malloc(image.page_bytes);
	if (copy < 0 || !page)
		return -ENOMEM;

	/* Backwards, because of a page that two segments share the first has the file's bytes. */
	find_segments(process, wanted, &image);
	for (size_t i = image.count; i-- > 0;)
		copy_segment(&image, &image.segments[i], page);
	return image.count > 0 ? MOVE_FD(copy) : -ENOENT;
}
