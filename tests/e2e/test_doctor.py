"""vecmond doctor, on this machine and on scripted ones. tests/guests has it at paranoid level 3."""

import json
import re
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from harness import SCRIPTED, VECMOND
from scripted_host import ScriptedHost

NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
ROUNDS = 2_000_000


def doctor(sandbox, *arguments, program=(VECMOND,), listen="127.0.0.1:0", **options):
    return sandbox.run(*program, "doctor", "--config", "/dev/null", "--listen", listen, *arguments,
                       **options)


def diagnose(sandbox, *arguments, **options):
    result = doctor(sandbox, "--json", *arguments, **options)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    for key in "sources", "stat_sources":
        report[key] = {source["name"]: source for source in report[key]}
    return report


@pytest.fixture
def public_vecmond():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield shutil.copy(VECMOND, folder)


def test_as_root_it_catches_its_own_nan_loop(sandbox):
    report = diagnose(sandbox)
    assert report["ok"] and report["listen"]["up"]
    assert report["sources"]["registers"]["up"] and report["stat_sources"]["registers"]["up"]
    assert report["proof"]["caught"] and "mul" in report["proof"]["instruction"]
    counters = report["sources"]["counters"]
    assert counters["up"] or ("no PMU" in counters["reason"] and "pmu=on" in counters["remedy"])
    assert "vecmond-doctor" not in sandbox.run("sh", "-c", "cat /proc/[0-9]*/comm").stdout


def test_text_leads_with_what_works(sandbox):
    result = doctor(sandbox)
    assert re.search(r"registers +works \(\w+\)", result.stdout)
    assert "caught a test loop's NaNs" in result.stdout
    assert result.stdout.startswith("The daemon can find faults")
    assert "`vecmond stat` works" in result.stdout.splitlines()[1]


def test_running_daemon_is_no_fault(sandbox):
    daemon = sandbox.daemon()
    result = doctor(sandbox, listen=daemon.address)
    assert result.returncode == 0 and "DOES NOT WORK" not in result.stdout
    assert re.search(rf"listen +works\n.*running.*pid {daemon.process.inner_pid}\b", result.stdout)


def test_user_is_told_first_that_stat_works(sandbox, public_vecmond):
    if PARANOID < 1:
        pytest.skip("this kernel lets anyone watch a CPU")
    result = doctor(sandbox, program=(*NOBODY, public_vecmond), listen=sandbox.daemon().address)
    assert result.returncode == 0 and "DOES NOT WORK" not in result.stdout
    assert result.stdout.startswith("`vecmond stat` works")
    assert "sudo vecmond doctor" in result.stdout


def test_as_a_user_the_daemon_lacks_a_privilege_and_stat_still_samples(sandbox, public_vecmond):
    if PARANOID < 1:
        pytest.skip("this kernel lets anyone watch a CPU")
    report = diagnose(sandbox, program=(*NOBODY, public_vecmond))
    cause = "lacks CAP_PERFMON" if PARANOID <= 2 else f"perf_event_paranoid is {PARANOID}"

    assert report["ok"] and report["uid"] == 65534
    for source in report["sources"].values():
        assert not source["up"] and cause in source["reason"] and "as root" in source["remedy"]
    assert report["stat_sources"]["registers"]["backend"] == "ptrace" and report["proof"]["caught"]


def test_missing_btf_is_named(sandbox):
    hide = ("sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh", VECMOND)
    report = diagnose(sandbox, "--set", "sampler.backend=bpf", program=hide)
    registers = report["sources"]["registers"]
    assert not registers["up"] and not report["ok"]
    assert "BTF" in registers["reason"] and "CONFIG_DEBUG_INFO_BTF" in registers["remedy"]


def test_port_in_use_is_named(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        listen = diagnose(sandbox, listen=address)["listen"]
    assert not listen["up"] and address in listen["reason"] and "ss -ltnp" in listen["remedy"]


def test_bad_configuration_exits_2(sandbox):
    result = doctor(sandbox, "--set", "counters.events=nonsense")
    assert result.returncode == 2 and "nonsense" in result.stderr


def scripted(tmp_path, microarch, *rules, files=()):
    host = ScriptedHost(tmp_path / "host", microarch, cpus=1)
    host.script(*rules)
    for path, text in files:
        host.write(path, text)
    return {"program": (SCRIPTED,), "env": {**host.env, "VECMOND_TEST_PROCESSES": "1",
                                            "VECMOND_TEST_SICK": "1"}}


@pytest.mark.parametrize("microarch, rule, cause, remedy", [
    ("unknown", "", "unknown CPU", "add a table"),
    ("amdzen3", "held=6", "others hold the hardware counters", "nmi_watchdog=0"),
    ("amdzen3", "open=EPERM", "lockdown", "lockdown=integrity"),
    ("amdzen3", "type=4 count=0", "withheld as implausible", "hypervisor"),
])
def test_each_counter_fault_has_its_cause(sandbox, tmp_path, microarch, rule, cause, remedy):
    lockdown = ("sys/kernel/security/lockdown", "none integrity [confidentiality]")
    report = diagnose(sandbox, **scripted(tmp_path, microarch, rule, files=[lockdown]))
    counters = report["sources"]["counters"]
    assert cause in counters["reason"] and remedy in counters["remedy"]


def test_known_loops_show_which_counter_is_wrong(sandbox, tmp_path):
    """Each round of a loop is one instruction. Here 128-bit singles are counted twice."""
    options = scripted(tmp_path, "skylake", f"on=self count={ROUNDS}",
                       f"on=self config=0x8c7 count={2 * ROUNDS}")
    report = diagnose(sandbox, **options)
    checks = {(check["precision"], check["width"]): check
              for check in report["checks"] if check["event"] == "flops"}

    assert not report["ok"]
    assert [split for split, check in checks.items() if not check["passed"]] == [("f32", "128")]
    assert checks["f64", "128"]["expected"] == checks["f64", "128"]["counted"] == 2 * ROUNDS
    text = doctor(sandbox, **options).stdout
    assert re.search(r"flops f32 128 .* 8000000 +16000000  DIFFERS", text)
