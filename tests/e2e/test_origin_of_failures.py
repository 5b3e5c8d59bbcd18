"""`vecmond stat --origin` explains a run that dies or gives up soon after its first bad number."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

import conda
from harness import VECMOND
from origin_failures import PROGRAMS
from test_origin import outcome, trace

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")

SOURCE = PROGRAMS / "dying.c"
CAUSES = {match[1]: number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
          if (match := re.search(r"/\* cause: (\w+)", line))}


@pytest.fixture(scope="module")
def dying(tmp_path_factory):
    program = tmp_path_factory.mktemp("dying") / "dying"
    subprocess.run(["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-o", program, SOURCE, "-lm"], check=True)
    return ["prlimit", "--core=0", program]


@pytest.mark.parametrize("case, operation, basis, verdict", [
    ("trapped_overflow", "overflow in a multiplication", "trap", "sick"),
    ("trapped_unset_value", "an operation that makes no new NaN or Inf", "trap", "sick"),
    ("checked_overlap", "x / 0", "failure", "unknown"),
    ("asserted_root", "square root of a negative number", "failure", "unknown")])
def test_origin_is_the_line_that_ended_the_run(sandbox, dying, case, operation, basis, verdict):
    result, report = trace(sandbox, *dying, case)
    origin = report["origin"]
    assert outcome(result) == outcome(sandbox.run(*dying, case)) and result.returncode != 0
    assert origin and origin["caller"]["line"] == CAUSES[case], report["births"]
    # The C library raises the error of a square root with a division of its own.
    assert origin["operation"] in (operation, "0 / 0" * (case == "asserted_root"))
    assert (origin["basis"], report["verdict"]) == (basis, verdict)
    assert not any(each["spread"] is False for each in report["births"][1:])


def test_run_that_ends_well_after_a_birth_has_no_origin(sandbox, dying):
    report = trace(sandbox, *dying, "none")[1]
    assert len(report["births"]) == 1 and report["origin"] is None


def test_trap_fails_the_gate_even_if_a_wrapper_hides_it(sandbox, dying):
    script = f"{' '.join(map(str, dying))} trapped_overflow; true"
    result, report = trace(sandbox, "sh", "-c", script, options=["--fail-on", "critical"])
    assert (result.returncode, report["origin"]["basis"]) == (123, "trap")


@pytest.mark.parametrize("wrapper, status", [((), -signal.SIGFPE),
                                             (("sh", "-c", '"$@"; exit', "sh"), 136)])
def test_run_that_died_of_sigfpe_is_sick_without_origin_too(sandbox, dying, wrapper, status):
    result = sandbox.run(VECMOND, "stat", "--json", "-o", "-", "--", *wrapper, *dying,
                         "trapped_overflow")
    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (status, "sick")


@pytest.mark.slow
def test_lammps_that_aborts_over_two_atoms_in_one_place(sandbox):
    if not shutil.which("lmp"):
        pytest.skip("LAMMPS is not installed")
    (sandbox.folder / "in.twins").write_text("""
        lattice sc 0.7
        region all block 0 6 0 6 0 6
        create_box 1 all
        create_atoms 1 box
        create_atoms 1 single 3 3 3
        mass * 2
        pair_style lj/cut 2
        pair_coeff * * 1 1
        fix move all nve
        run 100000""")
    result, report = trace(sandbox, "lmp", "-log", "none", "-in", "in.twins")
    assert result.returncode == 1 and report["verdict"] != "healthy"
    assert report["origin"]["operation"] == "x / 0"
    assert "PairLJCut::compute" in report["origin"]["site"]["function"]


@pytest.mark.slow
def test_julia_that_blows_up_soon_after_its_costly_start_is_critical(sandbox):
    program = """function heat(steps, rate, field)
            for _ in 1:steps, i in 2:length(field) - 1
                field[i] += rate * (field[i - 1] - 2field[i] + field[i + 1]) * (1 + field[i]^2)
            end
        end
        field = rand(2000)
        for (seconds, rate) in ((1, 0.1), (3, 3.0))
            start = time()
            while time() < start + seconds heat(100, rate, field) end
        end"""
    julia = conda.environment("julia") / "bin/julia"
    for _ in range(5):
        report = trace(sandbox, julia, "-e", program)[1]
        assert ("nan", "critical") in {(each["kind"], each["severity"])
                                       for each in report["findings"]}
        assert report["origin"]["value"] == "inf"
