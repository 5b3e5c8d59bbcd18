"""The caller of each of 1,000 captures, against what the program itself or py-spy says it was.
With -s, each test prints the figures that docs/measurements.md sums up."""

import bisect
import json
import subprocess
import time
from collections import namedtuple

import pytest

import conda
from harness import BUILD, PYTHON, WORKLOADS, wait_for
from stack_programs import PROGRAMS, threads

pytestmark = [pytest.mark.slow, pytest.mark.alone]

CAPTURES = 1000
# The worst program has had 0.4% wrong. At that rate, more than this is one run in a thousand.
WRONG_MAX = 11
TURNS = PROGRAMS / "turns.py"
Capture = namedtuple("Capture", "ns complete guessed line file")
Call = namedtuple("Call", "start_ns end_ns line")

SUBJECTS = {
    "C on OpenBLAS": lambda: [WORKLOADS / "stack_blas", "libblas.so.3", 500],
    "C on MKL": lambda: [WORKLOADS / "stack_blas", conda.pytorch().parents[1] / "lib/libblas.so.3",
                         500],
    "numpy on OpenBLAS": lambda: [PYTHON, TURNS, "numpy"],
    "PyTorch on MKL": lambda: [conda.pytorch(), TURNS, "torch"],
}


def whole_lines(path):
    return [line.split(" ", 4) for line in path.read_text().split("\n")[:-1]]


def start_driver(sandbox, program, backend="bpf"):
    """Returns a function that gives the captures so far."""
    path = sandbox.folder / "captures"
    with open(path, "w") as output:
        sandbox.start(BUILD / "tests/bench/stack_driver", program.inner_pid,
                      f"sampler.backend={backend}", stdout=output)
    return lambda: [Capture(*map(int, words[:4]), words[4]) for words in whole_lines(path)]


def paired(captures, calls):
    """The captures that were taken during a call, each with that call's line."""
    starts = [call.start_ns for call in calls]
    places = ((capture, bisect.bisect(starts, capture.ns) - 1) for capture in captures)
    return [(capture, calls[i].line) for capture, i in places
            if i >= 0 and capture.ns <= calls[i].end_ns]


def judge(name, pairs):
    pairs = pairs[:CAPTURES]
    wrong = [capture for capture, line in pairs
             if capture.line != line or not capture.file.endswith(("turns.py", "stack_blas.c"))]
    unmarked = [capture for capture in wrong if capture.file and not capture.guessed]
    complete = sum(capture.complete for capture, _ in pairs)
    print(f"\n| {name} | {1 - len(wrong) / CAPTURES:.1%} | {len(unmarked) / CAPTURES:.1%} "
          f"| {complete / CAPTURES:.1%} |")
    assert len(wrong) <= WRONG_MAX
    assert len(unmarked) < 0.01 * CAPTURES


@pytest.mark.parametrize("count, backend", [(1, "bpf"), (2, "bpf"), (1, "ptrace")])
@pytest.mark.parametrize("name", SUBJECTS)
def test_against_the_programs_own_record(sandbox, name, count, backend):
    record = sandbox.folder / "calls"
    with open(record, "w") as output:
        program = sandbox.start(*SUBJECTS[name](), stdout=output, env=threads(count))
    wait_for(lambda: len(whole_lines(record)) > 20, "the program to warm up", timeout=300)
    captures = start_driver(sandbox, program, backend)

    def enough():
        pairs = paired(captures(), [Call(*map(int, words)) for words in whole_lines(record)])
        return len(pairs) >= CAPTURES and pairs

    judge(f"{name}, {count} thread(s), {backend}", wait_for(enough, timeout=600, step=1))


@pytest.mark.parametrize("name", ["numpy on OpenBLAS", "PyTorch on MKL"])
def test_against_py_spy(sandbox, name):
    """The program stays at one call while py-spy looks, and while the captures are taken."""
    py_spy = conda.environment("py-spy") / "bin/py-spy"
    program = sandbox.start(*SUBJECTS[name](), "hold", env=threads(1), stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE, bufsize=0)
    program.stdout.readline()
    captures, calls = start_driver(sandbox, program), []
    while len(paired(captures(), calls)) < CAPTURES:
        start_ns, before = time.monotonic_ns(), len(captures())
        dump = sandbox.run(py_spy, "dump", "--json", "--pid", program.inner_pid)
        frames = [frame for thread in json.loads(dump.stdout) for frame in thread["frames"]]
        innermost = next(frame for frame in frames if frame["filename"] == str(TURNS))
        wait_for(lambda: len(captures()) >= before + 30, step=0.02)
        if innermost["name"] == "<lambda>":  # And not the loop between two calls.
            calls.append(Call(start_ns, time.monotonic_ns(), innermost["line"]))
        program.stdin.write(b"\n")
        program.stdout.readline()
    judge(f"{name}, against py-spy", paired(captures(), calls))
