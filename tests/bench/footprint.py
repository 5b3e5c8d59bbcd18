"""The CPU time and memory of the exporters themselves."""

import statistics
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack

from harness import WORKLOADS, wait_for
from report import figure, figures, ratio, row
from subjects import (AS_PROMETHEUS, EXPORTERS, bare_server, collectd, count_series,
                      fresh_sandbox, interleaved, scripted_vecmond)

INTERVAL = 1  # The default, in seconds.


def start_exporters(sandbox):
    return {name: start(sandbox) for name, start in EXPORTERS.items()}


def work_for(sandbox, seconds):
    """Gives vecmond a workload to report."""
    sandbox.start(WORKLOADS / "fploop", "healthy", seconds, stdout=subprocess.DEVNULL).wait()


def idle(rounds):
    """CPU on an idle host, with no scrapes"""
    used = defaultdict(list)
    with fresh_sandbox() as sandbox:
        subjects = start_exporters(sandbox)
        time.sleep(2)
        for _ in range(rounds(6)):
            before = {name: subject.cpu_seconds() for name, subject in subjects.items()}
            time.sleep(5)
            for name, subject in subjects.items():
                used[name].append(100 * (subject.cpu_seconds() - before[name]) / 5)
    ours = used.pop("vecmond")
    yield row("CPU of both processes on an idle host", "", figure(ours, "%", 2),
              figures(used, "%", 2))


def memory(rounds):
    """proportional set size, after work and scrapes"""
    sizes = defaultdict(list)
    # One at a time, since a library that two of them had loaded would count half for each.
    for name in interleaved(EXPORTERS, rounds(3)):
        with fresh_sandbox() as sandbox:
            subject = EXPORTERS[name](sandbox)
            for _ in range(3):
                work_for(sandbox, INTERVAL)
                for headers in [AS_PROMETHEUS, {}] * 10:
                    subject.body(headers)
            sizes[name].append(subject.pss_mib())
    ours = sizes.pop("vecmond")
    share = ratio(ours, sizes["node_exporter"])
    yield row("Memory of both processes, PSS", "12 MiB", figure(ours, " MiB"),
              figures(sizes, " MiB"), statistics.median(ours) <= 12)
    yield row("The same, as a share of node_exporter's", "40%", f"{share:.0%}", met=share <= 0.4)


def scrape(rounds):
    """CPU for a repeated scrape, as plain text on one connection"""
    costs = defaultdict(list)
    with fresh_sandbox() as sandbox:
        subjects = start_exporters(sandbox)
        # With a reply about as long as vecmond's. It reads its sources once, so only scrapes count.
        subjects["collectd with more plugins"] = collectd(
            sandbox, "memory", "load", "processes", "vmem", interval=3600)
        work_for(sandbox, 2)
        subjects["bare libmicrohttpd"] = bare_server(sandbox, subjects["vecmond"].body())
        sizes = ", ".join(f"{name} {len(each.body()):,}" for name, each in subjects.items())
        # Many short turns, since the cost swings with where the scheduler puts the two ends.
        for name in interleaved(subjects, rounds(100)):
            subject, count = subjects[name], 25 if name == "node_exporter" else 500
            with subject.connect() as connection:
                before = subject.cpu_seconds()
                for _ in range(count):
                    subject.scrape(connection)
                costs[name].append(1e6 * (subject.cpu_seconds() - before) / count)
    ours = costs.pop("vecmond")
    yield row("CPU for a repeated scrape", "", figure(ours, " µs"),
              f"{figures(costs, ' µs')}. Bytes: {sizes}")
    for name, target, most in [("node_exporter", "1/30", 1 / 30),
                               ("bare libmicrohttpd", "1.3", 1.3)]:
        share = ratio(ours, costs[name])
        yield row(f"The same, over that of {name}", target, f"{share:.3g}", met=share <= most)


def microseconds_per_series(subjects, rounds):
    """Scrapes as Prometheus does, each time after a new snapshot. Returns the costs, and the
    number of series. Only the process that answers counts, but for the whole interval, so taking
    in the snapshot and collecting garbage count too."""
    def used(subject):
        return subject.cpu_seconds([subject.daemon.server_pid] if subject.daemon else None)

    costs, series = defaultdict(list), {}
    with ExitStack() as stack:
        connections = {name: stack.enter_context(each.connect()) for name, each in subjects.items()}
        for _ in range(rounds + 1):
            before = {name: used(subject) for name, subject in subjects.items()}
            for name, subject in subjects.items():
                series[name] = count_series(subject.scrape(connections[name], AS_PROMETHEUS))
            time.sleep(INTERVAL)
            for name, subject in subjects.items():
                costs[name].append(1e6 * (used(subject) - before[name]) / series[name])
    return {name: each[1:] for name, each in costs.items()}, series


def fresh(rounds):
    """CPU for each series of a scrape as Prometheus makes it"""
    with fresh_sandbox() as sandbox:
        subjects = start_exporters(sandbox)
        work_for(sandbox, 2)
        costs, series = microseconds_per_series(subjects, rounds(15))
    ours = costs.pop("vecmond")
    share = ratio(ours, costs["node_exporter"])
    counts = ", ".join(f"{name} {count}" for name, count in series.items())
    yield row("CPU for each series: new snapshot, OpenMetrics, gzip", "", figure(ours, " µs"),
              f"{figures(costs, ' µs')}. Series: {counts}")
    yield row("The same, over that of node_exporter", "", f"{share:.3g}")


def scale(rounds):
    """memory and scrape cost of a large scripted host"""
    with fresh_sandbox() as one, fresh_sandbox() as other:
        large = scripted_vecmond(one, cpus=512, processes=2000)
        small = scripted_vecmond(other, cpus=50, processes=200)
        for subject, processes in (large, 2000), (small, 200):
            wait_for(lambda: subject.daemon.metrics().sum("vecmond_processes") >= processes,
                     "every process to be seen", step=1)
        costs, series = microseconds_per_series({"large": large, "small": small}, rounds(15))
        small.daemon.stop()
        sizes = []
        for _ in range(rounds(5)):
            large.body(AS_PROMETHEUS)
            sizes.append(large.pss_mib())
            time.sleep(INTERVAL)
    yield row("512 scripted CPUs and 2,000 processes: PSS", "48 MiB", figure(sizes, " MiB"),
              met=statistics.median(sizes) <= 48)
    yield row(f"The same: CPU for each of {series['large']:,} series",
              "1.5 times that at 50 CPUs and 200 processes", figure(costs["large"], " µs"),
              f"{figure(costs['small'], ' µs')} for each of {series['small']:,}",
              ratio(costs["large"], costs["small"]) <= 1.5)
