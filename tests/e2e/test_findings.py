"""The life of a finding in the daemon, and the loops that must and must not raise one."""

import json
import os
import signal
import subprocess

import pytest

from corpus import AVX, NUMERIC, ONE_THREAD, X86, build_libraries
from harness import CPU_FLAGS, PYTHON, WORKLOADS, Sandbox, wait_for

FPLOOP = WORKLOADS / "fploop"
FAST = ["sampler.rate=199", "sampler.budget=25%", "counters.interval=100ms"]
needs_x86 = pytest.mark.skipif(not X86, reason="needs x86-64")
needs_avx = pytest.mark.skipif(not AVX, reason="needs AVX2")
needs_avx512 = pytest.mark.skipif("avx512f" not in CPU_FLAGS, reason="needs AVX-512")


def start_loop(sandbox, mode, program=FPLOOP):
    return sandbox.start(program, mode, stdout=subprocess.DEVNULL)


def wait_for_finding(daemon, process, **wanted):
    [finding] = wait_for(lambda: daemon.findings(pid=process.inner_pid, **wanted),
                         f"a finding with {wanted}")
    return finding


def wait_for_samples(daemon, process, count):
    wait_for(lambda: (daemon.process_of(process.inner_pid) or {"samples": 0})["samples"] >= count,
             f"{count} samples")


def test_nan_in_openblas_is_reported_at_the_defaults_and_ends_with_its_process(sandbox):
    daemon = sandbox.daemon()
    job = sandbox.start(PYTHON, NUMERIC, "matmul-nan", env=ONE_THREAD, stdout=subprocess.DEVNULL)
    finding = wait_for_finding(daemon, job, kind="nan", severity="critical", state="active")
    site = finding["site"]
    assert "openblas" in site["object"] and os.path.isabs(site["object"])
    assert int(site["offset"], 16) < os.path.getsize(site["object"])
    assert site["instruction"] and site["build_id"] and finding["advice"]
    assert finding["executable"] == os.path.realpath(PYTHON)
    assert finding["evidence"]["element"] == "f64" and finding["evidence"]["lane_share"] > 0.4
    record = daemon.process_of(job.inner_pid)
    assert record["verdict"] == "sick" and 0 < record["vector_cpus"] <= record["cpus"] < 1.5
    labels = {"kind": "nan", "command": "python3", "object": os.path.basename(site["object"])}
    assert daemon.metrics().one("vecmond_findings_active", **labels) == 1

    job.kill()
    assert wait_for_finding(daemon, job, kind="nan", state="resolved")["id"] == finding["id"]
    metrics = daemon.metrics()
    assert metrics.sum("vecmond_findings_active", kind="nan") == 0
    assert metrics.select("vecmond_finding_last_seen_timestamp_seconds", **labels)
    assert metrics.sum("vecmond_findings_total", kind="nan") == 1
    assert daemon.log.count("New nan finding") == daemon.log.count("Ended with its nan") == 1


def test_finding_resolves_when_the_fault_stops_and_returns_as_itself(sandbox):
    daemon = sandbox.daemon(*FAST, "findings.resolve_after=1s")
    loop = start_loop(sandbox, "nan")
    first = wait_for_finding(daemon, loop, state="active")
    assert first["site"]["symbol"] == "multiply_loop"
    loop.send_signal(signal.SIGUSR1)
    wait_for_finding(daemon, loop, state="resolved")
    assert daemon.process_of(loop.inner_pid)["verdict"] == "healthy"
    loop.send_signal(signal.SIGUSR1)
    again = wait_for_finding(daemon, loop, state="active")
    assert (again["id"], again["first_seen"]) == (first["id"], first["first_seen"])


@pytest.mark.parametrize("kind, sick, healthy", [
    ("denormal", "denormal", ["healthy", "small-integers"]),
    ("nan", "zero-by-zero", ["invalid-once", "compare-masks"]),
    pytest.param("dirty-upper", "dirty-upper", ["cleaned-upper", "avx"], marks=needs_avx),
])
def test_of_three_loops_that_look_alike_only_the_sick_one_is_reported(sandbox, kind, sick, healthy):
    daemon = sandbox.daemon(*FAST)
    loops = [start_loop(sandbox, mode) for mode in [sick, *healthy]]
    wait_for_finding(daemon, loops[0], kind=kind)
    for loop in loops[1:]:
        wait_for_samples(daemon, loop, 300)
    assert [(each["pid"], each["kind"]) for each in daemon.findings() if each["kind"] != "fallback"
            ] == [(loops[0].inner_pid, kind)]


def test_severity_and_slowdown_follow_the_penalty(sandbox):
    daemon = sandbox.daemon(*FAST, config="[findings]\ndenormal_penalty = 1")
    loop = start_loop(sandbox, "denormal")
    assert wait_for_finding(daemon, loop, severity="info")["evidence"]["slowdown"] == 1
    assert daemon.reload("[findings]\ndenormal_penalty = 30")
    assert 3 < wait_for_finding(daemon, loop, severity="critical")["evidence"]["slowdown"] < 31


def test_library_that_sets_flush_to_zero_gives_one_finding_with_both_modes(sandbox):
    build_libraries(sandbox.folder)
    daemon = sandbox.daemon(*FAST)
    job = sandbox.start(PYTHON, NUMERIC, "matmul-loads-library", stdout=subprocess.DEVNULL,
                        env={**ONE_THREAD, "LIBRARY": "./libfastmath.so"})
    finding = wait_for_finding(daemon, job, kind="fp-mode", severity="warning")
    assert finding["site"]["object"] == str(sandbox.folder / "libfastmath.so")
    assert "default" in finding["evidence"]["before"] and "FTZ" in finding["evidence"]["after"]
    if X86:
        assert "0x1f80" in finding["evidence"]["before"]
        assert "0x9fc0" in finding["evidence"]["after"]
    wait_for_samples(daemon, job, daemon.process_of(job.inner_pid)["samples"] + 250)
    assert daemon.metrics().sum("vecmond_findings_total", kind="fp-mode") == 1


@needs_x86
def test_mode_that_a_program_sets_itself_is_info_once_and_can_be_silenced(sandbox):
    daemon = sandbox.daemon(*FAST)
    loop = start_loop(sandbox, "flush-to-zero")
    wait_for_samples(daemon, loop, 400)
    assert wait_for_finding(daemon, loop, kind="fp-mode")["severity"] == "info"
    assert daemon.log.count("fp-mode finding") == 1
    assert daemon.reload("[silence audio]\ncommand = fp*\nkind = fp-mode")
    wait_for_finding(daemon, loop, state="silenced")
    assert daemon.metrics().sum("vecmond_findings_active") == 0


def test_silences_and_thresholds_apply_to_the_commands_that_they_name(sandbox):
    for name in ("muted", "tolerant"):
        (sandbox.folder / name).symlink_to(FPLOOP)
    daemon = sandbox.daemon(*FAST, config="""
        [silence expected]
        command = muted
        kind = nan
        [thresholds patient]
        command = tolerant
        min_samples = 100000
    """)
    muted, tolerant, plain = (start_loop(sandbox, "nan", each)
                              for each in ("./muted", "./tolerant", FPLOOP))
    wait_for_finding(daemon, plain, state="active")
    wait_for_finding(daemon, muted, state="silenced")
    wait_for_samples(daemon, tolerant, 400)
    assert daemon.findings(pid=tolerant.inner_pid) == []
    assert daemon.log.count("New nan finding") == 1
    assert daemon.reload("")
    wait_for_finding(daemon, muted, state="active")
    wait_for_finding(daemon, tolerant, state="active")


def test_only_the_sick_thread_is_blamed_and_an_exec_is_a_new_process(sandbox):
    daemon = sandbox.daemon(*FAST, "findings.resolve_after=2s")
    job = sandbox.start(WORKLOADS / "threads", 3, 10000, stdout=subprocess.PIPE)
    finding = wait_for_finding(daemon, job, severity="critical")
    assert finding["tid"] == int(job.stdout.readline())
    job.send_signal(signal.SIGUSR1)
    wait_for_finding(daemon, job, state="resolved")


def test_reused_pid_inherits_nothing(sandbox):
    daemon = sandbox.daemon(*FAST)
    sick = start_loop(sandbox, "nan")
    wait_for_finding(daemon, sick, state="active")
    # The namespace has its own counter of pids, which its next process takes up.
    heir = sandbox.start("sh", "-c", f"read _; echo {sick.inner_pid - 1} > "
                         f"/proc/sys/kernel/ns_last_pid; {FPLOOP} healthy & echo $!; wait",
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
    sick.kill()
    sick.wait()
    heir.stdin.write("\n")
    assert str(sick.inner_pid) in (heir.stdout.readline().strip(), heir.stdout.readline().strip())
    wait_for_finding(daemon, sick, state="resolved")
    wait_for(lambda: (daemon.process_of(sick.inner_pid) or {}).get("verdict") == "healthy")
    assert daemon.findings(state="active") == []


def test_fault_is_found_through_a_storm_of_forks_with_small_tables(sandbox):
    daemon = sandbox.daemon(*FAST, "limits.processes=16", "limits.label_sets=4")
    (sandbox.folder / "storm.sh").write_text("""
        for i in $(seq 40); do ln -s /bin/true "brief$i"; done
        while [ $SECONDS -lt 100 ]; do for each in ./brief*; do $each; done; done""")
    sandbox.start("bash", "storm.sh")
    wait_for(lambda: daemon.metrics().select("vecmond_workload_sampled_seconds_total",
                                             command="other"), "the labels to overflow")
    loop = start_loop(sandbox, "nan")
    wait_for_finding(daemon, loop, severity="critical")
    assert len(daemon.api("processes")["processes"]) <= 16
    series = daemon.metrics().select("vecmond_workload_sampled_seconds_total")
    assert len({labels["command"] for labels, _ in series}) <= 5


@needs_avx512
def test_avx512_is_info_until_a_policy_forbids_it(sandbox):
    daemon = sandbox.daemon(*FAST)
    loop = start_loop(sandbox, "avx512")
    wait_for_finding(daemon, loop, kind="avx512", severity="info")
    assert daemon.reload("[findings]\nforbid_avx512 = yes")
    wait_for_finding(daemon, loop, kind="avx512", severity="warning")


@needs_avx
@pytest.mark.parametrize("bursts", [False, True])
def test_share_of_each_width_is_within_five_points(tmp_path, bursts):
    with Sandbox(tmp_path) as sandbox:
        daemon = sandbox.daemon("sampler.rate=499", f"sampler.burst_rate={1999 if bursts else 499}",
                                "sampler.budget=50%", "counters.interval=100ms")
        job = sandbox.start(WORKLOADS / "widths_x86", 4, *["nan"] * bursts, stdout=subprocess.PIPE)
        truth = json.loads(job.stdout.read())
        metrics = daemon.metrics()
    # The program cannot tell the time in interrupts from that of the loop that they hit.
    series = metrics.select("vecmond_workload_sampled_seconds_total", command="widths_x86")
    seconds = {width: sum(value for labels, value in series
                          if labels["width"] == width and labels["class"] != "kernel")
               for width in truth}
    shares = {width: each / sum(seconds.values()) for width, each in seconds.items()}
    print("WIDTHS", truth, shares)
    assert shares == pytest.approx(truth, abs=0.05)
    assert metrics.sum("vecmond_sampler_bursts_total") >= bursts
