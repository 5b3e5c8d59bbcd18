"""The benchmarks take too long to run here, but must not rot unseen."""

import os
import subprocess

from harness import PYTHON, SOURCE


def test_benchmarks_load_and_list_their_rows():
    done = subprocess.run([PYTHON, SOURCE / "tests/bench/bench.py", "--help"], text=True,
                          capture_output=True,
                          env={**os.environ, "PYTHONPATH": str(SOURCE / "tests/e2e")})
    assert done.returncode == 0 and "busy" in done.stdout, done.stderr
