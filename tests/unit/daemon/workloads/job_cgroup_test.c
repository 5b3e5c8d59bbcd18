#include "daemon/workloads/job_cgroup.h"
#include "tests/unit/unit.h"

#include <vecmond/host.h>
#include <vecmond/text.h>

#include <errno.h>
#include <limits.h>

#define V2_JOB "system.slice/slurmstepd.scope/job_81"
#define V1_JOB "slurm/uid_7/job_81"
#define POD "kubepods/pod0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"

static char folder[PATH_MAX];

static void put(const char *file, const char *text)
{
	char path[PATH_MAX];

	TEXT_FORMAT(path, "sys/fs/cgroup/%s", file);
	unit_write(path, text);
}

/* A host of four cores with two threads each: CPUs 0 and 4 are the first core's. */
static struct job_cores cores_of(const char *cgroup)
{
	char path[PATH_MAX], siblings[8];
	struct host *host;

	unit_write("sys/devices/system/cpu/online", "0-7\n");
	for (unsigned cpu = 0; cpu < 8; cpu++) {
		TEXT_FORMAT(path, "sys/devices/system/cpu/cpu%u/topology/thread_siblings_list",
			    cpu);
		TEXT_FORMAT(siblings, "%u,%u", cpu % 4, cpu % 4 + 4);
		unit_write(path, siblings);
	}
	TEXT_FORMAT(folder, "%s/sys/fs/cgroup/%s", unit_folder(), cgroup);
	ck_assert_int_eq(host_new(unit_folder(), &host), 0);
	struct job_cores cores = job_cgroup_read_cores(folder, host);
	host_free(host);
	return cores;
}

START_TEST(v2_job_has_the_lesser_of_its_own_cpuset_and_quota)
{
	uint64_t ns;

	put(V2_JOB "/cpu.stat", "usage_usec 2500000\nuser_usec 2400000\n");
	put(V2_JOB "/cpu.max", "max 100000\n");
	put(V2_JOB "/cpuset.cpus", "\n");
	put(V2_JOB "/cpuset.cpus.effective", "0-7\n");
	ck_assert_double_eq(cores_of(V2_JOB).logical, 0);
	ck_assert_int_eq(job_cgroup_read_cpu(folder, &ns), 0);
	ck_assert_uint_eq(ns, 2500 * NS_PER_MS);

	put(V2_JOB "/cpuset.cpus", "0-1,4-5,9\n");
	ck_assert_double_eq(cores_of(V2_JOB).logical, 4);
	ck_assert_double_eq(cores_of(V2_JOB).physical, 2);
	put(V2_JOB "/cpu.max", "150000 100000\n");
	ck_assert_double_eq(cores_of(V2_JOB).logical, 1.5);
}
END_TEST

START_TEST(v1_job_is_read_in_each_hierarchy_that_has_it)
{
	uint64_t ns;

	put("cpuset/" V1_JOB "/cpuset.cpus", "0-2\n");
	put("cpu/" V1_JOB "/cpu.stat", "nr_periods 0\n");
	put("cpu/" V1_JOB "/cpu.cfs_quota_us", "-1\n");
	put("cpu/" V1_JOB "/cpu.cfs_period_us", "100000\n");
	ck_assert_double_eq(cores_of("cpu/" V1_JOB).logical, 3);
	ck_assert_int_eq(job_cgroup_read_cpu(folder, &ns), -ENODATA);

	put("cpuacct/" V1_JOB "/cpuacct.usage", "1234567890\n");
	ck_assert_double_eq(cores_of("freezer/" V1_JOB).logical, 3);
	ck_assert_int_eq(job_cgroup_read_cpu(folder, &ns), 0);
	ck_assert_uint_eq(ns, 1234567890);
}
END_TEST

START_TEST(pod_has_only_its_quota)
{
	put("cpuset/" POD "/cpuset.cpus", "0-7\n");
	ck_assert_double_eq(cores_of("cpuset/" POD).logical, 0);
	put("cpu/" POD "/cpu.cfs_quota_us", "50000\n");
	put("cpu/" POD "/cpu.cfs_period_us", "100000\n");
	ck_assert_double_eq(cores_of("cpuset/" POD).logical, 0.5);
}
END_TEST

UNIT_SUITE("job_cgroup", v2_job_has_the_lesser_of_its_own_cpuset_and_quota,
	   v1_job_is_read_in_each_hierarchy_that_has_it, pod_has_only_its_quota)
