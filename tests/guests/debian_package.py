"""The Debian package, built once for all tests that need it."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

from cache import cached, locked, run
from harness import BUILD, SOURCE

FOLDER = BUILD / "packages/deb"
GIT = "git", "-c", "safe.directory=*"
# The unit tests have a run of their own.
WITHOUT_TESTS = {**os.environ, "DEB_BUILD_OPTIONS": "nocheck"}


@functools.cache
def _build():
    run("make", "-C", BUILD, "deb", env=WITHOUT_TESTS)
    [package] = FOLDER.glob("vecmond_*.deb")
    return package


def package():
    with locked(FOLDER):
        return _build()


@cached
def _built_from(folder, commit):
    with tempfile.TemporaryDirectory(prefix="vecmond-clone-") as clone:
        run(*GIT, "clone", SOURCE, clone)
        run(*GIT, "checkout", commit, cwd=clone)
        run("./build.sh", "deb", cwd=clone, env=WITHOUT_TESTS)
        [package] = Path(clone).glob("build/packages/deb/vecmond_*.deb")
        shutil.copy(package, folder / "vecmond.deb")


def from_fresh_clone():
    """The package of the last commit, made as the manual says."""
    return _built_from(run(*GIT, "rev-parse", "HEAD", cwd=SOURCE).strip()) / "vecmond.deb"


def later_version():
    """The same package with a higher version, to upgrade to."""
    tree, later = FOLDER / "later", FOLDER / "later.deb"
    run("dpkg-deb", "--raw-extract", package(), tree)
    run("sed", "-i", "/^Version:/s/$/+later/", tree / "DEBIAN/control")
    run("dpkg-deb", "--build", "-Znone", tree, later)
    shutil.rmtree(tree)
    return later
