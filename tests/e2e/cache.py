"""Keeps what is slow to make under $VECMOND_CACHE, which several checkouts may share."""

import contextlib
import fcntl
import functools
import hashlib
import inspect
import os
import shutil
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("VECMOND_CACHE", Path.home() / ".cache/vecmond"))


def run(*command, **options):
    """Returns a command's output. A failure shows all that the command said."""
    done = subprocess.run([str(word) for word in command], capture_output=True, errors="replace",
                          **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


@contextlib.contextmanager
def locked(path):
    """Excludes other threads and processes from a path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(fill):
    """Turns fill(folder, *arguments) into a function of the arguments that returns the filled
    folder. It is filled again when the arguments or the text of fill change."""
    source = inspect.getsource(fill)

    @functools.wraps(fill)
    def get(*arguments):
        digest = hashlib.sha256(repr((source, arguments)).encode()).hexdigest()
        folder = CACHE / "tests" / f"{fill.__name__}-{digest[:12]}"
        # It is filled where it will stay, since a conda environment cannot be moved.
        filled = folder.with_suffix(".filled")
        with locked(folder):
            if not (filled.exists() and folder.exists()):
                filled.unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder, *arguments)
                filled.touch()
        return folder
    return get
