"""Follows the first advice for each program, and sets the gain in CPU time beside the likely one.

Compiler flags are taken from the advice's own words, and the source is changed only if they say
so. A program that is promised nothing is built with the usual flags anyway, to see what it lost.

It also runs alone: advice.py [PROGRAM]..."""

import re
import resource
import shutil
import subprocess
import sys
from dataclasses import dataclass

from corpus import ONE_THREAD
from harness import PYTHON
from report import row
from speed_programs import LOOPS, build, reference_blas, stat_report
from subjects import fresh_sandbox, interleaved

SECONDS = 1.2
WORTHWHILE, CLOSE = 1.15, 1.5
USUAL_FLAGS = "-O3 -march=native -fno-math-errno"


def flags_after(flags, advice):
    """The flags that a build has once its owner has read the advice."""
    named = re.findall(r"(?<= )-[Omf][\w=-]*\w", advice.partition(" A 32-bit")[0])
    edits = re.search(r"#pragma|Swap the|Use double|declare the", advice)
    return " ".join([flags.replace("-fno-tree-vectorize", ""), *named, "-DFOLLOW" * bool(edits)])


class Loops:
    """A program of the loops in speed_programs.py, each with its share of the time."""

    def __init__(self, **shares):
        self.shares = shares

    def before(self, sandbox):
        program = build(sandbox.folder / "before", dict.fromkeys(self.shares))
        calls = sandbox.run(program, *(word for loop, share in self.shares.items()
                                       for word in (loop, f"{share * SECONDS}s")))
        self.work = [word for pair in zip(self.shares, calls.stdout.split()) for word in pair]
        return [program, *self.work], {}

    def after(self, sandbox, found):
        flags = dict.fromkeys(self.shares)
        if found:
            loop = next((each for each in (found["function"], (found["caller"] or {}).get(
                "function")) if each in flags), next(iter(flags)))
            flags[loop] = flags_after(LOOPS[loop][0], found["advice"])
        else:
            flags = dict.fromkeys(flags, USUAL_FLAGS)
        return [build(sandbox.folder / "after", flags), *self.work], {}


@dataclass
class Fortran:
    statement: str
    calls: int

    def build(self, sandbox, name, flags):
        (sandbox.folder / "step.F90").write_text(f"""
            subroutine step(x, y, n)
              real(8) x(n + 2), y(n), s
              s = 0
#ifdef FOLLOW
              !$omp simd reduction(+:s)
#endif
              do i = 1, n; {self.statement}; end do
              y(1) = s / 1e9
            end""")
        (sandbox.folder / "main.f90").write_text(f"""
            real(8) :: x(1026) = 1.5, y(1024) = 1
            do i = 1, {self.calls}; call step(x, y, 1024); end do
            end""")
        subprocess.run(["gfortran", "-g", *flags.split(), "step.F90", "main.f90", "-o", name],
                       cwd=sandbox.folder, check=True)
        return [sandbox.folder / name], {}

    def before(self, sandbox):
        return self.build(sandbox, "before", "-O1")

    def after(self, sandbox, found):
        advice = found["advice"].replace("!$omp", "#pragma") if found else " " + USUAL_FLAGS
        return self.build(sandbox, "after", flags_after("", advice))


@dataclass
class Installed:
    """A program as Debian has it, which its environment slows down."""
    command: list
    slow: callable

    def before(self, _):
        return self.command, self.slow()

    def after(self, _, found):
        named = re.search(r"Set OPENBLAS_CORETYPE=(\w+)", found["advice"] if found else "")
        return self.command, {"OPENBLAS_CORETYPE": named[1]} if named else {}


def numpy(statement, size, times, dtype="f8"):
    return [PYTHON, "-c", f"import numpy as n; a = n.random.rand({size}, {size}).astype('{dtype}')"
            f"\nfor _ in range({times}): {statement}"]


def core_type(name):
    return lambda: {"OPENBLAS_CORETYPE": name}


def r_on_reference_blas():
    return {"R_LD_LIBRARY_PATH": reference_blas()["LD_LIBRARY_PATH"] + ":/usr/lib/R/lib"}


def in_r(code):
    return Installed(["Rscript", "-e", code], r_on_reference_blas)


def in_octave(code, slow):
    return Installed(["octave-cli", "--eval", code], slow)


PROGRAMS = {name: Loops(**{name: 1}) for name in [
    "poly", "dot", "narrow", "exps", "sines", "roots", "extended", "debug", "cached", "marched",
    "columns", "triad", "pairs", "smooth", "deposit", "lookup", "prefix"]} | {
    "triad-and-poly": Loops(triad=0.6, poly=0.4),
    "fortran-sum": Fortran("s = s + x(i) * y(i)", 1_500_000),
    "numpy-matmul": Installed(numpy("a @ a", 600, 25, "f4"), reference_blas),
    "numpy-solve": Installed(numpy("n.linalg.solve(a, a)", 1000, 3), reference_blas),
    "numpy-prescott": Installed(numpy("a @ a", 1000, 15), core_type("Prescott")),
    "r-crossprod": in_r("a = matrix(runif(1e6), 1e3); for (i in 1:5) crossprod(a)"),
    "r-glm": in_r("x = matrix(rnorm(2e6), 2e4); y = rbinom(2e4, 1, 0.5); "
                  "for (i in 1:3) glm.fit(x, y, family = binomial())"),
    "octave-inv": in_octave("a = rand(1200); for i = 1:6 inv(a); end", core_type("Nehalem")),
}
# These were first run after all tuning.
HELD_OUT = {name: Loops(**{name: 1}) for name in [
    "stencil", "distance", "logs", "ratios", "waves", "gravity", "newton", "scale", "escape"]} | {
    "fortran-exp": Fortran("y(i) = exp(-x(i))", 300_000),
    "numpy-cholesky": Installed(numpy("n.linalg.cholesky(a + 1500 * n.eye(1500))", 1500, 5),
                                reference_blas),
    "numpy-sandybridge": Installed(numpy("a @ a", 1200, 30, "f4"), core_type("Sandybridge")),
    "numpy-eigh": Installed(numpy("n.linalg.eigh(a)", 800, 2), reference_blas),
    "r-solve": in_r("a = matrix(runif(1e6), 1e3); for (i in 1:3) solve(a)"),
    "octave-product": in_octave("a = rand(800); for i = 1:8 a * a; end", reference_blas),
}
PROGRAMS |= HELD_OUT


def cpu_time(sandbox, command, env):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = sandbox.start(*command, env={**ONE_THREAD, **env}, stdout=subprocess.DEVNULL,
                            stderr=subprocess.DEVNULL)
    assert process.wait() == 0, command
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def promises(sandbox, command, env):
    # A run that the fix has made very short would not replace the report of the one before.
    (sandbox.folder / "report.json").unlink(missing_ok=True)
    report = stat_report(sandbox, *command, env={**ONE_THREAD, **env})
    return [each for each in report["opportunities"] if each["gain_likely"] > 1], report


@dataclass
class Outcome:
    name: str
    first: dict  # The first opportunity, whether it promises anything or not.
    gain: float
    repeated: bool

    @property
    def likely(self):
        return self.first.get("gain_likely", 1)

    def __str__(self):
        cells = [self.name + " (held out)" * (self.name in HELD_OUT),
                 self.first.get("reason", "none"), self.first.get("bound") or "",
                 f"{self.likely:.2f}", f"{self.first.get('gain_at_most', 1):.2f}",
                 f"{self.gain:.2f}" + ", and it is advised again" * self.repeated]
        return f"| {' | '.join(cells)} |"


def follow(name, rounds):
    program = PROGRAMS[name]
    with fresh_sandbox() as sandbox:
        ways = {"before": program.before(sandbox)}
        promised, report = promises(sandbox, *ways["before"])
        found = next(iter(promised), None)
        ways["after"] = program.after(sandbox, found)
        times = {way: [] for way in ways}
        for way in interleaved(ways, rounds):
            times[way].append(cpu_time(sandbox, *ways[way]))
        again = promises(sandbox, *ways["after"])[0] if found else []
    return Outcome(name, next(iter(report["opportunities"]), {}),
                   min(times["before"]) / min(times["after"]),
                   any(each["advice"] == found["advice"] and each["function"] == found["function"]
                       for each in again))


def summary(outcomes):
    advised = [each for each in outcomes if each.likely > 1]
    others = [each for each in outcomes if each.likely == 1]
    paid = sum(each.gain >= WORTHWHILE for each in advised)
    close = sum(1 / CLOSE <= each.gain / each.likely <= CLOSE for each in advised)
    repeated = sum(each.repeated for each in advised)
    rightly = sum(each.gain < WORTHWHILE for each in others)
    yield row("First advice that gained 15% or more", "90%", f"{paid} of {len(advised)}",
              met=paid >= 0.9 * len(advised))
    yield row("Likely gains within a factor of 1.5", "80%", f"{close} of {len(advised)}",
              met=close >= 0.8 * len(advised))
    yield row("Advice given again after its fix", "0", str(repeated), met=repeated == 0)
    yield row("Programs promised nothing that flags did not help either", "8",
              f"{rightly} of {len(others)}", met=rightly >= 8)


def available():
    return [name for name, program in PROGRAMS.items()
            if not isinstance(program, Installed) or shutil.which(program.command[0])]


def advice(rounds):
    """the real gain in CPU time from following the first advice, beside the likely one"""
    yield from summary([follow(name, rounds(2)) for name in available()])


def main():
    outcomes = []
    print("| Program | Reason | Bound | `gain_likely` | `gain_at_most` | Gain |\n"
          + "| --- " * 6 + "|")
    for name in sys.argv[1:] or available():
        outcomes.append(follow(name, 1 if sys.argv[1:] else 3))
        print(outcomes[-1], flush=True)
    print("", *summary(outcomes), sep="\n")


if __name__ == "__main__":
    main()
