"""How long a fault runs before /api/v1/findings reports it, at the default settings."""

import statistics
import subprocess
import time
from collections import defaultdict

from harness import CPU_FLAGS, PYTHON, WORKLOADS
from report import figure, row
from subjects import fresh_sandbox, interleaved, vecmond

GIVE_UP = 60  # Seconds.

# Dispatch and allocation take all but a few percent of its time. The row says how many.
INTERPRETED = """
def accumulate(total):
    for i in range(10**9):
        total = (total * 0.5 + 1.5) * 0.5 + 1.5
print("ready", flush=True)
accumulate(float("inf") * 0)
"""

# Name: the command, the finding, and the target in seconds. A CPU that has no penalty for a fault
# reports it as information, so only NaN has a severity to wait for.
FAULTS = {
    "saturated NaN": ([WORKLOADS / "fploop", "nan"], {"kind": "nan", "severity": "critical"}, 5),
    "NaN with the bits of a missing value": ([WORKLOADS / "verdicts", "spoiled"],
                                             {"kind": "nan", "severity": "critical"}, 15),
    "denormals": ([WORKLOADS / "fploop", "denormal"], {"kind": "denormal"}, 5),
    "dirty upper halves": ([WORKLOADS / "fploop", "dirty-upper"], {"kind": "dirty-upper"}, 5),
    "NaN in CPython": ([PYTHON, "-c", INTERPRETED], {"kind": "nan", "severity": "critical"}, 15),
}


def time_to_report(sandbox, command, finding, phase):
    """Returns the seconds, and the percentage of samples that showed arithmetic."""
    daemon = vecmond(sandbox).daemon
    time.sleep(phase)
    job = sandbox.start(*command, stdout=subprocess.PIPE)
    job.stdout.readline()
    start = time.monotonic()
    while (not (found := daemon.findings(pid=job.inner_pid, **finding))
           and time.monotonic() - start < GIVE_UP):
        time.sleep(0.05)
    evidence = found[0]["evidence"] if found else {"eligible": 0, "samples": 1}
    return time.monotonic() - start, 100 * evidence["eligible"] / evidence["samples"]


def detect(rounds):
    """time to report a fault"""
    names = [name for name in FAULTS if "avx" in CPU_FLAGS or name != "dirty upper halves"]
    results = defaultdict(list)
    for name in interleaved(names, rounds(7)):
        with fresh_sandbox() as sandbox:
            # Each round starts the fault at another point of the daemon's interval.
            phase = len(results[name]) / rounds(7)
            results[name].append(time_to_report(sandbox, *FAULTS[name][:2], phase))
    for name, pairs in results.items():
        seconds, eligible = zip(*pairs)
        target = FAULTS[name][2]
        yield row(f"Time to report {name}", f"{target} s", figure(seconds, " s", 2),
                  f"longest {'over ' * (max(seconds) >= GIVE_UP)}{max(seconds):.1f} s; "
                  f"arithmetic in {figure(eligible, '%', 2)} of samples",
                  statistics.median(seconds) <= target)
