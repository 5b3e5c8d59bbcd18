"""`vecmond job` and `vecmond jobs` against a real Prometheus, which holds made-up jobs.
test_cluster.py has real jobs."""

import json
import os
import re
import signal
import socket
import subprocess
import time
from types import SimpleNamespace

import pytest

from cgroup_node import AS_USER, USER
from harness import VECMOND, Sandbox
from job_series import Run, as_lines, series_of, steady
from prometheus import Prometheus, backfill

MINUTE, HOUR, DAY = 60, 3600, 86400
NOW = int(time.time()) // MINUTE * MINUTE
START, END = NOW - 2 * HOUR, NOW - HOUR
ODD_TEXT = 'a"} or {job_id=~".*\\é'
# An ordinary user, who can still reach the build.
AS_OUTSIDER = *AS_USER, "--inh-caps=+dac_override", "--ambient-caps=+dac_override"
BALANCED = {"vector": 3, "waiting": 1}

RUNS = [
    # Six hosts for an hour, of which one waits, one is slow and one has a fault.
    *(Run("120", f"node{n}", START, END, busy=BALANCED, reason="spin") for n in (1, 2, 3)),
    Run("120", "waits", START, END, busy={"vector": 1, "waiting": 3}, reason="imbalance"),
    Run("120", "slow", START, END, busy=BALANCED, flops_per_vector_second=2e8, reason="spin"),
    Run("120", "sick", START, END, busy=BALANCED, sick=True, reason="nan"),
    # Requeued after ten minutes, once more on one host and anew on another.
    Run("requeued", "node1", START, START + 10 * MINUTE, busy={"vector": 1}, reason="idle-cores"),
    *(Run("requeued", host, END - 20 * MINUTE, END, busy={"vector": 1}, reason="idle-cores")
      for host in ("node1", "node2")),
    # Its user is a number until the directory answers.
    Run("renamed", "node1", START, END, silent=START + 30 * MINUTE, labels={"user": "4000"}),
    Run("renamed", "node1", START, END, labels={"user": "bob"}),
    Run("lost-a-host", "node1", END, busy={"vector": 3.5}, reason="idle-cores"),
    Run("lost-a-host", "node2", END, silent=END + 15 * MINUTE),
    Run("old", "node1", NOW - 21 * DAY, NOW - 21 * DAY + HOUR, cores=100, reason="idle-cores"),
    *(Run("huge", f"node{n}", NOW - 60 * DAY, NOW - 60 * DAY + 10 * HOUR, cores=60000,
          busy={"vector": 45000}, reason="idle-cores") for n in range(10)),
    Run("twice", "node1", START, END, labels={"cluster": "east", "user": str(USER)}),
    Run("twice", "far", START, END, cores=8, busy={"vector": 8}, labels={"cluster": "west"}),
    Run(ODD_TEXT, "node1", START, END, labels={"user": ODD_TEXT}),
]


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("monitor")) as sandbox:
        # What runs goes on into the future, so it still runs however long the tests take.
        until = NOW + HOUR
        series = {**series_of(RUNS, until), **steady("up", 1, START, until, instance="node1"),
                  **steady("up", 0, START, END + MINUTE, instance="down"),
                  **steady("vecmond_build_info", 1, START, until, instance="node1", cluster="east")}
        backfill(sandbox.folder / "data", as_lines(series), block_hours=18)
        prometheus = Prometheus(sandbox, [], data=sandbox.folder / "data",
                                flags=["--storage.tsdb.retention.time=90d"])
        yield SimpleNamespace(sandbox=sandbox, prometheus=prometheus, url=prometheus.url)


def vecmond(url, *arguments, prefix=(), home="/nonexistent"):
    return subprocess.run([*prefix, VECMOND, *arguments, "--config", os.devnull,
                           "--set", f"fleet.prometheus={url}"], capture_output=True, text=True,
                          env={**os.environ, "HOME": str(home), "TZ": "UTC"}, check=False)


def text_of(monitor, *arguments, **options):
    result = vecmond(monitor.url, *arguments, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def jobs_of(monitor, *arguments, **options):
    return json.loads(text_of(monitor, *arguments, "--json", **options))["jobs"]


def words(text):
    return " ".join(text.split())


def test_job_has_one_account_for_all_hosts_with_nothing_lost_before_the_first_scrape(monitor):
    [job] = jobs_of(monitor, "job", "120")
    assert (job["job"], job["user"], job["verdict"], job["cores"]) == ("120", "ann", "sick", 24)
    assert job["activity_seconds"] == {"vector": 16 * HOUR, "waiting": 8 * HOUR, "other": 0,
                                       "kernel": 0, "unobserved": 0, "idle": 0}
    assert (job["cpu_seconds"], job["sick_cpu_seconds"]) == (24 * HOUR, 3 * HOUR)
    assert (job["lost_core_seconds"], job["elapsed_seconds"]) == (11 * HOUR, HOUR)
    operations = job["operations"]
    assert operations["flops"] == pytest.approx(13.6e9 * HOUR)
    assert (operations["source"], operations["adds"]) == ("estimated", None)
    assert (operations["coverage"], operations["error"]) == pytest.approx((0.9, 0.1))
    assert [finding["kind"] for finding in job["findings"]] == ["nan"]
    assert len(job["hosts"]) == 6 and not any(host["missing"] for host in job["hosts"])


def test_main_reason_is_the_largest_loss_of_all_hosts_and_not_of_the_worst(monitor):
    [job] = jobs_of(monitor, "job", "120")
    worst = max(job["hosts"], key=lambda host: host["lost_core_seconds"])
    assert (job["main_reason"], worst["main_reason"]) == ("spin", "nan")


def test_hosts_that_differ_are_named_and_no_others(monitor):
    text = words(text_of(monitor, "job", "120"))
    assert text.count("job 120") == 1 and not re.search(r"node\d", text)
    assert re.search(r"Differs sick: had a fault \(nan\) "
                     r"waits: vector code 25% \(median 75%\); waiting 75% \(median 25%\) "
                     r"slow: its vector code ran at 20% of the median speed", text)


def test_requeued_job_adds_up_its_runs_without_the_time_in_the_queue(monitor):
    [job] = jobs_of(monitor, "job", "requeued")
    assert (job["starts"], job["cores"], job["elapsed_seconds"]) == (2, 8, 30 * MINUTE)
    assert {host["instance"]: host["cpu_seconds"] for host in job["hosts"]} == {
        "node1": 30 * MINUTE, "node2": 20 * MINUTE}


def test_label_that_changes_during_a_run_counts_nothing_twice(monitor):
    [job] = jobs_of(monitor, "job", "renamed")
    assert (job["user"], job["cpu_seconds"], job["missing_host_count"]) == ("bob", 4 * HOUR, 0)


def test_host_that_fell_silent_or_was_never_reached_is_named(monitor):
    [job] = jobs_of(monitor, "job", "lost-a-host")
    assert job["ended"] is None
    assert [host["instance"] for host in job["hosts"] if host["missing"]] == ["node2"]
    silent = time.strftime("%F %H:%M", time.gmtime(END + 15 * MINUTE))
    assert f"node2 fell silent at {silent} UTC" in words(text_of(monitor, "job", "lost-a-host"))
    assert "could not reach down." in words(text_of(monitor, "job", "120"))


def test_job_of_three_weeks_ago_is_found_and_listed_only_in_its_period(monitor):
    [job] = jobs_of(monitor, "job", "old")
    assert job["activity_seconds"]["idle"] == 96 * HOUR
    assert jobs_of(monitor, "jobs", "--since", "30d")[0]["job"] == "old"
    assert "old" not in [job["job"] for job in jobs_of(monitor, "jobs")]
    assert [job["job"] for job in jobs_of(monitor, "jobs", "--since", "55m")] == ["lost-a-host"]


def test_job_of_more_core_time_than_64_bits_of_nanoseconds_hold(monitor):
    [job] = jobs_of(monitor, "job", "huge")
    assert [job["cpu_seconds"], job["lost_core_seconds"], job["activity_seconds"]["idle"]] == (
        pytest.approx([4.5e6 * HOUR, 1.5e6 * HOUR, 1.5e6 * HOUR]))
    text = words(text_of(monitor, "job", "huge"))
    assert "6000000.0 core-hours idle 1500000.0 25%" in text and "at 10% of peak" in text
    assert "6000000 1500000 25% idle-cores" in words(text_of(monitor, "jobs", "--since", "70d"))


def test_clusters_that_share_an_id_are_not_added_up(monitor):
    assert {job["cluster"]: job["cores"] for job in jobs_of(monitor, "job", "twice")} == {
        "east": 4, "west": 8}


def test_jobs_are_ranked_by_core_hours_lost_each_with_its_main_reason(monitor):
    lines = [line.split() for line in text_of(monitor, "jobs", "--limit", "3").splitlines()]
    assert lines[1:3] == [["120", "ann", "ended", "6", "24.0", "11.0", "46%", "spin"],
                          ["requeued", "ann", "ended", "2", "3.3", "2.5", "75%", "idle-cores"]]
    assert lines[3][:3] == ["lost-a-host", "ann", "partial"]
    assert lines[4][:3] == ["More", "jobs", "ran,"]


def test_list_for_a_user_says_that_some_jobs_have_no_user(monitor):
    reply = json.loads(text_of(monitor, "jobs", "--user", "bob", "--json"))
    assert [job["job"] for job in reply["jobs"]] == ["renamed"]
    assert (reply["more"], reply["users_unknown"]) == (False, True)


def test_ids_and_users_stay_text(monitor):
    for arguments in ("job", ODD_TEXT), ("jobs", "--user", ODD_TEXT):
        assert [job["job"] for job in jobs_of(monitor, *arguments)] == [ODD_TEXT]
    assert jobs_of(monitor, "jobs", "--user", ".*") == []
    for unknown in "12.", ".*", "120|old", "120\n", "120&query=up":
        result = vecmond(monitor.url, "job", unknown)
        assert (result.returncode, result.stdout) == (1, "") and "is not known" in result.stderr


def test_ordinary_user_is_shown_no_other_users_name(monitor):
    assert "ann" not in text_of(monitor, "job", "120", prefix=AS_OUTSIDER).replace("cannot", "")
    assert {job["user"] for job in jobs_of(monitor, "jobs", prefix=AS_OUTSIDER)} == {
        None, str(USER)}


def test_kept_record_gives_names_only_to_its_owner_and_only_for_its_run(monitor, tmp_path):
    folder = tmp_path / ".local/state/vecmond/jobs/120"
    folder.mkdir(parents=True)
    [record] = jobs_of(monitor, "job", "120")
    for slot, started, summary in (0, START - DAY, "another cluster's"), (1, START, "own words"):
        record["started"] = time.strftime("%FT%TZ", time.gmtime(started))
        record["findings"][0]["summary"] = summary
        (folder / f"{slot}.json").write_text(json.dumps(record))
        os.chown(folder / f"{slot}.json", USER, USER)

    text = words(text_of(monitor, "job", "120", prefix=AS_OUTSIDER, home=tmp_path))
    assert "own words" in text and "from 1 of its 6 hosts" in text and "cluster's" not in text
    assert "own words" not in words(text_of(monitor, "job", "120", home=tmp_path))


def refusal(url, *options):
    """What both commands say, with nothing on standard output."""
    results = [vecmond(url, *command, *options) for command in (["job", "120"], ["jobs", "--json"])]
    assert [(result.returncode, result.stdout) for result in results] == [(1, "")] * 2
    assert results[0].stderr == results[1].stderr
    return results[0].stderr


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def test_prometheus_that_is_down_or_elsewhere(monitor, closed_port):
    assert "Connection refused. Fix: check that Prometheus runs" in refusal(closed_port)
    assert "HTTP 404" in refusal(monitor.url + "/wrong")


def test_prometheus_that_is_slow(monitor):
    monitor.prometheus.process.send_signal(signal.SIGSTOP)
    try:
        assert "did not answer within 0.2 s" in refusal(monitor.url, "--timeout", "200ms")
    finally:
        monitor.prometheus.process.send_signal(signal.SIGCONT)


def test_prometheus_that_warns_of_a_store_that_is_down(sandbox, closed_port):
    prometheus = Prometheus(sandbox, [], remote_read=[{"url": closed_port, "read_recent": True}])
    assert re.search("may lack some data: .*connection refused", refusal(prometheus.url))


def test_prometheus_behind_a_password_that_then_answers_with_an_error(sandbox):
    backfill(sandbox.folder / "data", as_lines(series_of(RUNS[:1], NOW)))
    hashed = subprocess.run(["perl", "-e", 'print crypt("se/cret", q($2b$04$) . "." x 22)'],
                            capture_output=True, text=True, check=True).stdout
    (sandbox.folder / "web.yml").write_text(json.dumps({"basic_auth_users": {"ann": hashed}}))
    url = Prometheus(sandbox, [], data=sandbox.folder / "data",
                     flags=["--web.config.file=web.yml", "--query.max-samples=1"]).url

    assert "Prometheus wants a password" in refusal(url)
    message = refusal(url.replace("//", "//ann:se%2Fcret@"))
    assert "HTTP 422: query processing would load too many samples" in message
    assert "cret" not in message
