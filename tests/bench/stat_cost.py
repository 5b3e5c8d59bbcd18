"""How much longer a command takes under `vecmond stat`, from its own first line to its last."""

import os
import shutil
import statistics
import tempfile
from collections import defaultdict
from contextlib import contextmanager

from harness import VECMOND, WORKLOADS, Sandbox
from report import figure, figures, row
from sampler_driver import CPUS, NOBODY
from subjects import PROGRAMS, interleaved

STAT = ["./vecmond", "stat", "-o", "/dev/null"]
PERF_RECORD = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-o", "/dev/null", "--"]
TIMED = ["bash", "-c", 'TIMEFORMAT=%R; time "$@" >/dev/null', "timed"]
STEPS = 500_000


@contextmanager
def shared_sandbox(*programs):
    with tempfile.TemporaryDirectory() as folder, Sandbox(folder) as sandbox:
        os.chmod(folder, 0o755)
        for program in (VECMOND, *programs):
            shutil.copy(program, folder)
        yield sandbox


def slowdowns(sandbox, wrappers, command, rounds):
    """For each wrapper, the percent by which each round was slower than that round's bare run."""
    seconds = defaultdict(list)
    for name in interleaved(["bare", *wrappers], rounds):
        result = sandbox.run(*wrappers.get(name, ()), *TIMED, *command, env={"LC_ALL": "C"})
        assert result.returncode == 0, result.stderr
        seconds[name].append(float(result.stderr.split()[-1]))
    bare = seconds.pop("bare")
    return statistics.median(bare), {name: [100 * (a / b - 1) for a, b in zip(each, bare)]
                                     for name, each in seconds.items()}


def stat(rounds):
    """slowdown of a command under stat, beside perf record"""
    wrappers = {"with": [*STAT, "--"], "without": [*NOBODY, *STAT, "--"],
                "perf record": PERF_RECORD}
    with shared_sandbox(PROGRAMS / "lockstep") as sandbox:
        for threads in sorted({1, len(CPUS)}):
            bare, slower = slowdowns(sandbox, wrappers, ["./lockstep", threads, STEPS], rounds(5))
            for name, target in (("with", 3), ("without", 5)):
                yield row(f"`stat` {name} privileges: slowdown of {threads} of {len(CPUS)} CPUs in "
                          f"lockstep for {bare:.0f} s", f"{target}%", figure(slower[name], "%", 2),
                          figures({"perf record": slower["perf record"]}, "%", 2),
                          statistics.median(slower[name]) <= target)


def origin(rounds):
    """slowdown under stat --origin, with no births and with a million"""
    wrappers = {"origin": [*NOBODY, *STAT, "--origin", "--"], "`stat`": [*NOBODY, *STAT, "--"]}
    if not (WORKLOADS / "births").exists():
        return
    with shared_sandbox(PROGRAMS / "lockstep", WORKLOADS / "births") as sandbox:
        for what, target, command in [
                ("no births, every CPU in lockstep", 5, ["./lockstep", len(CPUS), STEPS]),
                ("a million births", 100, ["./births", "work", 1_000_000])]:
            bare, slower = slowdowns(sandbox, wrappers, command, rounds(9))
            ours = slower.pop("origin")
            yield row(f"`stat --origin`: slowdown with {what}, for {bare:.0f} s", f"{target}%",
                      figure(ours, "%", 2), figures(slower, "%", 2),
                      statistics.median(ours) <= target)
