"""Real programs with a fault, and a daemon at its default settings that must name their line."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import conda
from cache import run
from corpus import ONE_THREAD
from harness import CPU_FLAGS, PYTHON, VECMOND, WORKLOADS, wait_for
from pprof import Profile
from sampler_driver import NOBODY
from stack_programs import (PROGRAMS, build, explain, explained, has_resolver_thread, marked_line,
                            place, threads)

NUMERICS = PROGRAMS / "numerics.py"
BLAS_CALLS = Path(__file__).parents[1] / "workloads/stack_blas.c"
VERSIONS = ["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]


def functions(finding):
    return [frame["function"] for frame in finding["stack"]]


@pytest.fixture
def kernels(tmp_path):
    library = tmp_path / "site-packages/libkernels.so"
    library.parent.mkdir()
    run("cc", "-O2", "-shared", "-fPIC", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
        PROGRAMS / "kernels.c", "-o", library)
    return library


@pytest.mark.parametrize("case, count", [("product", 1), ("product", 2), ("lower_half", 2),
                                         ("solver", 2)])
def test_numpy_and_scipy(sandbox, case, count):
    finding = explain(sandbox, PYTHON, NUMERICS, case, env=threads(count))
    line = marked_line(NUMERICS, case)
    assert place(finding["caller"]) == (case, str(NUMERICS), line)
    assert finding["caller"]["language"] == "python"
    assert finding["summary"].startswith(f"in {case} (numerics.py:{line}) ")
    assert "openblas" in finding["stack"][0]["object"]
    if count == 1:
        assert finding["stack_complete"] and not finding["caller"]["guessed"]
        assert "cblas_dgemm" in functions(finding)


@pytest.mark.parametrize("python", [pytest.param(lambda: PYTHON, id="debian"),
                                    pytest.param(conda.pytorch, id="mkl", marks=pytest.mark.slow)])
def test_pytorch_training(sandbox, python):
    finding = explain(sandbox, python(), NUMERICS, "training", env=threads(2))
    assert place(finding["caller"]) == ("forward", str(NUMERICS), marked_line(NUMERICS, "training"))
    assert any(name and name.startswith("at::") and name.endswith("::call")
               for name in functions(finding))
    assert not any(name.startswith("_Z") for name in functions(finding) if name)


COMPILED = {"fortran": (["gfortran", "relax.f90", "-fopenmp"], "heat::relax", "relax"),
            "eigen": (["g++", "filter.cpp", "-I/usr/include/eigen3"], "tracking::Filter::predict",
                      "predict")}


@pytest.mark.parametrize("name", COMPILED)
def test_compiled_with_debug_information(sandbox, name):
    command, function, mark = COMPILED[name]
    source = PROGRAMS / command[1]
    finding = explain(sandbox, build(*command) / "program", env=threads(2))
    assert place(finding["caller"]) == (function, str(source), marked_line(source, mark))
    assert not finding["caller"]["guessed"]
    assert finding["site"]["function"] in (function, "Eigen::internal::gebp_kernel::operator()")
    assert finding["site"]["line"]


def assert_names_an_offset(caller, unstripped):
    """binutils must find the hot code there, in the copy that has symbols."""
    assert caller["file"] is None and caller["object"].endswith("/stripped")
    return run("addr2line", "-fiCe", unstripped, caller["offset"])


@pytest.mark.parametrize("name, expected", [("fortran", "relax"), ("eigen", "Eigen::")])
def test_stripped(sandbox, name, expected):
    folder = build(*COMPILED[name][0])
    finding = explain(sandbox, folder / "stripped", env=threads(2))
    assert expected in assert_names_an_offset(finding["caller"], folder / "program")


@pytest.mark.parametrize("name", ["program", "stripped"])
def test_in_another_mount_namespace(sandbox, name):
    original, hidden = WORKLOADS / "stack_blas", sandbox.folder / "hidden"
    hidden.mkdir()
    copy = "strip -o $1 $0" if name == "stripped" else "cp $0 $1"
    script = f"mount -t tmpfs none {hidden} && {copy} && exec $1 libblas.so.3 400 nan"
    caller = explain(sandbox, "unshare", "-m", "sh", "-c", script, original, hidden / name,
                     env=threads(1))["caller"]
    line = marked_line(BLAS_CALLS, "propagate")
    assert not list(hidden.iterdir())
    if name == "stripped":
        assert f"stack_blas.c:{line}" in assert_names_an_offset(caller, original)
    else:
        assert (caller["function"], caller["line"]) == ("propagate", line)
        assert caller["file"].endswith("/tests/workloads/stack_blas.c")


def check_python_frames(sandbox, python, kernels, *settings):
    daemon = sandbox.daemon(*settings)
    program = sandbox.start(python, PROGRAMS / "frames.py", kernels, stdout=subprocess.PIPE)
    truth = [tuple(frame) for frame in json.loads(program.stdout.readline())]
    finding = explained(daemon)
    assert [place(each) for each in finding["stack"] if each["language"] == "python"] == truth
    assert place(finding["caller"]) == truth[0]
    order = [name for name in functions(finding) if name in ("compute", "étape", "call_back", "計算")]
    assert order == ["compute", "étape", "call_back", "計算"]
    assert finding["stack_complete"] and finding["stack_note"] is None


@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
def test_python_frames_are_what_python_says(sandbox, kernels, backend):
    check_python_frames(sandbox, PYTHON, kernels, f"sampler.backend={backend}")


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_every_cpython(sandbox, kernels, version):
    check_python_frames(sandbox, conda.python(version), kernels)


@pytest.mark.parametrize("python, where", [
    pytest.param(lambda: PYTHON, "first", id="debian-first"),
    pytest.param(lambda: PYTHON, "second", id="debian-second"),
    *(pytest.param(lambda version=version: conda.python(version), "first", id=version,
                   marks=pytest.mark.slow) for version in VERSIONS)])
def test_second_interpreter_hides_no_frames(sandbox, kernels, python, where):
    script = PROGRAMS / "subinterpreter.py"
    caller = explain(sandbox, python(), script, kernels, where)["caller"]
    assert place(caller) == (("<module>", str(script), marked_line(script, "first"))
                             if where == "first" else ("<module>", "<string>", 3))


def test_every_sample_of_a_python_job_has_its_frames_or_says_why(sandbox):
    """The first samples of a profile are taken before the interpreter has been looked at."""
    program = sandbox.start(PYTHON, NUMERICS, "product", env=threads(2), stdout=subprocess.DEVNULL)
    daemon = sandbox.daemon("sampler.rate=31")
    _, _, body = daemon.get(f"/debug/pprof/profile?seconds=5&pid={program.inner_pid}")
    samples = [each.functions for each in Profile(body).samples if each.functions != ["[kernel]"]]
    assert any("<module>" in each for each in samples)
    for each in samples:
        assert "<module>" in each or each[-1] in ("[Python frames not copied]", "[stack not read]",
                                                  "[thread runs no Python]"), each


def test_site_adds_its_own_prefix_of_installed_software(sandbox, waiter):
    (sandbox.folder / "runtimes.conf").write_text(f"[site]\ninstalled = {waiter.parent}/*\n")
    daemon = sandbox.daemon()
    sandbox.start(waiter)
    finding = explained(daemon, by="stack")
    assert "main" in functions(finding) and finding["caller"] is None

    (sandbox.folder / "runtimes.conf").write_text("[site]\ninstaled = /sw/*\n")
    refused = sandbox.run(VECMOND, "check", "--config", daemon.config)
    assert refused.returncode != 0 and "runtimes.conf:2" in refused.stderr


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/fuse").exists(), reason="needs FUSE")
def test_stalled_mount_delays_only_its_own_names(sandbox):
    """A script with no suffix is known for a script only once its file has been found."""
    mount, stall = sandbox.folder / "mount", sandbox.folder / "stall"
    mount.mkdir()
    sandbox.start(PYTHON, PROGRAMS / "stalling_mount.py", mount, stall)
    wait_for(lambda: sandbox.run("test", "-e", mount / "train").returncode == 0, "the mount")
    script = sandbox.start(PYTHON, mount / "train", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    script.stdout.readline()
    stall.touch()
    daemon = sandbox.daemon()
    script.stdin.close()
    wait_for(lambda: daemon.process_of(script.inner_pid), "the script's samples")

    # Its stack comes while the script's lookup has not even been given up on.
    other = sandbox.start(*NOBODY, PYTHON, "-c",
                          "import numpy\na = numpy.zeros((200, 200)) / 0\nwhile True: a @ a",
                          env=ONE_THREAD, stderr=subprocess.DEVNULL)
    assert explained(daemon)["pid"] == other.inner_pid
    assert "stalled mount" not in daemon.log

    [finding] = wait_for(lambda: daemon.findings(pid=script.inner_pid, kind="nan"),
                         "the script's finding")
    assert finding["script"] is None and "stalled mount" in daemon.log
    stall.unlink()
    wait_for(lambda: daemon.findings(pid=script.inner_pid, script="train", state="active"),
             "the script's name")


def test_unknown_cpython_gives_native_frames_and_says_why(sandbox, kernels):
    """Debian's interpreter, with a Py_Version from the future."""
    python = Path(shutil.copy(PYTHON, sandbox.folder))
    [symbol] = [line for line in run("objdump", "-T", python).splitlines() if "Py_Version" in line]
    address = int(symbol.split()[0], 16)
    listing = run("objdump", "-DF", f"--start-address={address}", f"--stop-address={address + 4}",
                  python)
    with open(python, "r+b") as file:
        file.seek(int(listing.split("File Offset: ")[1].split(")")[0], 16) + 2)
        file.write(bytes([99]))

    daemon = sandbox.daemon()
    sandbox.start(python, PROGRAMS / "frames.py", kernels, stdout=subprocess.DEVNULL)
    finding = explained(daemon, by="stack")
    assert "CPython 3.99 is not known" in finding["stack_note"]
    assert {frame["language"] for frame in finding["stack"]} == {"native"}
    assert "call_back" in functions(finding) and finding["caller"] is None


@pytest.fixture
def waiter(kernels):
    run("cc", "-O2", "-g", PROGRAMS / "waiter.c", kernels, "-o", kernels.parents[1] / "waiter")
    return kernels.parents[1] / "waiter"


def test_pool_worker_gets_the_line_of_the_thread_that_waits(sandbox, waiter):
    finding = explain(sandbox, waiter, "pool")
    assert finding["caller"]["line"] == marked_line(PROGRAMS / "waiter.c", "pool")
    assert finding["caller"]["guessed"] and "worker" in finding["stack_note"]
    assert functions(finding)[:3] == ["compute", "compute_in_pool", "main"]


def test_stack_goes_through_a_signal_and_survives_a_restart(sandbox, waiter):
    daemon, program = sandbox.daemon(), sandbox.start(waiter)
    finding = explained(daemon)
    own = [(frame["function"], frame["line"]) for frame in finding["stack"] if not frame["library"]]
    assert own == [("handle", marked_line(PROGRAMS / "waiter.c", "handler")),
                   ("main", marked_line(PROGRAMS / "waiter.c", "interrupted"))]
    assert finding["stack_complete"]
    wait_for(lambda: f"in handle (waiter.c:{own[0][1]})" in daemon.log, "the caller in the log")

    program.kill()
    [before] = wait_for(lambda: daemon.findings(state="resolved"), "the end")
    daemon.stop()
    [after] = sandbox.daemon().findings()
    for key in ("id", "caller", "stack", "stack_complete", "summary"):
        assert after[key] == before[key]


def test_volume_can_be_unmounted_soon_after_its_job(sandbox, waiter):
    volume = sandbox.folder / "volume"
    volume.mkdir()
    assert sandbox.run("sh", "-c", f"mount -t tmpfs none {volume} && cp {waiter} {volume}"
                       ).returncode == 0
    daemon, program = sandbox.daemon(), sandbox.start(volume / "waiter")
    explained(daemon)
    program.kill()
    wait_for(lambda: sandbox.run("umount", volume).returncode == 0, "the volume to be free")
    assert has_resolver_thread(daemon.process.pid), "it was freed only by the worker's end"


def test_jit_code_is_named_from_a_perf_map(sandbox):
    daemon = sandbox.daemon()
    sandbox.start("unshare", "-pfm", "--kill-child", "sh", "-c",
                  'mount -t tmpfs none /tmp && cd /tmp && exec node --perf-basic-prof -e "$0"',
                  "function spoil(a) { for (let i = 0; i < a.length; i++) a[i] /= a[i] + 1.5; }"
                  "const a = new Float64Array(4000).fill(NaN); for (;;) spoil(a);")
    finding = explained(daemon, by="stack")
    leaf = finding["stack"][0]
    assert (leaf["language"], leaf["object"], leaf["offset"]) == ("jit", "[anon]", None)
    assert "[eval]" in leaf["function"] and "[eval]" in finding["site"]["function"]


def test_stat_leads_with_the_caller_of_a_short_run(sandbox):
    done = sandbox.run(VECMOND, "stat", "--", "timeout", "3", WORKLOADS / "stack_blas",
                       "libblas.so.3", "400", "nan", env=threads(1))
    assert f"in propagate (stack_blas.c:{marked_line(BLAS_CALLS, 'propagate')})" in done.stderr


@pytest.mark.slow
def test_healthy_host_keeps_no_worker_and_has_no_unwinder(sandbox):
    daemon = sandbox.daemon()
    # Narrower kernels would be an opportunity, whose caller takes a stack.
    widest = {"OPENBLAS_CORETYPE": "SkylakeX"} if "avx512f" in CPU_FLAGS else {}
    program = sandbox.start(WORKLOADS / "stack_blas", "libblas.so.3", "400",
                            env={**threads(1), **widest}, stdout=subprocess.DEVNULL)
    wait_for(lambda: (daemon.process_of(program.inner_pid) or {}).get("verdict") == "healthy")
    wait_for(lambda: not has_resolver_thread(daemon.process.pid), "the worker to end", timeout=300)
    assert "libdw" not in Path(f"/proc/{daemon.process.pid}/maps").read_text()
