"""Opportunities and slow libraries, in real programs."""

import os
import time

import pytest

import conda
from corpus import AVX, ONE_THREAD, X86
from harness import PYTHON, wait_for
from speed_programs import LOOPS, build, reference_blas, stat_report

pytestmark = pytest.mark.skipif(not X86, reason="the programs' flags are for x86-64")
needs_avx2 = pytest.mark.skipif(not AVX, reason="needs AVX2")

FAST = ["sampler.rate=151", "sampler.budget=20%"]
PRESCOTT = {"OPENBLAS_CORETYPE": "Prescott"}
# Takes a statement, CPU seconds, and how much other work to do for each second in the statement.
NUMPY = [PYTHON, "-c", """
import numpy, sys
from time import process_time as now
a, end = numpy.random.rand(150, 150), now() + float(sys.argv[2])
while (began := now()) < end:
    exec(sys.argv[1])
    pause = now() + float(sys.argv[3]) * (now() - began)
    while now() < pause: sum(range(10000))
"""]


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    return build(tmp_path_factory.mktemp("loops"), dict.fromkeys(LOOPS))


def opportunities(sandbox, *command, **how):
    options = [word for each in FAST for word in ("--set", each)]
    return stat_report(sandbox, *command, options=options, **how)["opportunities"]


def cpu_seconds(process):
    return time.clock_gettime(~process.pid << 3 | 2)


@pytest.mark.parametrize("loop, reason, flag", [
    ("poly", "scalar", "-O3"), pytest.param("narrow", "narrow", "-march=", marks=needs_avx2),
    ("extended", "x87", "long double"), ("debug", "unoptimised", "-O2")])
def test_each_kind_of_slow_loop_is_named(sandbox, loops, loop, reason, flag):
    [found] = opportunities(sandbox, loops, loop, "0.6s")
    assert (found["reason"], found["function"], found["object"]) == (reason, loop, str(loops))
    assert found["time_share"] > 0.6 and found["gain_at_most"] > 1.5 and flag in found["advice"]


@pytest.mark.parametrize("loop, bound, words", [
    ("pairs", "branches", "indexed stores"), ("smooth", "dependency", "the one before"),
    ("prefix", "dependency", "the one before"),
    pytest.param("triad", "memory", "waits for memory", marks=pytest.mark.slow)])
def test_a_loop_that_flags_cannot_help_is_promised_nothing(sandbox, loops, loop, bound, words):
    found = opportunities(sandbox, loops, loop, "1.5s")[0]
    assert (found["function"], found["bound"], found["gain_likely"]) == (loop, bound, 1)
    assert words in found["advice"] and "-O3" not in found["advice"]


def test_the_loop_that_waits_for_memory_gets_flags_where_its_data_is_in_cache(sandbox, loops):
    [found] = opportunities(sandbox, loops, "cached", "1s")
    assert found["bound"] == "throughput" and found["gain_likely"] > 1.15
    assert "-O3" in found["advice"]


@pytest.mark.slow
def test_r_on_the_reference_blas_is_told_of_openblas_and_raises_nothing(sandbox):
    report = stat_report(sandbox, "Rscript", "-e", "x = matrix(rnorm(2e6), 2e4); "
                         "for (i in 1:3) glm.fit(x, rbinom(2e4, 1, 0.5), family = binomial())",
                         env={"R_LD_LIBRARY_PATH":
                              reference_blas()["LD_LIBRARY_PATH"] + ":/usr/lib/R/lib"})
    found = report["opportunities"][0]
    assert found["reason"] == "slow-library" and "OpenBLAS" in found["advice"]
    assert [each for each in report["findings"] if each["severity"] != "info"] == []


def test_scalar_libm_names_the_line_that_calls_it(sandbox, loops):
    found = opportunities(sandbox, loops, "exps", "4s")[0]
    assert found["reason"] == "scalar-libm" and "libm" in found["object"]
    assert found["caller"]["function"] == "exps" and found["caller"]["file"].endswith("exps.c")
    assert found["gain_likely"] > 1 and "libmvec" in found["advice"]


def test_libm_in_a_loop_that_draws_random_numbers_is_promised_nothing(sandbox, loops):
    found = opportunities(sandbox, loops, "draws", "1s")
    assert [each for each in found if each["gain_likely"] > 1] == []
    assert found[0]["reason"] == "scalar-libm"


def test_without_replay_flags_are_named_and_nothing_is_promised(sandbox, loops):
    [found] = stat_report(sandbox, loops, "smooth", "0.6s",
                          options=["--set", "sampler.estimate=no"])["opportunities"]
    assert (found["bound"], found["gain_likely"]) == (None, 1) and found["gain_at_most"] > 1
    assert "may gain nothing" in found["advice"] and "-O3" in found["advice"]


@pytest.mark.slow
def test_sum_in_numba_is_told_of_fastmath_which_ends_the_advice(sandbox):
    script = """import numba, numpy, sys
@numba.njit(fastmath=len(sys.argv) > 1)
def norm(x):
    total = 0.0
    for i in range(len(x)): total += x[i] * x[i]
    return total
x = numpy.ones(100000)
for _ in range(40000): norm(x)"""
    python = conda.environment("python=3.12", "numba", "jax") / "bin/python"
    [found] = opportunities(sandbox, python, "-c", script, env=ONE_THREAD)
    assert found["function"] == "norm" and "fastmath=True" in found["advice"]
    assert found["gain_likely"] > 1.15
    assert opportunities(sandbox, python, "-c", script, "fast", env=ONE_THREAD) == []


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="OpenMP does not spin on one CPU")
def test_waiting_in_a_thread_pool_is_spin(sandbox, loops):
    [found] = opportunities(sandbox, loops, "uneven", "1s", env={"OMP_WAIT_POLICY": "active"})
    assert found["reason"] == "spin" and "libgomp" in found["object"]


def test_largest_comes_first_and_the_bound_is_for_the_whole_run(sandbox, loops):
    found = opportunities(sandbox, "sh", "-c", f"{loops} roots 0.5s; {loops} poly 1s integer 1s")
    assert [each["function"] for each in found] == ["poly", "roots"]
    assert 0.25 < found[0]["time_share"] < 0.55 and 1.2 < found[0]["gain_at_most"] < 2.5


@pytest.mark.parametrize("command", [
    ["LOOPS", "native", "0.6s"], ["LOOPS", "integer", "0.6s"], ["LOOPS", "poly", "0.01s"],
    [PYTHON, "-c", "import math\nfor i in range(4000000): x = math.sin(i) * math.pow(i, 0.3)"],
    [PYTHON, "-c", "import numpy as n\na = n.random.rand(9999)\n"
     "for _ in range(4000): n.log(a), n.cumsum(a), n.hypot(a, a)"],
    ["lua5.4", "-e", "local x = 1.5 while os.clock() < 0.6 do for i = 1, 1e5 do x = x / 3 + 1 "
     "end end"],
    ["luajit", "-e", "local x = 1.5 while os.clock() < 0.6 do for i = 1, 1e5 do x = x / 3 + 1 "
     "end end"],
], ids=["full-width", "integer", "brief", "python", "numpy", "lua", "jit"])
def test_no_advice_where_none_would_help(sandbox, loops, command):
    assert opportunities(sandbox, *(loops if each == "LOOPS" else each for each in command),
                         env=ONE_THREAD) == []


def test_daemon_lists_them_counts_their_time_and_raises_nothing(sandbox, loops):
    daemon = sandbox.daemon(*FAST)
    process = sandbox.start(loops, "poly", "300s")
    [found] = wait_for(lambda: [each for each in (daemon.process_of(process.inner_pid) or {}).get(
        "opportunities", []) if each["caller"] and each["gain_likely"] > 1],
        "an opportunity with its caller and its gain")
    assert (found["reason"], found["caller"]["function"]) == ("scalar", "poly")

    metrics = daemon.metrics()
    improvable = metrics.sum("vecmond_workload_improvable_seconds_total", command="loops")
    assert improvable == metrics.sum("vecmond_workload_improvable_seconds_total", reason="scalar")
    assert 0.15 < improvable / metrics.sum("vecmond_workload_sampled_seconds_total",
                                           command="loops") < 1
    assert daemon.findings() == []


@needs_avx2
def test_slow_blas_warns_at_default_settings_with_no_baseline(sandbox):
    daemon = sandbox.daemon()
    # With the same text they would be one program, and share a finding.
    waiting = {sandbox.start(*NUMPY[:2], f"{NUMPY[2]}# {expected}", "a @ a", 300, 0,
                             env={**ONE_THREAD, **env}): expected
               for env, expected in [(reference_blas(), ("dgemm_", "libopenblas0")),
                                     (PRESCOTT, ("dgemm_kernel_PRESCOTT", "OPENBLAS_CORETYPE"))]}

    def all_warned():
        for process, (function, fix) in list(waiting.items()):
            # In its own time, since the machine may be busy.
            assert cpu_seconds(process) < 30
            for finding in daemon.findings(pid=process.inner_pid, kind="fallback"):
                assert (finding["severity"], finding["evidence"]["rule"]) == (
                    "warning", "slow-library")
                assert finding["site"]["symbol"] == function and fix in finding["advice"]
                first = daemon.process_of(process.inner_pid)["opportunities"][0]
                assert (first["reason"], first["function"]) == ("slow-library", function)
                del waiting[process]
                process.kill()
        return not waiting

    wait_for(all_warned, "both warnings", timeout=300, step=0.5)


@needs_avx2
@pytest.mark.parametrize("arguments, env, warns", [
    (["a @ a", 1.5, 0], reference_blas, True),
    (["a @ a", 1.5, 0], dict, False),
    (["numpy.linalg.svd(a)", 1.5, 0], dict, False),
    (["a @ a", 1.5, 20], reference_blas, False),
], ids=["reference", "right-kernels", "lapack", "rare"])
def test_stat_warns_only_of_much_time_in_a_slow_library(sandbox, arguments, env, warns):
    report = stat_report(sandbox, *NUMPY, *arguments, env={**ONE_THREAD, **env()})
    assert [each["evidence"]["rule"] for each in report["findings"]
            if each["severity"] != "info"] == ["slow-library"] * warns


@pytest.mark.slow
def test_right_kernels_and_rare_calls_stay_quiet_at_default_settings(sandbox):
    daemon = sandbox.daemon()
    processes = [sandbox.start(*NUMPY, "a @ a", 300, 0, env=ONE_THREAD),
                 sandbox.start(*NUMPY, "a @ a", 300, 20, env=reference_blas())]
    wait_for(lambda: min(map(cpu_seconds, processes)) > 35, "the work", timeout=300, step=1)
    assert all(daemon.process_of(each.inner_pid)["samples"] > 80 for each in processes)
    assert daemon.findings(kind="fallback") == []
