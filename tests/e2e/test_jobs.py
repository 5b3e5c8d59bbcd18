"""A job's summary: while it runs, when it ends, and after a restart."""

import json
import os
import subprocess

from harness import VECMOND, WORKLOADS, wait_for
from cgroup_node import AS_USER, POD, USER


def start(node, cgroup, mode):
    with open(WORKLOADS / "fploop", "rb") as program:
        process = node.sandbox.start(*node.entering(cgroup), *AS_USER, "/proc/self/fd/0", mode,
                                     stdin=program, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    return process


def end(node, cgroup, process):
    process.kill()
    process.wait()
    os.rmdir(node.top / cgroup)


def job_of(daemon, job, **wanted):
    return next((each for each in daemon.api(f"jobs?job={job}")["jobs"]
                 if all(each[key] == value for key, value in wanted.items())), None)


def test_summary_outlasts_the_job_and_the_daemon(node):
    daemon = node.daemon()
    cgroups = {"nan": "slurmstepd.scope/job_81", "healthy": "slurmstepd.scope/job_82"}
    processes = {mode: start(node, cgroup, mode) for mode, cgroup in cgroups.items()}
    wait_for(lambda: job_of(daemon, 81, verdict="sick", ended=None))
    wait_for(lambda: job_of(daemon, 82, verdict="healthy", ended=None))
    for mode, cgroup in cgroups.items():
        end(node, cgroup, processes[mode])
    wait_for(lambda: all(job["ended"] for job in daemon.api("jobs")["jobs"]))

    sick, healthy = job_of(daemon, 81), job_of(daemon, 82)
    assert (sick["uid"], sick["user"], sick["workload"]) == (USER, str(USER), "slurm")
    assert 0 < sick["sick_cpu_seconds"] <= sick["cpu_seconds"] and sick["width_share"]["128"] > 0.5
    assert [(each["kind"], each["outcome"]) for each in sick["findings"]] == [("nan", "ended")]
    assert (healthy["sick_cpu_seconds"], healthy["findings"]) == (0, [])
    assert daemon.log.count(f"Job 81 of {USER} ended (sick)") == 1
    assert "Ended with its nan finding" in daemon.log and "Resolved" not in daemon.log

    daemon.stop()
    daemon = node.daemon()
    assert [job_of(daemon, 81), job_of(daemon, 82)] == [sick, healthy]
    assert "Job 8" not in daemon.log

    text = node.sandbox.run(VECMOND, "job", 81, daemon.url).stdout
    assert text.startswith(f"job 81 of {USER}: sick") and "NaN" in text
    # It goes into every job's output: 20 lines of faults and advice, and 10 for the account.
    assert "128-bit" in text and len(text.splitlines()) < 30
    assert json.loads(node.sandbox.run(VECMOND, "job", "--json", 82, daemon.url).stdout) == healthy
    unknown = node.sandbox.run(VECMOND, "job", "8&x", daemon.url)
    assert unknown.returncode == 1 and "job 8&x is not known" in unknown.stderr


def test_job_that_runs_through_a_restart_is_one_job(node):
    daemon, name = node.daemon(), "prod/web-7d9f8b6c5d-x2x4z"
    process = start(node, POD, "nan")
    before = wait_for(lambda: job_of(daemon, name, verdict="sick"))
    daemon.stop()
    process.kill()

    daemon = node.daemon()
    process = start(node, POD, "healthy")
    wait_for(lambda: job_of(daemon, name)["healthy_cpu_seconds"] > before["healthy_cpu_seconds"])
    [after] = daemon.api("jobs")["jobs"]
    assert (after["started"], after["ended"], after["verdict"]) == (before["started"], None, "sick")
    assert after["cpu_seconds"] > before["cpu_seconds"]
    assert name in node.sandbox.run(VECMOND, "job", name, daemon.url).stdout
