/* A file in memory on which the collector posts data and from which the server copies it.
 *
 * Posting wakes nobody and waits for nobody, so the server sleeps until it has a client. A posting
 * is a few parts of any size. Its generation works as a sequence lock: it is odd during a write,
 * and a reader that sees it change tries again. */
#pragma once

#include <vecmond/base.h>

#include <sys/uio.h>

#define BOARD_PARTS_MAX 12

#define PART(array, count) ((struct iovec){ (void *)(array), (count) * sizeof(*(array)) })

/* The writer's side. */
struct board {
	int fd;
	uint64_t generation;
};

int board_open(const char *name, struct board *ret);
int board_post(struct board *board, const struct iovec parts[], size_t count);

static inline void board_close(struct board *board)
{
	closep(&board->fd);
}

/* A reader's own copy. Each part is aligned for any record. */
struct posting {
	uint64_t generation;
	struct iovec parts[BOARD_PARTS_MAX]; /* Those that were not posted are empty. */
	uint64_t data[];
};

/* 0 before the first posting. */
uint64_t board_generation(int fd);

/* Release the copy with free(). Returns -ENODATA before the first posting, -EBADMSG, or -EBUSY if
 * the writer has been in the middle of one for about a second. */
int board_read(int fd, struct posting **ret);

/* Returns a part as an array of whole records, or NULL if its size does not fit that. */
void *posting_records(const struct posting *posting, size_t part, size_t record_size,
		      size_t *ret_count);
