"""Real failures, and the line that `vecmond stat --origin` should name for each."""

import re
import subprocess
from pathlib import Path

from harness import PYTHON

PROGRAMS = Path(__file__).with_name("programs") / "origin"
COMPILERS = {".f90": ["gfortran", "-fopenmp"], ".cpp": ["g++", "-fopenmp"], ".cc": ["mpicxx"]}
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader",
          "-np", 2]

LINES = {match[1]: (source, number) for source in sorted(PROGRAMS.glob("*.*"))
         for number, line in enumerate(source.read_text().splitlines(), 1)
         if (match := re.search(r" origin: (\w+)", line))}


def command_of(case, folder):
    source, _ = LINES[case]
    if source.suffix == ".py":
        return [PYTHON, source, case]
    subprocess.run([*COMPILERS[source.suffix], "-O2", "-g", "-o", folder / "failures", source],
                   check=True)
    return [*MPIRUN * (source.suffix == ".cc"), "./failures", case]
