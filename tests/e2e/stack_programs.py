"""The programs whose call stacks are tested, and what is known to be true of them."""

import re
import subprocess
from pathlib import Path

from cache import cached, run
from harness import CPU_FLAGS, proc_text, threads_of, wait_for

PROGRAMS = Path(__file__).parent / "programs/stacks"


def marked_line(source, mark):
    """The number of the line that ends in a comment with this word."""
    [number] = [number for number, line in enumerate(source.read_text().splitlines(), 1)
                if re.search(rf"\S +(#|!|//|/\*) {mark}( \*/)?$", line)]
    return number


def explained(daemon, by="caller"):
    return wait_for(lambda: [each for each in daemon.findings(kind="nan") if each[by]],
                    f"a finding with a {by}")[0]


def explain(sandbox, *command, by="caller", **options):
    daemon = sandbox.daemon()
    sandbox.start(*command, **{"stdout": subprocess.DEVNULL, **options})
    return explained(daemon, by)


def place(frame):
    return frame["function"], frame["file"], frame["line"]


def threads(count):
    """An environment. It picks the kernels of OpenBLAS that have no unwind data."""
    kernels = {"OPENBLAS_CORETYPE": "Haswell"} if {"avx2", "fma"} <= CPU_FLAGS else {}
    return {"OMP_NUM_THREADS": str(count), "OPENBLAS_NUM_THREADS": str(count), **kernels}


def has_resolver_thread(pid):
    return any(proc_text(tid, "comm") == "vecmond-resolve\n" for tid in threads_of(pid))


@cached
def compiled(folder, command, text):
    run(*command, "-o", "program", cwd=folder)
    run("strip", "program", "-o", "stripped", cwd=folder)


def build(compiler, name, *options):
    """Returns a folder with the program, and a copy called stripped."""
    source = PROGRAMS / name
    return compiled((compiler, "-O3", "-g", str(source), *options), source.read_text())
