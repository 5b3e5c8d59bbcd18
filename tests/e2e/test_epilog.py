"""The Slurm epilog's rarer paths, with the real daemon. A script stands in for scontrol here;
tests/guests/test_slurm.py has the real one."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cgroup_node import AS_USER, USER, Node, cgroup_tree
from harness import SOURCE, VECMOND, WORKLOADS, Sandbox, wait_for
from test_jobs import job_of

SICK, HEALTHY = "81", "82"
SCONTROL = """#!/bin/sh
case $2 in
hostnames) printf 'node1\\nnode2\\n' ;;
job) cat /home/ann/details 2>/dev/null || echo "   StdErr=/home/ann/my job.out" ;;
esac
"""


def run_job(node, daemon, job, mode, verdict):
    cgroup = f"slurmstepd.scope/job_{job}"
    process = node.sandbox.start(*node.entering(cgroup), *AS_USER, "/usr/local/bin/fploop", mode,
                                 stdout=subprocess.DEVNULL)
    wait_for(lambda: [each for each in daemon.api(f"jobs?job={job}")["jobs"]
                      if each["verdict"] == verdict], f"job {job} to be {verdict}")
    process.kill()
    process.wait()
    (node.top / cgroup).rmdir()


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    """A host on which two jobs of ann's have ended."""
    with cgroup_tree("epilog") as tree, Sandbox(tmp_path_factory.mktemp("host")) as made:
        (made.folder / "passwd").write_text(f"ann:x:{USER}:{USER}::/home/ann:/bin/sh\n")
        assert made.run("sh", "-ec", "mount --bind passwd /etc/passwd; "
                        "mount -t tmpfs none /usr/local/bin").returncode == 0
        node, programs = Node(made, *tree), Path(f"/proc/{made.init}/root/usr/local/bin")
        daemon = node.daemon()
        shutil.copy(VECMOND, programs / "real")
        for path in WORKLOADS / "fploop", SOURCE / "packaging/slurm/slurm-epilog.sh":
            shutil.copy(path, programs)
        for name, text in (("scontrol", SCONTROL),
                           ("vecmond", f'#!/bin/sh\nexec real "$@" {daemon.url}\n')):
            (programs / name).write_text(text)
            (programs / name).chmod(0o755)
        run_job(node, daemon, SICK, "nan", "sick")
        run_job(node, daemon, HEALTHY, "healthy", "healthy")
        made.node, made.running = node, daemon
        yield made


@pytest.fixture
def home(sandbox):
    assert sandbox.run("sh", "-ec", "mount -t tmpfs none /home; "
                       f"install -d -o {USER} /home/ann").returncode == 0
    return Path(f"/proc/{sandbox.init}/root/home/ann")


@pytest.fixture
def output(home):
    path = home / "my job.out"
    path.write_text("own words\n")
    os.chown(path, USER, USER)
    return path


def epilog(sandbox, job, node="node1", prefix=()):
    result = sandbox.run(*prefix, "/usr/local/bin/slurm-epilog.sh", env={
        "SLURM_JOB_ID": job, "SLURM_JOB_UID": str(USER), "SLURM_JOB_GID": str(USER),
        "SLURMD_NODENAME": node, "SLURM_JOB_NODELIST": "node[1-2]"})
    assert result.returncode == 0, "Slurm would drain the node"


@pytest.mark.parametrize("job, node, words", [(HEALTHY, "node1", "job 82 of ann: no fault"),
                                              (SICK, "node2", "job 81 of ann: sick")])
def test_first_node_always_reports_and_another_what_is_sick(sandbox, output, job, node, words):
    epilog(sandbox, job, node)
    assert output.read_text().startswith(f"own words\n\nvecmond: {words}")


@pytest.mark.parametrize("job, node", [(HEALTHY, "node2"), ("83", "node1")])
def test_nothing_is_written_without_news(sandbox, home, output, job, node):
    epilog(sandbox, job, node)
    assert [path.read_text() for path in home.iterdir() if path.is_file()] == ["own words\n"]


def test_every_node_keeps_its_record_for_the_owner_alone(sandbox, home):
    epilog(sandbox, HEALTHY, "node2")
    [record] = (home / ".local/state/vecmond/jobs" / HEALTHY).iterdir()
    assert "multiply_loop" in record.read_text()
    assert (record.stat().st_uid, record.stat().st_mode & 0o777) == (USER, 0o600)


@pytest.mark.parametrize("details", [
    "JobId=82\n   StdErr=\n   StdOut={mine}\n",
    "JobId=82\n   StdErr={mine}\n   StdOut={other}\n\nJobId=84\n   StdErr={other}\n",
], ids=["no error file", "array"])
def test_summary_goes_to_the_jobs_own_file(sandbox, home, output, details):
    other = home / "other.out"
    other.touch()
    other.chmod(0o666)
    (home / "details").write_text(details.format(mine="/home/ann/my job.out",
                                                 other="/home/ann/other.out"))
    epilog(sandbox, HEALTHY)
    assert "job 82 of ann" in output.read_text() and other.read_text() == ""


def test_epilog_that_runs_in_the_job_does_not_wait_for_its_end(sandbox, home, output):
    inside = sandbox.node.entering("slurmstepd.scope/job_85/step_extern")
    sandbox.start(*inside, *AS_USER, "sleep", "infinity")
    wait_for(lambda: job_of(sandbox.running, 85, uid=USER))
    spy = Path(f"/proc/{sandbox.init}/root/usr/local/bin/sleep")
    spy.write_text("#!/bin/sh\n: >/home/ann/waited\n")
    spy.chmod(0o755)
    epilog(sandbox, "85", prefix=inside)
    spy.unlink()
    assert "job 85 of " in output.read_text() and not (home / "waited").exists()


def test_link_to_roots_file_is_not_followed_and_the_owner_still_hears(sandbox, home):
    (home.parent / "roots").write_text("")
    (home / "my job.out").symlink_to("../roots")
    epilog(sandbox, SICK)
    assert (home.parent / "roots").read_text() == ""
    summary = home / "vecmond-81.txt"
    assert "ann: sick" in summary.read_text()
    assert (summary.stat().st_uid, summary.stat().st_mode & 0o777) == (USER, 0o600)


@pytest.mark.slow
def test_controller_that_hangs_does_not_hold_the_node(sandbox, home, output):
    os.mkfifo(home / "details")
    epilog(sandbox, SICK)
    assert output.read_text() == "own words\n"
