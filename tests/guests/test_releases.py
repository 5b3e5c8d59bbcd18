"""The two ends of the range of dependencies. The host, Debian 12, lies between them."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import builds
import debian_images
import roots
from cache import locked, run
from harness import PYTHON, SOURCE, Sandbox

SERVING = [f"tests/e2e/test_{name}.py"
           for name in ("http", "access", "connections", "server_process")]
MAIN = [*SERVING, "tests/e2e/test_daemon.py", "tests/e2e/test_findings.py"]
MAIN_PACKAGES = ("main", "server")

# The newest version of each library's symbols that RHEL 9.2 has.
RHEL_9_SYMBOLS = {"GLIBC": "2.34", "LIBBPF": "1.0.0", "LIBSYSTEMD": "252", "GNUTLS": "3.7.6",
                  "ELFUTILS": "1.7", "XCRYPT": "4.4", "ZLIB": "1.2.11"}


def check_output(command, **options):
    """Fails with the end of what a long command said, and returns all of it."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          errors="replace", **options)
    if done.returncode:
        pytest.fail(done.stdout[-20_000:], pytrace=False)
    return done.stdout


@pytest.fixture(scope="module")
def oldest():
    """A build with RHEL 9's gcc, 11, and its libmicrohttpd, 0.9.72."""
    library = debian_images.unpacked(debian_images.DEBIAN_11,
                                     ("libmicrohttpd12", "libmicrohttpd-dev"))
    [folder] = library.glob("usr/lib/*-linux-*")
    return builds.build("oldest", ["CC=gcc-11", f"CPPFLAGS=-I{library}/usr/include",
                                   f"LDFLAGS=-L{folder} -Wl,-rpath,{folder}"],
                        ["vecmond", "tests/vecmond-scripted", "tests/routes",
                         "tests/workloads/fploop", "tests/workloads/pattern"])


def test_serves_with_libmicrohttpd_0_9_72(oldest, tmp_path):
    with Sandbox(tmp_path) as sandbox:
        daemon = sandbox.daemon(program=oldest / "vecmond")
        daemon.metrics()
        maps = Path(f"/proc/{daemon.server_pid}/maps").read_text()
    header = Path(re.search(r"(\S+)/lib/\S+/libmicrohttpd", maps)[1], "include/microhttpd.h")
    assert "#define MHD_VERSION 0x000972" in header.read_text()
    check_output([PYTHON, "-m", "pytest", *SERVING], cwd=SOURCE,
                 env={**os.environ, "VECMOND_BUILD": str(oldest)})


def test_needs_no_symbol_that_is_newer_than_rhel_9(oldest):
    def numbers(version):
        return [int(part) for part in re.findall(r"\d+", version)]

    needs = re.findall(r"Name: ([A-Z]+)_([\d._]+) +Flags", run("readelf", "-V", oldest / "vecmond"))
    assert ("GLIBC", "2.34") in needs
    assert [(name, version) for name, version in needs if name in RHEL_9_SYMBOLS
            and numbers(version) > numbers(RHEL_9_SYMBOLS[name])] == []


def test_builds_and_passes_the_main_tests_on_debian_13():
    """That has gcc 14, clang 19 and libmicrohttpd 1.0."""
    root = roots.Root(roots.kept(debian_images.DEBIAN_13), debian_images.DEBIAN_13)
    with locked(root.folder):
        root.copy_work_tree()
        for path in root.checkout.glob("tests/e2e/packages/*"):
            if path.name not in MAIN_PACKAGES:
                path.unlink()
        output = check_output([*roots.NAMESPACES, *root.command(
            "sh", "-c", './build.sh e2e "$@" && pkgconf --modversion libmicrohttpd', "sh", *MAIN)])
    assert output.splitlines()[-1].startswith("1.")
