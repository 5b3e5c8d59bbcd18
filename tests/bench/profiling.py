"""What it costs to be scraped for profiles, with PyTorch on every CPU.

vecmond and perf record watch the same run. Both are charged the CPU time of their processes.
vecmond is also charged its pauses, which only a victim can see, and which are measured afterwards.
"""

import gzip
import os
import signal
import subprocess
import time
from pathlib import Path

import conda
from harness import children
from interference import CPUS, other_cpu_ns, percent_taken
from pprof import Profile
from report import row
from subjects import cpu_seconds, fresh_sandbox, vecmond

INTERVAL = 15
TRAINING = """
import torch
torch.set_num_threads(%d)
model = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(256, 4, 1024), 2)
optimiser, data = torch.optim.Adam(model.parameters()), torch.randn(64, 8, 256)
print(flush=True)
while True:
    optimiser.zero_grad()
    (model(data) - data).square().mean().backward()
    optimiser.step()
""" % len(CPUS)


def private_mib(pids):
    """Pages that only these processes have written."""
    def of(pid):
        try:
            text = Path(f"/proc/{pid}/smaps_rollup").read_text()
            return int(text.split("Private_Dirty:")[1].split()[0])
        except (OSError, IndexError):
            return 0  # A symbolizer has ended.

    return sum(map(of, pids)) / 1024


def all_other_ns(daemon):
    """With the symbolizers that are still running."""
    helpers = set(children(daemon.process.pid)) - {daemon.server_pid}
    return other_cpu_ns(daemon) + 1e9 * sum(map(cpu_seconds, helpers))


def scrape(daemon):
    status, _, body = daemon.get(f"/debug/pprof/profile?seconds={INTERVAL - 1}&wait=0",
                                 headers={"Accept-Encoding": "gzip"})
    assert status == 200, body
    return gzip.decompress(body)


def watch(subject, scrapes, scraped=True):
    """Returns the share of the CPUs that its processes took, its memory's peak, and profiles."""
    before, began, peak, profiles = all_other_ns(subject.daemon), time.monotonic(), 0, []
    for second in range(scrapes * INTERVAL):
        time.sleep(1)
        peak = max(peak, private_mib(subject.pids))
        if scraped and second % INTERVAL == INTERVAL - 1:
            profiles.append(scrape(subject.daemon))
    whole = (time.monotonic() - began) * len(CPUS) * 1e7
    return (all_other_ns(subject.daemon) - before) / whole, peak, profiles


def unwind(sandbox):
    """The CPU seconds and peak MiB of turning perf's samples into named stacks."""
    process = sandbox.start("perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym",
                            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def profiles(rounds):
    """CPU and memory when scraped for profiles, beside perf record --call-graph dwarf"""
    with fresh_sandbox() as sandbox:
        work = sandbox.start(conda.pytorch(), "-c", TRAINING, stdout=subprocess.PIPE)
        work.stdout.readline()
        subject = vecmond(sandbox)
        watch(subject, 2, scraped=False)
        unscraped, unscraped_mib, _ = watch(subject, rounds(2), scraped=False)
        perf = sandbox.start("perf", "record", "-q", "-N", "-B", "-e", "cpu-clock", "-F", 4,
                             "--call-graph", "dwarf,65528", "-o", "perf.data", "-p",
                             work.inner_pid)
        scrape(subject.daemon)
        began = time.monotonic()
        first, first_mib, _ = watch(subject, rounds(2))
        ours, mib, replies = watch(subject, rounds(4))
        whole = (time.monotonic() - began) * len(CPUS) / 100
        recording, recording_mib = cpu_seconds(perf.pid), private_mib([perf.pid])
        perf.send_signal(signal.SIGINT)
        perf.wait()
        work.kill()
        scrape(subject.daemon)
        pauses = percent_taken(sandbox, subject.daemon, "healthy", 10)[0]
        unwinding, unwinding_mib = unwind(sandbox)

    found = list(map(Profile, replies))
    in_python = sum(each.seconds("<module>") for each in found) / sum(map(Profile.seconds, found))
    yield row("CPU when scraped for profiles, with PyTorch", "0.2% of a busy CPU",
              f"{ours + pauses:.2g}%: processes {ours:.2g}%, pauses {pauses:.2g}%",
              f"perf's processes {(recording + unwinding) / whole:.2g}%: record "
              f"{recording / whole:.2g}%, script {unwinding / whole:.2g}%", ours + pauses <= 0.2)
    yield row("Its processes before the first scrape, and just after", "",
              f"{unscraped:.2g}% and {first:.2g}%",
              f"{in_python:.0%} of the time has Python frames")
    yield row("Private memory then, at its peak", "32 MiB",
              f"{max(mib, first_mib):.3g} MiB; unscraped {unscraped_mib:.3g}",
              f"perf record {recording_mib:.3g} MiB; perf script {unwinding_mib:.3g} resident",
              max(mib, first_mib) <= 32)
