"""Kinds of program, and how the owner of each follows a piece of advice.

before() and after() return a command and its environment. Compiler flags and settings are taken
from the advice's own words, and the source is changed only if they say so. A program that is
promised nothing is built with the usual flags, or given the best BLAS, anyway, to see what it
lost."""

import re
import resource
import subprocess
from dataclasses import dataclass

import conda
from corpus import ONE_THREAD
from harness import CPU_FLAGS, PYTHON
from speed_programs import build

SECONDS = 1.2
USUAL_FLAGS = "-O3 -march=native -fno-math-errno"


def cpu_time(sandbox, command, env):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = sandbox.start(*command, env={**ONE_THREAD, **env}, stdout=subprocess.DEVNULL,
                            stderr=subprocess.DEVNULL)
    assert process.wait() == 0, command
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def repeats_for(seconds, sandbox, *command):
    """The last argument with which a command that repeats its work takes about that long."""
    start, repeats = cpu_time(sandbox, [*command, 1], {}), 3
    while (took := cpu_time(sandbox, [*command, 1 + repeats], {}) - start) < 0.03:
        repeats *= 5
    return max(round(repeats * seconds / took), 1)


def flags_after(flags, found):
    """The flags that a build has once its owner has read the advice."""
    if not found:
        return USUAL_FLAGS
    advice = found["advice"].partition(" A 32-bit")[0]
    named = re.findall(r"(?<= )-[Omf][\w=-]*\w", advice)
    edits = re.search(r"omp simd|Swap the|Use double|declare the", advice)
    return " ".join([flags.replace("-fno-tree-vectorize", ""), *named, "-DFOLLOW" * bool(edits)])


@dataclass
class Loops:
    """A program of loops like those in speed_programs.py, each with its share of the time."""
    loops: dict
    shares: dict

    def before(self, sandbox):
        program = build(sandbox.folder / "before", dict.fromkeys(self.shares), self.loops)
        self.work = [word for loop, share in self.shares.items()
                     for word in (loop, repeats_for(share * SECONDS, sandbox, program, loop))]
        return [program, *self.work], {}

    def after(self, sandbox, found):
        flags = dict.fromkeys(self.shares, None if found else USUAL_FLAGS)
        if found:
            loop = next((each for each in (found["function"], (found["caller"] or {}).get(
                "function")) if each in flags), next(iter(flags)))
            flags[loop] = flags_after(self.loops[loop][0], found)
        return [build(sandbox.folder / "after", flags, self.loops), *self.work], {}


@dataclass
class Source:
    """A whole program in one file. Its argument says how often it repeats its work."""
    compiler: str
    flags: str
    text: str

    def build(self, sandbox, name, flags, libraries="-lm"):
        source = "main" + {"gcc": ".c", "g++": ".cc", "gfortran": ".F90"}[self.compiler]
        (sandbox.folder / source).write_text(self.text)
        subprocess.run([self.compiler, "-g", "-I/usr/include/eigen3", *flags.split(), source, "-o",
                        name, *libraries.split()], cwd=sandbox.folder, check=True)
        return sandbox.folder / name

    def before(self, sandbox):
        program = self.build(sandbox, "before", self.flags)
        self.repeats = repeats_for(SECONDS, sandbox, program)
        return [program, self.repeats], {}

    def after(self, sandbox, found):
        return [self.build(sandbox, "after", flags_after(self.flags, found)), self.repeats], {}


class OnGsl(Source):
    def before(self, sandbox):
        program = self.build(sandbox, "before", self.flags, "-lgsl -lgslcblas -lm")
        self.command = [program, repeats_for(SECONDS, sandbox, program)]
        return self.command, {}

    def after(self, _, found):
        named = re.search(r"LD_PRELOAD=(\S*\w)", found["advice"] if found else "")
        return self.command, {"LD_PRELOAD": named[1] if named else "libopenblas.so.0"}


@dataclass
class Numba:
    """The body of a function of two arrays, which is called so many times."""
    body: str
    calls: int

    def command(self, sandbox, name, options):
        script = sandbox.folder / f"{name}.py"
        script.write_text(f"import numba, numpy\n@numba.njit({options})\ndef work(x, y):\n"
                          f"{self.body}\nx, y = numpy.random.rand(2, 30000)\n"
                          f"for _ in range({self.calls}): work(x, y)\n")
        return [PYTHON, script], {}

    def before(self, sandbox):
        return self.command(sandbox, "before", "")

    def after(self, sandbox, found):
        named = re.findall(r"\w+=[\w']+", found["advice"]) if found else ["fastmath=True"]
        return self.command(sandbox, "after", ", ".join(named))


@dataclass
class Julia:
    """The body of a loop that sums over an array, which runs so many times."""
    body: str
    calls: int

    def command(self, macros):
        code = (f"function work(x) s = 0.0; {macros} for i in 1:length(x) {self.body} end; s end;"
                f"many(x) = sum(work(x) for _ in 1:{self.calls}); print(many(rand(10000)))")
        return [conda.environment("julia") / "bin/julia", "-e", code], {"ENABLE_GDBLISTENER": "1"}

    def before(self, _):
        return self.command("")

    def after(self, _, found):
        return self.command(" ".join(re.findall(r"@\w+", found["advice"])) if found else "@simd")


@dataclass
class Installed:
    """A program as Debian has it, which its environment slows down."""
    command: list
    slow: callable

    def before(self, _):
        return self.command, self.slow()

    def after(self, _, found):
        widest = "SkylakeX" if "avx512vl" in CPU_FLAGS else "Haswell"
        names_kernels = not found or "OPENBLAS_CORETYPE" in found["advice"]
        return self.command, {"OPENBLAS_CORETYPE": widest} if names_kernels else {}
