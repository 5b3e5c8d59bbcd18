"""The alerts for a hang and a slow host, on a real job: three ranks of Open MPI that talk over TCP,
each in a cgroup with a daemon of its own, and a Prometheus that runs the shipped rules.

The rules are scaled to fit. A minute lasts four seconds, and a fifth of a CPU counts as a core."""

import re
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from cgroup_node import Node, cgroup_tree
from corpus import X86
from harness import SOURCE, Sandbox, wait_for
from network import private_network
from prometheus import Prometheus, job

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not X86, reason="FLOP estimates need x86-64")]

HOSTS = "node1", "node2", "node3"
JOB = "slurmstepd.scope/job_81"
MINUTE = 4
CORE = 0.2
LONGER_THAN_ANY_ALERT_TAKES = 22 * MINUTE
PUNCTUAL = "nice", "-n", "-15"  # A scrape has only a second, on a busy machine too.
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
          "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo",
          "--mca", "mpi_yield_when_idle", "0"]


def scaled(folder, name):
    text = (SOURCE / "packaging/monitoring" / name).read_text()
    text = re.sub(r"(?<=[\[ :])(\d+)m\b", lambda match: f"{int(match[1]) * MINUTE}s", text)
    text = text.replace("[90s]", f"[{90 * MINUTE // 60}s]")
    text = text.replace(" / 300\n", f" / {5 * MINUTE * CORE}\n")
    (folder / name).write_text(text.replace(") > 60\n", f") > {MINUTE * CORE}\n"))
    return folder / name


def start_prometheus(node):
    targets = []
    for host in HOSTS:
        daemon = node.sandbox.daemon(
            "sampler.rate=97", "sampler.budget=10%", f"sampler.cgroups={node.path}/{host}",
            prefix=PUNCTUAL, env={"STATE_DIRECTORY": str(node.sandbox.folder / host)})
        targets.append({"targets": [daemon.address], "labels": {"instance": host}})
    rules = [scaled(node.sandbox.folder, f"vecmond-{name}.yml") for name in ("rules", "alerts")]
    return Prometheus(node.sandbox, [job("vecmond", static_configs=targets)], prefix=PUNCTUAL,
                      rule_files=rules)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """The tests take one job through its phases, in their order."""
    folder = tmp_path_factory.mktemp("fleet")
    subprocess.run(["mpicxx.openmpi", "-O2", "-g", "-o", folder / "phases",
                    Path(__file__).parent / "programs/waiting/phases.cc"], check=True)
    with cgroup_tree("fleet") as (top, path), private_network(), ExitStack() as quotas, \
            Sandbox(folder) as sandbox:
        node = Node(sandbox, top, path)
        prometheus = start_prometheus(node)
        ranks = []
        for host in HOSTS:
            in_job = quotas.enter_context(node.given_quota(f"{host}/{JOB}", CORE))
            ranks += [":", "-n", 1, *in_job, "./phases"]
        sandbox.start(*MPIRUN, *ranks[1:])
        prometheus.wait_for("count(vecmond_job_flops_total) == 3", step=1)
        yield SimpleNamespace(prometheus=prometheus, begin=(folder / "phase").write_text)


def firing(fleet):
    return {(labels["alertname"], labels["job_id"], labels.get("instance")) for labels, _ in
            fleet.prometheus.query('ALERTS{alertstate="firing", alertname=~".*(Hung|SlowHost)"}')}


def wait_for_alerts(fleet, *alerts):
    """Prints what the rules were given, for a look after a failure."""
    try:
        wait_for(lambda: firing(fleet) == set(alerts), alerts, timeout=80 * MINUTE, step=1)
    finally:
        for labels, value in fleet.prometheus.query('{__name__=~"instance_job_id.*"}'):
            print(labels["__name__"], labels["instance"], labels.get("activity", ""), value)


def assert_stays_quiet(fleet):
    end = time.monotonic() + LONGER_THAN_ANY_ALERT_TAKES
    while time.monotonic() < end:
        assert not firing(fleet)
        time.sleep(1)


def test_host_that_runs_the_same_code_slowly_is_named(fleet):
    assert not firing(fleet)
    fleet.begin("slow")
    wait_for_alerts(fleet, ("VecmondSlowHost", "81", "node3"))


def test_nothing_fires_while_one_rank_writes_and_the_others_wait(fleet):
    fleet.begin("write")
    wait_for_alerts(fleet)
    assert_stays_quiet(fleet)
    waiting = fleet.prometheus.query(
        f'last_over_time(vecmond_job_status_timestamp_seconds{{only_waits="yes"}}[{15 * MINUTE}s])')
    assert {labels["instance"] for labels, _ in waiting} == {"node2", "node3"}


def test_deadlock_after_work_is_a_hang(fleet):
    fleet.begin("deadlock")
    wait_for_alerts(fleet, ("VecmondJobHung", "81", None))
