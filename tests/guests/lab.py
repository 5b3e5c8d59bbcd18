"""Runs a shell script in a QEMU guest on Debian's kernel, and returns the files that it wrote.

    sick = lab.guest(machines.ARM64, programs=["vecmond", "tests/workloads/fploop"], script='''
        start_daemon
        fploop nan &
        wait_for reply_has /api/v1/findings nan
        get /api/v1/findings >findings
    ''')

    def test_nan_is_found(sick):
        assert sick.json("findings")["findings"]

The script runs as root under `sh -e` in /out, with the functions of inside/functions.sh.
A copy of its files stays in build/guests, for a look after a test has failed.
"""

import base64
import io
import json
import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import builds
import debian_images
from harness import BUILD, Metrics

INSIDE = Path(__file__).parent / "inside"
ACCOUNTS = {"etc/passwd": "root:x:0:0::/:/bin/sh\nvecmond:x:999:999::/:/bin/false\n"
                          "nobody:x:65534:65534::/:/bin/false\n",
            "etc/group": "root:x:0:\nvecmond:x:999:\nnogroup:x:65534:\n"}

pool = ThreadPoolExecutor(min(4, len(os.sched_getaffinity(0))))
running = set()


class Outputs:
    """What a script left in /out. `console` holds what it printed, and `dmesg` is always there."""

    def __init__(self, console):
        match = re.search(r"LAB-OUTPUTS (.*) LAB-END", console, re.S)
        assert match, f"the guest did not finish:\n{console}"
        self.console = console[:match.start()]
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(match[1]))) as archive:
            self.files = {os.path.normpath(member.name): archive.extractfile(member).read()
                          for member in archive if member.isfile()}

    def __getitem__(self, name):
        assert name in self.files, f"the script wrote no {name}:\n{self.transcript()}"
        return self.files[name].decode(errors="replace")

    def json(self, name):
        return json.loads(self[name])

    def metrics(self, name):
        return Metrics(self[name])

    def save(self, folder):
        shutil.rmtree(folder, ignore_errors=True)
        for name, content in {**self.files, "console": self.console.encode()}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def transcript(self):
        logs = [f"--- {name}\n{self[name]}" for name in self.files if name.endswith(".log")]
        return "\n".join([self.console, *logs])


def guest_files(machine, script, programs):
    executables = builds.programs(machine.architecture, programs)
    files = {"lab/busybox": machine.boot_files / "busybox",
             "lab/run.sh": INSIDE / "run.sh", "lab/functions.sh": INSIDE / "functions.sh",
             "lab/script.sh": script if isinstance(script, Path) else textwrap.dedent(script),
             **{f"lab/modules/{place:02}-{name}.ko": machine.boot_files / f"{name}.ko"
                for place, name in enumerate(machine.modules)},
             **{f"usr/local/bin/{path.name}": path for path in executables}}
    if machine.systemd:
        return {**files, "etc/systemd/system/lab.service": INSIDE / "lab.service"}
    return {**files, "init": INSIDE / "init.sh", **ACCOUNTS,
            **builds.libraries(machine.architecture, executables)}


def write_files(root, files):
    for name, content in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copy(content, path)
        else:
            path.write_text(content)


def make_initramfs(machine, files, work):
    write_files(work / "root", files)
    initramfs = work / "initramfs"
    if machine.systemd:
        shutil.copy(machine.systemd_root, initramfs)
    debian_images.pack(work / "root", initramfs)
    return initramfs


def emulate(command, console, timeout):
    """Returns what the guest wrote to its console, which can be followed in that file."""
    with open(console, "wb") as file:
        # setpriv makes the guest end with the tests, even if they are killed.
        qemu = subprocess.Popen(["setpriv", "--pdeathsig=KILL", *map(str, command)],
                                stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    running.add(qemu)
    try:
        qemu.wait(timeout)
        ending = f"QEMU exited with {qemu.returncode}"
    except subprocess.TimeoutExpired:
        qemu.kill()
        qemu.wait()
        ending = f"stopped after {timeout} s"
    running.remove(qemu)
    return f"{console.read_text(errors='replace')}\n({ending})"


def boot(machine, script, programs=("vecmond",), files=None, timeout=1200, check=True):
    """Returns the Outputs of a script, given as text or as a Path.

    programs are make targets, built for the guest and put on its PATH with their libraries.
    files maps paths in the guest to text or to a Path; it may be a function that returns the map.
    With check, a script that fails is an error."""
    if machine.architecture == "amd64" and platform.machine() != "x86_64":
        pytest.skip("x86-64 guests run the host's own build, and the host is not x86-64")
    extra = files() if callable(files) else files or {}
    with tempfile.TemporaryDirectory(prefix="vecmond-guest-") as work:
        initramfs = make_initramfs(machine, {**guest_files(machine, script, programs), **extra},
                                   Path(work))
        outputs = Outputs(emulate(machine.command(initramfs), Path(work, "console"), timeout))
    assert not check or outputs["status"] == "0\n", f"the script failed:\n{outputs.transcript()}"
    return outputs


def guest(machine, script, **options):
    """Returns a fixture, to be assigned to a name in a test module, whose value is what boot()
    returns. The guests that the selected tests name all start early, several at a time."""
    boots = []

    def start():
        if not boots:
            boots.append(pool.submit(boot, machine, script, **options))
        return boots[0]

    @pytest.fixture(scope="module")
    def fixture(request):
        outputs = start().result()
        outputs.save(BUILD / "guests" / request.path.stem / request.fixturename)
        return outputs

    fixture.start_guest = start
    fixture.machine = machine
    return fixture


def stop_guests():
    pool.shutdown(wait=False, cancel_futures=True)
    for qemu in list(running):
        qemu.kill()
