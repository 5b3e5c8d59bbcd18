"""Proves the README's commands on machines with nothing installed: a clone of the last commit in a
minimal root of each Debian release."""

import argparse
import contextlib
import json
import subprocess
import tempfile
import time
from pathlib import Path

import roots
from cache import run
from debian_images import DEBIAN_12, DEBIAN_13
from harness import PYTHON, SOURCE, Sandbox, fetch, libc, wait_for
from prometheus import Prometheus, job

SUITES = {"12": DEBIAN_12, "13": DEBIAN_13}
ADDRESS = "127.0.0.1:9465"
CLONE_NEWNET = 0x40000000


@contextlib.contextmanager
def only_loopback():
    with open("/proc/self/ns/net") as outside:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            run("ip", "link", "set", "lo", "up")
            yield
        finally:
            libc.setns(outside.fileno(), CLONE_NEWNET)


def nan_findings(daemon, pid):
    assert daemon.poll() is None, "./build.sh run ended"
    try:
        _, _, body = fetch(f"http://{ADDRESS}/api/v1/findings")
    except OSError:
        return []
    return [each for each in json.loads(body).get("findings", [])
            if (each["kind"], each["pid"]) == ("nan", pid)]


def check_run(root, folder):
    """numpy and Prometheus are the host's, so that the root has only what build.sh installed."""
    with only_loopback(), Sandbox(folder) as sandbox:
        daemon = sandbox.start("unshare", "--mount", *root.command("./build.sh", "run"))
        sick = sandbox.start(PYTHON, SOURCE / "tests/e2e/programs/numeric.py", "matmul-nan", 600)
        [finding] = wait_for(lambda: nan_findings(daemon, sick.inner_pid), "the NaNs", timeout=300)
        assert finding["command"] == "python3", finding
        server = Prometheus(sandbox, [job("vecmond", ADDRESS)])
        print("Prometheus has", server.wait_for('vecmond_findings_active{kind="nan"} > 0'))
        daemon.terminate()
        assert daemon.wait(60) == 0


def check_command(root, *words):
    subprocess.run([*roots.NAMESPACES, *root.command(*words)], check=True)


def prove(release, command):
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="vecmond-fresh-") as name:
        root = roots.Root(Path(name, "root"), SUITES[release])
        roots.unpack(root.folder, root.suite)
        root.clone()
        # The first half of `run`, which needs the network.
        check_command(root, "./build.sh")
        check_run(root, Path(name, "run"))
        check_command(root, *command)
    print(f"Debian {release}: ./build.sh run and {' '.join(command)} passed in "
          f"{time.monotonic() - started:.0f} s")


def main():
    parser = argparse.ArgumentParser(prog="./build.sh test-fresh", description=__doc__)
    parser.add_argument("--debian", choices=SUITES, help="only this release")
    parser.add_argument("command", nargs=argparse.REMAINDER,
                        help="what to run in place of ./build.sh test, such as .ci/run")
    arguments = parser.parse_args()
    for release in [arguments.debian] if arguments.debian else SUITES:
        prove(release, arguments.command or ["./build.sh", "test"])


if __name__ == "__main__":
    main()
