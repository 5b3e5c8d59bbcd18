#include "daemon/workloads/job_identity.h"

#include <vecmond/cgroups.h>
#include <vecmond/file.h>
#include <vecmond/text.h>

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* What systemd delegates to a user is known by its name too, and so even where the host's cgroups
 * are out of sight or this one has just been removed. */
bool cgroup_is_made_by_root(const struct membership *cgroup)
{
	char folder[PATH_MAX];
	struct stat status;

	if (fnmatch("*/user@*.service/*", cgroup->path, 0) == 0 ||
	    cgroup_folder(cgroup, folder, sizeof(folder)) < 0)
		return false;

	const char *top = folder + strlen(folder) - strlen(cgroup->path);
	for (char *slash; (slash = strrchr(folder, '/')) > top;) {
		*slash = '\0';
		if (stat(folder, &status) == 0 &&
		    (status.st_uid != 0 || status.st_mode & S_IWOTH ||
		     (status.st_gid != 0 && status.st_mode & S_IWGRP)))
			return false;
	}
	return true;
}

bool job_lacks_number(const struct job_identity *job)
{
	return job->scheduler == SCHEDULER_SLURM && job->id[0] == 's';
}

/* Anyone can take such a title, so the process must be root's: really, not through a setuid file.
 */
static bool take_number_from_title(pid_t pid, struct job_identity *job)
{
	char title[64], status[512], number[11];
	int end = 0;

	if (file_read_short(title, sizeof(title), "/proc/%d/cmdline", pid) < 0 ||
	    file_read_short(status, sizeof(status), "/proc/%d/status", pid) < 0 ||
	    !strstr(status, "\nUid:\t0\t"))
		return false;
	if (sscanf(title, "slurmstepd: [%10[0-9].%n", number, &end) != 1 || end == 0)
		return false;
	TEXT_COPY(job->id, number);
	return true;
}

static bool take_number_from_members(const char *path, struct job_identity *job)
{
	CLEANUP(fclosep) FILE *members = fopen(path, "re");
	char line[16];

	while (members && fgets(line, sizeof(line), members))
		if (take_number_from_title((pid_t)strtol(line, NULL, 10), job))
			return true;
	return false;
}

/* Each step has a slurmstepd, in a cgroup beside that of the user's tasks. */
void job_find_number(struct job_identity *job)
{
	CLEANUP(closedirp) DIR *steps = opendir(job->folder);
	char path[PATH_MAX];

	for (const struct dirent *step; steps && (step = readdir(steps));) {
		snprintf(path, sizeof(path), "%s/%s/slurm/cgroup.procs", job->folder, step->d_name);
		if (text_after(step->d_name, "step_") && take_number_from_members(path, job))
			return;
	}
}
