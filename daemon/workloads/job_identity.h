/* A scheduler's job, as the cgroup that the scheduler made for it tells. */
#pragma once

#include <vecmond/base.h>

#define JOB_ID_SIZE 224 /* The longest name that a pod's log folder can hold. */

enum scheduler { SCHEDULER_NONE, SCHEDULER_SLURM, SCHEDULER_PBS, SCHEDULER_KUBERNETES };

struct job_identity {
	enum scheduler scheduler; /* With SCHEDULER_NONE the rest is empty. */
	char id[JOB_ID_SIZE];	  /* "81", "81[2].server" or "NAMESPACE/POD". */
	bool has_uid;		  /* If not, its owner is whoever runs its processes. */
	uint32_t uid;
	char folder[256]; /* Its cgroup in the file system. Empty if that cannot be seen. */
};

/* Whether the scheduler still keeps the job's cgroup. Never waits. Slurm can remove it between two
 * steps, and a job can be requeued, so an id that has ended may come back. */
bool job_holds_cgroup(const struct job_identity *job);
