/* A snapshot on its way from the collector to the server. */
#pragma once

struct shared_buffer;
struct buffer_copy;
struct snapshot;

int snapshot_post(struct shared_buffer *buffer, const struct snapshot *snapshot);

/* The records that take megabytes on a large host. Most routes need only one of these. */
enum snapshot_bulk {
	BULK_CPUS = 1 << 0, /* With their counts. */
	BULK_PROCESSES = 1 << 1,
	BULK_JOBS = 1 << 2,
	BULK_ALL = BULK_CPUS | BULK_PROCESSES | BULK_JOBS,
};

/* The parts of the shared buffer that hold this bulk, for shared_buffer_read_without(). */
unsigned snapshot_parts_with(unsigned bulk);

/* Points a snapshot into the copy, whose strings it repairs where they are not valid text.
 * Returns -EBADMSG if a size, an index or an enumerator is out of range. */
int snapshot_decode(struct buffer_copy *copy, struct snapshot *ret);
