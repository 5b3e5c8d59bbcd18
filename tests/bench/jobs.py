"""What it costs to keep the accounts of many jobs."""

import statistics
import subprocess
import time
from contextlib import ExitStack

from cgroup_node import Node, cgroup_tree
from harness import WORKLOADS, wait_for
from report import figure, row
from subjects import fresh_sandbox, vecmond

JOBS = 200
SPAN = 48  # Seconds. The jobs are saved once in each.


def host_with_jobs(stack, count):
    """One job computes, and the others hold their cgroups and sleep."""
    tree = stack.enter_context(cgroup_tree(f"bench-{count}"))
    node = Node(stack.enter_context(fresh_sandbox()), *tree)
    subject = vecmond(node.sandbox)
    for job in range(count):
        command = ("sleep", "infinity") if job else (WORKLOADS / "fploop", "healthy")
        node.sandbox.start(*node.entering(f"slurmstepd.scope/job_{job}"), *command,
                           stdout=subprocess.DEVNULL)
    wait_for(lambda: sum(job["cpu_exact"] for job in subject.daemon.api("jobs")["jobs"]) == count,
             "every job to be read", step=1)
    return subject


def cpu_seconds(subject):
    """Of the collector and the server. A symbolizer comes and goes."""
    return subject.cpu_seconds([subject.process.pid, subject.daemon.server_pid])


def jobs(rounds):
    """the daemon's CPU time and memory with 200 jobs, beside a daemon with one"""
    used = {1: [], JOBS: []}
    with ExitStack() as stack:
        subjects = {count: host_with_jobs(stack, count) for count in used}
        time.sleep(15)
        for _ in range(rounds(3)):
            before = {count: cpu_seconds(subject) for count, subject in subjects.items()}
            time.sleep(SPAN)
            for count, subject in subjects.items():
                used[count].append(100 * (cpu_seconds(subject) - before[count]) / SPAN)
        sizes = {count: subject.pss_mib() for count, subject in subjects.items()}
    yield row(f"CPU of the daemon with {JOBS} jobs, one of them busy", "0.15%",
              figure(used[JOBS], "%", 2), f"with one job {figure(used[1], '%', 2)}",
              statistics.median(used[JOBS]) <= 0.15)
    yield row(f"Memory with {JOBS} jobs, PSS", "12 MiB", figure([sizes[JOBS]], " MiB"),
              f"with one job {figure([sizes[1]], ' MiB')}", sizes[JOBS] <= 12)
