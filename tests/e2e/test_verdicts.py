"""Work that is easy to misjudge, at a high rate and, in the slow run, at the defaults.
Missing data, masks and solvers in real libraries are in the corpus."""

import os
import signal
import subprocess
import sysconfig

import pytest

from corpus import AVX, NUMERIC, ONE_THREAD, X86, build_libraries
from harness import PYTHON, VECMOND, WORKLOADS, wait_for

VERDICTS = WORKLOADS / "verdicts"
FAST = ["sampler.rate=199", "sampler.burst_rate=997", "sampler.budget=25%",
        "counters.interval=100ms", "findings.resolve_after=2s"]
needs_x86 = pytest.mark.skipif(not X86, reason="needs x86-64")


@pytest.fixture(params=[pytest.param(FAST, id="fast"),
                        pytest.param([], id="defaults", marks=pytest.mark.slow)])
def daemon(sandbox, request):
    return sandbox.daemon(*request.param)


def start(sandbox, *arguments, program=(VERDICTS,), **options):
    job = sandbox.start(*program, *arguments, stdout=subprocess.PIPE, **options)
    job.stdout.readline()
    return job


def the_finding(daemon, **wanted):
    [finding] = wait_for(lambda: daemon.findings(**wanted), f"a finding with {wanted}")
    return finding


def wait_until_healthy(daemon, job):
    wait_for(lambda: (daemon.process_of(job.inner_pid) or {}).get("verdict") == "healthy",
             "the verdict")
    assert [each for each in daemon.findings() if each["severity"] != "info"] == []


@pytest.mark.parametrize("case, severity", [
    ("third", "warning"), ("audio", "critical"),
    *(pytest.param(case, "critical", marks=needs_x86)
      for case in ("long-double", "no-emms", "in-memory"))])
def test_nans_are_found_wherever_they_are_computed(sandbox, daemon, case, severity):
    if case == "third" and not X86:
        pytest.skip("only x86 marks the NaNs that it makes")
    job = start(sandbox, case)
    assert the_finding(daemon, kind="nan", severity=severity)["pid"] == job.inner_pid
    assert "vecmond stat --origin -- COMMAND" in the_finding(daemon, kind="nan")["advice"]


@pytest.mark.parametrize("case", [["brief-workers"], ["crowd", 20],
                                  pytest.param(["crowd", 200], marks=pytest.mark.slow)], ids=str)
def test_sick_workers_are_one_finding_that_counts_them(sandbox, daemon, case):
    start(sandbox, *case)
    the_finding(daemon, kind="nan", severity="critical")
    wait_for(lambda: the_finding(daemon, state="active")["processes"] >= 5, "more workers")
    finding = the_finding(daemon, kind="nan", state="active")
    assert f"in {finding['processes']} processes" in finding["summary"]
    assert daemon.metrics().sum("vecmond_findings_total", kind="nan", severity="critical") == 1


@pytest.mark.slow
def test_one_sick_thread_among_250_is_never_called_healthy(sandbox, daemon):
    job = start(sandbox, "threads", 250)

    def judged():
        record = daemon.process_of(job.inner_pid) or {"verdict": "unknown", "samples": 0}
        assert record["verdict"] != "healthy"
        return record["verdict"] == "sick" or record["samples"] > 240
    wait_for(judged, "enough samples")


def test_stat_fails_a_pool_in_which_one_task_of_eight_is_sick(sandbox):
    result = sandbox.run(VECMOND, "stat", "--fail-on", "warning", "--", VERDICTS, "pool")
    assert result.returncode == 123, result.stderr


def test_log_of_zero_as_a_forbidden_move_is_info(sandbox, daemon):
    job = start(sandbox, "best-path")
    assert "masks" in the_finding(daemon, kind="inf")["summary"]
    wait_until_healthy(daemon, job)


@needs_x86
def test_program_that_turns_on_flushing_late_is_info(sandbox, daemon):
    job = start(sandbox, "then-flush")
    wait_until_healthy(daemon, job)
    job.send_signal(signal.SIGUSR1)
    wait_for(lambda: the_finding(daemon, kind="fp-mode")["evidence"]["hits"] > 20)
    samples = daemon.process_of(job.inner_pid)["samples"]
    wait_for(lambda: daemon.process_of(job.inner_pid)["samples"] > min(2 * samples, 400))
    wait_until_healthy(daemon, job)


def test_deleted_fast_math_library_is_blamed_by_name(sandbox, daemon):
    build_libraries(sandbox.folder)
    start(sandbox, "deleted-library")
    site = the_finding(daemon, kind="fp-mode", severity="warning")["site"]
    assert "libfastmath.so" in site["object"] and site["symbol"] == "set_fast_math"


def test_mode_names_the_executable_and_ends_with_an_exec_that_no_sample_shows(sandbox, daemon):
    job = start(sandbox, "rounding")
    finding = the_finding(daemon, kind="fp-mode")
    assert finding["executable"] == finding["site"]["object"] == os.path.realpath(VERDICTS)
    job.send_signal(signal.SIGUSR1)
    assert the_finding(daemon, state="resolved")["outcome"] == "ended"


def test_job_that_sleeps_after_its_nans_or_is_silenced_is_not_healthy(sandbox, daemon):
    job = start(sandbox, "then-sleep")
    the_finding(daemon, severity="critical")
    assert daemon.reload("[silence all]\nkind = nan")
    the_finding(daemon, state="silenced")
    assert daemon.process_of(job.inner_pid)["verdict"] == "unknown"
    job.send_signal(signal.SIGUSR1)
    assert the_finding(daemon, state="resolved")["outcome"] == "unobserved"
    assert daemon.process_of(job.inner_pid)["verdict"] == "unknown"


def test_renamed_job_has_one_name_and_stays_listed_when_it_ends_sick(sandbox, daemon):
    job = start(sandbox, "then-rename")
    the_finding(daemon, severity="critical")
    job.send_signal(signal.SIGUSR1)
    the_finding(daemon, command="renamed")
    job.kill()
    assert the_finding(daemon, state="resolved")["outcome"] == "ended"
    record = daemon.process_of(job.inner_pid)
    assert (record["command"], record["verdict"], record["exited"]) == ("renamed", "sick", True)


def test_finding_is_unobserved_once_sampling_is_off(sandbox, daemon):
    start(sandbox, "spoiled")
    the_finding(daemon, severity="critical")
    assert daemon.reload("[sampler]\nenabled = no")
    assert the_finding(daemon, state="resolved")["outcome"] == "unobserved"


@pytest.mark.skipif(not AVX, reason="needs AVX2")
def test_reference_blas_is_a_fallback_but_not_from_another_users_run(sandbox, daemon, request):
    libraries = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
    slow = {**ONE_THREAD, "LD_LIBRARY_PATH": f"{libraries}/blas:{libraries}/lapack"}
    # The other user may be unable to reach the source tree.
    code = [PYTHON, "-c", NUMERIC.read_text()]

    job = start(sandbox, "matmul", program=code, env=ONE_THREAD)
    wait_until_healthy(daemon, job)
    job.kill()

    # Its library earns it a warning too, but not by a comparison.
    job = start(sandbox, "matmul", program=["setpriv", "--reuid=60001", *code], env=slow)
    wait_for(lambda: (daemon.process_of(job.inner_pid) or {"samples": 0})["samples"] > 150)
    job.kill()
    assert all(each["evidence"]["rule"] == "slow-library" and not each["evidence"].get("before")
               for each in daemon.findings(kind="fallback"))

    start(sandbox, "matmul", program=code, env=slow)
    [evidence] = wait_for(lambda: [each["evidence"] for each in daemon.findings(kind="fallback")
                                   if each["evidence"].get("before")], "the fallback")
    assert "libopenblas" in evidence["before"]
    # The rule on slow libraries takes over after 10 CPU seconds, and keeps the comparison. At a
    # high rate the comparison is done within one. At the defaults either can come first.
    assert evidence["rule"] == "lost" or request.node.callspec.id == "defaults"
    assert ("libblas" if evidence["rule"] == "lost" else "BLAS") in evidence["after"]
