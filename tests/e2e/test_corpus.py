"""No warning for any healthy program; the right kind and object for every sick one.

The figures in the manual come from: ./build.sh test-slow -k at_the_defaults"""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from corpus import AVX, HEALTHY, HELD_OUT, SICK
from corpus_runs import describe, matches, observe, start, sum_up
from harness import VECMOND, WORKLOADS

RUNS = {**HEALTHY, **SICK}
PENALTIES = ["findings.denormal_penalty=30", "findings.dirty_upper_penalty=6"]
FAST = ["sampler.rate=397", "sampler.burst_rate=397", "sampler.budget=25%",
        "counters.interval=200ms", *PENALTIES]
QUICK = ["openblas-dgemm", "numpy-tiles-of-no-data", "numpy-masked-softmax", "ffmpeg-x264",
         "openssl-aes-gcm", "r-survey", "node", "openblas-nan", "openblas-subnormal", "cpython-nan",
         "numpy-fast-math-library", "numpy-overflowed", "lua-dirty-upper", "luajit-nan"]


def cases(names, slow=()):
    return [pytest.param(name, marks=[
        *[pytest.mark.slow] * (name in slow),
        pytest.mark.skipif(not RUNS[name].runs_here, reason="needs AVX2")]) for name in names]


def check(run, result):
    if not run.kind:
        assert result.alerts == [] and result.verdict == "healthy"
        return
    assert len(result.found) == 1, result.findings
    assert result.found[0]["state"] == "active" and result.found[0]["advice"]
    assert {each["kind"] for each in result.alerts} <= {run.kind}
    if run.kind == "dirty-upper" and not result.costs_little:
        assert result.found[0]["suspects"][0]["symbol"] == "work"


@pytest.fixture(scope="module")
def at_the_defaults(request, tmp_path_factory):
    """Starts every selected run, one for each CPU at a time, and prints the figures at the end."""
    names = [item.callspec.params["name"] for item in request.session.items
             if "at_the_defaults" in item.fixturenames]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as lanes:
        runs = {name: lanes.submit(observe, RUNS[name], tmp_path_factory.mktemp("run"), 21)
                for name in names if RUNS[name].runs_here}
        yield runs
        lanes.shutdown(cancel_futures=True)

    results = {name: run.result() for name, run in runs.items()
               if not run.cancelled() and not run.exception()}
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print("", *(describe(*each) for each in results.items()), sep="\n")
        for title, part in ("All", results), ("Held out", HELD_OUT.keys() & results):
            print(f"{title}:", sum_up([results[name] for name in part if name in HEALTHY],
                                      [results[name] for name in part if name in SICK]))


@pytest.mark.parametrize("name", cases(QUICK))
def test_program_is_judged_rightly_at_a_high_rate(tmp_path, name):
    check(RUNS[name], observe(RUNS[name], tmp_path, 3, *FAST))


@pytest.mark.alone
@pytest.mark.parametrize("name", cases(RUNS, slow=RUNS))
def test_program_is_judged_rightly_at_the_defaults(at_the_defaults, name):
    check(RUNS[name], at_the_defaults[name].result())


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.skipif(not AVX, reason="needs AVX2")
def test_mix_at_the_defaults_is_as_good_as_its_samples_allow(sandbox, capsys):
    daemon = sandbox.daemon()
    truth = json.loads(sandbox.start(WORKLOADS / "widths_x86", 60,
                                     stdout=subprocess.PIPE).stdout.read())
    metrics = daemon.metrics()
    seconds = {width: metrics.sum("vecmond_workload_sampled_seconds_total", command="widths_x86",
                                  width=width) for width in truth}
    errors = [abs(seconds[width] / sum(seconds.values()) - truth[width])
              for width in truth if truth[width]]
    with capsys.disabled():
        print(f"\nAfter a CPU minute, the share of each width was off by {100 * max(errors):.1f} "
              f"points at most, and by {100 * sum(errors) / len(errors):.1f} on average.")
    assert max(errors) < 4 * 0.5 / 240 ** 0.5  # Four standard errors.


@pytest.mark.parametrize("name", cases([name for name, run in SICK.items() if not run.changes],
                                       slow=SICK.keys() - {"openblas-nan"}))
def test_ptrace_finds_the_same_kind_and_object(sandbox, name):
    settings = [word for each in ["sampler.backend=ptrace", *PENALTIES] for word in ("--set", each)]
    # A loaded machine needs longer for the same samples.
    for seconds in (3, 8, 30):
        start(sandbox, SICK[name], VECMOND, "stat", *settings, "--duration", f"{seconds}s",
              "--json", "-o", "report.json", "--").wait(120)
        report = json.loads((sandbox.folder / "report.json").read_text())
        if found := any(matches(SICK[name], finding) for finding in report["findings"]):
            break
    assert report["backend"] == "ptrace"
    assert found, report["findings"]
