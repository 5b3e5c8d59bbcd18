"""The Debian package, built once for all tests that need it."""

import functools
import os
import shutil

from cache import locked, run
from harness import BUILD

FOLDER = BUILD / "packages/deb"


@functools.cache
def _build():
    # The unit tests have a run of their own.
    run("make", "-C", BUILD, "deb", env={**os.environ, "DEB_BUILD_OPTIONS": "nocheck"})
    [package] = FOLDER.glob("vecmond_*.deb")
    return package


def package():
    with locked(FOLDER):
        return _build()


def later_version():
    """The same package with a higher version, to upgrade to."""
    tree, later = FOLDER / "later", FOLDER / "later.deb"
    run("dpkg-deb", "--raw-extract", package(), tree)
    run("sed", "-i", "/^Version:/s/$/+later/", tree / "DEBIAN/control")
    run("dpkg-deb", "--build", "-Znone", tree, later)
    shutil.rmtree(tree)
    return later
