"""What vecmond takes from the work beside it.

A victim spins on every CPU and notes the gaps in its own run time. A hypervisor and the kernel's
threads take far more than vecmond does, and unevenly, so vecmond's part is picked out: each gap in
which that CPU's capture thread ran counts whole, from the timer's interrupt to the victim's return.
To that comes the CPU time of all of vecmond's other threads, shared among the CPUs.
"""

import os
import re
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path

from harness import inner_pid
from report import figure, figures, percentile, row
from subjects import PROGRAMS, cpu_seconds, fresh_sandbox, interleaved, node_exporter, vecmond

CPUS = sorted(os.sched_getaffinity(0))
WARM_UP = 1  # Seconds.
# The same rate, with the general registers: perf cannot sample vector registers on most hosts.
PERF_RECORD = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "4", "--user-regs", "-o",
               "/dev/null", "--"]


def threads(daemon):
    """The capture thread of each CPU, and the other threads, as folders of /proc."""
    every = [task for pid in (daemon.process.pid, daemon.server_pid)
             for task in Path(f"/proc/{pid}/task").iterdir()]
    pinned = {min(os.sched_getaffinity(int(task.name))): task for task in every
              if os.sched_getscheduler(int(task.name)) & ~os.SCHED_RESET_ON_FORK == os.SCHED_FIFO}
    return pinned, [task for task in every if task not in pinned.values()]


def run_victims(sandbox, mode, seconds, daemon=None, prefix=()):
    """Returns, for each victim, its seconds as lists: the time lost, then each pause, in ns."""
    def watched(cpu):
        tid = daemon and inner_pid(threads(daemon)[0][cpu].name)
        return [f"/proc/{tid}/task/{tid}/schedstat"] if daemon else []

    victims = [sandbox.start("taskset", "-c", cpu, *prefix, PROGRAMS / "victim", mode, seconds,
                             *watched(cpu), stdout=subprocess.PIPE, text=True) for cpu in CPUS]
    outputs = [victim.communicate(timeout=seconds + 60)[0] for victim in victims]
    assert all(victim.returncode == 0 for victim in victims)
    return [[list(map(int, line.split())) for line in output.splitlines()] for output in outputs]


def other_cpu_ns(daemon):
    """Of all but the capture threads, with the symbolizers and workers that have ended."""
    def run_time(task):
        return int((task / "schedstat").read_text().split()[0])

    ticks = sum(map(int, Path(f"/proc/{daemon.process.pid}/stat").read_text().split()[15:17]))
    return (1e9 * sum(map(cpu_seconds, (daemon.process.pid, daemon.server_pid)))
            - sum(map(run_time, threads(daemon)[0].values()))
            + ticks * 10**9 // os.sysconf("SC_CLK_TCK"))


def percent_taken(sandbox, daemon, mode, seconds):
    """Of each CPU: by captures, and by the rest. Then each pause, in microseconds."""
    before = other_cpu_ns(daemon)
    victims = run_victims(sandbox, mode, seconds, daemon)
    rest = other_cpu_ns(daemon) - before
    pauses = [ns for victim in victims for second in victim for ns in second[1:]]
    assert pauses, "no capture was seen"
    whole = seconds * len(CPUS) * 1e7
    return sum(pauses) / whole, rest / whole, [ns / 1000 for ns in pauses]


def busy(rounds):
    """time taken from busy CPUs that do healthy work, and the pause of one capture"""
    with fresh_sandbox() as sandbox:
        daemon = vecmond(sandbox).daemon
        captures, rest, pauses = zip(*(percent_taken(sandbox, daemon, "healthy", 10)
                                       for _ in range(rounds(5))))
    ours = [a + b for a, b in zip(captures, rest)]
    yield row("Time taken from each busy CPU, healthy work", "0.15%", figure(ours, "%", 2),
              f"captures {figure(captures, '%', 2)}; the rest {figure(rest, '%', 2)}",
              statistics.median(ours) <= 0.15)
    pauses = sum(pauses, [])
    yield row("Pause of a task for one capture", "",
              f"p50 {percentile(pauses, 0.5):.0f} µs, p99 {percentile(pauses, 0.99):.0f} µs",
              f"from {len(pauses):,} pauses")


def gaps(rounds):
    """all time that busy CPUs lose, beside perf record; needs a machine with a steady hypervisor"""
    lost = defaultdict(list)
    for name in interleaved(["nothing", "vecmond", "nothing again", "perf record"], rounds(3)):
        with fresh_sandbox() as sandbox:
            if name == "vecmond":
                vecmond(sandbox)
            victims = run_victims(sandbox, "healthy", WARM_UP + 2,
                                  prefix=PERF_RECORD if name == "perf record" else ())
            lost[name].append(statistics.median(
                second[0] / 1e7 for victim in victims for second in victim[WARM_UP:]))
    baseline = lost.pop("nothing")
    added = {name: [a - b for a, b in zip(each, baseline)] for name, each in lost.items()}
    ours = added.pop("vecmond")
    yield row("All time that a busy CPU loses, above that with no daemon", "",
              figure(ours, "%", 2),
              f"{figures(added, '%', 2)}; with no daemon {figure(baseline, '%')}",
              noisy=abs(statistics.median(added["nothing again"])) > 0.02)


def sick(rounds):
    """time taken over a minute in which a new sick process starts on each CPU every 3 s"""
    with fresh_sandbox() as sandbox:
        daemon = vecmond(sandbox).daemon
        # Bursts come in few of the seconds, so this takes their mean.
        taken = [sum(percent_taken(sandbox, daemon, "nan", 3)[:2]) for _ in range(rounds(20))]
        metrics = daemon.metrics()
    bursts, seconds = metrics.sum("vecmond_sampler_bursts_total"), 3 * len(taken)
    assert bursts > 0, "the sick work started no burst"
    estimate = 100 * metrics.sum("vecmond_sampler_cost_seconds_total") / len(CPUS) / seconds
    yield row(f"The same with sick work: mean of {seconds} s with {bursts:.0f} bursts", "0.5%",
              f"{statistics.mean(taken):.2f}%", f"its own estimate {estimate:.2f}%",
              statistics.mean(taken) <= 0.5)


def nanoseconds_each(sandbox, *benchmark):
    output = sandbox.run("taskset", "-c", CPUS[-1], "perf", "bench", *benchmark).stdout
    return 1000 * float(re.search(r"([\d.]+) usecs/op", output)[1])


def switches(rounds):
    """cost added to a context switch and to a system call"""
    benchmarks = {"Round trip between two tasks": ["sched", "pipe", "-l", 30_000],
                  "System call": ["syscall", "basic", "-l", 1_000_000]}
    starters = {"nothing": lambda _: None, "vecmond": vecmond, "node_exporter": node_exporter}
    times = defaultdict(lambda: defaultdict(list))
    for name in interleaved(starters, rounds(9)):
        with fresh_sandbox() as sandbox:
            starters[name](sandbox)
            for what, benchmark in benchmarks.items():
                times[what][name].append(nanoseconds_each(sandbox, *benchmark))
    for what, by_name in times.items():
        ours = by_name.pop("vecmond")
        yield row(what, "No measurable cost: the quartiles overlap", figure(ours, " ns"),
                  figures(by_name, " ns"),
                  percentile(ours, 0.25) <= percentile(by_name["nothing"], 0.75))
