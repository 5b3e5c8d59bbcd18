"""Long use leaves no trace: no scrape fails, no counter falls, and nothing leaks."""

import itertools
import os
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from clients import PROFILE
from harness import WORKLOADS, proc_status, wait_for

# The heap and the caches have not settled by the end of a quick run.
QUICK_GROWTH_KIB, GROWTH_KIB = 1024, 256


def scrape_until(stop, daemon, pause):
    """Returns the number of scrapes."""
    totals = {}
    for count in itertools.count(1):
        for name, labels, value in daemon.metrics().series:
            if name.endswith("_total"):
                key = name, *sorted(labels.items())
                assert value >= totals.get(key, 0), f"{key} fell"
                totals[key] = value
        assert "processes" in daemon.api("processes")
        if stop.wait(pause):
            return count


@contextmanager
def scraped(daemon, scrapers, pause):
    stop = threading.Event()
    with ThreadPoolExecutor(scrapers) as pool:
        futures = [pool.submit(scrape_until, stop, daemon, pause) for _ in range(scrapers)]
        try:
            yield
        finally:
            stop.set()
        assert all(future.result() > 1 for future in futures)
    assert daemon.metrics().one("vecmond_server_restarts_total") == 0


def footprint(daemon):
    """Private memory in KiB and descriptors, of both processes together."""
    pids = daemon.process.pid, daemon.server_pid
    return (sum(int(proc_status(pid)["RssAnon"].split()[0]) for pid in pids),
            sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids))


def assert_flat(footprints, growth_kib):
    """Compares the last quarter with the second. Connections and open objects come and go,
    and only a leak keeps the descriptors above their earlier peak."""
    quarter = len(footprints) // 4
    early_memory, early_descriptors = zip(*footprints[quarter:2 * quarter])
    late_memory, late_descriptors = zip(*footprints[-quarter:])
    figures = (f"KiB: {statistics.median(early_memory)}, then {statistics.median(late_memory)}; "
               f"descriptors: {max(early_descriptors)}, then {min(late_descriptors)}")
    print(figures, [memory for memory, _ in footprints])
    assert statistics.median(late_memory) - statistics.median(early_memory) < growth_kib, figures
    assert min(late_descriptors) <= max(early_descriptors), figures


RELOADS = [
    (True, "[sampler]\nrate = 101\nbudget = 10%\n"),
    (True, "[counters]\nmax_counters = 2\n[silence a]\nkind = nan\n"),
    (False, "[counters]\nintervl = 1s\n"),
    (True, "[workloads]\nrewrite = ^/(.*) => x\\1\n[http]\nallow = 127.0.0.0/8\n"),
    (True, "[sampler]\nenabled = no\n[http]\nmax_connections = 64\n"),
]


@pytest.mark.parametrize("reloads, growth_kib", [
    (60, QUICK_GROWTH_KIB), pytest.param(1000, GROWTH_KIB, marks=pytest.mark.slow)])
def test_reloads_under_scrape_load(sandbox, reloads, growth_kib):
    daemon = sandbox.daemon("counters.interval=100ms", "counters.events=context-switches")
    sandbox.start(WORKLOADS / "fploop", "nan", 3600)
    footprints = []
    with scraped(daemon, scrapers=3, pause=0.005):
        for _ in range(reloads // len(RELOADS)):
            for good, config in RELOADS:
                assert daemon.reload(config) == good, daemon.log[-1000:]
            footprints.append(footprint(daemon))
    assert_flat(footprints, growth_kib)

    assert daemon.reload(RELOADS[0][1])
    job = sandbox.start(WORKLOADS / "fploop", "denormal")
    wait_for(lambda: daemon.findings(pid=job.inner_pid), "a finding after all the reloads")
    daemon.stop()


# Short jobs, healthy and sick, each under a name that has not been seen before.
CHURN = """
for ((n = 0; SECONDS < $2; n++)); do
    modes=(healthy nan denormal inf)
    job=$3/slurmstepd.scope/job_$$$n
    mkdir -p "$job"
    ln -s "$1" "job-$$-$n"
    (echo $BASHPID >"$job/cgroup.procs" &&
        exec "./job-$$-$n" "${modes[n % 4]}" "0.$((n % 5))5" >/dev/null)
    rm "job-$$-$n"
    rmdir "$job"
done
"""


@pytest.mark.parametrize("seconds, table, full, growth_kib", [
    (8, 6, "label_sets", 4 * QUICK_GROWTH_KIB),
    pytest.param(900, 200, "jobs", QUICK_GROWTH_KIB, marks=pytest.mark.slow)])
def test_soak_with_jobs_stacks_and_profiles(node, seconds, table, full, growth_kib):
    # Over twenty times the default rates, or the most that is allowed.
    daemon = node.sandbox.daemon("sampler.rate=220", "sampler.burst_rate=2000",
                                 "sampler.budget=10%", "counters.interval=100ms",
                                 "findings.resolve_after=1s",
                                 *(f"limits.{name}={table}"
                                   for name in ("processes", "label_sets", "findings")))
    for _ in range(2):
        node.sandbox.start("bash", "-c", CHURN, "churn", WORKLOADS / "fploop", seconds + 1200,
                           node.top)

    def profile():
        assert daemon.get(f"{PROFILE}&seconds=2")[0] == 200
        return True

    wait_for(lambda: profile() and daemon.metrics().sum("vecmond_findings_total") > table
             and daemon.metrics().sum("vecmond_overflows_total", limit=full)
             and any(finding["stack"] for finding in daemon.findings()),
             "the tables to fill", timeout=1200, step=1)
    footprints = []
    with scraped(daemon, scrapers=1, pause=0.1):
        for _ in range(min(seconds * 2, 300)):
            time.sleep(seconds / min(seconds * 2, 300))
            footprints.append(footprint(daemon))
            profile()
    assert_flat(footprints, growth_kib)
    jobs = daemon.api("jobs")["jobs"]
    assert 0 < sum(job["ended"] is not None for job in jobs) <= 2048
    assert len(daemon.metrics().series) < 30 * table + 500
    daemon.stop()
    print(len(jobs), "jobs in", {file.name: file.stat().st_size for file in daemon.state.iterdir()})
