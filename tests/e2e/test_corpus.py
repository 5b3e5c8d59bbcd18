"""No warning for any healthy program; the right kind, process and object for every sick one."""

import json
import subprocess

import pytest

from corpus import HEALTHY, ONE_THREAD, SICK, build_libraries
from harness import VECMOND, Sandbox, wait_for

SEVERITIES = ["info", "warning", "critical"]
PENALTIES = ["findings.denormal_penalty=30", "findings.dirty_upper_penalty=6"]
QUICK = {"openblas-dgemm", "numpy-50%-missing", "numpy-masked-softmax", "ffmpeg-x264",
         "openssl-aes-gcm", "xz", "node", "openblas-nan", "openblas-subnormal", "cpython-nan",
         "numpy-fast-math-library", "lua-dirty-upper", "luajit-nan"}


def cases(runs, quick=QUICK):
    return [pytest.param(run, id=name, marks=[
        *([] if name in quick else [pytest.mark.slow]),
        pytest.mark.skipif(not run.runs_here, reason="needs AVX2")]) for name, run in runs.items()]


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("corpus")) as made:
        build_libraries(made.folder)
        yield made


@pytest.fixture(scope="module")
def daemon(sandbox):
    """One daemon sees every run, so it must not take one for a fallback from another either."""
    return sandbox.daemon("sampler.rate=397", "sampler.burst_rate=397", "sampler.budget=25%",
                          "counters.interval=200ms", *PENALTIES)


@pytest.fixture
def process(sandbox, daemon, run):
    started = sandbox.start(*run.command, env={**ONE_THREAD, **run.env},
                            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    yield started
    started.kill()
    started.wait()


def matches(run, finding):
    return (finding["kind"] == run.kind and run.object in finding["site"]["object"]
            and SEVERITIES.index(finding["severity"]) >= SEVERITIES.index(run.severity))


def alerts(findings):
    return [finding for finding in findings if finding["severity"] != "info"]


@pytest.mark.parametrize("run", cases(HEALTHY))
def test_healthy_program_raises_no_warning(daemon, process, run):
    def judged():
        assert process.poll() is None
        record = daemon.process_of(process.inner_pid)
        return record and record["samples"] >= 1200 and record["verdict"] != "unknown" and record

    record = wait_for(judged, "enough samples", timeout=180)
    findings = daemon.findings(pid=process.inner_pid)
    print("CORPUS", record["samples"], record["width_share"],
          [(each["kind"], each["severity"]) for each in findings])
    assert alerts(findings) == []
    assert record["verdict"] == "healthy"


@pytest.mark.parametrize("run", cases(SICK))
def test_sick_program_is_named_with_its_object(daemon, process, run):
    def found():
        assert process.poll() is None
        return [each for each in daemon.findings(pid=process.inner_pid) if matches(run, each)]

    [finding] = wait_for(found, f"a {run.kind} finding")
    print("CORPUS", finding["severity"], finding["evidence"], finding["site"])
    assert finding["state"] == "active" and finding["advice"]
    if run.kind == "dirty-upper":
        assert finding["suspects"][0]["symbol"] == "work"
    assert {each["kind"] for each in alerts(daemon.findings(state="active"))
            if each["pid"] == process.inner_pid} <= {run.kind}


@pytest.mark.parametrize("run", cases(SICK, quick={"openblas-nan"}))
def test_ptrace_finds_the_same_kind_and_object(tmp_path, run):
    build_libraries(tmp_path)
    settings = [word for each in ["sampler.backend=ptrace", *PENALTIES] for word in ("--set", each)]
    with Sandbox(tmp_path) as own:
        # A loaded machine needs longer for the same samples.
        for seconds in (3, 8, 30):
            own.run(VECMOND, "stat", *settings, "--duration", f"{seconds}s", "--json", "-o",
                    "report.json", "--", *run.command, env={**ONE_THREAD, **run.env})
            report = json.loads((tmp_path / "report.json").read_text())
            if report["verdict"] == "sick" or any(matches(run, f) for f in report["findings"]):
                break
    assert report["backend"] == "ptrace"
    assert any(matches(run, finding) for finding in report["findings"]), report["findings"]


@pytest.mark.slow
def test_healthy_programs_stay_healthy_for_a_minute_at_the_defaults(tmp_path):
    with Sandbox(tmp_path) as own:
        daemon = own.daemon()
        names = ["openblas-dgemm", "openssl-aes-gcm", "xz", "ffmpeg-x264"]
        started = [own.start(*HEALTHY[name].command, env=ONE_THREAD, stdout=subprocess.DEVNULL,
                             stderr=subprocess.DEVNULL) for name in names]
        with pytest.raises(subprocess.TimeoutExpired):
            started[0].wait(60)
        records = [daemon.process_of(each.inner_pid) for each in started]
        print("CORPUS", [(each["command"], each["samples"]) for each in records])
        assert alerts(daemon.findings()) == []
        assert all(each["verdict"] == "healthy" and each["samples"] >= 100 for each in records)
