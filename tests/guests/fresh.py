"""Proves the README's commands on machines with nothing installed: a clone of the last commit in a
minimal root of each Debian release."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import roots
from debian_images import DEBIAN_12, DEBIAN_13
from harness import BUILD, PYTHON, SOURCE, Sandbox, fetch, only_loopback, wait_for
from prometheus import Prometheus, job

SUITES = {"12": DEBIAN_12, "13": DEBIAN_13}
ADDRESS = "127.0.0.1:9465"


def nan_findings(daemon, pid):
    assert daemon.poll() is None, "./build.sh run ended"
    try:
        status, _, body = fetch(f"http://{ADDRESS}/api/v1/findings")
    except OSError:
        return []
    return [each for each in (json.loads(body)["findings"] if status == 200 else [])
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


def prove_all(command):
    """Side by side, since apt uses one CPU and most tests wait."""
    logs = {release: BUILD / f"fresh-{release}.log" for release in SUITES}
    BUILD.mkdir(exist_ok=True)
    proofs = {}
    for release, path in logs.items():
        print(f"Debian {release}: see {path}")
        with open(path, "w") as log:
            proofs[release] = subprocess.Popen(
                [PYTHON, "-u", __file__, "--debian", release, *command], stdout=log, stderr=log)
    for release, proof in proofs.items():
        shown = 1 if proof.wait() == 0 else 40
        print(*logs[release].read_text(errors="replace").splitlines()[-shown:], sep="\n")
    sys.exit(any(proof.returncode for proof in proofs.values()))


def main():
    parser = argparse.ArgumentParser(prog="./build.sh test-fresh", description=__doc__)
    parser.add_argument("--debian", choices=SUITES, help="only this release")
    parser.add_argument("command", nargs=argparse.REMAINDER,
                        help="what to run in place of ./build.sh test, such as .ci/run")
    arguments = parser.parse_args()
    if arguments.debian:
        prove(arguments.debian, arguments.command or ["./build.sh", "test"])
    else:
        prove_all(arguments.command)


if __name__ == "__main__":
    main()
