#include "daemon/estimates/page_reader.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

static uint8_t page[REPLAY_PAGE_BYTES];

static uint8_t *map_page(int fd)
{
	uint8_t *memory = mmap(NULL, (size_t)getpagesize(), PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	ck_assert_ptr_ne(memory, MAP_FAILED);
	return memory;
}

/* Bit 63 of a page's entry says that it is present, and bit 56 that it is mapped only once. */
static bool page_has_bit(const struct page_reader *reader, const void *address, unsigned bit)
{
	uint64_t entry = 0;

	ck_assert_int_eq(pread(reader->pagemap_fd, &entry, sizeof(entry),
			       (off_t)((uintptr_t)address / (size_t)getpagesize() * sizeof(entry))),
			 sizeof(entry));
	return entry >> bit & 1;
}

START_TEST(only_present_pages_are_read_and_none_is_faulted_in)
{
	CLEANUP(closep) int fd = open(unit_write("file", "text"), O_RDONLY | O_CLOEXEC);
	CLEANUP(page_reader_close) struct page_reader reader = page_reader_open(getpid());
	uint8_t *pages[] = { map_page(-1), map_page(fd) };

	if (reader.error)
		return unit_skip("the kernel has no /proc/PID/pagemap");
	for (size_t i = 0; i < ARRAY_LEN(pages); i++) {
		ck_assert(!page_reader_read(&reader, (uintptr_t)pages[i], page));
		ck_assert(!page_has_bit(&reader, pages[i], 63));
		*(volatile uint8_t *)&pages[i][1] = 42;
		ck_assert(page_reader_read(&reader, (uintptr_t)pages[i], page));
		ck_assert_uint_eq(page[1], 42);
	}
	ck_assert(!page_reader_read(&reader, UINT64_MAX - REPLAY_PAGE_BYTES + 1, page));
}
END_TEST

START_TEST(a_page_that_is_shared_since_a_fork_stays_shared)
{
	uint8_t *shared = map_page(-1);

	shared[0] = 7;
	pid_t child = fork();
	if (child == 0)
		_exit(pause());

	CLEANUP(page_reader_close) struct page_reader reader = page_reader_open(child);
	bool was_read = page_reader_read(&reader, (uintptr_t)shared, page);
	bool was_copied = was_read && page_has_bit(&reader, shared, 56);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	if (reader.error)
		return unit_skip("a child's memory may not be read");
	ck_assert(was_read && page[0] == 7 && !was_copied);
	ck_assert(!page_reader_read(&reader, (uintptr_t)shared, page));
	ck_assert_int_eq(reader.error, -ESRCH);
}
END_TEST

UNIT_SUITE("page_reader", only_present_pages_are_read_and_none_is_faulted_in,
	   a_page_that_is_shared_since_a_fork_stays_shared)
