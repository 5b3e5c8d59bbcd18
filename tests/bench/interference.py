"""What vecmond takes from the work beside it.

A victim spins on every CPU and adds up the gaps in its own run time. So the daemon has no idle CPU
to hide on, and its analysis counts along with its interrupts. The kernel's tick and the hypervisor
take time too, so a run with no daemon is subtracted. A second such run, "nothing again", shows
how far from 0 the method reads on this machine.
"""

import os
import re
import statistics
import subprocess
from collections import defaultdict

from report import figure, figures, percentile, row
from subjects import PROGRAMS, fresh_sandbox, interleaved, node_exporter, vecmond

CPUS = sorted(os.sched_getaffinity(0))
WARM_UP = 1  # Seconds.
QUIET = 5  # A machine that loses a higher percentage with no daemon has other work.
# The same rate, with the general registers: perf cannot sample vector registers on most hosts.
PERF_RECORD = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "11", "--user-regs", "-o",
               "/dev/null", "--"]


def run_victims(sandbox, mode, seconds, cpus=CPUS, prefix=()):
    """Returns, for each victim, its seconds as lists: the time lost, then each pause, in ns."""
    victims = [sandbox.start("taskset", "-c", cpu, *prefix, PROGRAMS / "victim", mode, seconds,
                             stdout=subprocess.PIPE, text=True) for cpu in cpus]
    outputs = [victim.communicate(timeout=seconds + 60)[0] for victim in victims]
    assert all(victim.returncode == 0 for victim in victims)
    return [[list(map(int, line.split())) for line in output.splitlines()] for output in outputs]


def percent_lost(sandbox, mode, seconds, prefix=()):
    """For each second, the mean over the CPUs."""
    return [statistics.mean(second[0] for second in each_cpu) / 1e7
            for each_cpu in zip(*run_victims(sandbox, mode, seconds, prefix=prefix))]


def busy(rounds):
    """time taken from busy CPUs that do healthy work"""
    lost = defaultdict(list)
    for name in interleaved(["nothing", "vecmond", "nothing again", "perf record"], rounds(7)):
        with fresh_sandbox() as sandbox:
            if name == "vecmond":
                vecmond(sandbox)
            seconds = percent_lost(sandbox, "healthy", WARM_UP + 3,
                                   PERF_RECORD if name == "perf record" else ())
            # Every second holds all of the daemon's periodic work, so the median loses none of it.
            lost[name].append(statistics.median(seconds[WARM_UP:]))
    baseline = lost.pop("nothing")
    added = {name: [a - b for a, b in zip(each, baseline)] for name, each in lost.items()}
    ours = added.pop("vecmond")
    yield row("Time taken from each busy CPU, healthy work", "0.1%", figure(ours, "%", 2),
              f"{figures(added, '%', 2)}; subtracted from each: {figure(baseline, '%')}",
              statistics.median(ours) <= 0.1,
              statistics.median(baseline) > QUIET
              or abs(statistics.median(added["nothing again"])) > 0.02)


def sick(rounds):
    """time taken over a minute in which a new sick process starts on each CPU every 3 s"""
    def baseline():
        with fresh_sandbox() as sandbox:
            return percent_lost(sandbox, "nan", rounds(8))

    without = baseline()
    with fresh_sandbox() as sandbox:
        daemon = vecmond(sandbox).daemon
        # Bursts come in few of the seconds, so this takes their mean.
        lost = [each for _ in range(rounds(20)) for each in percent_lost(sandbox, "nan", 3)]
        metrics = daemon.metrics()
    without += baseline()
    bursts = metrics.sum("vecmond_sampler_bursts_total")
    assert bursts > 0, "the sick work started no burst"
    added = statistics.mean(lost) - statistics.mean(without)
    estimate = 100 * metrics.sum("vecmond_sampler_cost_seconds_total") / len(CPUS) / len(lost)
    yield row(f"The same with sick work: mean of {len(lost)} s with {bursts:.0f} bursts", "0.5%",
              f"{added:.2f}%", f"its own estimate {estimate:.2f}%; subtracted: "
              f"{statistics.mean(without):.2f}%, the mean of {figure(without, '%')}", added <= 0.5,
              statistics.mean(without) > QUIET)


def pause(rounds):
    """the pause that one capture causes"""
    pauses = defaultdict(list)
    for name in interleaved(["vecmond", "nothing"], rounds(3)):
        with fresh_sandbox() as sandbox:
            if name == "vecmond":
                vecmond(sandbox)
            # One victim, so that all but the capture can run on another CPU.
            [seconds] = run_victims(sandbox, "healthy", 10 if name == "vecmond" else 3, CPUS[-1:])
            pauses[name] += [[ns / 1000 for ns in second[1:]] for second in seconds]
    ours = [each for second in pauses["vecmond"] for each in second]
    others = statistics.mean(map(len, pauses["nothing"]))
    yield row("Pause of a task for one capture", "",
              f"p50 {percentile(ours, 0.5):.0f} µs, p99 {percentile(ours, 0.99):.0f} µs",
              f"from {len(ours)} pauses, {len(ours) / len(pauses['vecmond']):.1f} a second; "
              f"with nothing running, {others:.1f} a second", noisy=others > 2)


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
