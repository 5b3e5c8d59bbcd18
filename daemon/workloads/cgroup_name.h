/* What the names that service managers and runtimes give to cgroups say about a workload. */
#pragma once

#include <vecmond/finding.h>

/* In rising order of how much it says. */
enum cgroup_kind {
	CGROUP_ROOT,
	CGROUP_PLAIN,
	CGROUP_UNIT,
	CGROUP_CONTAINER,
	CGROUP_SLURM,
	CGROUP_POD,
};

struct cgroup_name {
	enum cgroup_kind kind;
	/* Without the parts that change from one start to the next. "container" for a pod, whose
	 * name is not in its cgroup. */
	char workload[WORKLOAD_SIZE];
	char pod_uid[37];
};

/* path is as /proc/PID/cgroup has it, which from inside a cgroup namespace starts with "/..". */
struct cgroup_name cgroup_name_parse(const char *path);

/* The kubelet keeps a pod's logs in a folder named NAMESPACE_NAME_UID. If folder is that of this
 * pod, sets the workload to NAMESPACE/NAME, without the generated suffix, and returns true. */
bool cgroup_name_from_pod_folder(struct cgroup_name *name, const char *folder, const char *node);
