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
UNPRIVILEGED = [*NOBODY, *STAT, "--"]
ORIGIN = [*NOBODY, *STAT, "--origin", "--"]
TRAPS = (WORKLOADS / "births").exists()
SHORT_RUN, LONG_RUN = 300_000, 2_000_000  # The burst at the start weighs on the first.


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
    """slowdown of a command under stat and stat --origin, beside perf record"""
    ours = {"`stat` with privileges": (5, [*STAT, "--"]),
            "`stat` without privileges": (5, UNPRIVILEGED)}
    if TRAPS:
        ours["`stat --origin` with no births"] = 5, ORIGIN
    wrappers = {**{name: wrapper for name, (_, wrapper) in ours.items()},
                "perf record": PERF_RECORD}
    with shared_sandbox(PROGRAMS / "lockstep") as sandbox:
        for steps in SHORT_RUN, LONG_RUN:
            bare, slower = slowdowns(sandbox, wrappers, ["./lockstep", len(CPUS), steps], rounds(5))
            for name, (target, _) in ours.items():
                target = steps == LONG_RUN and target
                yield row(f"{name}: slowdown of every CPU in lockstep for {bare:.0f} s",
                          f"{target}%" if target else "", figure(slower[name], "%", 2),
                          figures({"perf record": slower["perf record"]}, "%", 2),
                          statistics.median(slower[name]) <= target if target else None)


def origin(rounds):
    """slowdown under stat --origin with a million births"""
    if not TRAPS:
        return
    with shared_sandbox(WORKLOADS / "births") as sandbox:
        bare, slower = slowdowns(sandbox, {"origin": ORIGIN, "`stat`": UNPRIVILEGED},
                                 ["./births", "work", 1_000_000], rounds(7))
    ours = slower.pop("origin")
    yield row(f"`stat --origin` with a million births: slowdown for {bare:.0f} s", "100%",
              figure(ours, "%", 2), figures(slower, "%", 2), statistics.median(ours) <= 100)
