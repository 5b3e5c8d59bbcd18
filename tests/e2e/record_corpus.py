"""record_corpus.py [NAME]...: records programs of the corpus for the unit tests, by default all.

The recordings go to tests/recordings/CPU/, named after this machine's kind of CPU. It needs root,
a build of the test programs, and the packages of test-slow. All of it takes 15 CPU minutes."""

import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from corpus import DOUBTFUL, HEALTHY, ONE_THREAD, RUNS, build_libraries
from harness import BUILD, PYTHON, SOURCE, Sandbox

RECORDINGS = SOURCE / "tests/recordings"


def kind_of_cpu():
    """Such as amd-26-2: the vendor, family and model."""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
    if "vendor_id" not in fields:
        return f"{platform.machine()}-{fields['CPU implementer']}-{fields['CPU part']}"
    vendor = re.sub("^(genuine|authentic)", "", fields["vendor_id"].lower())
    return f"{vendor}-{fields['cpu family']}-{fields['model']}"


def labels():
    """What each run should be found to be: its name, label, kind, severity and object."""
    def describe(name, run):
        if run.kind:
            return f"sick {run.kind} {run.severity} {run.object or '-'}"
        label = "healthy" if name in HEALTHY else "doubtful" if name in DOUBTFUL else "on-purpose"
        return f"{label} - - -"
    return "".join(f"{name} {describe(name, run)}\n" for name, run in RUNS.items())


def record(run, sandbox, path):
    def order(line):
        print(line, file=recorder.stdin, flush=True)
        assert recorder.stdout.readline(), "the recorder ended"

    build_libraries(sandbox.folder)
    if run.build:
        subprocess.run(run.build, cwd=sandbox.folder, check=True)
    recorder = sandbox.start(BUILD / "tests/corpus-recorder", path, stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE, text=True)
    assert recorder.stdout.readline(), "the recorder did not start"
    says_ready = run.command[0] == PYTHON
    job = sandbox.start(*run.command, env={**ONE_THREAD, **run.env}, stderr=subprocess.DEVNULL,
                        stdout=subprocess.PIPE if says_ready else subprocess.DEVNULL)
    assert not says_ready or job.stdout.readline(), "the program ended"
    order(f"wait {run.warm_up}")
    order(f"part {run.recorded}")
    if run.changes:
        (sandbox.folder / "later").touch()
        order(f"part {run.recorded}")
    recorder.stdin.close()
    assert recorder.wait() == 0


def main(names):
    folder = RECORDINGS / kind_of_cpu()
    folder.mkdir(exist_ok=True)
    (RECORDINGS / "labels").write_text(labels())
    for name in names or [name for name, run in RUNS.items() if run.runs_here]:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch, Sandbox(scratch) as sandbox:
            record(RUNS[name], sandbox, folder / f"{name}.gz")


if __name__ == "__main__":
    main(sys.argv[1:])
