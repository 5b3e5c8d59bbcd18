#include "daemon/workloads/job_cgroup.h"

#include "daemon/workloads/cgroup_name.h"

#include <vecmond/file.h>
#include <vecmond/host.h>
#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define MOUNTS "/sys/fs/cgroup/"
#define NUMBER_SIZE 64

static void note_step(const char *step, struct job_cgroup *cgroup)
{
	if (isdigit((unsigned char)step[0]))
		cgroup->next_step = MAX(cgroup->next_step, (uint32_t)strtoul(step, NULL, 10) + 1);
	else
		cgroup->spans_job = true;
}

int job_cgroup_identify(const char *folder, struct job_cgroup *ret)
{
	CLEANUP(closedirp) DIR *children = opendir(folder);
	struct stat status;

	if (!children || stat(folder, &status) < 0)
		return -ENOENT;

	/* The kernel dates a cgroup's folder when it is first looked up. */
	*ret = (struct job_cgroup){ .inode = status.st_ino,
				    .device = status.st_dev,
				    .made_ns = (uint64_t)status.st_ctim.tv_sec * NS_PER_S +
					       (uint64_t)status.st_ctim.tv_nsec };
	for (const struct dirent *child; (child = readdir(children));)
		if (text_after(child->d_name, "step_"))
			note_step(text_after(child->d_name, "step_"), ret);
	return 0;
}

bool job_cgroup_continues(const struct job_cgroup *earlier, const struct job_cgroup *later)
{
	return !earlier->spans_job && !later->spans_job && earlier->next_step > 0 &&
	       later->next_step > earlier->next_step;
}

int job_cgroup_read_inode(const char *folder, uint64_t *ret)
{
	struct stat status;

	if (stat(folder, &status) < 0)
		return -ENOENT;
	*ret = status.st_ino;
	return 0;
}

static bool read_v2(const char *folder, const char *file, char *text, size_t size)
{
	return file_read_short(text, size, "%s/%s", folder, file) > 0;
}

/* With v1, a scheduler makes the same path in each hierarchy that it uses. A file's name starts
 * with that of its controller, by which the hierarchy goes as well. */
static bool read_v1(const char *folder, const char *file, char *text, size_t size)
{
	const char *mounts = strstr(folder, MOUNTS);
	const char *hierarchy = mounts ? mounts + strlen(MOUNTS) : NULL;
	const char *path = hierarchy ? strchr(hierarchy, '/') : NULL;

	return path && file_read_short(text, size, "%.*s%.*s%s/%s", (int)(hierarchy - folder),
				       folder, (int)strcspn(file, "."), file, path, file) > 0;
}

int job_cgroup_read_cpu(const char *folder, uint64_t *ret_ns)
{
	char text[NUMBER_SIZE];

	/* v1 has a cpu.stat too, without this line. */
	if (read_v2(folder, "cpu.stat", text, sizeof(text)) && text_after(text, "usage_usec "))
		*ret_ns = strtoull(text_after(text, "usage_usec "), NULL, 10) * NS_PER_US;
	else if (read_v1(folder, "cpuacct.usage", text, sizeof(text)))
		*ret_ns = strtoull(text, NULL, 10);
	else
		return -ENODATA;
	return 0;
}

/* In CPUs, or 0 if there is none: v2 then says "max", and v1 "-1". */
static double read_quota(const char *folder)
{
	char quota[NUMBER_SIZE], period[NUMBER_SIZE];

	if (read_v2(folder, "cpu.max", quota, sizeof(quota)))
		TEXT_COPY(period, strchrnul(quota, ' '));
	else if (!read_v1(folder, "cpu.cfs_quota_us", quota, sizeof(quota)) ||
		 !read_v1(folder, "cpu.cfs_period_us", period, sizeof(period)))
		return 0;

	double quota_us = strtod(quota, NULL), period_us = strtod(period, NULL);
	return quota_us > 0 && period_us > 0 ? quota_us / period_us : 0;
}

/* Only a cpuset that was set for this job says what it was given. With v2, one that is inherited
 * leaves cpuset.cpus empty. With v1 the kubelet makes one for every pod, with all of the CPUs. */
bool job_cgroup_read_cpuset(const char *folder, char ret[static JOB_CPUSET_SIZE])
{
	return cgroup_name_parse(folder, true).kind != CGROUP_POD &&
	       (read_v2(folder, "cpuset.cpus", ret, JOB_CPUSET_SIZE) ||
		read_v1(folder, "cpuset.cpus", ret, JOB_CPUSET_SIZE));
}

static bool shares_core_with_lower(const struct cpu_list *cpus, unsigned cpu,
				   const struct host *host)
{
	struct cpu_place place = host_place(host, cpu);

	for (unsigned lower = cpu_list_next(cpus, 0); lower < cpu;
	     lower = cpu_list_next(cpus, lower + 1)) {
		struct cpu_place other = host_place(host, lower);

		if (other.socket == place.socket && other.core == place.core)
			return true;
	}
	return false;
}

static struct job_cores count_online(const struct cpu_list *cpus, const struct host *host)
{
	struct job_cores cores = { 0 };

	CPU_LIST_FOREACH(cpu, cpus) {
		if (!cpu_list_has(host_online(host), cpu))
			continue;
		cores.logical++;
		cores.physical += !shares_core_with_lower(cpus, cpu, host);
	}
	return cores;
}

struct job_cores job_cgroup_read_cores(const char *folder, const struct host *host)
{
	double quota = MIN(read_quota(folder), cpu_list_count(host_online(host)));
	char text[JOB_CPUSET_SIZE];
	struct cpu_list cpus;

	if (!job_cgroup_read_cpuset(folder, text) || cpu_list_parse(text, &cpus) < 0)
		return (struct job_cores){ quota, quota };

	struct job_cores cores = count_online(&cpus, host);
	if (quota > 0)
		cores = (struct job_cores){ MIN(cores.logical, quota), MIN(cores.physical, quota) };
	return cores;
}
