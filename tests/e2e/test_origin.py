"""`vecmond stat --origin` names the right line, and leaves its command as it was."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from corpus import HEALTHY, ONE_THREAD
from harness import PYTHON, VECMOND, WORKLOADS, Sandbox, wait_for
from origin_failures import LINES, PROGRAMS, command_of
from sampler_driver import NOBODY

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")

BIRTHS = WORKLOADS / "births"
ORIGIN = [VECMOND, "stat", "--origin", "--json", "-o", "report.json"]
TWO_THREADS = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
QUICK_FAILURES = {"constant_feature", "softmax_without_a_shift", "after_a_flood", "dry_cell",
                  "angle_past_one"}
BEGIN_AS_INFINITIES = {"unstable_heat_equation", "softmax_without_a_shift", "unstable_filter",
                       "conjugate_gradient_on_a_singular_matrix", "diverging_rate"}
# These make NaNs faster than the tracer marks them, so the unmarked ones can win.
FLOODS = {"angle_past_one", "constant_feature", "empty_cluster"}
# These have NaNs in a few rows, and divide the others by numpy's max(), whose NaN has no mark.
LOSE_MARKS = {"distance_by_cancellation", "process_pool"}


def trace(sandbox, *command, options=(), **settings):
    result = sandbox.run(*ORIGIN, *options, "--", *command, **settings)
    return result, json.loads((sandbox.folder / "report.json").read_text())


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def operations(report):
    return [birth["operation"] for birth in report["births"]]


def slow_but(names, quick):
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in names]


@pytest.mark.parametrize("case", slow_but(LINES, QUICK_FAILURES))
def test_origin_is_the_line_with_the_bug(sandbox, case):
    result, report = trace(sandbox, *command_of(case, sandbox.folder), env=TWO_THREADS)
    summary = [(each["operation"], each["first_seconds"], each["count"], each["spread"],
                (each["caller"] or {}).get("line")) for each in report["births"]]
    origin = report["origin"]
    assert result.returncode == 0 and origin and origin["caller"], (report["verdict"], summary)
    print(f"\n{case}: {origin['operation']}, {origin['basis']}")
    assert (Path(origin["caller"]["file"]), origin["caller"]["line"]) == LINES[case], summary
    assert origin["value"] == ("inf" if case in BEGIN_AS_INFINITIES else "nan")
    assert origin["basis"] in ({"order"} if case in BEGIN_AS_INFINITIES else
                               {"order", "marked"} if case in FLOODS | LOSE_MARKS else {"marked"})
    # The last three come from the libraries' choice of code for this CPU, traced or not.
    assert {each["kind"] for each in report["findings"]} <= {
        "nan", "inf", "denormal", "fallback", "avx512", "dirty-upper"}


def test_ordinary_user_reads_the_origin_its_basis_and_the_harmless_births():
    with tempfile.TemporaryDirectory() as folder, Sandbox(folder) as sandbox:
        os.chmod(folder, 0o755)
        for program in (VECMOND, PROGRAMS / "failures.py"):
            shutil.copy(program, folder)
        result = sandbox.run(*NOBODY, "./vecmond", "stat", "--origin", "--", PYTHON, "failures.py",
                             "log_of_a_negative_price", env=ONE_THREAD)
    line = LINES["log_of_a_negative_price"][1]
    for part in (f" s, in log_of_a_negative_price (failures.py:{line})\nSpread   to ",
                 "Basis    traced", "that no later sample showed", "in harmless_ratio",
                 "\nBlind    "):
        assert part in result.stderr, result.stderr


def test_nans_from_the_input_are_not_blamed_on_a_harmless_birth(sandbox):
    result = sandbox.run(VECMOND, "stat", "--origin", "--", PYTHON, PROGRAMS / "failures.py",
                         "nan_in_the_input", env=ONE_THREAD)
    assert "came from the input" in " ".join(result.stderr.split()), result.stderr


@pytest.mark.parametrize("case", ["flood", "handled", "ignored", "one_blocked", "all_blocked",
                                  "forked", "own_traps", "integer_division", "flags"])
def test_signals_handlers_and_flags_are_as_without_it(sandbox, case):
    result, report = trace(sandbox, BIRTHS, case)
    assert outcome(result) == outcome(sandbox.run(BIRTHS, case))
    assert report["births"]
    assert (report["origin"] or {}).get("basis") == {
        "own_traps": "trap", "handled": "failure", "integer_division": "failure"}.get(case)


def test_each_operation_is_told_in_words(sandbox):
    report = trace(sandbox, BIRTHS, "operations")[1]
    assert [(each["value"], each["operation"], each["count"]) for each in report["births"]] == [
        ("inf", "x / 0", 1), ("nan", "Inf - Inf", 1), ("nan", "0 * Inf", 1),
        ("nan", "square root of a negative number", 2), ("inf", "overflow in a conversion", 1),
        ("nan", "0 / 0", 3)]
    assert {each["caller"]["function"] for each in report["births"]} == {"operations"}


def test_trap_that_makes_nothing_new_is_no_birth(sandbox):
    assert trace(sandbox, BIRTHS, "no_birth")[1]["births"] == []


def test_flood_is_mostly_skipped_and_does_not_hide_the_next_birth(sandbox):
    report = trace(sandbox, BIRTHS, "flood", 10_000_000)[1]
    assert operations(report) == ["0 / 0", "overflow in a multiplication"]
    assert report["births"][0]["count"] < 100_000 and "flooded" in " ".join(report["blind"])


def test_thread_that_masks_itself_is_told_of(sandbox):
    report = trace(sandbox, BIRTHS, "masked")[1]
    assert report["births"] == [] and "births had masked the traps" in " ".join(report["blind"])


def test_child_that_outlives_the_command_is_disarmed(sandbox):
    process = sandbox.start(*ORIGIN, "--", "sh", "-c", f"exec 3<&0; {BIRTHS} patient <&3 &",
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert process.wait(60) == 0
    assert process.communicate("\n", timeout=60)[0] == "ready\n1f80 -nan\n"


def test_killing_stat_kills_every_traced_process(sandbox):
    process = sandbox.start(*ORIGIN, "--", "sh", "-c", f"setsid {BIRTHS} patient; :",
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    process.send_signal(signal.SIGKILL)
    os.set_blocking(process.stdout.fileno(), False)
    wait_for(lambda: process.stdout.read() == b"", "the child to end")


def test_running_process_is_refused_in_one_line(sandbox):
    result = sandbox.run(VECMOND, "stat", "--origin", "-p", 1)
    assert result.returncode == 125 and result.stderr.count("\n") == 1
    assert "cannot take -p" in result.stderr


RUNTIMES = {
    "luajit": ["luajit", "-e", """local t, z, n = {}, tonumber("0"), 0
        for i = 1, 3e5 do t[i % 999] = i % 7 == 0 and z / z or {i} end
        collectgarbage()
        for _, v in pairs(t) do n = n + (type(v) == "number" and v ~= v and 1 or 0) end
        print(n, z / z)"""],
    "node": ["node", "-e", """const t = [], z = Number("0");
        for (let i = 0; i < 3e5; i++) t[i % 999] = i % 7 ? {i} : z / z;
        console.log(t.filter(Number.isNaN).length, new Set(t).size, z / z);"""],
    # Its sums are x87 arithmetic, in which the NaN with the larger payload wins.
    "R": ["Rscript", "-e", """zero <- as.numeric("0"); v <- c(zero / zero, NA, 1)
        cat(sum(v), sum(rev(v)), mean(v), prod(v), cumsum(v), rowSums(rbind(v)))"""],
    "numpy": [PYTHON, "-c", "import numpy as np; a = np.arange(-9e3, 9e3) % 3 - 1; "
              "print(np.log(a), np.unique(a / a), np.nanmax(np.sqrt(a)))"],
}


@pytest.mark.parametrize("name", RUNTIMES)
def test_runtime_that_makes_harmless_nans_prints_the_same(sandbox, name):
    result, report = trace(sandbox, *RUNTIMES[name])
    assert outcome(result) == outcome(sandbox.run(*RUNTIMES[name])) and result.returncode == 0
    assert "0 / 0" in operations(report) and report["origin"] is None


@pytest.fixture(params=slow_but(HEALTHY, {"luajit", "node"}))
def healthy(request, sandbox):
    run = HEALTHY[request.param]
    if not run.runs_here:
        pytest.skip("this host cannot run it")
    if run.build:
        sandbox.run(*run.build).check_returncode()
    return run


def test_healthy_program_has_no_origin(sandbox, healthy):
    result, report = trace(sandbox, *healthy.command, options=["--duration", "2s"],
                           env={**ONE_THREAD, **healthy.env})
    assert result.returncode == 0 and report["elapsed_seconds"] >= 2, result.stderr
    assert report["origin"] is None and report["verdict"] != "sick"


def test_healthy_program_prints_the_same(sandbox, healthy):
    command, env = healthy.brief or healthy.command, {**ONE_THREAD, **healthy.env, "BRIEF": "1"}
    bare = sandbox.run(*command, env=env)
    assert bare.returncode == 0 and bare.stdout, bare.stderr
    result, report = trace(sandbox, *command, env=env)
    assert outcome(result) == outcome(bare) and report["origin"] is None
