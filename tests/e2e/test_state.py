"""What survives a restart, and what a bad state directory does."""

import calendar
import contextlib
import ctypes
import json
import os
import random
import re
import select
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from clients import PROFILE
from corpus import AVX, NUMERIC, ONE_THREAD
from harness import PYTHON, VECMOND, WORKLOADS, libc, proc_status, wait_for
from test_findings import FAST, start_loop, wait_for_finding, wait_for_samples

STORED = Path(__file__).with_name("stored")
TIME = "%Y-%m-%dT%H:%M:%SZ"


def put_state(sandbox, name, text):
    (sandbox.folder / "state").mkdir(exist_ok=True)
    (sandbox.folder / "state" / name).write_text(text)


def state_ok(daemon):
    return daemon.metrics().one("vecmond_state_ok") == 1


def first_format():
    """Only the dates are brought forward, or all of it would have lapsed."""
    stored = json.loads((STORED / "state-1.json").read_text())
    seconds = int(time.time())
    now = time.strftime(TIME, time.gmtime(seconds))
    for finding in stored["findings"]:
        finding.update(state="resolved", resolved=now, resolved_ns=f"{seconds}000000000")
    for baseline in stored["baselines"]:
        baseline["confirmed"] = now
    return stored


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
    assert not any(each["evidence"].get("before")
                   for each in daemon.findings(pid=other.inner_pid, kind="fallback"))


def test_finding_keeps_its_id_and_start_across_a_restart(sandbox):
    daemon = sandbox.daemon(*FAST)
    lasting, brief = start_loop(sandbox, "nan"), start_loop(sandbox, "inf")
    before = wait_for_finding(daemon, lasting, state="active")
    ended = wait_for_finding(daemon, brief, state="active")
    daemon.stop()
    brief.kill()

    daemon = sandbox.daemon(*FAST)
    after = wait_for_finding(daemon, lasting, state="active")
    assert (after["id"], after["first_seen"]) == (before["id"], before["first_seen"])
    assert wait_for_finding(daemon, brief, state="resolved")["site"] == ended["site"]


def test_damaged_state_is_set_aside_and_reported(sandbox):
    put_state(sandbox, "state.json", '{"format_version": 1, "basel')
    daemon = sandbox.daemon()
    assert "state.json.damaged-1" in daemon.log and "damaged" in daemon.body("/api/v1/status")
    wait_for(lambda: state_ok(daemon), "the next good save")
    daemon.stop()
    assert (daemon.state / "state.json.damaged-1").read_text() == '{"format_version": 1, "basel'
    assert json.loads((daemon.state / "state.json").read_text())["format_version"] == 1


@pytest.mark.parametrize("options, cause, remedy", [("ro", "Read-only", "write the directory"),
                                                    ("size=4k", "No space", "free some space")])
def test_directory_that_cannot_be_written_is_reported_and_retried(sandbox, options, cause, remedy):
    mount = f"mkdir state; mount -t tmpfs -o {options} none state; head -c 4096 /dev/zero >state/x"
    sandbox.run("sh", "-c", mount)
    daemon = sandbox.daemon(*FAST)
    loop = start_loop(sandbox, "nan")
    wait_for_finding(daemon, loop, state="active")
    loop.kill()
    assert daemon.log.count(cause) == 1 and cause in daemon.body("/api/v1/status")
    assert remedy in daemon.api("status")["state"]["remedy"]

    assert sandbox.run("mount", "-o", "remount,rw,size=10m", "state").returncode == 0
    wait_for(lambda: cause not in daemon.body("/api/v1/status"), "the state to be saved")
    assert json.loads(sandbox.run("cat", "state/state.json").stdout)["findings"]


def assert_holds(loaded, stored):
    """Later releases may add members, at any depth."""
    if isinstance(stored, dict):
        for key in stored:
            assert_holds(loaded[key], stored[key])
    elif isinstance(stored, list):
        for pair in zip(loaded, stored, strict=True):
            assert_holds(*pair)
    else:
        assert loaded == stored


def test_first_format_loads_whole(sandbox):
    stored = first_format()
    put_state(sandbox, "state.json", json.dumps(stored))
    daemon = sandbox.daemon()
    for loaded, finding in zip(daemon.findings(), stored["findings"], strict=True):
        del finding["silence_section"]  # It is made from the rest, and not read.
        assert_holds(loaded, finding)
    daemon.stop()
    saved = json.loads((daemon.state / "state.json").read_text())
    assert saved["baselines"] == stored["baselines"] != []
    result = sandbox.run(VECMOND, "stat", "--baseline", STORED / "report-1.json", "--", "true")
    assert result.returncode == 0, result.stderr


def test_first_format_of_the_history_loads_whole(sandbox):
    def seconds(text):
        return calendar.timegm(time.strptime(text, TIME))

    text = (STORED / "history-1.json").read_text()
    shift = int(time.time()) - 60 - seconds(json.loads(text)["points"][-1]["time"])
    text = re.sub(r"[\d-]{10}T[\d:]{8}Z",
                  lambda date: time.strftime(TIME, time.gmtime(seconds(date[0]) + shift)), text)
    put_state(sandbox, "history.json", text)

    stored, loaded = json.loads(text), sandbox.daemon().api("history")
    for key in "points", "starts", "findings":
        assert 0 < len(stored[key]) <= len(loaded[key])
        for before, after in zip(stored[key], loaded[key]):
            assert before.items() <= after.items()


@pytest.mark.parametrize("version, words, kept", [(1, "cannot read 1 of the records", "original"),
                                                  (2, "from a later release", "later")])
def test_unknown_kind_costs_nothing_else(sandbox, version, words, kept):
    stored = first_format()
    known = stored["findings"][0]
    stored["findings"].insert(0, {**known, "id": "1" * 16, "kind": "yet-to-come"})
    text = json.dumps({**stored, "format_version": version})
    put_state(sandbox, "state.json", text)

    daemon = sandbox.daemon()
    assert daemon.findings(id=known["id"])
    assert words in daemon.log and "damaged" not in daemon.log and "delete" not in daemon.log
    daemon.stop()
    assert json.loads((daemon.state / "state.json").read_text())["baselines"] == stored["baselines"]
    assert (daemon.state / f"state.json.{kept}-1").read_text() == text


def test_huge_file_is_refused_in_little_memory(sandbox):
    zeros = "0," * (15 << 20)
    put_state(sandbox, "state.json", f'{{"format_version":1,"baselines":[{zeros}0]}}')
    daemon = sandbox.daemon("sampler.enabled=no")
    assert "values, more than vecmond writes" in daemon.log
    assert int(proc_status(daemon.process.pid)["VmHWM"].split()[0]) < 25 * 1024


def test_second_daemon_says_that_it_cannot_store_and_later_takes_over(sandbox):
    first = sandbox.daemon(*FAST)
    second = sandbox.daemon("sampler.enabled=no")
    assert "another vecmond uses it" in second.log and not state_ok(second)
    loop = start_loop(sandbox, "nan")
    finding = wait_for_finding(first, loop, state="active")
    assert state_ok(first)
    first.stop()
    loop.kill()

    wait_for(lambda: state_ok(second) and second.findings(id=finding["id"]), "the takeover")
    second.stop()
    assert sandbox.daemon("sampler.enabled=no").findings(id=finding["id"])


@pytest.mark.slow
def test_crash_loses_at_most_a_minute(sandbox):
    daemon = sandbox.daemon()
    loop = start_loop(sandbox, "nan")
    wait_for_finding(daemon, loop, state="active")
    wait_for(lambda: len(daemon.api("history")["points"]) >= 9, "90 s of history", 200, step=1)
    [before], points = daemon.findings(kind="nan"), daemon.api("history")["points"]
    daemon.process.kill()
    daemon.process.wait()
    loop.kill()

    daemon = sandbox.daemon()
    [after] = daemon.findings(kind="nan")
    assert int(before["last_seen_ns"]) - int(after["last_seen_ns"]) <= 60e9
    assert daemon.api("history")["points"][:len(points) - 5] == points[:-5]


@contextlib.contextmanager
def hanging_disk(folder):
    """Makes each open of a file in the folder hang. Yields a test of whether one does."""
    class_content, mark_add, open_perm, on_child = 4, 1, 0x10000, 0x8000000
    group = libc.fanotify_init(class_content | 1, os.O_RDONLY)  # 1 is FAN_CLOEXEC.
    if group < 0 or libc.fanotify_mark(group, mark_add, ctypes.c_uint64(open_perm | on_child), -1,
                                       bytes(folder)) < 0:
        pytest.skip("needs fanotify's permission events")
    try:
        yield lambda: select.select([group], [], [], 0)[0]
    finally:
        os.close(group)


def test_disk_that_hangs_holds_up_nothing_and_is_reported(sandbox):
    daemon = sandbox.daemon(*FAST)
    with hanging_disk(daemon.state) as hangs:
        wait_for(hangs, "a save")
        loop = start_loop(sandbox, "nan")
        finding = wait_for_finding(daemon, loop, state="active")
        loop.kill()
        assert daemon.reload()
        wait_for(lambda: not state_ok(daemon), "the report")
        assert "does not answer" in daemon.log
    wait_for(lambda: state_ok(daemon), "the recovery")
    daemon.stop()
    assert finding["id"] in (daemon.state / "state.json").read_text()


@pytest.mark.slow
def test_disk_that_hangs_holds_up_neither_start_nor_stop(sandbox):
    stored = json.dumps(first_format())
    put_state(sandbox, "state.json", stored)
    with hanging_disk(sandbox.folder / "state"):
        daemon = sandbox.daemon("sampler.enabled=no")
        assert daemon.findings() == []
        daemon.stop()
    assert "not saved" in daemon.log and (daemon.state / "state.json").read_text() == stored


@pytest.mark.parametrize("kills", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_kill_at_any_moment_leaves_state_that_loads(node, kills):
    chance, sandbox = random.Random(1), node.sandbox
    daemon = sandbox.daemon(*FAST)
    loop = sandbox.start(*node.entering("slurmstepd.scope/job_81"), WORKLOADS / "fploop", "nan")
    wait_for(lambda: wait_for_finding(daemon, loop, state="active")["stack"], "a stack")
    wait_for(lambda: daemon.api("jobs")["jobs"][0]["verdict"] == "sick", "a sick job")
    daemon.stop()
    loop.kill()
    daemon = sandbox.daemon("sampler.enabled=no")
    [finding] = daemon.findings(kind="nan")
    daemon.stop()
    for _ in range(kills):
        daemon = sandbox.daemon("sampler.enabled=no")
        assert "State" not in daemon.log
        assert finding["stack"] and daemon.findings(id=finding["id"], stack=finding["stack"])
        assert [job["verdict"] for job in daemon.api("jobs")["jobs"]] == ["sick"]
        assert daemon.get(PROFILE)[0] == 200
        # It saves as it stops, so this is when a kill can do harm.
        daemon.process.terminate()
        time.sleep(chance.expovariate(1 / 0.003))
        daemon.process.kill()
        daemon.process.wait()
    assert not list(daemon.state.glob("*damaged*"))
