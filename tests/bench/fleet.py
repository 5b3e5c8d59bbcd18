"""`vecmond job` and `vecmond jobs` on a day of a made-up fleet, backfilled into a real Prometheus.
It takes some minutes and 1 GB of disk: ./build.sh bench --fleet"""

import heapq
import json
import os
import random
import statistics
import subprocess
import time
from pathlib import Path

from harness import VECMOND
from job_series import FIRST_EXPORT, LINGER, SCRAPE_INTERVAL, Run, as_lines, selector, steady
from prometheus import Prometheus, backfill
from subjects import fresh_sandbox

DAY = 86400
BLOCK = 7200
JOBS_PER_HOST = 20
ROUNDS = 3
# The first job has a tenth of the hosts all day. Of the others, most have one host.
WIDTHS, WIDTH_WEIGHTS = (1, 2, 4, 8, 32), (90, 4, 3, 2, 1)
# Measured totals have noise in every digit, which Prometheus cannot compress.
NOISE = [random.Random(n).random() for n in range(BLOCK // SCRAPE_INTERVAL + 1)]


def schedule(hosts, start, end):
    """Returns runs that keep every host busy, as JOBS_PER_HOST jobs for each host."""
    chance = random.Random(1)
    names = [f"node{n}:9465" for n in range(hosts)]
    runs = [Run("1", name, start, end - LINGER, cores=64, busy={"vector": 40, "waiting": 20})
            for name in names[:hosts // 10]]
    free = [(start, name) for name in sorted(names[hosts // 10:])]
    jobs = [(width, chance.lognormvariate(0, 0.7))
            for width in chance.choices(WIDTHS, WIDTH_WEIGHTS, k=JOBS_PER_HOST * hosts - 1)]
    scale = 0.95 * len(free) * DAY / sum(width * length for width, length in jobs)
    for number, (width, length) in enumerate(jobs, 2):
        taken = [heapq.heappop(free) for _ in range(width)]
        began = taken[-1][0]
        ended = began + max(FIRST_EXPORT, int(length * scale))
        busy = {"vector": chance.uniform(5, 40), "waiting": chance.uniform(0, 15), "other": 5,
                "kernel": 1}
        for _, name in taken:
            runs.append(Run(str(number), name, began, ended, cores=64, busy=busy, improvable=1,
                            reason="idle-cores", labels={"user": f"user{number % 300}"}))
            heapq.heappush(free, (ended, name))
    return runs


def lines_of(run, start, end):
    """As Run.series() gives them from start to before end, but with noise, and much faster."""
    first = max(start, -(-(run.started + FIRST_EXPORT) // SCRAPE_INTERVAL) * SCRAPE_INTERVAL)
    times = range(first, min(end, run.ended + LINGER), SCRAPE_INTERVAL)
    running = [each for each in times if each < run.ended]
    over = times[len(running):]
    common = {"job": "vecmond", "instance": run.instance, "job_id": run.job_id,
              "workload": "slurm", "started": run.started, **run.labels}
    *totals, (status, _, _) = run.scrape(run.ended)
    for name, labels, total in totals if times else ():
        series, rate = selector(name, **common, **dict(labels)), total / (run.ended - run.started)
        yield "".join([f"{series} {rate * (each - run.started + noise):.9f} {each}\n"
                       for each, noise in zip(running, NOISE)]
                      + [f"{series} {total:.9f} {each}\n" for each in over])
    for part in filter(None, (running, over)):
        series = selector(status, **common, **dict(run.status(part[0])))
        yield "".join([f"{series} {each + noise:.3f} {each}\n" for each, noise in zip(part, NOISE)])


def fill(data, runs, hosts, start, end):
    for block in range(start // BLOCK * BLOCK, end, BLOCK):
        span = block, min(block + BLOCK, end)
        up = {name: samples for n in range(hosts) for name, samples in
              steady("up", 1, span[0], span[1] - 1, instance=f"node{n}:9465").items()}
        backfill(data, (text for lines in (as_lines(up), *(lines_of(run, *span) for run in runs))
                        for text in lines))


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(prometheus, *arguments):
    """Returns the wall time, Prometheus's CPU time, and the client's CPU time and memory in MiB."""
    began, cpu_before = time.monotonic(), cpu_seconds(prometheus.process.pid)
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", VECMOND, *arguments, "--timeout=10m",
                           "--prometheus", prometheus.url], capture_output=True, text=True,
                          check=True)
    user, system, kib = map(float, done.stderr.split())
    return (time.monotonic() - began, cpu_seconds(prometheus.process.pid) - cpu_before,
            user + system, kib / 1024)


def rows(hosts, data):
    end = int(time.time()) // SCRAPE_INTERVAL * SCRAPE_INTERVAL
    runs = schedule(hosts, end - DAY, end)
    if not data.exists():
        fill(data, runs, hosts, end - DAY, end)
    stats = [json.loads(path.read_text())["stats"] for path in data.glob("*/meta.json")]
    size = sum(path.stat().st_size for path in data.glob("0*/**/*") if path.is_file())
    started = [run for run in runs if run.started + FIRST_EXPORT < end]
    yield (f"| {hosts:,} | Stored: {len({run.job_id for run in started}):,} jobs, "
           f"{len(started):,} runs, {sum(each['numSamples'] for each in stats):,} samples, "
           f"{max(each['numSeries'] for each in stats):,} series in two hours, "
           f"{size / 1e6:,.0f} MB | | | | |")
    with fresh_sandbox() as sandbox:
        # Blocks stay as they are, so that no compaction runs beside the queries.
        prometheus = Prometheus(sandbox, [], data=data,
                                flags=["--storage.tsdb.max-block-duration=2h"])
        for arguments in ["jobs"], ["jobs", "--user=user7"], ["job", "1"], ["job", "500"]:
            figures = zip(*(measure(prometheus, *arguments) for _ in range(ROUNDS)))
            cells = " | ".join(f"{statistics.median(each):.2f}" for each in figures)
            yield f"| {hosts:,} | `{' '.join(arguments)}` | {cells} |"


def table(fleets=(100, 1000)):
    yield "| Hosts | What | Wall, s | Prometheus's CPU, s | Client's CPU, s | Client's MiB |"
    yield "| ---: | --- | ---: | ---: | ---: | ---: |"
    for hosts in fleets:
        with fresh_sandbox() as sandbox:
            yield from rows(hosts, sandbox.folder / "data")
