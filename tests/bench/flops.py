"""How close estimated counts come to known ones, and what they cost beside Valgrind's.

A program either prints its FLOPs by formula, or has its instructions counted by Valgrind. That is
too slow for a whole run, so it counts two short ones, and the rest follows from their difference.
Valgrind hides AVX-512, so those programs must run the same code with it and without.

It also runs alone: flops.py [--daemon] [--seconds N] [PROGRAM]..."""

import argparse
import json
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import conda
from harness import CPU_FLAGS, PYTHON, SOURCE, VECMOND, Sandbox, wait_for
from report import row

KNOWN = Path(__file__).parent / "known"
STAT_SECONDS, DAEMON_SECONDS = 5, 300
CLOSE, FAR, COVERED = 0.10, 0.25, 0.9
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
WIDEST_BLAS = {"OPENBLAS_CORETYPE": "SkylakeX"} if "avx512vl" in CPU_FLAGS else {}


@dataclass
class ByFormula:
    """command(folder) takes the seconds to run for as its last argument."""
    command: callable
    env: dict = field(default_factory=dict)
    figure = "flops"
    slowdown = None

    def prepare(self, sandbox, seconds):
        return [*self.command(sandbox.folder), seconds]

    def truth(self, output):
        return float(output.split()[-1])


@dataclass
class ByValgrind:
    """command(folder, steps) gives a run of that many steps."""
    command: callable
    steps: int
    env: dict = field(default_factory=dict)
    figure = "instructions"

    def measure(self, sandbox, steps, *wrapper):
        command = self.command(sandbox.folder, steps)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = sandbox.run(*wrapper, *command, env={**ONE_THREAD, **self.env}, timeout=3600)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert result.returncode == 0, result.stderr
        counted = re.search(r"I +refs: +([\d,]+)", result.stderr)
        return (after.ru_utime - before.ru_utime, counted and int(counted[1].replace(",", "")))

    def prepare(self, sandbox, seconds):
        valgrind = "valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=out"
        (slow, short), (slower, long) = (self.measure(sandbox, n * self.steps, *valgrind)
                                         for n in (1, 3))
        (bare, _), (longer, _) = (self.measure(sandbox, n * self.steps) for n in (1, 9))
        each = (longer - bare) / 8
        rounds = round(seconds / each)
        self.slowdown = (slower - slow) / 2 / each
        self.count = short + (rounds - 1) * (long - short) / 2
        return self.command(sandbox.folder, rounds * self.steps)

    def truth(self, _):
        return self.count


def compiled(folder, source, *flags):
    subprocess.run(["cc", "-O3", "-fno-math-errno", source, *flags, "-o", folder / source.stem],
                   check=True)
    return folder / source.stem


def kernel(name, *flags):
    source = SOURCE / "tests/workloads/known_work.c"
    return ByFormula(lambda folder: [compiled(folder, source, "-lm", *flags), name])


def library(name, python=lambda: PYTHON, **env):
    return ByFormula(lambda _: [python(), KNOWN / "libraries.py", name], env)


def lammps(_, steps):
    return ["lmp", "-in", KNOWN / "melt.lammps", "-var", "steps", steps, "-log", "none"]


def gromacs(folder, steps):
    if not (folder / "topol.tpr").exists():
        for name in "topol.top", "grompp.mdp":
            shutil.copy(KNOWN / "water" / name, folder)
        for command in "solvate -cs -box 3 -p -o conf.gro", "grompp -maxwarn 2":
            subprocess.run(["gmx", *command.split()], cwd=folder, check=True, capture_output=True)
    return ["gmx", "-nobackup", "mdrun", "-nt", 1, "-nsteps", steps, "-noconfout", "-notunepme"]


def numpy_fft(_, steps):
    return [PYTHON, "-c", "import numpy as np; x = np.ones(1 << 16, complex)\n"
            f"for _ in range({steps}): np.fft.fft(x)"]


NATIVE = "-march=native"
PROGRAMS = {
    "triad": kernel("triad", NATIVE), "stencil": kernel("stencil", NATIVE),
    "nbody": kernel("nbody", NATIVE), "cutoff": kernel("cutoff"), "sparse": kernel("sparse"),
    "biquad": kernel("biquad"), "fft": kernel("fft", NATIVE), "phases": kernel("phases", NATIVE),
    "dgemm": library("dgemm"), "dgemm-2-threads": library("dgemm", OPENBLAS_NUM_THREADS="2"),
    "sgemm": library("sgemm", **WIDEST_BLAS), "lu": library("lu"), "cg": library("cg"),
    "arrays": library("arrays"), "medium-arrays": library("medium-arrays"),
    "numba": library("numba"),
    "small-dgemm": library("small-dgemm"), "small-arrays": library("small-arrays"),
    "lammps": ByValgrind(lammps, 20),
    "mandelbrot": kernel("mandelbrot", NATIVE), "deposit": kernel("deposit", NATIVE),
    "cholesky-2-threads": library("cholesky", OPENBLAS_NUM_THREADS="2"),
    "dtrsm": library("dtrsm", **WIDEST_BLAS), "dgemv": library("dgemv"),
    "sosfilt": library("sosfilt"), "cdist": library("cdist"),
    "pytorch": library("torch", conda.pytorch),
    "gromacs": ByValgrind(gromacs, 40), "numpy-fft": ByValgrind(numpy_fft, 100),
}
# These were first run after all tuning.
HELD_OUT = {
    "heat": kernel("heat", NATIVE), "fir": kernel("fir"), "thomas": kernel("thomas"),
    "rejection": kernel("rejection"), "horner": kernel("horner", NATIVE),
    "dsyrk": library("dsyrk", **WIDEST_BLAS), "zgemm": library("zgemm"), "qr": library("qr"),
    "lfilter": library("lfilter"), "convolve": library("convolve"), "einsum": library("einsum"),
    "spmm": library("spmm"), "numba-kmeans": library("kmeans"),
    "pytorch-conv2d": library("conv2d", conda.pytorch),
}
PROGRAMS |= HELD_OUT
SHORT_CALLS = {"small-dgemm", "small-arrays"}  # Under 200 µs, so they need not be covered.


def under_stat(sandbox, command, env):
    result = sandbox.run(VECMOND, "stat", "--json", "-o", "report.json", "--", *command, env=env,
                         timeout=3600)
    processes = json.loads((sandbox.folder / "report.json").read_text())["processes"]
    return result.stdout, max(processes, key=lambda each: each["sampled_seconds"])["operations"]


def under_daemon(sandbox, command, env):
    daemon = sandbox.daemon()
    process = sandbox.start(*command, env=env, stdout=subprocess.PIPE, text=True)
    output = process.communicate()[0]
    wait_for(lambda: daemon.process_of(process.inner_pid)["exited"], "the end to be noticed")
    return output, daemon.process_of(process.inner_pid)["operations"]


@dataclass
class Outcome:
    name: str
    off: float  # As a share of the truth. None if no count was given.
    error: float
    coverage: float
    slowdown: float

    def __str__(self):
        program = PROGRAMS[self.name]
        cells = [self.name + " (held out)" * (self.name in HELD_OUT), program.figure,
                 "not covered" if self.off is None else f"{self.off:+.1%}",
                 "" if self.off is None else f"±{self.error:.1%}", f"{self.coverage:.0%}",
                 f"{self.slowdown:.1f} times" if self.slowdown else ""]
        return f"| {' | '.join(cells)} |"


def estimate(name, watch, seconds):
    program = PROGRAMS[name]
    with tempfile.TemporaryDirectory() as folder, Sandbox(folder) as sandbox:
        command = program.prepare(sandbox, seconds)
        output, operations = watch(sandbox, command, {**ONE_THREAD, **program.env})
    count, prefix = operations[program.figure], "instructions_" * (program.figure != "flops")
    return Outcome(name, None if count is None else count / program.truth(output) - 1,
                   operations[prefix + "error"], operations[prefix + "coverage"] or 0,
                   program.slowdown)


def summary(outcomes, where):
    long = [each for each in outcomes if each.name not in SHORT_CALLS]
    given = [each for each in outcomes if each.off is not None]
    close = sum(each.off is not None and abs(each.off) <= CLOSE for each in long)
    false = sum(abs(each.off) > FAR and each.coverage >= COVERED for each in given)
    held = sum(-each.error - (1 - each.coverage) <= each.off <= each.error for each in given)
    slowdowns = [each.slowdown for each in outcomes if each.slowdown]
    yield row(f"Estimates within 10% {where}", "90%", f"{close} of {len(long)}",
              f"Valgrind is exact, and {statistics.median(slowdowns):.0f} times slower"
              if slowdowns else "", close >= 0.9 * len(long))
    yield row("Estimates over 25% off, and called covered", "0", str(false), met=false == 0)
    yield row("Estimates within their stated error", "90%", f"{held} of {len(given)}",
              met=held >= 0.9 * len(given))


def flops(_):
    """estimated counts under stat, against formulas and Valgrind"""
    yield from summary([estimate(name, under_stat, STAT_SECONDS) for name in PROGRAMS],
                       f"after {STAT_SECONDS} s under `stat`")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", default=list(PROGRAMS))
    parser.add_argument("--daemon", action="store_true", help="and not under stat")
    parser.add_argument("--seconds", type=float, help="of CPU time for each")
    arguments = parser.parse_args()
    seconds = arguments.seconds or (DAEMON_SECONDS if arguments.daemon else STAT_SECONDS)
    outcomes = []
    print("| Program | Count | Off by | Stated error | Coverage | Valgrind slows it |\n"
          + "| --- " * 6 + "|")
    for name in arguments.programs:
        outcomes.append(estimate(name, under_daemon if arguments.daemon else under_stat, seconds))
        print(outcomes[-1], flush=True)
    print("", *summary(outcomes, f"after {seconds:g} CPU seconds"), sep="\n")


if __name__ == "__main__":
    main()
