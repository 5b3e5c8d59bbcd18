"""Follows vecmond's advice on real programs, and sets the gain beside the bound that it stated.

Every fix that a program has is measured alone, whether vecmond named it or not. The compiler flags
are taken from the advice's own words.
"""

import re
import resource
import shutil
import subprocess
from collections import defaultdict

from corpus import ONE_THREAD
from harness import PYTHON
from report import row
from speed_programs import build, reference_blas, stat_report
from subjects import fresh_sandbox, interleaved

NOISE = 1.1

# The CPU seconds of each loop.
OWN = {
    "Polynomial": {"poly": 2},
    "Sum of floats": {"dot": 1.5, "integer": 0.5},
    "SSE2 build": {"narrow": 1.4, "roots": 0.6},
    "exp() in a loop": {"exps": 1.4, "poly": 0.6},
    "sinf() in a loop": {"sines": 2},
    "Square roots": {"roots": 1.4, "exps": 0.6},
    "long double": {"extended": 1.3, "dot": 0.7},
    "Debug build": {"debug": 1.4, "narrow": 0.6},
    "Uneven OpenMP": {"uneven": 2},
    "Triad, bound by memory": {"triad": 2},
    "The same and a polynomial": {"triad": 1.3, "poly": 0.7},
}
NUMPY = "import numpy as n; a = n.random.rand(%d, %d).astype('%s')\nfor _ in range(%d): %s"
PRESCOTT = {"OPENBLAS_CORETYPE": "Prescott"}
DEBIAN = {
    "numpy matmul, reference BLAS": (
        [PYTHON, "-c", NUMPY % (600, 600, "f4", 40, "a @ a")], reference_blas()),
    "numpy solve, reference BLAS": (
        [PYTHON, "-c", NUMPY % (1000, 1000, "f8", 5, "n.linalg.solve(a, a)")], reference_blas()),
    "numpy matmul, Prescott": ([PYTHON, "-c", NUMPY % (1000, 1000, "f8", 20, "a @ a")], PRESCOTT),
    "R crossprod, reference BLAS": (
        ["Rscript", "-e", "a = matrix(runif(1e6), 1e3); for (i in 1:5) crossprod(a)"],
        {"R_LD_LIBRARY_PATH": reference_blas()["LD_LIBRARY_PATH"] + ":/usr/lib/R/lib"}),
    "Octave inv, Nehalem": (
        ["octave-cli", "--eval", "a = rand(1200); for i = 1:8 inv(a); end"],
        {"OPENBLAS_CORETYPE": "Nehalem"}),
}


def cpu_time(sandbox, command, env):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = sandbox.start(*command, env={**ONE_THREAD, **env}, stdout=subprocess.DEVNULL,
                            stderr=subprocess.DEVNULL)
    assert process.wait() == 0, command
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def flags_of(advice):
    flags = re.findall(r"(?<= )-[Omf][\w=-]*\w", advice.partition(" A 32-bit")[0])
    return " ".join(["-DFOLLOW", *flags])


def is_about(opportunity, loop):
    return (loop == opportunity["function"]
            or (opportunity["reason"], loop) in [("scalar-libm", "exps"), ("scalar-libm", "sines"),
                                                 ("spin", "uneven")])


def own_program(sandbox, seconds):
    """Returns its opportunities, and for each way to run it the opportunity that it follows."""
    usual = dict.fromkeys(seconds)
    program = build(sandbox.folder / "usual", usual)
    calls = sandbox.run(program,
                        *(word for loop in seconds for word in (loop, f"{seconds[loop]}s")))
    work = [word for pair in zip(seconds, calls.stdout.split()) for word in pair]
    found = stat_report(sandbox, program, *work)["opportunities"]
    ways = {None: ([program, *work], {}, None)}
    for loop in seconds:
        named = next((each for each in found if is_about(each, loop)), None)
        if loop == "uneven":
            ways[loop] = ([program, *work], {"OMP_WAIT_POLICY": "passive"}, named)
        else:
            flags = flags_of(named["advice"] if named else " -O3 -march=native")
            ways[loop] = ([build(sandbox.folder / loop, {**usual, loop: flags}), *work], {}, named)
    return found, ways


def debian_program(sandbox, command, slow):
    found = stat_report(sandbox, *command, env={**ONE_THREAD, **slow})["opportunities"]
    named = next((each for each in found if each["reason"] == "slow-library"), None)
    return found, {None: (command, slow, None), "library": (command, {}, named)}


def follow(sandbox, found, ways, rounds):
    """Returns the text of the bounds and of the gains, whether they agree, and whether the first
    opportunity paid most."""
    times = defaultdict(list)
    for way in interleaved(ways, rounds):
        times[way].append(cpu_time(sandbox, *ways[way][:2]))
    gains = {way: min(times[None]) / min(times[way]) for way in ways if way}
    named = [(each, way) for each in found for way in gains if ways[way][2] is each]
    bounds = "; ".join(f"{each['reason']} at most {each['gain_at_most']:.2f}" for each, _ in named)
    return (bounds or "none", "; ".join(f"{gains[way]:.2f}" for _, way in named),
            all(gains[way] <= each["gain_at_most"] * NOISE for each, way in named),
            bool(found) and ways[max(gains, key=gains.get)][2] is found[0])


def advice(rounds):
    """the real gain in CPU time from following each opportunity, beside its stated bound"""
    makers = {name: (own_program, each) for name, each in OWN.items()}
    makers.update({name: (debian_program, *each) for name, each in DEBIAN.items()
                   if shutil.which(each[0][0])})
    firsts = 0
    for name, (make, *arguments) in makers.items():
        with fresh_sandbox() as sandbox:
            bounds, gains, within, first = follow(sandbox, *make(sandbox, *arguments), rounds(2))
        firsts += first
        yield row(name, "within the bound", bounds,
                  f"measured {gains}" + ("" if first else "; another fix paid more"), within)
    yield row("Programs whose first opportunity paid most", "10", f"{firsts} of {len(makers)}",
              met=firsts >= 10)
