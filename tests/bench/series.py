"""The series and bytes of one host at each detail, for docs/fleet.md."""

import time

from harness import wait_for
from subjects import AS_PROMETHEUS, count_series, fresh_sandbox, scripted_vecmond

HOSTS = [("no-pmu", 8), ("no-pmu", 64), ("skylakex", 64), ("amdzen4", 256)]
PROCESSES = 20


def settled_body(subject):
    """A class and width has no series until it has been seen, so this waits for no more to come."""
    def unchanged():
        before = subject.series()
        time.sleep(3)
        return subject.series() == before

    wait_for(unchanged, "the series to settle")
    return subject.body(AS_PROMETHEUS)


def table():
    yield "| Host | `detail` | Series | Of those, by workload | Text, kB | With gzip, kB |"
    yield "| --- | --- | ---: | ---: | ---: | ---: |"
    for model, cpus in HOSTS:
        for detail in "cpu", "core", "socket", "host":
            with fresh_sandbox() as sandbox:
                subject = scripted_vecmond(sandbox, f"counters.detail={detail}", "sampler.rate=53",
                                           model=model, cpus=cpus, processes=PROCESSES)
                packed, text = settled_body(subject), subject.body()
            by_workload = text.count(b"\nvecmond_workload_")
            yield (f"| {model}, {cpus} CPUs | {detail} | {count_series(text):,} | {by_workload} "
                   f"| {len(text) / 1000:,.0f} | {len(packed) / 1000:.1f} |")
