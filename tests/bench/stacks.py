"""What it costs to explain a PyTorch job."""

import time

from harness import PYTHON, proc_status, wait_for
from report import figure, row
from stack_programs import PROGRAMS, has_resolver_thread, threads
from subjects import cpu_seconds, fresh_sandbox, vecmond

AFTERWARDS = 20  # Seconds, in which the resolver goes idle.


def private_mib(pid):
    return int(proc_status(pid)["RssAnon"].split()[0]) / 1024


def explain_once(sandbox):
    subject = vecmond(sandbox)
    daemon, pid = subject.daemon, subject.process.pid
    before, peak, found, explained = private_mib(pid), 0, None, None
    sandbox.start(PYTHON, PROGRAMS / "numerics.py", "training", env=threads(1))
    wait_for(lambda: has_resolver_thread(pid), "a first question", timeout=300, step=0.02)
    start, used = time.monotonic(), cpu_seconds(pid)
    while not explained or time.monotonic() < explained + AFTERWARDS:
        peak, now = max(peak, private_mib(pid)), time.monotonic()
        findings = [] if explained else daemon.findings(kind="nan")
        found = found or (findings and now)
        explained = explained or (findings and findings[0]["caller"] and now)
        assert now < start + 120, "the finding has no caller"
        time.sleep(0.1)
    share = 100 * (cpu_seconds(pid) - used) / (time.monotonic() - start)
    return explained - found, share, peak, private_mib(pid) - before


def explain(rounds):
    """delay, CPU and memory while a PyTorch job's finding gets its stack"""
    results = []
    for _ in range(rounds(3)):
        with fresh_sandbox() as sandbox:
            results.append(explain_once(sandbox))
    delays, shares, peaks, kept = zip(*results)
    yield row("From a PyTorch finding to its caller", "5 s", figure(delays, " s"),
              met=max(delays) <= 5)
    yield row("The collector's CPU until 20 s after that", "0.5%", figure(shares, "%"),
              met=max(shares) <= 0.5)
    yield row("Its private memory meanwhile", "32 MiB", figure(peaks, " MiB"),
              f"Growth that stays: {figure(kept, ' MiB')}", max(peaks) <= 32)
