#include "daemon/estimates/page_reader.h"

#include <vecmond/proc.h>
#include <vecmond/text.h>

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

/* From the kernel's Documentation/admin-guide/mm/pagemap.rst. */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_FILE_OR_SHARED (UINT64_C(1) << 61)
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56)

#define AUXILIARY_ENTRIES_MAX 64

static int open_file(pid_t tid, const char *name)
{
	char path[48];

	TEXT_FORMAT(path, "/proc/%d/%s", tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

struct page_reader page_reader_open(pid_t tid)
{
	struct page_reader reader = { .tid = tid,
				      .pagemap_fd = open_file(tid, "pagemap"),
				      .memory_fd = -1 };

	if (reader.pagemap_fd < 0)
		reader.error = errno == EACCES || errno == EPERM ? -EPERM : -ESRCH;
	return reader;
}

/* process_vm_readv() refuses the mappings of devices. */
static bool read_directly(struct page_reader *reader, uint64_t address, uint8_t *page)
{
	struct iovec local = { page, REPLAY_PAGE_BYTES };
	struct iovec remote = { (void *)(uintptr_t)address, REPLAY_PAGE_BYTES };
	ssize_t size = process_vm_readv(reader->tid, &local, 1, &remote, 1, 0);

	if (size < 0 && (errno == ESRCH || errno == EPERM))
		reader->error = -errno;
	return size == REPLAY_PAGE_BYTES;
}

static bool is_in_ordinary_mapping(struct page_reader *reader, uint64_t address)
{
	struct mapping mapping;
	char path[48];

	if (address >= reader->ordinary_start && address < reader->ordinary_end)
		return true;

	TEXT_FORMAT(path, "/proc/%d/maps", reader->tid);
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(AT_FDCWD, path);

	while (memory_map_next(&map, &mapping) && mapping.start <= address) {
		if (address >= mapping.end)
			continue;
		if (mapping.shared || strncmp(mapping.path, "/dev/", strlen("/dev/")) == 0)
			return false;
		reader->ordinary_start = mapping.start;
		reader->ordinary_end = mapping.end;
		return true;
	}
	return false;
}

/* Since Linux 5.19, process_vm_readv() gives a process its own copy of a page that it shares with
 * its parent. /proc/PID/mem does not, but it would read a device. */
static bool read_without_copying(struct page_reader *reader, uint64_t address, uint8_t *page)
{
	if (!is_in_ordinary_mapping(reader, address))
		return false;
	if (reader->memory_fd < 0)
		reader->memory_fd = open_file(reader->tid, "mem");
	return pread(reader->memory_fd, page, REPLAY_PAGE_BYTES, (off_t)address) ==
	       REPLAY_PAGE_BYTES;
}

bool page_reader_read(void *context, uint64_t address, uint8_t *page)
{
	struct page_reader *reader = context;
	uint64_t entry = 0;
	off_t offset = (off_t)(address / (uint64_t)getpagesize() * sizeof(entry));

	if (reader->error || address > INT64_MAX)
		return false;
	/* The entry of the lowest address can be read for as long as the process has its memory. */
	if (pread(reader->pagemap_fd, &entry, sizeof(entry), offset) <= 0 &&
	    pread(reader->pagemap_fd, page, sizeof(entry), 0) <= 0)
		reader->error = -ESRCH;
	if (!(entry & PAGE_PRESENT))
		return false;
	if (entry & (PAGE_FILE_OR_SHARED | PAGE_EXCLUSIVE))
		return read_directly(reader, address, page);
	return read_without_copying(reader, address, page);
}

uint64_t page_reader_find_vdso(const struct page_reader *reader)
{
	CLEANUP(closep) int fd = open_file(reader->tid, "auxv");
	Elf64_auxv_t entries[AUXILIARY_ENTRIES_MAX];
	ssize_t size = fd < 0 ? 0 : read(fd, entries, sizeof(entries));

	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*entries); i++)
		if (entries[i].a_type == AT_SYSINFO_EHDR)
			return entries[i].a_un.a_val;
	return 0;
}

void page_reader_close(struct page_reader *reader)
{
	closep(&reader->pagemap_fd);
	closep(&reader->memory_fd);
}
