"""`vecmond stat --baseline`: what it compares, and when the gate lets a run pass."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import SOURCE, VECMOND
from test_stat import FPLOOP, STORED, report_of, stat

BLEND = SOURCE / "tests/e2e/programs/stat/blend.c"
GATE = "--baseline", "good.json", "--fail-on", "warning"
# The same command line, for as long as the test likes.
FOR_A_SECOND = "--duration", "1s", "--", "./blend", 10 ** 12


def build(sandbox, *flags):
    subprocess.run(["gcc", "-g", *flags, "-o", sandbox.folder / "blend", BLEND], check=True)


def changes_of(compared):
    return {(each["figure"], each["name"]): each for each in compared["changes"]}


def until_decided(sandbox, *options):
    """A busy host can leave a run of one second with too few samples, and stat then says so."""
    for _ in range(10):
        result = stat(sandbox, *options, *FOR_A_SECOND)
        if "too few samples" not in result.stderr:
            break
    return result


# Without optimisation, hardly a sample lands near the arithmetic, whatever the CPU.
@pytest.mark.parametrize("slow_flags", [("-O2", "-fno-tree-vectorize"), ("-O0",)])
def test_gate_fails_a_build_that_lost_its_vector_instructions(sandbox, slow_flags):
    build(sandbox, "-O3", "-funroll-loops")
    saving = until_decided(sandbox, "--save", "good.json")
    assert saving.returncode == 0 and "Verdict: no fault found" in saving.stderr
    assert until_decided(sandbox, *GATE).returncode == 0

    build(sandbox, *slow_flags)
    result = until_decided(sandbox, *GATE, "--save", "slow.json")
    assert result.returncode == 123 and "warning fallback" in result.stderr, result.stderr
    assert re.search(r"\n  Time in 128-bit instructions +\d+% +\d%  -\d+ points\n", result.stderr)
    comparison = json.loads((sandbox.folder / "slow.json").read_text())["comparison"]
    [program] = comparison["programs"]
    assert comparison["matched"] and program["matched"] and program["executable"] == "blend"
    assert changes_of(program)["width_share", "128"]["within_noise"] is False
    for side in program["before"], program["after"]:
        assert side["cpu_seconds"] > 0 and side["functions"][0]["function"] == "blend"


def test_baseline_that_matches_nothing_is_said_and_never_passes(sandbox):
    shutil.copy(STORED / "report-1.json", sandbox.folder / "good.json")
    result = stat(sandbox, *GATE, "--", FPLOOP, "healthy", 1)
    assert result.returncode == 125 and "the gate cannot pass" in result.stderr
    for part in ("does not match this run", "not in the baseline", "only in the baseline"):
        assert part in result.stderr


def test_less_work_shows_as_less_cpu_time_in_its_function(sandbox):
    build(sandbox, "-O1")
    stat(sandbox, "--save", "good.json", "--", "./blend", 2_000_000)
    report = report_of(sandbox, "--baseline", "good.json", "--", "./blend", 200_000)[1]
    saved = json.loads((sandbox.folder / "good.json").read_text())
    for side, run in ("before", saved), ("after", report):
        assert report["comparison"][side]["flops"] == run["operations"]["flops"]
    changes = changes_of(report["comparison"])
    for change in changes["cpu_seconds", None], changes["function_seconds", "blend"]:
        assert change["after"] < change["before"] / 3 and change["within_noise"] is False


@pytest.mark.parametrize("name, cpu_seconds", [("report-1.json", 1.0875),
                                               ("report-1-aef8f28.json", 0.7459)])
def test_report_of_an_earlier_release_is_compared_also_through_a_pipe(sandbox, name, cpu_seconds):
    result = sandbox.run("bash", "-c",
                         f"{VECMOND} stat --json -o - --baseline <(cat {STORED / name}) -- true")
    before = json.loads(result.stdout)["comparison"]["before"]
    assert before["cpu_seconds"] == cpu_seconds and before["width_share"]["256"] > 0.5
    assert before["flops"] is None and before["functions"] is None


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the stored run was on x86-64")
def test_report_of_an_earlier_release_is_still_a_gate(sandbox):
    shutil.copy(STORED / "report-1-aef8f28.json", sandbox.folder / "good.json")
    build(sandbox, "-O1")
    result = until_decided(sandbox, *GATE)
    assert result.returncode == 123 and "warning fallback" in result.stderr, result.stderr
