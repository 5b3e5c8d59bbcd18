#include "daemon/workloads/job_identity.h"

bool job_holds_cgroup(const struct job_identity *job)
{
	return access(job->folder, F_OK) == 0;
}
