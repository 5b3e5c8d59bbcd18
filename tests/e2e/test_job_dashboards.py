"""The queries of the dashboards about jobs and FLOP/s, on a real Prometheus that runs the shipped
rules over made-up series."""

import json
import re
import time

import pytest

from harness import SOURCE
from job_series import Run, as_lines, host_series, selector, series_of, steady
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


def test_host_dashboard_adds_estimated_and_counted_flops_without_a_host_twice(sandbox):
    now = int(time.time())
    counters = [("vecmond_estimated_flops_total", 2e9, {"instance": "a", "class": "fp_fma"}),
                ("vecmond_estimated_flops_total", 5e9, {"instance": "b", "class": "fp_fma"}),
                ("vecmond_flops_total", 5e9, {"instance": "b"}),
                ("vecmond_workload_flops_total", 2e9, {"instance": "a", "workload": "web"})]
    backfill(sandbox.folder / "data", as_lines({
        selector(name, job="vecmond", **labels): [(now + ago, rate * (HOUR + ago))
                                                  for ago in range(-600, 1, 30)]
        for name, rate, labels in counters}))
    prometheus = Prometheus(sandbox, [], data=sandbox.folder / "data",
                            rule_files=[MONITORING / "vecmond-rules.yml"])
    panels = json.loads((MONITORING / "vecmond-dashboard.json").read_text())["panels"]

    def total(target):
        query = target["expr"].replace("$job", "vecmond").replace("$instance", "a")
        return sum(value for _, value in prometheus.wait_for(query))

    totals = {(panel["title"], target["refId"]): total(target)
              for panel in panels if "FLOP/s" in panel["title"] for target in panel["targets"]}
    assert totals == pytest.approx({
        ("FLOP/s", "A"): 2e9, ("FLOP/s", "B"): 5e9, ("Hosts by estimated FLOP/s", "A"): 7e9,
        ("Workloads by FLOP/s", "A"): 2e9, ("Estimated FLOP/s", "A"): 2e9}, rel=0.2)
