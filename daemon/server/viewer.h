/* What a client may see. Every document is rendered from a snapshot that has been through
 * snapshot_filter(), so no output has a rule of its own. */
#pragma once

#include <vecmond/snapshot.h>

enum viewer_role {
	VIEWER_STRANGER,      /* Sees figures, workloads, job ids and kinds of findings. */
	VIEWER_ADMINISTRATOR, /* Sees all. */
	VIEWER_USER,	      /* A stranger, but for the detail of their own processes and jobs. */
};

struct viewer {
	enum viewer_role role;
	uint32_t uid; /* Of a VIEWER_USER. */
};

static inline bool viewer_may_see(struct viewer viewer, uint32_t uid)
{
	return viewer.role == VIEWER_ADMINISTRATOR ||
	       (viewer.role == VIEWER_USER && viewer.uid == uid);
}

/* Changes the server's own copy of a snapshot in place. A record that is not the viewer's stays, so
 * that it is counted, but with nothing private and so with no pid. */
void snapshot_filter(struct snapshot *snapshot, struct viewer viewer);
