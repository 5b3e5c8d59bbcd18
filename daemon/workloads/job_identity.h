/* A scheduler's job, as the cgroup that the scheduler made for it tells. Nothing that the job's
 * own processes say of themselves is believed. */
#pragma once

#include "daemon/workloads/job_cgroup.h"

struct membership;

#define JOB_ID_SIZE 224 /* The longest name that a pod's log folder can hold. */

enum scheduler { SCHEDULER_NONE, SCHEDULER_SLURM, SCHEDULER_PBS, SCHEDULER_KUBERNETES };

struct job_identity {
	enum scheduler scheduler; /* With SCHEDULER_NONE the rest is empty. */
	char id[JOB_ID_SIZE];	  /* "81", "81[2].server" or "NAMESPACE/POD". */
	bool has_uid;		  /* If not, its owner is whoever runs its processes. */
	uint32_t uid;
	char folder[256]; /* Its cgroup in the file system. Empty if that cannot be seen. */
	struct job_cgroup cgroup;
};

/* Whether nobody but root can have made a cgroup: no folder above it is another user's, as those of
 * a delegated tree are. Never waits. */
bool cgroup_is_made_by_root(const struct membership *cgroup);

/* Whether the id is the opaque one of a recent Slurm, and not the number that users know. */
bool job_lacks_number(const struct job_identity *job);

/* Takes that number from the title of the job's slurmstepd, if there is one. Reading a title takes
 * a lock of that process's, so this can wait for good. */
void job_find_number(struct job_identity *job);
