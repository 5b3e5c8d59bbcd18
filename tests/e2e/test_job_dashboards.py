"""The queries of the two dashboards about jobs, on a real Prometheus that runs the shipped rules
over made-up jobs."""

import json
import re
import time

import pytest

from harness import SOURCE
from job_series import Run, as_lines, host_series, series_of, steady
from prometheus import Prometheus, backfill

MONITORING = SOURCE / "packaging/monitoring"
HOUR = 3600
JOB = 'prod/a"b.c'
VARIABLES = {"${job:doublequote}": '"vecmond"', "$cluster": ".*", "$__range": "86400s",
             "${job_id:doublequote}": json.dumps(JOB)}

# By title, the sum of a panel's values. The job has had four cores on one host for an hour, three
# of them computing and one waiting, and four for half an hour on a host that then fell silent.
EXPECTED = {
    "vecmond-jobs": {
        "Jobs running": 1, "Cores given": 4, "Idle or waiting": 0.25, "Hosts not scraped": 1,
        "Jobs by core-hours lost": 5, "Users by core-hours lost": 5, "What the cores do": 4,
        "FLOP/s of all jobs": 3e9, "Losing most now": 1, "Running with a fault": 1},
    "vecmond-job": {
        "Hosts": 2, "Core-hours given": 6, "Core-hours lost": 4, "Core-hours with a fault": 3,
        "Where the time went": 6, "What its cores do": 4, "FLOP/s": 3e9, "Slowest hosts": 1e9,
        "Hosts that wait most": 1, "Hosts by core-hours lost": 4},
}


def test_every_panel_shows_what_the_jobs_did(sandbox):
    now = int(time.time()) // 30 * 30
    start = now - HOUR
    runs = [Run(JOB, "a", start, busy={"vector": 3, "waiting": 1}, sick=True),
            Run(JOB, "b", start, silent=start + HOUR // 2),
            Run("prod/a\"bxc", "a", start - HOUR, start, busy={"vector": 3})]
    backfill(sandbox.folder / "data", as_lines({
        **series_of(runs, now), **host_series("a", start, now),
        **steady("up", 0, start, now, instance="b")}), block_hours=6)
    prometheus = Prometheus(sandbox, [], data=sandbox.folder / "data",
                            rule_files=[MONITORING / "vecmond-rules.yml"])
    prometheus.wait_for("instance_job_id:vecmond_job_flops_per_vector_second:ratio_rate5m")
    asked = time.time()

    def total(panel):
        [target] = panel["targets"]
        query = re.sub(r"\$\{.*?\}|\$\w+", lambda name: VARIABLES[name[0]], target["expr"])
        return sum(float(each["value"][1])
                   for each in prometheus.api("query", query=query, time=asked)["result"])

    for name, expected in EXPECTED.items():
        panels = json.loads((MONITORING / f"{name}-dashboard.json").read_text())["panels"]
        totals = {panel["title"]: total(panel) for panel in panels}
        if name == "vecmond-job":
            assert totals.pop("Hosts that fell silent") == 1000 * (start + HOUR // 2)
        # The rates fall a little once the last made-up sample is over 30 s old.
        assert totals == pytest.approx(expected, rel=0.2)
