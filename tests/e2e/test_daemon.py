"""Starting, reloading and stopping, in good surroundings and bad ones."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import VECMOND, WORKLOADS, Sandbox, proc_status, wait_for
from test_stat import AS_NOBODY

CAPABILITIES = {"dac_read_search": 2, "kill": 5, "setgid": 6, "setuid": 7, "sys_ptrace": 19,
                "sys_nice": 23, "perfmon": 38, "bpf": 39, "checkpoint_restore": 40}
CAP_SYS_ADMIN = 21


def clock_seconds(daemon):
    return daemon.metrics().sum("vecmond_cpu_clock_seconds_total")


@pytest.mark.parametrize("command", ["", "check", "doctor", "list", "stat", "top"])
def test_help_and_version_work_everywhere(command):
    def output(option):
        return subprocess.check_output([VECMOND, *command.split(), option], text=True)

    assert output("--help").startswith(f"Usage: vecmond {command}")
    assert output("--version").startswith("vecmond 1.")


@pytest.mark.parametrize("arguments, message", [
    (["--lisen", ":1"], "--lisen"),
    (["stats"], "unknown command stats"),
    (["--set"], "needs a value"),
    (["--set", "counters.intervall=1s"], "interval"),
    (["--config.file", "/no/such.conf"], "/no/such.conf"),
])
def test_bad_usage_exits_2(sandbox, arguments, message):
    result = sandbox.run(VECMOND, "--listen", "127.0.0.1:0", *arguments)
    assert result.returncode == 2 and message in result.stderr


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_signal_stops_both_processes_cleanly(sandbox, ending):
    daemon = sandbox.daemon()
    server = daemon.server_pid
    assert daemon.api("status")["scope"] == "namespace" and "PID namespace" in daemon.log
    daemon.process.send_signal(ending)
    assert daemon.process.wait(60) == 0
    assert not Path(f"/proc/{server}").exists()


def test_collector_keeps_only_the_capabilities_that_it_needs(sandbox):
    daemon = sandbox.daemon(prefix=["prlimit", "--nofile=256:4096"])
    wanted = sum(1 << bit for bit in CAPABILITIES.values())
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        wanted |= 1 << CAP_SYS_ADMIN
    for task in os.listdir(f"/proc/{daemon.process.pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # One that saved state.
            assert int(proc_status(task)["CapPrm"], 16) == wanted
    limits = Path(f"/proc/{daemon.process.pid}/limits").read_text().split("\n")
    assert [line.split()[-3] for line in limits if "open files" in line or "core" in line] == [
        "0", "4096"]
    assert daemon.source("registers")["up"]


def test_refused_reload_keeps_the_old_settings_and_totals_survive(sandbox):
    daemon = sandbox.daemon(config="[counters]\ninterval = 100ms")
    sandbox.start(WORKLOADS / "fploop", "healthy", stdout=subprocess.DEVNULL)
    wait_for(lambda: daemon.metrics().sum("vecmond_register_samples_total") > 5)

    before = daemon.metrics()
    assert not daemon.reload("[counters]\ndetail = host\nintervall = 1s")
    assert "vecmond.conf:3" in daemon.log
    refused = daemon.metrics()
    assert refused.one("vecmond_config_last_reload_successful") == 0
    assert refused.select("vecmond_cpu_clock_seconds_total", cpu=0)

    assert daemon.reload("[counters]\ndetail = host\n[sampler]\nrate = 23")
    after = daemon.metrics()
    assert after.one("vecmond_config_last_reload_successful") == 1
    for name in ("vecmond_cpu_clock_seconds_total", "vecmond_register_samples_total"):
        assert after.one(name) >= before.sum(name) > 0


def test_ordinary_user_is_served_and_told_what_is_missing():
    with tempfile.TemporaryDirectory() as folder, Sandbox(folder) as sandbox:
        os.chmod(folder, 0o755)
        daemon = sandbox.daemon(program=shutil.copy(VECMOND, folder), prefix=AS_NOBODY)
        registers = daemon.source("registers")
        assert not registers["up"] and "CAP_" in registers["reason"] + registers["remedy"]
        assert daemon.metrics().sum("vecmond_source_up") == 0
        assert "cannot write" in daemon.log


def test_root_without_capabilities_is_served(sandbox):
    daemon = sandbox.daemon(prefix=["setpriv", "--bounding-set=-all", "--inh-caps=-all"])
    assert not daemon.source("registers")["up"] and "CAP_SETUID" in daemon.log


def test_kernel_without_btf_is_named_and_counting_goes_on(sandbox):
    assert sandbox.run("mount", "-t", "tmpfs", "none", "/sys/kernel/btf").returncode == 0
    daemon = sandbox.daemon("counters.interval=100ms", "sampler.backend=bpf")
    registers = daemon.source("registers")
    assert not registers["up"] and "BTF" in registers["reason"]
    wait_for(lambda: clock_seconds(daemon) > 0)


# The daemon needs 21 to start at all: its loop, its sockets, and one for each queue of work.
@pytest.mark.parametrize("limit", range(21, 46))
def test_too_few_descriptors_stop_sources_but_not_the_serving(sandbox, limit):
    daemon = sandbox.daemon("counters.interval=100ms", prefix=["prlimit", f"--nofile={limit}"])
    then = daemon.api("status")["time"]
    wait_for(lambda: daemon.api("status")["time"] != then, "a new snapshot")
    registers = daemon.source("registers")
    assert registers["up"] or "limit" in registers["remedy"].lower()


def test_systemd_hears_of_readiness_reloads_and_health(sandbox):
    def hear(text):
        return wait_for(lambda: text in (message := systemd.recv(4096).decode()) and message, text,
                        step=0)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(sandbox.folder / "notify"))
        systemd.settimeout(60)
        daemon = sandbox.daemon(env={"NOTIFY_SOCKET": str(sandbox.folder / "notify"),
                                     "WATCHDOG_USEC": "1000000"})
        assert "sampling registers" in hear("STATUS=")
        hear("READY=1")
        hear("WATCHDOG=1")
        sandbox.start(WORKLOADS / "fploop", "nan", stdout=subprocess.DEVNULL)
        assert "fploop" not in hear("1 active finding: nan in ")  # Every user can read it.
        daemon.config.write_text("nonsense")
        daemon.process.send_signal(signal.SIGHUP)
        assert "MONOTONIC_USEC=" in hear("RELOADING=1")
        hear("reload was refused")
        hear("READY=1")
        daemon.process.terminate()
        hear("STOPPING=1")


def test_debug_level_tells_what_is_seen_and_saved(sandbox):
    daemon = sandbox.daemon()
    assert "debug" not in daemon.log.replace(str(sandbox.folder), "")
    assert daemon.reload("[log]\nlevel = debug\n")
    busy = sandbox.start("sha256sum", "/dev/zero")
    for words in ("debug: Settings: counters every 1 s", "debug: State: saving",
                  f"debug: Process {busy.inner_pid} (sha256sum"):
        wait_for(lambda: words in daemon.log, words)
