"""The routes and the scrape formats, as HTTP clients and a real Prometheus see them."""

import gzip
import json
import re
import shutil

import pytest

from clients import ROUTES, TEXT_ROUTES, ask, client, raw
from harness import SCRIPTED, SOURCE, WORKLOADS, Metrics, Sandbox, proc_status, wait_for
from prometheus import Prometheus, job, promtool
from scripted_host import ScriptedHost

TEXT = "text/plain; version=0.0.4; charset=utf-8"
OPEN = "application/openmetrics-text; version=1.0.0; charset=utf-8"
PROMETHEUS_3 = ("application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.6,"
                "application/openmetrics-text;version=0.0.1;q=0.5,"
                "text/plain;version=1.0.0;escaping=allow-utf-8;q=0.4,"
                "text/plain;version=0.0.4;q=0.3,*/*;q=0.2")
ACCEPTS = {
    "prometheus-2.42": (OPEN, "application/openmetrics-text;version=1.0.0,"
                              "application/openmetrics-text;version=0.0.1;q=0.75,"
                              "text/plain;version=0.0.4;q=0.5,*/*;q=0.1"),
    "prometheus-2.53": (OPEN, "application/openmetrics-text;version=1.0.0;q=0.5,"
                              "application/openmetrics-text;version=0.0.1;q=0.4,"
                              "text/plain;version=0.0.4;q=0.3,*/*;q=0.2"),
    "prometheus-3": (OPEN, PROMETHEUS_3),
    "native-histograms": (OPEN, "application/vnd.google.protobuf;"
                                "proto=io.prometheus.client.MetricFamily;encoding=delimited;q=0.7,"
                                + PROMETHEUS_3),
    "curl": (TEXT, "*/*"),
    "nothing-supported": (TEXT, "application/json"),
}
# Each is a file name, and so a task name. The first two differ only in bytes that are not text.
ODD_NAMES = {b"bad\xff": "bad\ufffd", b"bad\xfe": "bad\ufffd", b'a"} 1\nup{\\': 'a"} 1\ufffdup{\\',
             b"<b>\x1b[2J\t": "<b>\ufffd[2J\ufffd", "ééééééééé".encode(): "ééééééé\ufffd"}
FAST = ["counters.interval=100ms", "sampler.rate=199", "sampler.budget=25%"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("http")) as made:
        yield made


def scripted_daemon(sandbox, *settings, processes, **shape):
    host = ScriptedHost(sandbox.folder / "host", "skylakex", **shape)
    return sandbox.daemon(*settings, program=SCRIPTED, env={
        **host.env, "VECMOND_TEST_PROCESSES": str(processes), "VECMOND_TEST_SICK": "1"})


@pytest.fixture(scope="module")
def daemon(shared):
    """One that has a series of nearly every metric."""
    daemon = scripted_daemon(shared, *FAST, processes=4, threads=2)
    wait_for(lambda: daemon.metrics().sum("vecmond_findings_active"), "a finding")
    return daemon


def lint(text):
    result = promtool("check", "metrics", input=text)
    assert (result.returncode, result.stdout) == (0, "")
    series = [line.rpartition(" ")[0] for line in text.split("\n") if line[:1] not in "#"]
    assert len(series) == len(set(series))


def test_every_route_answers_get_and_head_on_one_connection(daemon):
    connection = client(daemon)
    connection.connect()
    first_socket = connection.sock
    for route in ROUTES:
        got, head = ask(connection, route + "?ignored=1"), ask(connection, route, method="HEAD")
        assert (got.status, head.status, head.body) == (200, 200, b"")
        assert got.body and int(head.headers["Content-Length"]) > 0
        assert got.headers["X-Content-Type-Options"] == "nosniff"
        if route.startswith("/api"):
            assert got.headers["Content-Type"] == "application/json" and json.loads(got.body)
    assert "default-src 'none'" in ask(connection, "/").headers["Content-Security-Policy"]
    assert ask(connection, body=b"x" * 100_000).status == 200
    assert connection.sock is first_socket


@pytest.mark.parametrize("path", ["/metric", "/metrics/", "/api/v1/", "/api/v2/status",
                                  "/../vecmond.conf", "/%3Cscript%3E"])
def test_unknown_path_is_404(daemon, path):
    response = ask(client(daemon), path)
    assert (response.status, response.body) == (404, b"Not found. Try /metrics.\n")


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "OPTIONS"])
def test_other_methods_are_405(daemon, method):
    response = ask(client(daemon), method=method)
    assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")


@pytest.mark.parametrize("request_text, refusal", [
    (b"GET /" + b"u" * 40_000, b"414"),
    (b"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: " + b"c" * 40_000, b"431"),
    (b"GET / HTTP/1.1\r\nHost: localhost\r\n" + b"a: b\r\n" * 6000, b"431"),
], ids=["url", "long-header", "many-headers"])
def test_oversized_request_is_refused_before_it_ends(daemon, request_text, refusal):
    with raw(daemon, request_text) as connection:
        assert connection.recv(12).endswith(refusal)


@pytest.mark.parametrize("name", ACCEPTS)
@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_content_type_and_encoding_match_the_body(daemon, name, encoding):
    content_type, accept = ACCEPTS[name]
    _, headers, body = daemon.get("/metrics",
                                  headers={"Accept": accept, "Accept-Encoding": encoding})
    assert headers["Content-Type"] == content_type
    assert headers.get("Content-Encoding", "identity") == encoding
    text = (gzip.decompress(body) if encoding == "gzip" else body).decode()
    assert text.endswith("\n# EOF\n") == (content_type == OPEN)
    assert ("# TYPE vecmond_cycles_total counter" in text) == (content_type == TEXT)
    assert Metrics(text).one("vecmond_build_info") == 1


def test_promtool_finds_nothing_and_every_metric_is_documented(daemon):
    text = daemon.body("/metrics")
    lint(text)
    reference = (SOURCE / "docs/metrics.md").read_text()
    assert [name for name in re.findall(r"# TYPE (\S+)", text)
            if f"| `{name}` |" not in reference] == []


def test_prometheus_stores_every_series_and_odd_task_names_stay_text(daemon, sandbox):
    real = sandbox.daemon(*FAST)
    workloads = []
    for index, name in enumerate(ODD_NAMES):
        program = sandbox.folder / str(index) / name.decode(errors="surrogateescape")
        program.parent.mkdir()
        shutil.copy(WORKLOADS / "fploop", program)
        workloads.append(sandbox.start(bytes(program), "nan", 120))
    names = set(ODD_NAMES.values())
    wait_for(lambda: len(real.findings(kind="nan")) >= len(ODD_NAMES), "a finding for each")
    assert real.metrics().one("vecmond_findings_active", command="bad\ufffd") == 2
    for workload in workloads:
        workload.kill()

    assert {finding["command"] for finding in real.findings(kind="nan")} == names
    assert "\x1b" not in real.log and "\nup{" not in real.log
    for route in TEXT_ROUTES:
        real.body(route)  # It is UTF-8.
    lint(real.body("/metrics"))

    prometheus = Prometheus(sandbox, [job("real", real.address), job("scripted", daemon.address)])
    prometheus.wait_for("sum(up) == 2")
    stored = prometheus.query('vecmond_finding_last_seen_timestamp_seconds{job="real"}')
    assert {labels["command"] for labels, _ in stored} == names
    assert ({labels["__name__"] for labels, _ in prometheus.query('{job="scripted"}')}
            >= {name for name, _, _ in daemon.metrics().series})
    for query in re.findall(r"```promql\n(.*?)```", (SOURCE / "docs/metrics.md").read_text(), re.S):
        if "vecmond_job_" in query:  # No job runs here, so it can only be seen to be valid.
            assert prometheus.query(query) == []
        else:
            prometheus.wait_for(f"({query}) > 0")


def test_without_process_labels_only_guarded_routes_name_a_command_or_file(sandbox):
    daemon = scripted_daemon(sandbox, *FAST, "http.process_labels=no", processes=4)
    wait_for(lambda: daemon.metrics().sum("vecmond_findings_active"), "a finding")
    assert [route for route in TEXT_ROUTES if re.search("job-0|libscripted", daemon.body(route))
            ] == ["/api/v1/processes", "/api/v1/findings"]


@pytest.mark.parametrize("detail, places, bytes_max",
                         [("cpu", 512, 4 << 20), ("socket", 2, 1 << 18)])
def test_outputs_of_a_large_host_stay_under_the_caps(sandbox, detail, places, bytes_max):
    daemon = scripted_daemon(sandbox, f"counters.detail={detail}", "sampler.rate=2",
                             processes=2000, cpus=512, threads=2, sockets=2)
    wait_for(lambda: sum(daemon.api("status")["processes"].values()) == 2000, "every process",
             step=0.5)
    text = daemon.body("/metrics")
    metrics = Metrics(text)
    owners = {(labels["workload"], labels["command"])
              for labels, _ in metrics.select("vecmond_workload_sampled_seconds_total")}
    assert len(owners) <= 100 + 1 and ("other", "other") in owners
    assert metrics.one("vecmond_overflows_total", limit="label_sets") > 0
    assert len(metrics.select("vecmond_cycles_total")) == places
    assert len(metrics.series) < 60 * places + 1500 and len(text) < bytes_max
    lint(text)
    for route in TEXT_ROUTES:
        daemon.body(route)
    assert int(proc_status(daemon.server_pid)["RssAnon"].split()[0]) < 12 << 10
