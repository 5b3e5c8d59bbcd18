"""What survives a restart, and what a bad state directory does."""

import json
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from corpus import AVX, NUMERIC, ONE_THREAD
from harness import PYTHON, VECMOND, wait_for
from test_findings import FAST, start_loop, wait_for_finding, wait_for_samples

STORED = Path(__file__).with_name("stored")


def run_matmul(sandbox, kernels, script=NUMERIC):
    return sandbox.start(PYTHON, script, "matmul", stdout=subprocess.DEVNULL,
                         env={**ONE_THREAD, "OPENBLAS_CORETYPE": kernels})


@pytest.mark.skipif(not AVX, reason="needs AVX2")
def test_fallback_is_found_across_a_restart_but_not_in_another_script(sandbox):
    daemon = sandbox.daemon(*FAST)
    good = run_matmul(sandbox, "Haswell")
    wait_for_samples(daemon, good, 400)
    daemon.stop()
    good.kill()

    daemon = sandbox.daemon(*FAST)
    other = run_matmul(sandbox, "Prescott", shutil.copy(NUMERIC, sandbox.folder / "other.py"))
    slow = run_matmul(sandbox, "Prescott")
    finding = wait_for_finding(daemon, slow, kind="fallback", severity="warning")
    assert "openblas" in finding["site"]["object"] and "256" in finding["evidence"]["before"]
    wait_for_samples(daemon, other, daemon.process_of(slow.inner_pid)["samples"] + 100)
    assert daemon.findings(pid=other.inner_pid, kind="fallback") == []


def test_finding_keeps_its_id_and_start_across_a_restart(sandbox):
    daemon = sandbox.daemon(*FAST)
    lasting, brief = start_loop(sandbox, "nan"), start_loop(sandbox, "zero-by-zero")
    before = wait_for_finding(daemon, lasting, state="active")
    ended = wait_for_finding(daemon, brief, state="active")
    daemon.stop()
    brief.kill()

    daemon = sandbox.daemon(*FAST)
    after = wait_for_finding(daemon, lasting, state="active")
    assert (after["id"], after["first_seen"]) == (before["id"], before["first_seen"])
    assert wait_for_finding(daemon, brief, state="resolved")["site"] == ended["site"]


def test_damaged_state_is_set_aside_and_reported(sandbox):
    (sandbox.folder / "state").mkdir()
    (sandbox.folder / "state/state.json").write_text('{"format_version": 1, "basel')
    daemon = sandbox.daemon()
    assert "state.json.damaged-1" in daemon.log and "damaged" in daemon.body("/api/v1/status")
    daemon.stop()
    assert (daemon.state / "state.json.damaged-1").read_text() == '{"format_version": 1, "basel'
    assert json.loads((daemon.state / "state.json").read_text())["format_version"] == 1


@pytest.mark.parametrize("options, cause", [("ro", "Read-only"), ("size=4k", "No space")])
def test_state_directory_that_cannot_be_written_is_reported_and_retried(sandbox, options, cause):
    mount = f"mkdir state; mount -t tmpfs -o {options} none state; head -c 4096 /dev/zero >state/x"
    sandbox.run("sh", "-c", mount)
    daemon = sandbox.daemon(*FAST)
    loop = start_loop(sandbox, "nan")
    wait_for_finding(daemon, loop, state="active")
    loop.kill()
    assert daemon.log.count(cause) == 1 and cause in daemon.body("/api/v1/status")

    assert sandbox.run("mount", "-o", "remount,rw,size=10m", "state").returncode == 0
    wait_for(lambda: cause not in daemon.body("/api/v1/status"), "the state to be saved")
    assert json.loads(sandbox.run("cat", "state/state.json").stdout)["findings"]


def test_first_format_loads_whole(sandbox):
    stored = json.loads((STORED / "state-1.json").read_text())
    # Only the dates are brought forward, or all of it would have lapsed.
    seconds = int(time.time())
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
    for finding in stored["findings"]:
        finding.update(state="resolved", resolved=now, resolved_ns=f"{seconds}000000000")
    for baseline in stored["baselines"]:
        baseline["confirmed"] = now
    (sandbox.folder / "state").mkdir()
    (sandbox.folder / "state/state.json").write_text(json.dumps(stored))

    daemon = sandbox.daemon()
    for loaded, finding in zip(daemon.findings(), stored["findings"], strict=True):
        assert finding.items() <= loaded.items()
    daemon.stop()
    saved = json.loads((daemon.state / "state.json").read_text())
    assert saved["baselines"] == stored["baselines"] != []
    result = sandbox.run(VECMOND, "stat", "--baseline", STORED / "report-1.json", "--", "true")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("kills", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_kill_at_any_moment_leaves_state_that_loads(sandbox, kills):
    chance = random.Random(1)
    daemon = sandbox.daemon(*FAST)
    loop = start_loop(sandbox, "nan")
    finding = wait_for_finding(daemon, loop, state="active")
    daemon.stop()
    loop.kill()
    for _ in range(kills):
        daemon = sandbox.daemon("sampler.enabled=no")
        assert "State" not in daemon.log
        assert daemon.findings(id=finding["id"])
        # It saves as it stops, so this is when a kill can do harm.
        daemon.process.terminate()
        time.sleep(chance.expovariate(1 / 0.003))
        daemon.process.kill()
        daemon.process.wait()
    assert not list(daemon.state.glob("*damaged*"))
