/* A file in memory on which the collector posts data and from which the server copies it.
 *
 * Posting wakes nobody and waits for nobody, so the server sleeps until it has a client. A posting
 * is a few parts of any size. Its generation works as a sequence lock: it is odd during a write,
 * and a reader that sees it change tries again. Both sides map the generation, so a reader learns
 * that nothing is new without a system call. */
#pragma once

#include <vecmond/base.h>

#include <stdatomic.h>
#include <sys/uio.h>

#define BOARD_PARTS_MAX 12

#define PART(array, count) ((struct iovec){ (void *)(array), (count) * sizeof(*(array)) })

/* All zeros is a closed board. */
struct board {
	atomic_ulong *generation;
	int fd;
	/* The writer never trusts the mapped copy, which a reader can change. */
	unsigned long written;
};

/* For the writer. */
int board_open(const char *name, struct board *ret);
int board_post(struct board *board, const struct iovec parts[], size_t count);

/* For a reader: takes over a descriptor of the writer's board, even if it fails. */
int board_attach(int fd, struct board *ret);

void board_close(struct board *board);

/* A reader's own copy. Each part is aligned for any record. */
struct posting {
	unsigned long generation;
	struct iovec parts[BOARD_PARTS_MAX]; /* Those that were not posted are empty. */
	uint64_t data[];
};

/* 0 before the first posting. */
unsigned long board_generation(const struct board *board);

/* Release the copy with free(). Returns -ENODATA before the first posting, -EBADMSG, or -EBUSY if
 * the writer has been in the middle of one for about a second. */
int board_read(const struct board *board, struct posting **ret);

/* Returns a part as an array of whole records, or NULL if its size does not fit that. */
void *posting_records(const struct posting *posting, size_t part, size_t record_size,
		      size_t *ret_count);
