/* Reads a running process's memory without changing anything in it.
 *
 * An ordinary read of another process's memory can fault a page in, wait for NFS or userfaultfd,
 * copy a page that is shared since a fork, or touch a device. So this asks the page tables first,
 * and reads only ordinary pages that are present. It still takes a lock of the process's, and can
 * block for good: use it on a thread that can be left behind. */
#pragma once

#include <vecmond/replay.h>

#include <sys/types.h>

struct page_reader {
	pid_t tid;
	int pagemap_fd;
	int memory_fd;		 /* Opened when it is first needed. */
	uint64_t ordinary_start; /* The mapping that was last found to be no device's. */
	uint64_t ordinary_end;
	int error; /* -ESRCH if the process has ended meanwhile, or -EPERM if it may not be read. */
};

/* Any thread of the process will do. A failure shows in the reader's error. */
struct page_reader page_reader_open(pid_t tid);

/* The read_page() of struct replay_memory. */
bool page_reader_read(void *reader, uint64_t address, uint8_t *page);

/* Where the process has its vDSO, or 0 if that cannot be told. */
uint64_t page_reader_find_vdso(const struct page_reader *reader);

void page_reader_close(struct page_reader *reader);
