"""The perf back end, on a pretended kernel that is fed with real registers."""

import platform

import pytest

from harness import BUILD, WORKLOADS, Sandbox, wait_for
from sampler_driver import FAST, Driver

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the ABI is x86-64's")
SETTINGS = (*FAST, "sampler.rate=199", "sampler.burst_rate=199", "counters.interval=100ms")
MODES = ("healthy", "small-integers", "nan", "inf", "denormal")


def findings_by_mode(folder, kernel):
    with Sandbox(folder) as sandbox:
        daemon = sandbox.daemon(*SETTINGS, program=BUILD / "tests/vecmond-simd",
                                env={"VECMOND_TEST_SIMD": kernel} if kernel else {})
        modes = {sandbox.start(WORKLOADS / "fploop", mode).inner_pid: mode for mode in MODES}
        wait_for(lambda: all((daemon.process_of(pid) or {}).get("samples", 0) >= 150
                             for pid in modes), "the samples")
        wait_for(lambda: len(daemon.findings()) >= 3, "the findings")
        assert daemon.source("registers")["backend"] == ("perf" if kernel else "bpf")
        return {(modes[each["pid"]], each["kind"], each["site"]["object"],
                 each["site"]["instruction"].split()[0], each["evidence"]["element"])
                for each in daemon.findings()}


@pytest.fixture(scope="module")
def through_bpf(tmp_path_factory):
    return findings_by_mode(tmp_path_factory.mktemp("bpf"), None)


@pytest.mark.parametrize("kernel", ["merged", "v6", "legacy"])
def test_records_give_the_same_findings_as_bpf(tmp_path, through_bpf, kernel):
    assert {each[:2] for each in through_bpf} == {(mode, mode) for mode in MODES[2:]}
    assert findings_by_mode(tmp_path, kernel) == through_bpf


@pytest.mark.parametrize("kernel", ["merged", "v6"])
def test_widest_registers_arrive_whole(sandbox, kernel):
    def shapes(**options):
        driver = Driver(sandbox, *SETTINGS, **options)
        report = driver.until(lambda now: now.of()["right"] >= 50)
        driver.finish()
        assert report.of()["wrong"] == 0
        return set(report["commands"]["pattern"]["shapes"])

    sandbox.start(WORKLOADS / "pattern", "steady", 300)
    assert shapes(env={"VECMOND_TEST_SIMD": kernel}) == shapes()


@pytest.mark.parametrize("kernel, reason", [("silent", "no record arrived"),
                                            ("garbled", "the first record did not decode")])
def test_kernel_that_does_not_keep_its_word_is_given_up(sandbox, kernel, reason):
    status = Driver(sandbox, env={"VECMOND_TEST_SIMD": kernel}).first["registers"]
    assert not status["up"] and status["reason"].startswith(f"perf: {reason}")


def test_auto_takes_bpf_and_says_why_not_the_others(sandbox):
    status = Driver(sandbox).first["registers"]
    assert status["backend"] == "bpf"
    assert "perf" in status["reason"] and "ptrace" in status["reason"]
