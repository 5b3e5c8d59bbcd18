"""Whose job a process is in, with real cgroups laid out as each scheduler lays them out."""

import os
import subprocess

import pytest

from cgroup_node import AS_USER, JOIN, POD, USER
from harness import WORKLOADS

SLUID = "sEKNKTV3WPV500"


def test_job_comes_from_the_cgroup_whatever_the_process_claims(node):
    daemon = node.daemon()
    claims = {"SLURM_JOB_ID": "7", "PBS_JOBID": "7.head"}
    for cgroup, job in (("system.slice/slurmstepd.scope/job_81/step_0/user/task_0", "81"),
                        ("pbs_jobs.service/jobid/82[3].head", "82[3].head"),
                        (POD, "prod/web-7d9f8b6c5d-x2x4z"),
                        ("session-4.scope", None)):
        record = node.describe(daemon, *node.entering(cgroup), *AS_USER, in_job=job, env=claims)
        assert (record["job"], record["uid"], record["user"]) == (job, USER, str(USER))


@pytest.mark.parametrize("runner, job", [((), "81"), (AS_USER, SLUID)], ids=["root", "user"])
def test_opaque_slurm_id_becomes_the_number_that_roots_slurmstepd_gives(node, runner, job):
    step = f"slurmstepd.scope/{SLUID}/step_0"
    node.start_with_title("slurmstepd: [7.0]", *node.entering(f"{step}/user/task_1"), *AS_USER)
    node.start_with_title("slurmstepd: [81.0]", *node.entering(f"{step}/slurm"), *runner)
    record = node.describe(node.daemon(), *node.entering(f"{step}/user/task_0"), *AS_USER,
                           in_job=True)
    assert (record["job"], record["workload"]) == (job, "slurm")


def test_cgroup_that_a_user_made_in_a_delegated_tree_is_no_job(node):
    daemon, tree = node.daemon(), node.top / "lent"
    enter = node.entering("lent")
    for path in tree, tree / "cgroup.procs":
        os.chown(path, USER, USER)
    for cgroup in ("system.slice/slurmstepd.scope/job_81/step_0", "slurm/uid_7/job_81",
                   "pbs_jobs.service/jobid/81.head", POD):
        assert node.sandbox.run(*AS_USER, "mkdir", "-p", tree / cgroup).returncode == 0
        record = node.describe(daemon, *enter, *AS_USER, *JOIN, tree / cgroup)
        assert record["workload_id"] == f"{node.path}/lent/{cgroup}"
        assert record["job"] is None and record["workload"] not in ("slurm", "prod/web")


def test_daemon_in_a_pod_gives_the_hosts_cgroups_and_the_nodes_name(node):
    daemon = node.daemon(prefix=node.in_pod(), env={"VECMOND_NODE_NAME": "node7"})
    for cgroup in "system.slice/train.service", "kubepods/besteffort/own/container", POD:
        record = node.describe(daemon, *node.entering(cgroup), in_job=cgroup == POD)
        assert record["workload_id"] == f"{node.path}/{cgroup}"
    assert record["workload"] == "prod/web"
    assert daemon.api("status")["host"] == "node7"


@pytest.mark.parametrize("setting", ["cgroups={}/kubepods", "exclude_cgroups={}/system.slice"])
def test_cgroup_filters_in_a_pod_take_the_hosts_paths(node, setting):
    vault = node.sandbox.start(*node.entering("system.slice/vault.service"), WORKLOADS / "fploop",
                               "healthy", stdout=subprocess.PIPE)
    assert vault.stdout.readline() == b"ready\n"
    daemon = node.daemon(f"sampler.{setting.format(node.path)}", prefix=node.in_pod())
    for cgroup in POD, f"{POD}/next":
        assert node.describe(daemon, *node.entering(cgroup), in_job=True)["workload"] == "prod/web"
    assert not daemon.process_of(vault.inner_pid)


def test_pod_that_cannot_see_the_hosts_paths_samples_nothing_rather_than_all(node):
    blind = *node.in_pod(), "setpriv", "--bounding-set=-sys_ptrace"
    daemon = node.daemon(f"sampler.exclude_cgroups={node.path}/system.slice", prefix=blind)
    registers = daemon.source("registers")
    assert not registers["up"] and "cgroup filters cannot be applied" in registers["reason"]


def test_pod_folder_that_hangs_holds_up_nothing(node):
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("no FUSE to stand for a dead disk")
    daemon = node.daemon()
    with open("/dev/fuse", "r+b", buffering=0) as unanswered:
        mounted = node.sandbox.run("mount", "-i", "-t", "fuse", "-o",
                                   "fd=0,rootmode=40000,user_id=0,group_id=0", "dead", node.pods,
                                   stdin=unanswered)
        assert mounted.returncode == 0, mounted.stderr
        record = node.describe(daemon, *node.entering(POD))
        assert (record["workload"], record["job"]) == ("container", None)
        assert node.describe(daemon, *node.entering("slurmstepd.scope/job_81"))["job"] == "81"
    assert node.sandbox.run("umount", "--lazy", node.pods).returncode == 0
    record = node.describe(daemon, *node.entering(f"{POD}/next"), in_job=True)
    assert record["workload"] == "prod/web"
