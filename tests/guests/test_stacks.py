"""Call stacks on arm64: out of Debian's OpenBLAS, whose kernels have no unwind data, and in
Debian's Python."""

import pytest

import builds
import debian_images
import lab
import machines
from harness import SOURCE
from stack_programs import marked_line

LIBRARIES = "usr/lib/aarch64-linux-gnu"
BACKENDS = ["bpf", "ptrace"]
TOTAL = """def total(values):
    return sum(values)

values = [float("inf") * 0] * 20000
while True:
    total(values)
"""


def files():
    root = debian_images.sysroot("arm64", ["libdw1", "libopenblas0-pthread", "python3.11-minimal"])
    [blas] = root.glob(f"{LIBRARIES}/openblas-pthread/libopenblasp-*.so")
    python = root / "usr/bin/python3.11"
    encodings = [f"usr/lib/python3.11/{name}.py" for name in (
        "os", "encodings/__init__", "encodings/aliases", "encodings/utf_8")]
    return {"usr/lib/libopenblas.so": blas, "usr/bin/python3.11": python, "srv/total.py": TOTAL,
            **{name: root / name for name in encodings},
            **builds.libraries("arm64", [blas, python], root)}


arm64 = lab.guest(machines.ARM64, programs=["vecmond", "tests/workloads/stack_blas"], files=files,
                  script=f"""
    explain() {{
        name=$1; shift
        "$@" >/dev/null & program=$!
        for backend in {" ".join(BACKENDS)}; do
            start_daemon --set sampler.backend=$backend --set sampler.rate=97 \\
                --set sampler.burst_rate=97 --set sampler.budget=50%
            wait_for reply_has /api/v1/findings '"caller": *[{{]'
            get /api/v1/findings >$name-$backend
            stop_daemon
            rm -rf /var/lib/vecmond
        done
        kill $program
    }}
    export OPENBLAS_NUM_THREADS=1
    explain blas stack_blas /usr/lib/libopenblas.so 150 nan
    explain python /usr/bin/python3.11 -S -X utf8 /srv/total.py
""")


@pytest.mark.parametrize("backend", BACKENDS)
def test_out_of_a_blas_kernel(arm64, backend):
    [finding] = arm64.json(f"blas-{backend}")["findings"]
    caller, stack = finding["caller"], finding["stack"]
    assert (caller["function"], caller["line"]) == (
        "propagate", marked_line(SOURCE / "tests/workloads/stack_blas.c", "propagate"))
    assert "openblas" in stack[0]["object"] and stack[1]["guessed"]
    assert finding["stack_complete"] and not caller["guessed"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_python_frames(arm64, backend):
    [finding] = arm64.json(f"python-{backend}")["findings"]
    assert [(frame["function"], frame["file"], frame["line"]) for frame in finding["stack"]
            if frame["language"] == "python"] == [("total", "/srv/total.py", 2),
                                                  ("<module>", "/srv/total.py", 6)]
