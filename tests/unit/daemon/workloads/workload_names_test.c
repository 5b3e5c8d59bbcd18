#include "daemon/workloads/cgroup_name.h"
#include "daemon/workloads/workload_names.h"
#include "tests/unit/unit.h"

#include <vecmond/capture.h>
#include <vecmond/cgroups.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <errno.h>
#include <sched.h>
#include <sys/mount.h>

#define ID "3f1c9a7e5b2d4c6e8a0b1d3f5e7c9a2b4d6f8e0a1c3e5b7d9f2a4c6e8b0d1f3a"
#define UID "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"
#define ESCAPED_UID "0a1b2c3d_4e5f_6071_8293_a4b5c6d7e8f9"
#define STATIC_UID "5d41402abc4b2a76b9719d911017c592"

static struct workload workload_of(const char *cgroups, struct rewrite_rule rules[],
				   size_t rule_count)
{
	const struct workload_settings settings = { rules, rule_count, (char *)unit_folder(),
						    true };
	CLEANUP(workload_names_freep) struct workload_names *names = NULL;
	CLEANUP(task_cgroups_clear) struct task_cgroups parsed = { 0 };
	struct workload found;

	ck_assert_int_eq(workload_names_new(&settings, &names), 0);
	ck_assert_int_eq(task_cgroups_parse(cgroups, &parsed), 0);
	workload_names_parse(names, &parsed, &found);
	return found;
}

#define CHECK_NAMES(...)                                                                           \
	static const char *const cases[][2] = { __VA_ARGS__ };                                     \
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {                                            \
		struct workload found = workload_of(cases[i][0], NULL, 0);                         \
		ck_assert_str_eq(found.name, cases[i][1]);                                         \
	}

START_TEST(units_lose_what_changes_between_starts)
{
	CHECK_NAMES(
		{ "0::/", "host" }, { "", "host" },
		{ "0::/system.slice/train.service", "train.service" },
		{ "0::/system.slice/train.service/worker (deleted)", "train.service" },
		{ "0::/system.slice/postgresql-15.service", "postgresql-15.service" },
		{ "0::/system.slice/system-render.slice/render@12.service", "render@.service" },
		{ "0::/system.slice/sshd@7-10.0.0.1:22-10.0.0.2:5120.service", "sshd@.service" },
		{ "0::/system.slice/postgresql@15-main.service", "postgresql@15-main.service" },
		{ "0::/user.slice/user-1000.slice/session-42.scope", "session.scope" },
		{ "0::/user.slice/user@1000.service/app.slice/lab.service", "user@.service" },
		{ "0::/user.slice/user@1000.service/app-gnome-secret-7.scope", "user@.service" },
		{ "0::/user.slice/user@1000.service/libpod-" ID ".scope", "container" },
		{ "0::/system.slice/pool.service/spawn-" UID ".scope", "spawn.scope" },
		{ "0::/system.slice/run-r" STATIC_UID ".service", "run.service" },
		{ "0::/system.slice/run-p812-i813.scope", "run.scope" },
		{ "0::/machine.slice/machine-qemu\\x2d7\\x2ddb.scope", "machine-qemu-db.scope" },
		{ "0::/batch_2291/step", "batch" }, { "0::/2291", "cgroup" },
		{ "0::/a\x1b[2J\xff", "a\uFFFD[2J\uFFFD" });
}
END_TEST

START_TEST(runtimes_and_slurm_are_recognized)
{
	CHECK_NAMES({ "0::/system.slice/docker-" ID ".scope", "container" },
		    { "0::/docker/" ID "/system.slice/cron.service", "container" },
		    { "0::/default/" ID, "container" },
		    { "0::/machine.slice/libpod-" ID ".scope/container", "container" },
		    { "0::/kubepods/pod" UID "/" ID, "container" },
		    { "0::/system.slice/docker.service", "docker.service" },
		    { "0::/system.slice/slurmstepd.scope/job_81/step_0/user/task_0", "slurm" },
		    { "0::/system.slice/slurmd.service", "slurmd.service" },
		    { "0::/../../system.slice/train.service", "train.service" },
		    { "0::/../../..", "host" });
}
END_TEST

START_TEST(most_telling_v1_hierarchy_names_the_workload)
{
	const char *job = "3:cpuset:/slurm/uid_7/job_81/step_0\n"
			  "1:name=systemd:/system.slice/slurmd.service\n0::/\n";
	struct workload in_job = workload_of(job, NULL, 0);

	ck_assert_str_eq(in_job.name, "slurm");
	ck_assert_str_eq(in_job.cgroup, "/slurm/uid_7/job_81/step_0");
	CHECK_NAMES(
		{ "4:cpu,cpuacct:/system.slice\n1:name=systemd:/a.slice/a.service\n", "a.service" },
		{ "4:memory:/docker/" ID "\n1:name=systemd:/docker.service\n", "container" },
		{ "4:cpu,cpuacct:/batch\n0::/\n", "batch" },
		{ "4:memory:/limited\n0::/\n", "host" });
}
END_TEST

START_TEST(pod_is_named_from_its_log_folder)
{
	unit_write("prod_web-7d9f8b6c5d-x2x4z_" UID "/app/0.log", "");
	unit_write("kube-system_etcd_" STATIC_UID "/etcd/0.log", "");
	CHECK_NAMES(
		{ "0::/kubepods/burstable/pod" UID "/" ID, "prod/web" },
		{ "0::/kubepods.slice/kubepods-pod" ESCAPED_UID ".slice/crio-" ID ".scope",
		  "prod/web" },
		{ "0::/../../kubepods-burstable-pod" ESCAPED_UID ".slice/cri-containerd-" ID
		  ".scope",
		  "prod/web" },
		{ "5:memory:/kubepods-pod" ESCAPED_UID ".slice:cri-containerd:" ID, "prod/web" },
		{ "0::/kubepods/pod" STATIC_UID "/" ID, "kube-system/etcd" });
}
END_TEST

START_TEST(pod_names_lose_their_generated_suffix)
{
	static const char *const cases[][3] = {
		{ "a_node-agent-x2x4z_" UID, UID, "a/node-agent" },
		{ "a_report-29011420-x2x4z_" UID, UID, "a/report" },
		{ "a_train-3-x2x4z_" UID, UID, "a/train" },
		{ "a_kafka-2_" UID, UID, "a/kafka" },
		{ "a_redis-cache_" UID, UID, "a/redis-cache" },
		{ "a_etcd-rack-7_" STATIC_UID, STATIC_UID, "a/etcd" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct cgroup_name name = { 0 };

		TEXT_COPY(name.pod_uid, cases[i][1]);
		ck_assert(cgroup_name_from_pod_folder(&name, cases[i][0], "rack-7"));
		ck_assert_str_eq(name.workload, cases[i][2]);
	}
}
END_TEST

/* As the API server makes it from a controller's name and what the controller adds to that. */
static struct cgroup_name name_of_generated_pod(const char *controller, const char *added)
{
	struct cgroup_name name = { .pod_uid = UID };
	char base[128], folder[256];

	snprintf(base, sizeof(base), "%s-%s-", controller, added);
	snprintf(folder, sizeof(folder), "a_%.58sx2x4z_" UID, base);
	ck_assert(cgroup_name_from_pod_folder(&name, folder, "node"));
	return name;
}

START_TEST(controller_with_a_name_of_any_length_is_one_workload)
{
	static const char words[] =
		"payment-gateway-reconciliation-service-europe-alternative-canary";
	static const char *const added[] = { "7d9f8b6c5d", "5c4b9d8f7", "29011420" };

	for (int length = 40; length < (int)sizeof(words); length++) {
		char controller[sizeof(words)], expected[WORKLOAD_NAME_SIZE];

		snprintf(controller, sizeof(controller), "%.*s", length, words);
		snprintf(expected, sizeof(expected), "a/%.*s", length < 58 ? length : 57, words);
		for (size_t i = 0; controller[length - 1] != '-' && i < ARRAY_LEN(added); i++) {
			struct cgroup_name name = name_of_generated_pod(controller, added[i]);

			ck_assert_str_eq(name.workload, expected);
		}
	}
}
END_TEST

START_TEST(static_pod_loses_the_name_of_the_node_that_vecmond_is_told)
{
	unit_write("kube-system_etcd-node7_" STATIC_UID "/etcd/0.log", "");
	setenv("VECMOND_NODE_NAME", "Node7", true);
	CHECK_NAMES({ "0::/kubepods/pod" STATIC_UID "/" ID, "kube-system/etcd" });
}
END_TEST

#define STEPD "0::/system.slice/slurmstepd.scope"
#define DELEGATED "0::/user.slice/user-7.slice/user@7.service"

static void check_jobs(const char *const cases[][3], size_t count)
{
	unit_write("prod_web-7d9f8b6c5d-x2x4z_" UID "/app/0.log", "");
	unit_write("kube-system_etcd_" STATIC_UID "/etcd/0.log", "");
	for (size_t i = 0; i < count; i++) {
		struct workload found = workload_of(cases[i][0], NULL, 0);

		ck_assert_str_eq(found.job.id, cases[i][1]);
		ck_assert_int_eq(found.job.scheduler != SCHEDULER_NONE, cases[i][1][0] != '\0');
		ck_assert_str_eq(found.name, cases[i][2]);
	}
}

START_TEST(jobs_have_the_ids_that_their_schedulers_give)
{
	static const char *const cases[][3] = {
		{ STEPD "/job_81/step_batch/user/task_0", "81", "slurm" },
		{ "0::/hpc.slice/n7_slurmstepd.scope/job_81/step_0+1/user/task_3", "81", "slurm" },
		/* No slurmstepd is there to give the number. */
		{ STEPD "/sEKNKTV3WPV500/step_0/user/task_0", "sEKNKTV3WPV500", "slurm" },
		{ STEPD "/system", "", "slurm" },
		{ "3:freezer:/slurm_n7/uid_7/job_81/step_0\n0::/slurmd.service", "81", "slurm" },
		{ "3:cpuset:/pbs_jobs.service/jobid/81[2].head\n1:name=systemd:/pbs.service",
		  "81[2].head", "pbs_jobs.service" },
		{ "0::/pbs_jobs.service/jobs/81.1/3", "81", "pbs_jobs.service" },
		{ "0::/pbs_jobs.service/jobs/81.2/3", "81[1]", "pbs_jobs.service" },
		{ "0::/kubepods/burstable/pod" UID "/" ID, "prod/web-7d9f8b6c5d-x2x4z",
		  "prod/web" },
		{ "0::/kubepods/pod0123456789abcdef0123456789abcdef", "", "container" },
		{ "0::/system.slice/train.service/job_81", "", "train.service" },
	};

	check_jobs(cases, ARRAY_LEN(cases));
}
END_TEST

START_TEST(cgroup_that_a_user_or_a_job_made_names_no_other_job)
{
	static const char *const cases[][3] = {
		{ DELEGATED "/slurmstepd.scope/job_81/step_0", "", "user@.service" },
		{ DELEGATED "/slurm/uid_8/job_81", "", "user@.service" },
		{ DELEGATED "/pbs_jobs.service/jobid/81.head", "", "user@.service" },
		{ DELEGATED "/kubepods/pod" UID, "", "user@.service" },
		{ STEPD "/job_80/step_0/user/slurmstepd.scope/job_81", "80", "slurm" },
		{ STEPD "/job_80/step_0/user/pod" UID, "80", "slurm" },
		{ "3:cpuset:/slurm/uid_7/job_80/step_0\n" DELEGATED "/pod" UID, "80", "slurm" },
		{ "0::/kubepods/pod" STATIC_UID "/" ID "/pod" UID, "kube-system/etcd",
		  "kube-system/etcd" },
	};

	check_jobs(cases, ARRAY_LEN(cases));
}
END_TEST

START_TEST(first_rewrite_that_matches_any_hierarchy_applies)
{
	struct rewrite_rule rules[] = { { "/uid_([0-9]+)(/none)?", "user-\\1\\2" },
					{ "slurm", "late" } };
	struct workload found =
		workload_of("3:cpuset:/slurm/uid_7/job_8\n0::/slurmd.service", rules, 2);
	struct workload_names *names = NULL;

	ck_assert_str_eq(found.name, "user-7");
	ck_assert_str_eq(found.cgroup, "/slurm/uid_7/job_8");
	ck_assert_str_eq(found.job.id, "8");
	ck_assert(found.job.has_uid && found.job.uid == 7);
	rules[1].pattern = "(";
	ck_assert_int_eq(
		workload_names_new(&(struct workload_settings){ rules, 2, NULL, true }, &names),
		-EINVAL);
}
END_TEST

START_TEST(task_that_has_ended_gets_the_last_name_of_its_cgroup)
{
	struct rewrite_rule rule = { "/", "mine" };
	CLEANUP(workload_names_freep) struct workload_names *names = NULL;
	struct task_identity ended = { .pid = INT32_MAX, .tid = INT32_MAX, .cgroup_id = 7 };
	struct task_identity self = { .pid = getpid(), .tid = getpid(), .cgroup_id = 7 };
	struct workload found;

	ck_assert_int_eq(
		workload_names_new(&(struct workload_settings){ &rule, 1, NULL, true }, &names), 0);
	workload_names_find(names, &ended, &found);
	ck_assert_str_eq(found.name, "unknown");
	workload_names_find(names, &self, &found);
	workload_names_find(names, &ended, &found);
	ck_assert_str_eq(found.name, "mine");

	/* The cache is bounded. */
	for (self.cgroup_id = 8; self.cgroup_id < 400; self.cgroup_id++)
		workload_names_find(names, &self, &found);
	workload_names_find(names, &ended, &found);
	ck_assert_str_eq(found.name, "unknown");
}
END_TEST

static void seem_to_be_in(const char *cgroups)
{
	ck_assert_int_eq(
		mount(unit_write("cgroup", cgroups), "/proc/self/cgroup", "", MS_BIND, NULL), 0);
}

START_TEST(task_that_was_moved_after_its_sample_names_no_task_that_has_ended)
{
	CLEANUP(workload_names_freep) struct workload_names *names = NULL;
	struct task_identity ended = { .pid = INT32_MAX, .tid = INT32_MAX, .cgroup_id = 7 };
	struct task_identity self = { .pid = getpid(), .tid = getpid(), .cgroup_id = 7 };
	struct workload found;

	if (unshare(CLONE_NEWNS) < 0)
		return unit_skip("replacing a file of /proc takes a mount namespace");
	ck_assert_int_eq(mount("", "/", "", MS_REC | MS_PRIVATE, NULL), 0);
	ck_assert_int_eq(workload_names_new(&(struct workload_settings){ 0 }, &names), 0);

	seem_to_be_in("0::/system.slice/slurmd.service\n");
	workload_names_find(names, &self, &found);
	workload_names_find(names, &ended, &found);
	ck_assert_str_eq(found.name, "slurmd.service");

	seem_to_be_in("0::/system.slice/slurmstepd.scope/job_8/step_0\n");
	workload_names_find(names, &self, &found);
	ck_assert_str_eq(found.job.id, "8");
	workload_names_find(names, &ended, &found);
	ck_assert_str_eq(found.name, "unknown");
}
END_TEST

UNIT_SUITE("workload-names", units_lose_what_changes_between_starts,
	   runtimes_and_slurm_are_recognized, most_telling_v1_hierarchy_names_the_workload,
	   pod_is_named_from_its_log_folder, pod_names_lose_their_generated_suffix,
	   controller_with_a_name_of_any_length_is_one_workload,
	   static_pod_loses_the_name_of_the_node_that_vecmond_is_told,
	   jobs_have_the_ids_that_their_schedulers_give,
	   cgroup_that_a_user_or_a_job_made_names_no_other_job,
	   first_rewrite_that_matches_any_hierarchy_applies,
	   task_that_has_ended_gets_the_last_name_of_its_cgroup,
	   task_that_was_moved_after_its_sample_names_no_task_that_has_ended)
