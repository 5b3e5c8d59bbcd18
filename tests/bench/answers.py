"""What one answer costs in CPU time: of each route and each command, on a small host and a large.

The small host is this one, with one real job. The large one is scripted: 512 CPUs with counters,
2,000 processes, and 2,000 jobs that have ended, which are copies of the small host's.
"""

import json
import resource
import time
from collections import defaultdict, namedtuple
from contextlib import contextmanager

from cgroup_node import Node, cgroup_tree
from harness import SCRIPTED, SOURCE, VECMOND, wait_for
from report import figure, row
from subjects import AS_PROMETHEUS, fresh_sandbox, scripted_vecmond, vecmond

JOB = "81"
ENDED_JOBS = 2000
LARGE = "512 CPUs, 2,000 processes and 2,000 jobs"
AS_BROWSER = {"Accept-Encoding": "gzip"}
ROUTES = ["/metrics", "/-/healthy", "/",
          *(f"/api/v1/{name}" for name in ("status", "cpus", "workloads", "history", "processes",
                                           "processes?pid={pid}", "findings", "jobs",
                                           f"jobs?job={JOB}")),
          "/debug/pprof/profile?seconds=5&wait=0"]
COMMANDS = ["check", "list", "doctor", "stat -- true", "top {url}", f"job {JOB} {{url}}",
            "jobs {url}"]

Host = namedtuple("Host", "subject sandbox program")


def record_of_a_real_job(node, subject):
    """Runs the tutorial's example as a job, until it has advice. Then it sleeps."""
    node.sandbox.run("cc", "-g", "-O2", "-o", "heat", SOURCE / "docs/examples/heat.c")
    node.sandbox.start(*node.entering(f"slurmstepd.scope/job_{JOB}"), "sh", "-c",
                       "timeout 20 ./heat 999999999; exec sleep infinity")
    return wait_for(lambda: next((job for job in subject.daemon.api("jobs")["jobs"]
                                  if job["opportunities"]), None), "advice", step=1)


def store_ended_jobs(sandbox, record):
    ended = time.strftime("%FT%TZ", time.gmtime())
    jobs = [{**record, "job": str(number), "ended": ended} for number in range(ENDED_JOBS)]
    (sandbox.folder / "state").mkdir()
    (sandbox.folder / "state/jobs.json").write_text(json.dumps({"format_version": 1, "jobs": jobs}))


@contextmanager
def hosts():
    with cgroup_tree("bench") as tree, fresh_sandbox() as one, fresh_sandbox() as other:
        # Faster than the default, only so that the job's record fills sooner.
        small = vecmond(one, "sampler.rate=19")
        store_ended_jobs(other, record_of_a_real_job(Node(one, *tree), small))
        large = scripted_vecmond(other, cpus=512, processes=2000)
        wait_for(lambda: sum(large.daemon.api("status")["processes"].values()) >= 2000,
                 "every process to be seen", step=1)
        assert len(large.daemon.api("jobs")["jobs"]) == ENDED_JOBS
        yield Host(small, one, VECMOND), Host(large, other, SCRIPTED)


def route_costs(host, rounds):
    """The server's milliseconds, and the bytes that it sent. Each round has a new snapshot, so no
    reply comes from the cache."""
    subject, costs, sizes = host.subject, defaultdict(list), {}
    server = [subject.daemon.server_pid]
    pid = subject.daemon.api("processes")["processes"][0]["pid"]
    subject.daemon.get("/debug/pprof/profile?seconds=5")  # Fills the window.
    with subject.connect() as connection:
        for _ in range(rounds):
            time.sleep(1.1)
            for route in ROUTES:
                before = subject.cpu_seconds(server)
                sizes[route] = len(subject.scrape(
                    connection, AS_PROMETHEUS if route == "/metrics" else AS_BROWSER,
                    route.format(pid=pid)))
                time.sleep(0.01)  # For what it does after it has sent the reply.
                costs[route].append(1000 * (subject.cpu_seconds(server) - before))
    return {route: f"{figure(costs[route], ' ms', 2)}, {sizes[route] / 1000:,.1f} kB"
            for route in ROUTES}


def seconds_of_ended_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def command_costs(host, rounds):
    """With the command's children, and without the daemon's part."""
    costs = defaultdict(list)
    for command in COMMANDS * rounds:
        before = seconds_of_ended_children()
        done = host.sandbox.run(host.program, *command.format(url=host.subject.daemon.url).split(),
                                env=host.subject.env)
        costs[command].append(1000 * (seconds_of_ended_children() - before))
        # A scripted counter does not count doctor's loops, so there it exits with 1.
        assert done.returncode == 0 or (command, host.program) == ("doctor", SCRIPTED), done.stderr
    return {command: figure(costs[command], " ms", 2) for command in COMMANDS}


def collector_cost(host, seconds=3):
    collector = [host.subject.process.pid]
    before = host.subject.cpu_seconds(collector)
    time.sleep(seconds)
    return figure([1000 * (host.subject.cpu_seconds(collector) - before) / seconds], " ms", 2)


def answers(rounds):
    """CPU for each route and command, on this host and on a large scripted one"""
    with hosts() as (small, large):
        yield row("The collector, in each second", "", collector_cost(small),
                  f"{LARGE}: {collector_cost(large)}")
        for measure, count, lead in (route_costs, 5, "GET"), (command_costs, 3, "vecmond"):
            ours, beside = measure(small, rounds(count)), measure(large, rounds(count))
            for name in ours:
                yield row(f"`{lead} {name.removesuffix(' {url}')}`", "", ours[name],
                          f"large: {beside[name]}")
