"""A job's account and its series, against its real cgroup and a real Prometheus."""

import json
import os
import signal
from pathlib import Path

import pytest

from cgroup_node import AS_USER, USER
from harness import VECMOND, WORKLOADS, wait_for
from prometheus import Prometheus, job as scrape_job
from test_jobs import end, job_of, start
from test_state import put_state

JOB = "slurmstepd.scope/job_81"
CPU = min(os.sched_getaffinity(0))


def ended_job(daemon):
    return wait_for(lambda: (found := job_of(daemon, 81))["ended"] and found, "the job's end")


def test_cpu_time_is_the_cgroups_and_the_parts_add_up(node):
    daemon = node.daemon()
    with node.given_cpu(JOB, CPU):
        process = start(node, JOB, "healthy")
        wait_for(lambda: node.cpu_seconds(JOB) > 2 and job_of(daemon, 81, verdict="healthy"))
        process.kill()
        process.wait()
        used = node.cpu_seconds(JOB)
        end(node, JOB, process)
        job = ended_job(daemon)

    parts = job["activity_seconds"]
    assert job["cpu_exact"] and job["cpu_seconds"] == pytest.approx(used, rel=0.02)
    assert sum(parts.values()) - parts["idle"] == pytest.approx(job["cpu_seconds"])
    assert job["cores"] == 1
    assert sum(parts.values()) == pytest.approx(job["elapsed_seconds"], rel=0.02)
    assert parts["vector"] > 0.7 * used
    assert job["functions"][0]["function"] == "multiply_loop"
    text = node.sandbox.run(VECMOND, "job", 81, daemon.url).stdout
    assert text.startswith(f"job 81 of {USER}: no fault") and "\nGiven 1 core for " in text
    assert "most in multiply_loop" in " ".join(text.split())


def test_job_that_only_sleeps_is_known_and_told_of_its_idle_cores(node):
    with node.given_cpu(JOB, CPU):
        process = node.sandbox.start(*node.entering(JOB), *AS_USER, "sleep", "infinity")
        wait_for(lambda: "sleep" in Path(f"/proc/{process.pid}/comm").read_text())
        daemon = node.daemon("sampler.rate=4")
        job = wait_for(lambda: (found := job_of(daemon, 81)) and found["opportunities"] and found)
    assert (job["uid"], job["main_reason"]) == (USER, "idle-cores")
    assert [each["reason"] for each in job["opportunities"]] == ["idle-cores"]
    assert job["activity_seconds"]["idle"] > 0.99 * job["elapsed_seconds"]
    end(node, JOB, process)
    ended_job(daemon)


def test_job_outside_the_sampled_cgroups_is_not_listed(node):
    daemon = node.daemon(f"sampler.exclude_cgroups={node.path}/{JOB}")
    for cgroup in JOB, "slurmstepd.scope/job_82":
        process = node.sandbox.start(*node.entering(cgroup), "sleep", "infinity")
        wait_for(lambda pid=process.pid: "sleep" in Path(f"/proc/{pid}/comm").read_text())
    wait_for(lambda: (job_of(daemon, 82) or {}).get("cpu_exact"))
    assert not job_of(daemon, 81)


def age_by_a_minute(node, daemon):
    """Stops the daemon, and makes its stored jobs old enough to have series."""
    daemon.stop()
    stored = json.loads((daemon.state / "jobs.json").read_text())
    for job in stored["jobs"]:
        job["elapsed_seconds"] += 60
    put_state(node.sandbox, "jobs.json", json.dumps(stored))


def series_of(daemon):
    lines = daemon.body("/metrics").splitlines()
    return dict(line.rsplit(" ", 1) for line in lines if line.startswith("vecmond_job_"))


def test_series_keep_their_labels_and_totals_through_a_restart_and_the_jobs_end(node):
    daemon = node.daemon()
    process = start(node, JOB, "healthy")
    wait_for(lambda: job_of(daemon, 81, verdict="healthy"))
    process.send_signal(signal.SIGSTOP)
    age_by_a_minute(node, daemon)
    daemon = node.daemon()
    before = wait_for(lambda: series_of(daemon))
    assert 5 < len(before) <= 12

    daemon.stop()
    used_before = node.cpu_seconds(JOB)
    process.send_signal(signal.SIGCONT)
    wait_for(lambda: node.cpu_seconds(JOB) > used_before + 0.5)
    process.kill()
    process.wait()
    daemon, used = node.daemon(), node.cpu_seconds(JOB)
    wait_for(lambda: job_of(daemon, 81)["cpu_seconds"] > 0.999 * used)
    end(node, JOB, process)
    ended_job(daemon)

    after = series_of(daemon)
    for series in before:
        if series.startswith("vecmond_job_seconds_total"):
            assert float(after[series]) >= float(before[series])
    total = daemon.metrics().sum("vecmond_job_seconds_total", job_id="81")
    assert total == pytest.approx(used, rel=0.02)
    assert daemon.reload("[limits]\njob_series = 0\n")
    wait_for(lambda: not series_of(daemon), "the series to go")


def test_prometheus_sees_all_the_time_of_a_workload_that_is_shorter_than_its_interval(node):
    daemon = node.daemon()
    prometheus = Prometheus(node.sandbox, [scrape_job("vecmond", daemon.address)])
    prometheus.wait_for("up == 1")
    node.sandbox.run(*node.entering("brief.service"), WORKLOADS / "fploop", "healthy", 1)

    name = "vecmond_workload_sampled_seconds_total"
    series = f'{name}{{workload="brief.service"}}[1h]'

    def steps_add_up_to_the_total():
        total = daemon.metrics().sum(name, workload="brief.service")
        steps = prometheus.query(f"sum(max_over_time({series}) - min_over_time({series}))")
        return total > 0 and steps and steps[0][1] == pytest.approx(total, abs=1e-4)

    wait_for(steps_add_up_to_the_total, "Prometheus to have every step", timeout=60)
