"""Runs one program of the corpus under a daemon of its own, and sums up many such runs."""

import statistics
import subprocess
import time
from dataclasses import dataclass

from corpus import ONE_THREAD, build_libraries
from harness import Sandbox

SEVERITIES = ["info", "warning", "critical"]
GIVE_UP_CPU_SECONDS = 60
GIVE_UP_SECONDS = 240


@dataclass
class Result:
    findings: list
    found: list  # Those that a sick run should have.
    verdict: str  # Of its busiest process.
    seconds: float  # From the start of the program, or of its second part.
    costs_little: bool  # This CPU has no penalty for the fault, so info is right.

    @property
    def alerts(self):
        return [each for each in self.findings if each["severity"] != "info"]


def matches(run, finding, severity=None):
    return (finding["kind"] == run.kind and run.object in finding["site"]["object"]
            and SEVERITIES.index(finding["severity"]) >= SEVERITIES.index(severity or run.severity))


def start(sandbox, run, *prefix):
    build_libraries(sandbox.folder)
    if run.build:
        subprocess.run(run.build, cwd=sandbox.folder, check=True)
    return sandbox.start(*prefix, *run.command, env={**ONE_THREAD, **run.env},
                         stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def watch(daemon, job, run, cpu_seconds):
    """Until a sick run is named, or a healthy one has run that long and has its verdict."""
    def cpu_time():
        return daemon.metrics().sum("vecmond_workload_sampled_seconds_total")

    def verdict():
        processes = daemon.api("processes")["processes"]
        return max(processes, key=lambda each: each["samples"])["verdict"] if processes else ""

    began, cpu_began = time.monotonic(), cpu_time()
    while True:
        time.sleep(0.25)
        assert job.poll() is None, "the program ended"
        seconds, spent = time.monotonic() - began, cpu_time() - cpu_began
        penalties = daemon.metrics().select("vecmond_penalty_factor", kind=run.kind)
        costs_little = any(factor < 2 for _, factor in penalties)
        findings = daemon.findings()
        found = [each for each in findings if matches(run, each, costs_little and "info")]
        has_run = not run.kind and spent > cpu_seconds
        if (found or (has_run and (run.may_be_unknown or verdict() != "unknown"))
                or spent > GIVE_UP_CPU_SECONDS or seconds > GIVE_UP_SECONDS):
            return Result(findings, found, verdict(), seconds, costs_little)


def observe(run, folder, cpu_seconds, *settings):
    with Sandbox(folder) as sandbox:
        daemon = sandbox.daemon(*settings)
        job = start(sandbox, run)
        if run.changes:
            first_part = watch(daemon, job, type(run)(run.command), cpu_seconds)
            assert first_part.verdict == "healthy", first_part
            (sandbox.folder / "later").touch()
        return watch(daemon, job, run, cpu_seconds)


def describe(name, result):
    findings = [f"{each['kind']} {each['severity']} ({each['evidence']['rule']})"
                for each in result.findings]
    return f"{name:32} {result.verdict:8} {result.seconds:5.1f} s  {', '.join(findings)}"


def sum_up(healthy, sick):
    times = [each.seconds for each in sick if each.found]
    return (f"Of {len(healthy)} healthy runs, {sum(bool(each.alerts) for each in healthy)} had a "
            f"warning and {sum(each.verdict == 'healthy' for each in healthy)} were called healthy."
            f" Of {len(sick)} sick runs, {len(times)} were named, "
            f"{sum(each <= 30 for each in times)} of them within 30 s: median "
            f"{statistics.median(times or [0]):.1f} s, longest {max(times, default=0):.1f} s. "
            f"{sum(each.costs_little for each in sick)} had faults that cost little on this CPU.")
