"""Made-up jobs, as the series that vecmond exports for them and Prometheus stores."""

import json
from dataclasses import dataclass, field

ACTIVITIES = "vector", "other", "waiting", "kernel", "unobserved"
SCRAPE_INTERVAL = 30
FIRST_EXPORT = 60
LINGER = 600


@dataclass
class Run:
    """One run of a job on one host. Times are Unix seconds.

    busy is the cores in each activity, and the rest of `cores` is idle. From the time `change` on,
    busy_later takes its place. From `silent` on, the host is not scraped. With `stalls`, the daemon
    says that the job only waits from two minutes after the change."""

    job_id: str
    instance: str
    started: int
    ended: int = None
    cores: int = 4
    busy: dict = field(default_factory=lambda: {"vector": 4})
    change: int = None
    busy_later: dict = None
    stalls: bool = False
    silent: int = None
    flops_per_vector_second: float = 1e9
    sick: bool = False
    improvable: float = 0  # Cores.
    reason: str = ""
    labels: dict = field(default_factory=lambda: {"user": "ann"})

    def seconds(self, time):
        """The totals by activity at that time."""
        age = min(time, self.ended or time) - self.started
        early = age if self.change is None else min(age, self.change - self.started)
        totals = {name: self.busy.get(name, 0) * early
                  + (self.busy_later or {}).get(name, 0) * (age - early) for name in ACTIVITIES}
        return {**totals, "idle": self.cores * age - sum(totals.values())}

    def scrape(self, time):
        """Yields the name, own labels and value of each series."""
        seconds = self.seconds(time)
        age = sum(seconds.values()) / self.cores
        sick = seconds["vector"] * self.sick
        for activity, value in seconds.items():
            yield "vecmond_job_seconds_total", (("activity", activity),), value
        yield ("vecmond_job_flops_total", (("source", "estimated"),),
               seconds["vector"] * self.flops_per_vector_second)
        yield "vecmond_job_sick_seconds_total", (), sick
        yield "vecmond_job_improvable_seconds_total", (), self.improvable * age
        yield "vecmond_job_lost_seconds", (), seconds["idle"] + seconds["waiting"] + sick
        yield "vecmond_job_peak_seconds", (), seconds["vector"] / 10
        yield "vecmond_job_status_timestamp_seconds", self.status(time), time

    def status(self, time):
        over = self.ended and time >= self.ended
        labels = {"cores": self.cores, "verdict": "sick" if self.sick else "healthy",
                  "reason": self.reason, "ended": self.ended if over else "",
                  "coverage": 0.9, "error": 0.1}
        if self.stalls and time >= self.change + 120 and not over:
            labels.update(only_waits="yes")
        if self.sick:
            labels.update(kind="nan", severity="critical", outcome="ended" if over else "")
        return tuple((name, value) for name, value in labels.items() if value)

    def series(self, now):
        """Returns {the series as text: [(time, value), ...]}, scraped at multiples of 30 s."""
        first = -(-(self.started + FIRST_EXPORT) // SCRAPE_INTERVAL) * SCRAPE_INTERVAL
        last = min(now, self.silent or now, (self.ended or now) + LINGER)
        common = {"job": "vecmond", "instance": self.instance, "job_id": self.job_id,
                  "workload": "slurm", "started": self.started, **self.labels}
        points = {}
        for time in range(first, last + 1, SCRAPE_INTERVAL):
            for name, labels, value in self.scrape(time):
                points.setdefault((name, labels), []).append((time, value))
        return {selector(name, **common, **dict(labels)): samples
                for (name, labels), samples in points.items()}


def selector(name, /, **labels):
    pairs = (f"{key}={json.dumps(str(value), ensure_ascii=False)}" for key, value in labels.items())
    return f"{name}{{{','.join(pairs)}}}"


def steady(name, value, start, end, /, **labels):
    """A series of a host's own that keeps its value."""
    return {selector(name, job="vecmond", **labels):
            [(time, value) for time in range(start, end + 1, SCRAPE_INTERVAL)]}


def host_series(instance, start, end, microarch="amdzen4", width=256):
    """What the rules need of a host to compare it: its CPU, and the width of its arithmetic."""
    fma = selector("vecmond_sampled_seconds_total", job="vecmond", instance=instance, width=width,
                   **{"class": "fp_fma"})
    return {**steady("vecmond_host_info", 1, start, end, instance=instance, microarch=microarch),
            fma: [(time, time) for time in range(start, end + 1, SCRAPE_INTERVAL)]}


def series_of(runs, now):
    return {name: samples for run in runs for name, samples in run.series(now).items()}


def as_lines(series):
    return (f"{name} {value} {time}\n"
            for name, samples in series.items() for time, value in samples)
