/* A snapshot on its way from the collector to the server. */
#pragma once

struct shared_buffer;
struct buffer_copy;
struct snapshot;

int snapshot_post(struct shared_buffer *buffer, const struct snapshot *snapshot);

/* Points a snapshot into the copy, whose strings it repairs where they are not valid text.
 * Returns -EBADMSG if a size, an index or an enumerator is out of range. */
int snapshot_decode(struct buffer_copy *copy, struct snapshot *ret);
