"""A job's record through what happens to hosts: crashes, requeues, reloads and set clocks."""

import calendar
import json
import re
import signal
import struct
import time

import pytest

from cgroup_node import POD, USER
from harness import VECMOND, WORKLOADS, wait_for
from test_jobs import end, job_of, start
from test_state import STORED, TIME, assert_holds, put_state

JOB = "slurmstepd.scope/job_81"
HOUR = 3600


def name_the_user(sandbox):
    (sandbox.folder / "passwd").write_text(f"ann:x:{USER}:{USER}::/home/ann:/bin/sh\n")
    assert sandbox.run("mount", "--bind", "passwd", "/etc/passwd").returncode == 0


def stored_verdicts(daemon):
    return {job["verdict"] for path in daemon.state.glob("jobs*.json")
            for job in json.loads(path.read_text())["jobs"]}


def test_job_has_a_user_in_the_first_answer_that_shows_it(node):
    """Root sets each job up, so only a sample can show its owner. At this low rate, samples are
    read just before each snapshot."""
    daemon = node.daemon("sampler.rate=19")
    for job in range(81, 89):
        cgroup = f"slurmstepd.scope/job_{job}"
        setting_up = node.sandbox.start(*node.entering(cgroup), "sleep", "infinity")
        wait_for(lambda: job_of(daemon, job, uid=0))
        process = start(node, cgroup, "healthy")
        assert wait_for(lambda: job_of(daemon, job, uid=USER), step=0.01)["user"] == str(USER)
        setting_up.kill()
        setting_up.wait()
        end(node, cgroup, process)


def test_job_that_ends_after_the_daemon_was_killed_is_still_sick_and_has_its_owners_name(node):
    daemon = node.daemon()
    process = start(node, JOB, "nan")
    wait_for(lambda: job_of(daemon, 81, verdict="sick"))
    # Well before a routine save, which comes every 48 s.
    wait_for(lambda: "sick" in stored_verdicts(daemon), "the fault to be saved", timeout=30)
    node.sandbox.run("kill", "-KILL", daemon.process.inner_pid)
    daemon.process.wait()
    end(node, JOB, process)

    name_the_user(node.sandbox)
    daemon = node.daemon()
    job = wait_for(lambda: (found := job_of(daemon, 81, user="ann")) and found["ended"] and found)
    assert job["verdict"] == "sick" and [each["kind"] for each in job["findings"]] == ["nan"]


def test_requeued_job_has_a_record_for_each_run(node):
    daemon = node.daemon()
    process = start(node, JOB, "nan")
    wait_for(lambda: job_of(daemon, 81, verdict="sick"))
    end(node, JOB, process)
    node.sandbox.start(*node.entering(JOB), "setpriv", f"--reuid={USER + 1}", "sleep", "infinity")

    second = wait_for(lambda: job_of(daemon, 81, uid=USER + 1))
    first = wait_for(lambda: (found := job_of(daemon, 81, uid=USER))["ended"] and found)
    assert (first["verdict"], second["ended"]) == ("sick", None)
    assert [(job["uid"], len(job["findings"])) for job in daemon.api("jobs")["jobs"]] == [
        (USER + 1, 0), (USER, 1)]


def test_silenced_finding_recovers_in_its_job_and_leaves_the_host_unjudged(node):
    daemon = node.daemon("findings.resolve_after=1s")
    process = start(node, JOB, "nan")
    wait_for(lambda: job_of(daemon, 81, verdict="sick"))
    assert daemon.api("status")["verdict_text"] == "1 active finding: nan in slurm"
    assert daemon.reload(daemon.findings()[0]["silence_section"])
    wait_for(lambda: daemon.api("status")["verdict_reason"] == "faults-silenced")
    assert daemon.metrics().one("vecmond_host_verdict", verdict="unknown", reason="faults-silenced")

    process.send_signal(signal.SIGUSR1)
    wait_for(lambda: job_of(daemon, 81)["findings"][0]["outcome"] == "recovered")
    text = " ".join(node.sandbox.run(VECMOND, "job", 81, daemon.url).stdout.split())
    assert "It recovered. It was silenced." in text


def test_reload_tells_which_ended_findings_are_now_silenced(node):
    daemon = node.daemon()
    process = start(node, JOB, "nan")
    wait_for(lambda: daemon.findings(state="active"))
    end(node, JOB, process)
    [ended] = wait_for(lambda: daemon.findings(outcome="ended"))
    assert daemon.reload("[silence other]\ncommand = other\n")
    assert daemon.findings()[0]["silence"] is None
    assert daemon.reload(ended["silence_section"])
    assert daemon.findings()[0]["silence"].startswith("nan-")


def test_pod_stays_in_its_job_through_reloads(node):
    daemon = node.daemon()
    process = start(node, POD, "healthy")
    name = wait_for(lambda: (daemon.process_of(process.inner_pid) or {}).get("job"))
    for _ in range(5):
        assert daemon.reload()
        assert daemon.process_of(process.inner_pid)["job"] == name
    assert len(wait_for(lambda: daemon.api("jobs")["jobs"])) == 1


def test_setting_the_wall_clock_loses_no_job_and_no_finding(node):
    shift = node.sandbox.folder / "shift"
    shift.write_bytes(bytes(8))
    daemon = node.daemon(env={"LD_PRELOAD": str(WORKLOADS / "shifted_clock.so"),
                              "SHIFTED_CLOCK": str(shift)})

    def set_clock(seconds):
        with open(shift, "r+b") as file:
            file.write(struct.pack("q", seconds))
        began = daemon.api("status")["clock_seconds"]
        wait_for(lambda: daemon.api("status")["clock_seconds"] > began + 1.5)

    process = start(node, JOB, "nan")
    wait_for(lambda: job_of(daemon, 81, verdict="sick"))
    end(node, JOB, process)
    wait_for(lambda: job_of(daemon, 81)["ended"])
    node.sandbox.start(*node.entering("slurmstepd.scope/job_82"), "sleep", "infinity")
    wait_for(lambda: job_of(daemon, 82))

    set_clock(48 * HOUR)
    set_clock(-HOUR)
    assert job_of(daemon, 81, verdict="sick") and daemon.findings(job="81")
    start(node, "slurmstepd.scope/job_82", "nan")
    assert wait_for(lambda: job_of(daemon, 82, verdict="sick"))["elapsed_seconds"] < HOUR / 2


@pytest.mark.slow
def test_only_the_time_of_a_fault_is_sick_at_the_default_settings(node):
    daemon = node.sandbox.daemon()
    process = start(node, JOB, "nan")
    process.send_signal(signal.SIGUSR1)
    for cpu_seconds in 10, 15:
        wait_for(lambda least=cpu_seconds: node.cpu_seconds(JOB) > least)
        process.send_signal(signal.SIGUSR1)
    wait_for(lambda: node.cpu_seconds(JOB) > 37)
    end(node, JOB, process)
    job = wait_for(lambda: (found := job_of(daemon, 81))["ended"] and found)
    assert job["verdict"] == "sick" and 3 < job["sick_cpu_seconds"] < 6.5, job


def test_jobs_file_of_the_first_release_loads_whole(sandbox):
    def seconds(text):
        return calendar.timegm(time.strptime(text, TIME))

    text = (STORED / "jobs-1.json").read_text()
    date = r"[\d-]{10}T[\d:]{8}Z"
    shift = int(time.time()) - 60 - max(map(seconds, re.findall(date, text)))
    text = re.sub(date, lambda old: time.strftime(TIME, time.gmtime(seconds(old[0]) + shift)), text)
    put_state(sandbox, "jobs.json", text)
    daemon = sandbox.daemon()
    wait_for(lambda: all(job["ended"] for job in daemon.api("jobs")["jobs"]))

    stored = json.loads(text)["jobs"]
    assert {job["verdict"] for job in stored} == {"sick", "healthy"}
    assert any(job["opportunities"] for job in stored) and not all(job["ended"] for job in stored)
    for job in stored:
        if not job["ended"]:  # Its cgroup is gone, so it ended when it was last seen.
            job["ended"] = job.pop("seen")
            del job["cgroup"]
        loaded = job_of(daemon, job["job"])
        assert_holds(loaded, job)
        assert loaded["activity_seconds"]["unobserved"] == job["cpu_seconds"]
    assert daemon.api("status")["state"]["ok"]
