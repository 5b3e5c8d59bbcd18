"""Operations for each process, job and host: estimated by replay, or shared out from counters.
tests/bench/flops.py measures how close the estimates come."""

import json
import platform
import re
import subprocess
from pathlib import Path

import pytest

from harness import SCRIPTED, VECMOND, WORKLOADS, wait_for
from scripted_host import ScriptedHost

KNOWN_WORK = WORKLOADS / "known_work"
FAST = "sampler.rate=37", "sampler.budget=10%"
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="replay knows only x86-64")


def operations_of(daemon, process):
    return (daemon.process_of(process.inner_pid) or {}).get("operations") or {}


@x86_only
def test_stat_estimates_a_known_count_by_class(sandbox):
    result = sandbox.run(VECMOND, "stat", "--json", "-o", "report", "--", KNOWN_WORK, "nbody", 3)
    [process] = [each for each in json.loads((sandbox.folder / "report").read_text())["processes"]
                 if each["command"] == "known_work"]
    operations, truth = process["operations"], float(result.stdout)
    assert operations["source"] == "estimated" and operations["coverage"] > 0.9
    assert operations["flops"] == pytest.approx(truth, rel=max(0.15, operations["error"]))
    # Each pair of bodies takes five additions, three multiplications, a root and a division.
    assert [operations[name] / operations["flops"] for name in ("adds", "muls", "divs", "fmas")] \
        == pytest.approx([0.5, 0.3, 0.2, 0], abs=0.01)
    assert 0 < operations["peak_share"] < 0.5


@x86_only
def test_daemon_shows_one_estimate_everywhere_and_leaves_other_code_alone(sandbox):
    daemon = sandbox.daemon(*FAST, "log.level=debug", "counters.enabled=no")
    sandbox.start("timeout", 2, "md5sum", "/dev/zero")
    floats = sandbox.start(KNOWN_WORK, "nbody", 60, stdout=subprocess.DEVNULL)
    wait_for(lambda: operations_of(daemon, floats).get("flops"), "an estimate")
    host = wait_for(lambda: (now := daemon.api("status")["arithmetic"])["flops_per_second"] and now)
    assert host["source"] == "estimated" and daemon.source("estimates")["up"]
    assert host["flops_per_second"] < 2 * host["peak_flops_per_core"]["f64"]
    wait_for(lambda: daemon.process_of(floats.inner_pid)["functions"][0]["flops_per_cpu_second"])

    floats.kill()
    floats.wait()
    wait_for(lambda: daemon.process_of(floats.inner_pid)["exited"])
    metrics, flops = daemon.metrics(), operations_of(daemon, floats)["flops"]
    # A metric cannot fall, so it stays at the highest that the estimate has been.
    for total in (metrics.sum("vecmond_estimated_flops_total"),
                  metrics.sum("vecmond_workload_flops_total", source="estimated")):
        assert 0.999 * flops <= total < 1.5 * flops
    assert not metrics.select("vecmond_flops_total")
    assert set(re.findall(r"Replay of pid (\d+)", daemon.log)) == {str(floats.inner_pid)}


def test_turned_off_there_is_no_figure_and_the_status_says_why(sandbox):
    daemon = sandbox.daemon(*FAST, "sampler.estimate=no", "counters.enabled=no")
    process = sandbox.start(KNOWN_WORK, "nbody", 60)
    wait_for(lambda: (daemon.process_of(process.inner_pid) or {}).get("samples", 0) > 20)
    assert daemon.process_of(process.inner_pid)["operations"] is None
    assert daemon.api("status")["arithmetic"]["flops_per_second"] is None
    assert "sampler.estimate" in daemon.source("estimates")["remedy"]


@x86_only
def test_doctor_holds_replay_against_a_known_loop(sandbox):
    result = sandbox.run(VECMOND, "doctor", "--config", "/dev/null", "--listen", "127.0.0.1:0",
                         "--json")
    proof = json.loads(result.stdout)["estimate_proof"]
    assert proof["holds"] and proof["done"]["flops"] > 0, proof
    assert proof["estimated"]["adds"] == pytest.approx(3 * proof["estimated"]["divs"], rel=0.01)


@pytest.fixture
def cpusets(node):
    """Gives a job's cgroup a cpuset. The test's own cgroups seldom have that controller, so the
    daemon, in a mount namespace of its own, is shown a plain folder in the cgroup's place."""
    def give(cgroup, cpus):
        folder = node.top / cgroup
        script = f"mount -t tmpfs none {folder} && echo {cpus} >{folder}/cpuset.cpus"
        assert node.sandbox.run("sh", "-c", script).returncode == 0
    return give


def start_job(node, cpusets, number, cpu, cpuset):
    cgroup = f"slurmstepd.scope/job_{number}"
    process = node.sandbox.start(*node.entering(cgroup), "taskset", "-c", cpu, "bash", "-c",
                                 'echo; read -r; exec "$0" healthy', WORKLOADS / "fploop",
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    cpusets(cgroup, cpuset)
    process.stdin.close()


@pytest.mark.parametrize("own", [True, False], ids=["own CPUs", "a shared CPU"])
def test_jobs_get_what_their_cpus_have_counted(node, cpusets, own):
    if "0-" not in Path("/sys/devices/system/cpu/online").read_text():
        pytest.skip("there is only one CPU")
    host = ScriptedHost(node.sandbox.folder / "host", "amdzen3", cpus=2, spread=2, tick=1)
    host.script("config=0xf03 rate=0")
    for number in 0, 1:
        start_job(node, cpusets, 81 + number, number * own, number * own)
    daemon = node.daemon("counters.max_counters=64", program=SCRIPTED, env=host.env)

    def jobs():
        return [job["operations"] or {} for job in sorted(daemon.api("jobs")["jobs"],
                                                          key=lambda job: job["job"])]

    def counted(cpu):
        return daemon.metrics().sum("vecmond_flops_total", cpu=cpu)

    wait_for(lambda: len(jobs()) == 2 and all(job.get("flops") == 0 for job in jobs()))
    host.script("config=0xf03 rate=1e9")
    wait_for(lambda: counted(0) > 2e10)
    host.script("config=0xf03 rate=0")
    if own:
        wait_for(lambda: [job["flops"] for job in jobs()] == [counted(0), counted(1)], timeout=30)
        assert counted(1) == pytest.approx(3 * counted(0), rel=0.1)
    else:
        wait_for(lambda: sum(job["flops"] for job in jobs()) == pytest.approx(counted(0), rel=0.2),
                 timeout=30)
        assert all(job["flops"] > 0.1 * counted(0) for job in jobs())
    assert {job["source"] for job in jobs()} == {"counted" if own else "estimated"}
    assert not daemon.metrics().select("vecmond_estimated_flops_total")
