/* What the names that service managers and runtimes give to cgroups say about a workload. */
#pragma once

#include "daemon/workloads/job_identity.h"

#define WORKLOAD_NAME_SIZE 96

/* In rising order of how much it says. */
enum cgroup_kind {
	CGROUP_ROOT,
	CGROUP_PLAIN,
	CGROUP_UNIT,
	CGROUP_CONTAINER,
	CGROUP_PBS,
	CGROUP_SLURM,
	CGROUP_POD,
};

struct cgroup_name {
	enum cgroup_kind kind;
	/* Without the parts that change from one start to the next. "container" for a pod, whose
	 * name is not in its cgroup. */
	char workload[WORKLOAD_NAME_SIZE];
	char pod_uid[37];

	/* How much of the path it takes to name a scheduler's cgroup, or 0. Anyone can give such a
	 * name to a cgroup of their own, so it is only a claim. */
	size_t claim_length;
	struct job_identity job; /* Without a folder. A pod has none until it has its name. */
};

/* path can start with "/..". Without heed_claims, a scheduler's names mean nothing special. */
struct cgroup_name cgroup_name_parse(const char *path, bool heed_claims);

/* The kubelet keeps a pod's logs in a folder named NAMESPACE_NAME_UID. If folder is that of this
 * pod, sets the job to NAMESPACE/NAME and the workload to that without its generated suffix. */
bool cgroup_name_from_pod_folder(struct cgroup_name *name, const char *folder, const char *node);
