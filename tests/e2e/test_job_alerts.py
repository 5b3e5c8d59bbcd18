"""The rules and alerts about jobs, run by promtool on made-up series. Time starts at 0."""

import json

import pytest

from harness import SOURCE
from job_series import SCRAPE_INTERVAL, Run, host_series, selector, series_of, steady
from prometheus import promtool

MONITORING = SOURCE / "packaging/monitoring"
MINUTE = 60
END = 50 * MINUTE
CHANGE = 20 * MINUTE
WORKS = {"vector": 50, "other": 4, "waiting": 10}
# As real ranks show that are deadlocked over TCP.
WAITS = {"waiting": 61, "other": 2, "kernel": 1}


def input_series(series):
    for name, samples in series.items():
        scraped = dict(samples)
        values = [scraped.get(time, "stale" if time - SCRAPE_INTERVAL in scraped else "_")
                  for time in range(0, samples[-1][0] + 2 * SCRAPE_INTERVAL, SCRAPE_INTERVAL)]
        yield {"series": name, "values": " ".join(map(str, values))}


def with_failed_scrapes(series):
    """One in each five minutes, at a time when the rules are evaluated."""
    return {name: [(time, value) for time, value in samples if time % (5 * MINUTE) != MINUTE]
            for name, samples in series.items()}


def check(folder, series, **checks):
    (folder / "test.yml").write_text(json.dumps({
        "rule_files": [str(MONITORING / "vecmond-rules.yml"),
                       str(MONITORING / "vecmond-alerts.yml")],
        "evaluation_interval": "1m",
        "group_eval_order": ["vecmond-hosts", "vecmond-improvable", "vecmond-improvable-day",
                             "vecmond-jobs", "vecmond-jobs-across-hosts"],
        "tests": [{"interval": f"{SCRAPE_INTERVAL}s", "input_series": list(input_series(series)),
                   **checks}]}))
    result = promtool("test", "rules", folder / "test.yml")
    assert result.returncode == 0, result.stdout


def alerts_at(minute, name, *expected):
    return {"eval_time": f"{minute}m", "alertname": name, "exp_alerts": [
        {"exp_labels": {"job": "vecmond", "workload": "slurm", "job_id": "81",
                        "severity": "warning", **labels},
         "exp_annotations": {"summary": summary, "runbook": f"runbook.md#{name.lower()}"}}
        for labels, summary in expected]}


def stopping(instance, job_id="81", **changes):
    """A host on which the job works for 20 minutes, and then only waits."""
    return Run(job_id, instance, 0, **{"cores": 64, "busy": WORKS, "change": CHANGE,
                                       "busy_later": WAITS, "stalls": True, **changes})


def test_hang_alerts_once_after_fifteen_minutes_and_ends_with_the_job(tmp_path):
    runs = [stopping(host, ended=45 * MINUTE) for host in "ab"]
    # Cores that it never used, and another cluster's job of the same id, hide nothing.
    runs += [stopping("small", cores=2, busy={"vector": 2}, ended=45 * MINUTE,
                      busy_later={"waiting": 1.94, "kernel": 0.06}),
             stopping("c", cores=128, ended=45 * MINUTE),
             stopping("d", busy_later=WORKS, stalls=False, labels={"cluster": "other"})]
    hung = ({"user": "ann"},
            "Job 81 of ann has only waited for 15 minutes, on every one of its hosts")
    check(tmp_path, with_failed_scrapes(series_of(runs, END)), alert_rule_test=[
        alerts_at(33, "VecmondJobHung"), alerts_at(36, "VecmondJobHung", hung),
        alerts_at(47, "VecmondJobHung")])


NO_HANGS = {
    "one rank writes or coordinates": {"stalls": False},
    "one rank sleeps in a read": {"busy_later": {"waiting": 60, "other": 2, "kernel": 1}},
    "a host does nothing but I/O": {"busy": {"kernel": 0.1}, "busy_later": {"kernel": 0.1}},
    "a host could not be sampled": {"busy_later": {"unobserved": 64}},
    "a host falls silent": {"silent": 10 * MINUTE},
}


def test_no_hang_while_any_rank_may_be_getting_somewhere(tmp_path):
    runs = [run for name, changes in NO_HANGS.items()
            for run in (stopping("a", name, **changes), stopping("b", name))]
    runs += [stopping("a", "never worked", busy={"waiting": 64}, busy_later={"waiting": 64}),
             stopping("a", "prod/polls-for-requests")]
    unconfined = series_of([stopping("a", "has no cpuset", busy_later={"waiting": 63})], END)
    series = {name: samples for name, samples in unconfined.items() if '"idle"' not in name}
    series.update(series_of(runs, END))
    check(tmp_path, series, alert_rule_test=[alerts_at(50, "VecmondJobHung")])


def host(instance, **kind):
    return host_series(instance, 0, END, **kind)


def beside_three_hosts(odd_host, **changes):
    """The three wait for the odd one, as the ranks of a job do."""
    runs = [Run("81", name, 0, cores=64, busy={"vector": 24, "waiting": 40}) for name in "abc"]
    runs.append(Run("81", "odd", 0, **{"cores": 64, "busy": {"vector": 60, "other": 4},
                                       "flops_per_vector_second": 0.4e9, **changes}))
    return {**series_of(runs, END), **host("a"), **host("b"), **host("c"), **odd_host}


def test_slow_host_is_named_though_every_host_does_the_same_flops(tmp_path):
    slow = ({"instance": "odd", "microarch": "amdzen4"},
            "odd computes job 81 at 40% of the speed of its other hosts")
    check(tmp_path, with_failed_scrapes(beside_three_hosts(host("odd"))), alert_rule_test=[
        alerts_at(14, "VecmondSlowHost"), alerts_at(25, "VecmondSlowHost", slow)])


@pytest.mark.parametrize("odd_host, changes", [
    pytest.param(host("odd"), {"busy": {"kernel": 50, "vector": 6}}, id="does I/O"),
    pytest.param(host("odd"), {"busy": {"vector": 1}}, id="coordinates with one rank"),
    pytest.param(host("odd", width="scalar"), {}, id="coordinates in other code"),
    pytest.param(host("odd", microarch="haswell"), {}, id="has an older CPU"),
    pytest.param(host("odd"), {"flops_per_vector_second": 0.7e9}, id="is a little slower")])
def test_no_slow_host_if_it(tmp_path, odd_host, changes):
    check(tmp_path, beside_three_hosts(odd_host, **changes),
          alert_rule_test=[alerts_at(25, "VecmondSlowHost")])


def test_days_ranking_has_jobs_and_loses_none_of_the_counters_time(tmp_path):
    """The workload's series is born with ten minutes in it. Of its 2.5 core-hours, job 81 has one
    on each of two runs, and the rest was in jobs too short to have series."""
    runs = [Run("81", "a", start * MINUTE, (start + 15) * MINUTE, improvable=4)
            for start in (5, 21)]
    counter = selector("vecmond_workload_improvable_seconds_total", job="vecmond", instance="a",
                       workload="slurm", reason="scalar")
    series = {**series_of(runs, END), **steady("vecmond_build_info", 1, 0, END, instance="a"),
              counter: [(time, min(5 * (time - 5 * MINUTE), 9000))
                        for time in range(15 * MINUTE, END + 1, SCRAPE_INTERVAL)]}
    check(tmp_path, series, promql_expr_test=[{
        "expr": "round(topk(10, job_workload:vecmond_improvable_core_hours:sum1d), 0.01)",
        "eval_time": "50m",
        "exp_samples": [{"labels": '{job="vecmond", workload="slurm", job_id="81"}', "value": 2},
                        {"labels": '{job="vecmond", workload="slurm"}', "value": 0.5}]}])
