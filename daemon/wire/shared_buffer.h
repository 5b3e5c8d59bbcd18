/* A file in memory to which the collector writes data and from which the server copies it.
 *
 * Writing wakes nobody and waits for nobody, so the server sleeps until it has a client. The data
 * is a few parts of any size. Its generation works as a sequence lock: it is odd during a write,
 * and a reader that sees it change tries again. Both sides map the generation, so a reader learns
 * that nothing is new without a system call. */
#pragma once

#include <vecmond/base.h>

#include <stdatomic.h>
#include <sys/uio.h>

#define BUFFER_PARTS_MAX 16

#define PART(array, count) ((struct iovec){ (void *)(array), (count) * sizeof(*(array)) })

/* All zeros is a closed buffer. */
struct shared_buffer {
	atomic_ulong *generation;
	int fd;
	/* The writer never trusts the mapped copy, which a reader can change. */
	unsigned long written;
	uint64_t first_part_version;
};

/* For the writer. */
int shared_buffer_open(const char *name, struct shared_buffer *ret);

/* Leaves the first part as it is if it has the same version as last time, other than 0. */
int shared_buffer_update(struct shared_buffer *buffer, const struct iovec parts[], size_t count,
			 uint64_t first_part_version);

static inline int shared_buffer_write(struct shared_buffer *buffer, const struct iovec parts[],
				      size_t count)
{
	return shared_buffer_update(buffer, parts, count, 0);
}

/* For a reader: takes over a descriptor of the writer's buffer, even if it fails. */
int shared_buffer_attach(int fd, struct shared_buffer *ret);

void shared_buffer_close(struct shared_buffer *buffer);

/* A reader's own copy. Each part is aligned for any record. */
struct buffer_copy {
	unsigned long generation;
	struct iovec parts[BUFFER_PARTS_MAX]; /* Those that were not written are empty. */
	uint64_t data[];
};

/* 0 before the first write. */
unsigned long shared_buffer_generation(const struct shared_buffer *buffer);

/* The parts that have a bit in omitted are not copied, and look empty. Release the copy with
 * free(). Returns -ENODATA before the first write, -EBADMSG, or -EBUSY if the writer has been in
 * the middle of one for about a second. */
int shared_buffer_read_without(const struct shared_buffer *buffer, unsigned omitted,
			       struct buffer_copy **ret);

static inline int shared_buffer_read(const struct shared_buffer *buffer, struct buffer_copy **ret)
{
	return shared_buffer_read_without(buffer, 0, ret);
}

/* Returns a part as an array of whole records, or NULL if its size does not fit that. */
void *buffer_copy_records(const struct buffer_copy *copy, size_t part, size_t record_size,
			  size_t *ret_count);
