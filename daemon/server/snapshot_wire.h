/* A snapshot on its way from the collector to the server. */
#pragma once

struct board;
struct posting;
struct snapshot;

int snapshot_post(struct board *board, const struct snapshot *snapshot);

/* Points a snapshot into the posting, whose strings it repairs where they are not valid text.
 * Returns -EBADMSG if a size, an index or an enumerator is out of range. */
int snapshot_decode(struct posting *posting, struct snapshot *ret);
