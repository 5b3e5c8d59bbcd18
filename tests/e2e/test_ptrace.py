"""The ptrace back end, which stops tasks and so has the most to prove harmless."""

import ctypes
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, WORKLOADS, libc, proc_status, wait_for
from sampler_driver import FAST, NOBODY, Driver

PTRACE = (*FAST, "sampler.backend=ptrace")
PATTERN = WORKLOADS / "pattern"
PTRACE_SEIZE = 0x4206


def state(process):
    return proc_status(process.pid)["State"][0]


def test_every_register_is_right_under_fork_exec_and_migration(sandbox):
    churners = [sandbox.start(PATTERN, "churn", 300) for _ in range(2)]
    report = Driver(sandbox, *PTRACE).until(lambda now: now.of()["right"] >= 1000)
    assert report.of()["wrong"] == 0
    assert all(each.poll() is None for each in churners)


def test_ordinary_user_gets_ptrace_for_a_target_and_never_without_one(sandbox):
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and yama.read_text() != "0\n":
        pytest.skip("Yama lets only an ancestor trace")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        pattern = sandbox.start(*NOBODY, shutil.copy(PATTERN, folder), "steady", 300)
        options = {"prefix": NOBODY, "program": shutil.copy(BUILD / "tests/sampler-driver", folder)}
        wait_for(lambda: proc_status(pattern.pid)["Name"] == "pattern")
        assert not Driver(sandbox, *FAST, **options).first["registers"]["up"]
        assert "cannot trace process 1" in Driver(
            sandbox, "target=1", *PTRACE, **options).first["registers"]["reason"]

        report = Driver(sandbox, f"target={pattern.inner_pid}", *FAST, **options).until(
            lambda now: now.of()["right"] >= 100)
    assert report["registers"]["backend"] == "ptrace"
    assert report["registers"]["reason"].startswith("bpf: ")
    assert report.of()["pattern"] >= 100, "the mapped file"


def test_sleeping_and_traced_processes_are_left_alone(sandbox):
    sleeper = sandbox.start("sleep", 300)
    traced = sandbox.start(WORKLOADS / "fploop", "healthy")
    wait_for(lambda: proc_status(sleeper.pid)["Name"] == "sleep" and state(sleeper) == "S"
             and proc_status(traced.pid)["Name"] == "fploop")
    assert libc.ptrace(PTRACE_SEIZE, ctypes.c_long(traced.pid), None, None) == 0
    switches = proc_status(sleeper.pid)["voluntary_ctxt_switches"]
    sandbox.start(PATTERN, "steady", 300)

    report = Driver(sandbox, *PTRACE).until(lambda now: now.of()["right"] >= 200)
    assert "fploop" not in report["commands"]
    assert proc_status(traced.pid)["TracerPid"] == str(os.getpid())
    assert proc_status(sleeper.pid)["voluntary_ctxt_switches"] == switches


def test_no_signal_is_lost_added_or_reordered(sandbox):
    driver = Driver(sandbox, *PTRACE)

    def run_once():
        assert sandbox.run(WORKLOADS / "unruly", "signals", 2).returncode == 0
        return driver.report().of("unruly")["user"] >= 200

    wait_for(run_once)


def test_job_control_works_as_ever(sandbox):
    pattern = sandbox.start(PATTERN, "steady", 300)
    driver = Driver(sandbox, *PTRACE)
    for _ in range(20):
        before = driver.report().of()["right"]
        wait_for(lambda: driver.report().of()["right"] > before, step=0.005)
        pattern.send_signal(signal.SIGSTOP)
        assert os.waitid(os.P_PID, pattern.pid, os.WSTOPPED).si_status == signal.SIGSTOP
        wait_for(lambda: state(pattern) == "T", step=0.005)
        pattern.send_signal(signal.SIGCONT)
    pattern.terminate()
    assert pattern.wait(60) == -signal.SIGTERM


def test_task_runs_on_when_the_tracer_is_killed_in_the_middle_of_a_stop(sandbox):
    pattern = sandbox.start(PATTERN, "steady", 300)
    tracer = Driver(sandbox, *PTRACE).process

    def freeze_in_a_stop():
        tracer.send_signal(signal.SIGCONT)
        wait_for(lambda: proc_status(pattern.pid)["TracerPid"] != "0", step=0.0001)
        tracer.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, tracer.pid, os.WSTOPPED)
        return state(pattern) == "t"

    wait_for(freeze_in_a_stop, step=0)
    tracer.kill()
    tracer.wait()
    wait_for(lambda: state(pattern) == "R" and proc_status(pattern.pid)["TracerPid"] == "0")
