"""`vecmond stat`: its report and its exit statuses."""

import json
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
import tempfile

import pytest

from corpus import AVX, NUMERIC, ONE_THREAD
from harness import ON_TERMINAL, PYTHON, SOURCE, VECMOND, WORKLOADS, Sandbox, wait_for

FPLOOP = WORKLOADS / "fploop"
STORED = SOURCE / "tests/e2e/stored"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=-all"]


def stat(sandbox, *arguments, **options):
    return sandbox.run(VECMOND, "stat", *arguments, **options)


def report_of(sandbox, *arguments, **options):
    result = stat(sandbox, "--json", "--output", "report.json", *arguments, **options)
    return result.returncode, json.loads((sandbox.folder / "report.json").read_text())


def test_text_report_has_counters_mix_sites_and_findings(sandbox):
    result = stat(sandbox, "-e", "add", "-e", "multiply", "-e", "divide", "-e", "vec-ops",
                  "-e", "cycles:p,context-switches", "--", FPLOOP, "nan", 2)
    assert (result.returncode, result.stdout) == (0, "ready\n")
    for part in ("vec-adds", "vec-muls", "vec-divs", "vec-ops", "precise-cycles", "fp_mul",
                 "context-switches", "multiply_loop in fploop+0x", "critical nan", "Verdict: sick"):
        assert part in result.stderr
    for line in result.stderr.splitlines():
        if "<not supported>" in line:
            assert len(line.split()) > 3, "an event that is not counted has a reason"


def test_text_report_leads_with_the_caller_and_names_no_event_unasked(sandbox):
    text = stat(sandbox, "--", FPLOOP, "nan", 1).stderr
    heading, first = text[text.index("\ncritical nan"):].splitlines()[1:3]
    assert first.split()[:2] == ["Caller", "multiply_loop"] and "fploop.c:" in first, text
    assert "    Stack     multiply_loop" in text and " main (" in text, text
    assert "fploop" in heading and "<not supported>" not in text


def test_report_ends_with_opportunities_and_a_profile_has_the_stacks(sandbox):
    source = """#include <math.h>
        #include <time.h>
        float values[4096];
        void bend(void) { for (int i = 0; i < 4096; i++) values[i] = sinf(i + values[i]); }
        int main(void) { while (clock() < CLOCKS_PER_SEC) bend(); }"""
    subprocess.run(["gcc", "-O1", "-o", sandbox.folder / "bender", "-x", "c", "-", "-lm"],
                   input=source, text=True, check=True)
    text = stat(sandbox, "--profile", "run.pprof", "--", "./bender").stderr
    assert re.search(r"at most [\d.]+.*: scalar-libm", text.partition("\nVerdict")[2]), text
    profile = (sandbox.folder / "run.pprof").read_bytes()
    assert all(name in profile for name in (b"\x04bend", b"\x04main", b"\x05width"))
    largest = report_of(sandbox, "--", "./bender")[1]["opportunities"][0]
    assert largest["reason"] == "scalar-libm" and largest["gain_at_most"] > 1


def test_report_covers_children_and_leaves_other_processes_out(sandbox):
    sandbox.start(FPLOOP, "nan", stdout=subprocess.DEVNULL)
    status, report = report_of(sandbox, "--", "sh", "-c", f"{FPLOOP} inf 2; exit 7 # s3cret")
    assert (status, report["format_version"]) == (7, 1)
    assert [each["kind"] for each in report["findings"]] == ["inf"]
    assert report["findings"][0]["site"]["object"] == str(FPLOOP)
    assert any(each["value"] for each in report["events"])
    assert "s3cret" not in json.dumps(report)


@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
def test_activities_add_up_to_the_cpu_time_that_the_kernel_gives(sandbox, backend):
    result = stat(sandbox, "--set", f"sampler.backend={backend}", "--save", "report.json", "--",
                  "bash", "-c", f"{FPLOOP} healthy 1 >/dev/null; times")
    report = json.loads((sandbox.folder / "report.json").read_text())
    used = sum(map(float, re.findall(r"0m([\d.]+)s", result.stdout)))
    assert report["cpu_seconds"] == pytest.approx(used, abs=0.02)
    assert sum(report["activity_seconds"].values()) == pytest.approx(report["cpu_seconds"])
    assert report["activity_seconds"]["vector"] > used / 2
    hottest = report["functions"][0]
    assert (hottest["function"], hottest["activity"]) == ("multiply_loop", "vector")
    assert re.search(r"Hottest functions:\n +[\d.]+%  vector code  multiply_loop", result.stderr)


def test_wrapper_script_shows_its_solver_and_one_line_for_the_rest(sandbox):
    brief = "for i in {1..6}; do awk 'BEGIN { for (i = 0; i < 1e5; i++); }'; done"
    text = stat(sandbox, "-e", "cycles", "--", "bash", "-c",
                f"{brief}; exec env {FPLOOP} healthy 3").stderr
    rows = re.search(r"Verdict\n(.*?)\n\n", text, re.S)[1].splitlines()
    assert "fploop" in rows[0] and rows[0].endswith("no fault found"), text
    assert len(rows) < 6 and re.fullmatch(r" +\d+ more +[\d.]+ s", rows[-1]), text
    assert "seconds of CPU time" in text and "healthy" not in text


def test_running_process_is_watched_and_left_running(sandbox):
    loop = sandbox.start(FPLOOP, "nan", stdout=subprocess.DEVNULL)
    status, report = report_of(sandbox, "--duration", "2s", "--fail-on", "critical",
                               "-p", loop.inner_pid)
    assert status == 123 and report["findings"][0]["pid"] == loop.inner_pid
    assert loop.poll() is None


@pytest.mark.parametrize("arguments, status, message", [
    (["--", "sh", "-c", "kill -9 $$"], -signal.SIGKILL, "Verdict"),
    (["--duration", "300ms", "--", "sleep", "60"], 0, "Verdict"),
    (["--fail-on", "warning", "--", "true"], 125, "too few"),
    (["--", "/dev/null"], 126, "cannot run"),
    (["--", "no-such-program"], 127, "cannot run"),
    (["-e", "no-such-event", "--", "true"], 125, "no-such-event"),
    (["--fail-on", "loud", "--", "true"], 125, "warning or critical"),
    (["--baseline", "/dev/zero", "--", "true"], 125, "cannot use the baseline"),
    (["--baseline", "/etc/passwd", "--", "true"], 125, "not valid JSON"),
    (["--output", "/no/such/folder/x", "--", "true"], 125, "cannot write"),
    (["--output", "/dev/full", "--", "true"], 125, "No space left"),
    (["--save", "/no/such/folder/x", "--", "true"], 125, "cannot write"),
    (["--profile", "/no/such/folder/x", "--", "true"], 125, "cannot write"),
    (["--baseline", STORED / "report-1.json", "--", "true"], 0, "Verdict"),
    (["--output", "%r.json", "--", "true"], 125, "given this process a rank"),
    (["-p", "99999"], 125, "No such process"),
    ([], 125, "a command or -p"),
])
def test_exit_status(sandbox, arguments, status, message):
    result = stat(sandbox, *arguments)
    assert result.returncode == status and message in result.stderr


@pytest.mark.parametrize("orphan", ["sleep 300", "trap '' TERM; sleep 300"])
def test_duration_ends_the_whole_family(sandbox, orphan):
    # The output pipe closes only when the last process that holds it has ended.
    assert stat(sandbox, "--duration", "500ms", "--", "sh", "-c", f"({orphan} &); sleep 300",
                timeout=60).returncode == 0


def test_signal_reaches_the_command_and_the_report_still_comes(sandbox):
    process = sandbox.start(VECMOND, "stat", "--", FPLOOP, "healthy", stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE, text=True)
    process.stdout.readline()
    process.terminate()
    assert "Verdict" in process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGTERM


def test_run_that_fails_to_start_leaves_the_saved_report(sandbox):
    (sandbox.folder / "report.json").write_text("precious")
    assert stat(sandbox, "-o", "report.json", "--", "no-such-program").returncode == 127
    assert (sandbox.folder / "report.json").read_text() == "precious"


def test_baseline_is_replaced_only_whole_and_by_a_report_that_can_serve(sandbox):
    disk = sandbox.folder / "disk"
    disk.mkdir()
    assert sandbox.run("mount", "-t", "tmpfs", "-o", "size=64k", "none", disk).returncode == 0
    sandbox.run("cp", STORED / "report-1.json", "disk/good.json")

    def save(*command):
        result = stat(sandbox, "--json", "-o", "disk/good.json", "--", *command)
        kept = sandbox.run("cmp", STORED / "report-1.json", "disk/good.json").returncode == 0
        return result.returncode, kept, result.stderr

    for command, status in (("false", 1), ("true", 125)):
        *outcome, errors = save(command)
        assert outcome == [status, True] and "left as it was" in errors and "Verdict" in errors
    sandbox.run("cp", "/dev/zero", "disk/filler")
    *outcome, errors = save(FPLOOP, "healthy", 2)
    assert outcome == [125, True] and "No space left" in errors
    assert sandbox.run("ls", "-A", "disk").stdout == "filler\ngood.json\n"
    sandbox.run("rm", "disk/filler")
    assert save(FPLOOP, "healthy", 2) == (0, False, "")


def test_file_name_holds_the_rank_pid_and_host(sandbox):
    rank = {"OMPI_COMM_WORLD_RANK": "3", "SLURM_PROCID": "0"}
    result = stat(sandbox, "-o", "%r-%p-%h-%%r-5%.txt", "--", "sh", "-c", "echo $$", env=rank)
    name = f"3-{result.stdout.strip()}-{socket.gethostname()}-%r-5%.txt"
    assert "Verdict" in (sandbox.folder / name).read_text() and result.stderr == ""
    assert "put %r in its name" in stat(sandbox, "-o", "r.txt", "--", "true", env=rank).stderr


def test_report_can_go_to_a_stream(sandbox):
    for output in ("-", "/dev/stdout", ">(cat)"):
        result = sandbox.run("bash", "-c", f"{VECMOND} stat --json -o {output} -- true")
        assert (json.loads(result.stdout)["left_running"], result.stderr) == (0, "")


def test_gate_does_not_pass_while_a_child_still_runs(sandbox):
    def leave(child):
        return stat(sandbox, "--fail-on", "warning", "--", "sh", "-c",
                    f"{FPLOOP} healthy 2; setsid {child} >/dev/null 2>&1 &")

    result = leave("sleep 300")
    assert result.returncode == 125 and "Verdict: no fault found" in result.stderr
    assert "has left sleep (pid" in result.stderr
    assert leave(f"{FPLOOP} nan").returncode in (123, 125)


def test_baseline_of_many_small_values_is_refused_in_little_memory(sandbox):
    (sandbox.folder / "big.json").write_text(
        '{"format_version":1,"baselines":[' + "0," * (15 << 20) + "0]}")
    process = sandbox.start("prlimit", f"--data={64 << 20}", VECMOND, "stat", "--baseline",
                            "big.json", "--", "true", stderr=subprocess.PIPE, text=True)
    assert "holds over" in process.communicate(timeout=60)[1] and process.returncode == 125


@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
def test_sampling_is_fast_only_until_a_process_has_its_verdict(sandbox, backend):
    def run(script):
        report = report_of(sandbox, "--set", f"sampler.backend={backend}", "--", "sh", "-c",
                           script)[1]
        return report["verdict"], sum(each["samples"] for each in report["processes"])

    # A busy host can keep the command from its CPU for much of so short a run.
    wait_for(lambda: run(f"{FPLOOP} healthy 0.33")[0] == "healthy", "a verdict on a short run")
    wait_for(lambda: run(f"sleep 0.6; {FPLOOP} nan 0.33")[0] == "sick", "one on a late process")
    verdict, samples = run(f"{FPLOOP} healthy 4")
    assert verdict == "healthy" and samples < 1500


@pytest.mark.parametrize("mode, status", [("nan", 123), ("healthy", 0)])
def test_ordinary_user_gets_a_gate_through_ptrace(mode, status):
    with tempfile.TemporaryDirectory() as folder, Sandbox(folder) as sandbox:
        os.chmod(folder, 0o755)
        for program in (VECMOND, FPLOOP):
            shutil.copy(program, folder)
        result = sandbox.run(*AS_NOBODY, "./vecmond", "stat", "--fail-on", "warning", "--",
                             "./fploop", mode, 3)
    assert result.returncode == status and "(ptrace)" in result.stderr, result.stderr


@pytest.mark.skipif(not AVX, reason="needs AVX2")
def test_baseline_catches_openblas_on_its_oldest_kernels(sandbox):
    def run(kernels, *options):
        return report_of(sandbox, "--fail-on", "warning", *options, "--", PYTHON, NUMERIC,
                         "matmul", 2, env={**ONE_THREAD, "OPENBLAS_CORETYPE": kernels})

    assert run("Haswell")[0] == 0
    # As Windows tools would save it.
    saved = (sandbox.folder / "report.json").read_text()
    (sandbox.folder / "good.json").write_text(saved, encoding="utf-8-sig", newline="\r\n")
    assert run("Haswell", "--baseline", "good.json")[0] == 0
    status, report = run("Prescott", "--baseline", "good.json")
    assert status == 123
    assert [each["kind"] for each in report["findings"] if each["severity"] != "info"] == [
        "fallback"]


def test_progress_shows_on_a_terminal(sandbox):
    ours, theirs = pty.openpty()
    process = sandbox.start(*ON_TERMINAL, VECMOND, "stat", "--", FPLOOP, "nan",
                            stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL)
    with open(ours, "rb", buffering=0) as terminal, open(theirs):
        os.set_blocking(ours, False)
        wait_for(lambda: b"samples, critical nan" in (terminal.read(4096) or b""), "progress")
        os.write(ours, b"\x03")
        assert process.wait(60) == -signal.SIGINT
