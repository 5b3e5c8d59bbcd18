"""Programs that Debian lacks, from conda-forge. Each environment is made once and kept.

    python = conda.environment("python=3.13", "numpy") / "bin/python"
"""

import shutil

import pytest

from cache import CACHE, cached, locked, run


@cached
def conda_environment(folder, specifications):
    with locked(CACHE / "conda"):
        run("micromamba", "create", "--yes", "--quiet", "--root-prefix", CACHE / "conda",
            "--prefix", folder / "env", "--override-channels", "--channel", "conda-forge",
            *specifications)


def environment(*specifications):
    """Returns the environment's folder. Tests that ask for the same packages share it."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed")
    return conda_environment(tuple(sorted(specifications))) / "env"


def python(version):
    """CPython alone, such as "3.13"."""
    return environment(f"python={version}") / "bin/python"


def pytorch():
    """A Python that has PyTorch and numpy, both on MKL."""
    return environment("python=3.12", "pytorch=*=cpu_mkl*", "libblas=*=*mkl",
                       "numpy") / "bin/python"
