"""The work queue's unit tests, under ThreadSanitizer. They need only a few of the sources."""

import os
import subprocess
from pathlib import Path

from harness import BUILD

SOURCE = Path(__file__).parents[2]
FILES = ["common/work_queue.c", "common/thread.c", "tests/unit/common/work_queue_test.c",
         "tests/unit/main.c"]


def test_work_queue_has_no_data_race(tmp_path):
    check = subprocess.check_output(["pkg-config", "--libs", "check"], text=True).split()
    subprocess.run(["clang", "-g", "-O1", "-fsanitize=thread", "-D_GNU_SOURCE", "-I.", "-Iinclude",
                    f"-I{BUILD}", *FILES, *check, "-o", tmp_path / "tests"], cwd=SOURCE, check=True)
    # The sanitizer's fixed memory layout does not fit every kernel's random one.
    done = subprocess.run(["setarch", "-R", tmp_path / "tests"], capture_output=True, text=True,
                          env={**os.environ, "TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Passed: 0," not in done.stdout
