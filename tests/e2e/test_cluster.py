"""One job on two nodes under Slurm, with real daemons at their default rates, a real Prometheus,
and a login node that has no daemon."""

import json
import re
from types import SimpleNamespace

import pytest

from harness import wait_for
from prometheus import Prometheus, job
from slurm_cluster import NODES, Cluster

pytestmark = pytest.mark.slow

# The first rank computes half of the time, and the second hardly at all.
PROGRAM = r"""#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static double cells[512];
__attribute__((noinline)) void relax(void)
{
    for (int i = 0; i < 512 * 4096; i++) cells[i % 512] = cells[i % 512] * 0.5 + 1;
}
int main(void)
{
    int naps = atoi(getenv("SLURM_PROCID")) ? 20 : 1;
    while (access("stop", F_OK) != 0) {
        for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;) relax();
        usleep(naps * 50000);
    }
}
"""
LINE = "solve.c:7"


def wait_for_hosts(prometheus, job_id, selector=""):
    status = f'vecmond_job_status_timestamp_seconds{{job_id="{job_id}"{selector}}}'
    prometheus.wait_for(f"count({status}) == {len(NODES)}", step=1)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Ann's job has ended. While it ran, the daemon of its first node was restarted."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        prometheus = Prometheus(cluster.hosts["login"],
                                [job("vecmond", *(f"{name}:9465" for name in NODES))])
        cluster.set_prometheus(prometheus.url)
        (cluster.home / "ann/solve.c").write_text(PROGRAM)
        cluster.output("ann", "gcc", "-O2", "-g", "-o", "solve", "solve.c")
        job_id = cluster.output("ann", "sbatch", "--parsable", "--nodes=2",
                                "--wrap=srun ./solve").strip()
        wait_for_hosts(prometheus, job_id)
        running = cluster.output("ann", "vecmond", "job", "--json", job_id)

        cluster.daemons["node1"].stop()
        wait_for(lambda: "node1:9465 fell silent"
                 in cluster.output("ann", "vecmond", "job", job_id),
                 "the host to be missed", step=1)
        cluster.start_daemon("node1")
        wait_for_hosts(prometheus, job_id)
        wait_for(lambda: LINE in cluster.output("ann", "vecmond", "job", "--local", job_id,
                                                host="node1"), "the line to be known", step=1)

        (cluster.home / "ann/stop").touch()
        cluster.wait_until_idle()
        wait_for_hosts(prometheus, job_id, ', ended!=""')
        yield SimpleNamespace(cluster=cluster, id=job_id, running=json.loads(running),
                              output=cluster.output)


def test_running_job_is_one_record_for_both_nodes(lab):
    [record] = lab.running["jobs"]
    assert (record["user"], record["ended"], record["cores"]) == ("ann", None, 2)
    assert {host["instance"] for host in record["hosts"]} == {"node1:9465", "node2:9465"}


def test_totals_are_within_two_percent_of_the_hosts_own(lab):
    [record] = json.loads(lab.output("ann", "vecmond", "job", "--json", lab.id))["jobs"]
    own = [json.loads(lab.output("ann", "vecmond", "job", "--local", "--json", lab.id, host=name))
           for name in NODES]
    assert (record["starts"], record["missing_host_count"]) == (1, 0) and record["ended"]
    assert record["cpu_seconds"] > 5 and record["activity_seconds"]["idle"] > 60
    for name in "cpu_seconds", "lost_core_seconds":
        assert record[name] == pytest.approx(sum(each[name] for each in own), rel=0.02)
    flops = [(each["operations"] or {}).get("flops") for each in own]
    if all(flops):  # Estimates need x86-64, and some CPU time.
        assert record["operations"]["flops"] == pytest.approx(sum(flops), rel=0.02)
    for name, seconds in record["activity_seconds"].items():
        assert seconds == pytest.approx(sum(each["activity_seconds"][name] for each in own),
                                        rel=0.02, abs=0.01)


def test_owner_gets_one_account_with_their_own_line_on_the_login_node(lab):
    text = lab.output("ann", "vecmond", "job", lab.id)
    print(text)  # The example in docs/fleet.md.
    assert text.count(f"job {lab.id} of ann") == 1
    assert "relax" in text and LINE in text


def test_second_user_gets_the_figures_and_none_of_the_names(lab):
    for arguments in ["job", lab.id], ["job", "--json", lab.id], ["jobs"], ["jobs", "--json"]:
        text = lab.output("bob", "env", "HOME=/home/ann", "vecmond", *arguments)
        assert "idle" in text and not re.search(r"relax|solve|\bann\b", text)
    assert lab.cluster.run_as("bob", "ls", "/home/ann/.local/state/vecmond/jobs").returncode != 0
    assert lab.cluster.run_as("bob", "vecmond", "job", "--keep", lab.id,
                              host="node1").returncode == 1


@pytest.mark.parametrize("host, options", [("login", []), ("node2", ["--local"])])
def test_list_has_the_job_and_why_it_lost_its_time(lab, host, options):
    text = lab.output("ann", "vecmond", "jobs", "--user", "ann", *options, host=host)
    row = text.splitlines()[1].split()
    assert (row[:3], row[-1]) == ([lab.id, "ann", "ended"], "idle-cores")
