"""No warning for any healthy program; the right kind and object for every sick one.

To run all of them live, at the default settings: ./build.sh test-slow -k at_the_defaults
Every change is judged on recordings of all of these programs, at the defaults and against the time
that each fault may take to find: see tests/recordings/. The quick runs here show that live samples
get to the same verdicts."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from corpus import AVX, DOUBTFUL, HEALTHY, HELD_OUT, ON_PURPOSE, RUNS, SICK
from corpus_runs import describe, matches, observe, start, sum_up
from harness import VECMOND, WORKLOADS, children, proc_text, wait_for

PENALTIES = ["findings.denormal_penalty=30", "findings.dirty_upper_penalty=6"]
FAST = ["sampler.rate=397", "sampler.burst_rate=397", "sampler.budget=25%",
        "counters.interval=200ms", *PENALTIES]
QUICK = ["openblas-dgemm", "numpy-tiles-of-no-data", "numpy-masked-softmax", "ffmpeg-x264",
         "openssl-aes-gcm", "r-survey", "node", "openblas-nan", "openblas-subnormal", "cpython-nan",
         "numpy-fast-math-library", "numpy-overflowed", "lua-dirty-upper", "luajit-nan",
         "clang-guarded-division", "numpy-calibration"]


def cases(names, slow=()):
    return [pytest.param(name, marks=[
        *[pytest.mark.slow] * (name in slow),
        pytest.mark.skipif(not RUNS[name].runs_here, reason="needs AVX2")]) for name in names]


def check(name, result):
    run = RUNS[name]
    if name in DOUBTFUL:
        assert result.verdict in ("unknown", "sick")
        return
    if not run.kind:
        assert result.alerts == []
        assert result.verdict == "healthy" or (run.may_be_unknown and result.verdict == "unknown")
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
            print(f"{title}:", sum_up([results[name] for name in part
                                       if name in HEALTHY or name in ON_PURPOSE],
                                      [results[name] for name in part if name in SICK]))


@pytest.mark.parametrize("name", cases(QUICK))
def test_program_is_judged_rightly_at_a_high_rate(tmp_path, name):
    check(name, observe(RUNS[name], tmp_path, 3, *FAST))


@pytest.mark.alone
@pytest.mark.parametrize("name", cases(RUNS, slow=RUNS))
def test_program_is_judged_rightly_at_the_defaults(at_the_defaults, name):
    check(name, at_the_defaults[name].result())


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
    # A CPU minute has only 240 samples, so chance alone puts a share of a half 3.2 points off, and
    # one run in eight more than 5. Each share must lie within 3.5 of its own standard errors,
    # which chance breaks once in 2,000 tries. A bias is for test_findings.py to find: it has
    # thousands of samples, and allows 5 points.
    for width, share in truth.items():
        error = (share * (1 - share) / 240) ** 0.5
        assert not share or abs(seconds[width] / sum(seconds.values()) - share) < 3.5 * error


def cpu_seconds_below(pid):
    def own(child):
        user, system = proc_text(child, "stat").rpartition(")")[2].split()[11:13] or (0, 0)
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    try:
        return sum(own(child) + cpu_seconds_below(child) for child in children(pid))
    except FileNotFoundError:  # It has ended since it was listed.
        return 0


@pytest.mark.parametrize("name", cases([name for name, run in SICK.items() if not run.changes],
                                       slow=SICK.keys() - {"openblas-nan"}))
def test_ptrace_finds_the_same_kind_and_object(sandbox, name):
    settings = [word for each in ["sampler.backend=ptrace", *PENALTIES] for word in ("--set", each)]
    run = SICK[name]
    stat = start(sandbox, run, VECMOND, "stat", *settings, "--json", "-o", "report.json", "--")
    # In CPU time, so that a loaded machine gives the same samples. One second is for imports.
    wait_for(lambda: cpu_seconds_below(stat.pid) > 1 + run.warm_up + run.recorded)
    stat.terminate()
    stat.wait(120)
    report = json.loads((sandbox.folder / "report.json").read_text())
    assert report["backend"] == "ptrace"
    assert any(matches(run, finding) for finding in report["findings"]), report["findings"]
