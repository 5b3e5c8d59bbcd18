"""packaging/monitoring/ at work: a small fleet, Prometheus and Alertmanager, all on loopback."""

import json
import re
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import yaml

from cgroup_node import AS_USER, Node, cgroup_tree
from corpus import X86
from harness import SCRIPTED, SOURCE, WORKLOADS, Sandbox, fetch, wait_for
from prometheus import Prometheus, job, promtool
from scripted_host import ScriptedHost
from speed_programs import build

MONITORING = SOURCE / "packaging/monitoring"
RULES, ALERTS = MONITORING / "vecmond-rules.yml", MONITORING / "vecmond-alerts.yml"
DASHBOARD = json.loads((MONITORING / "vecmond-dashboard.json").read_text())
PANELS = [panel for each in DASHBOARD["panels"] for panel in each.get("panels", [each])]
# Jobs have series only after a minute, and estimates need an x86-64 that is not crowded. So
# test_job_alerts.py and test_job_dashboards.py run the queries about those on made-up series.
# A loop has improvable time only once it has been replayed.
NOT_IN_THIS_FLEET = re.compile("vecmond_(job_|estimated_flops|workload_flops)"
                               + ("" if X86 else "|improvable"))
FAST = "sampler.rate=151", "sampler.budget=25%", "counters.interval=500ms"
# An ordinary user, who can still reach the test's files.
AS_OUTSIDER = *AS_USER, "--inh-caps=+dac_override", "--ambient-caps=+dac_override"


def rules_of(path):
    return [rule for group in yaml.safe_load(path.read_text())["groups"] for rule in group["rules"]]


def test_example_and_rules_pass_promtool():
    tests = sorted((SOURCE / "tests/monitoring").glob("*.yml"))
    for command in ["check", "config", MONITORING / "prometheus.yml"], ["test", "rules", *tests]:
        result = promtool(*command)
        assert result.returncode == 0, result.stdout


def test_every_alert_has_a_runbook_section_and_is_tested_firing_and_quiet():
    alerts = {rule["alert"]: rule for rule in rules_of(ALERTS) if "alert" in rule}
    assert re.findall(r"^## (Vecmond\w+)$", (SOURCE / "docs/runbook.md").read_text(),
                      re.M) == list(alerts)
    for name, rule in alerts.items():
        assert rule["annotations"]["runbook"] == f"runbook.md#{name.lower()}"

    tests = yaml.safe_load((SOURCE / "tests/monitoring/alerts_test.yml").read_text())["tests"]
    shown = {(check["alertname"], bool(check["exp_alerts"]))
             for test in tests for check in test["alert_rule_test"]}
    in_test_job_alerts = {"VecmondJobHung", "VecmondSlowHost"}
    assert shown == {(name, fires) for name in alerts.keys() - in_test_job_alerts
                     for fires in (True, False)}


@contextmanager
def webhook():
    """Yields its URL, and the list that the alerts which arrive are added to."""
    alerts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            alerts.extend(json.loads(body)["alerts"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", alerts
        finally:
            server.shutdown()


def start_alertmanager(sandbox, webhook_url):
    """Returns Prometheus's alerting section for it."""
    (sandbox.folder / "alertmanager.yml").write_text(json.dumps({
        "route": {"receiver": "hook", "group_by": ["..."], "group_wait": "0s",
                  "group_interval": "1s"},
        "receivers": [{"name": "hook", "webhook_configs": [{"url": webhook_url}]}]}))
    path = sandbox.folder / "alertmanager.log"
    with open(path, "wb") as log:
        sandbox.start("prometheus-alertmanager", "--config.file=alertmanager.yml",
                      "--storage.path=alertmanager", "--cluster.listen-address=",
                      "--web.listen-address=127.0.0.1:0", stderr=log)
    address = wait_for(lambda: re.search(r'msg="Listening on" address=(\S+)\s', path.read_text()),
                       "Alertmanager to listen")[1]
    wait_for(lambda: fetch(f"http://{address}/-/ready")[0] == 200, "Alertmanager to be ready")
    return {"alertmanagers": [{"static_configs": [{"targets": [address]}]}]}


def start_in(node, unit, *command):
    node.sandbox.start(*node.entering(unit), *command, stdout=subprocess.DEVNULL)


def scripted_daemon(sandbox):
    host = ScriptedHost(sandbox.folder / "host", "skylakex", cpus=32, threads=2)
    return host, sandbox.daemon("counters.interval=500ms", program=SCRIPTED,
                                env={**host.env, "VECMOND_TEST_PROCESSES": "4"})


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Five real daemons that each watch a healthy service, one of them a sick one too and another
    a slow one, and three with scripted counters. Each has a PID namespace of its own. One
    Prometheus may see every process, and another may not."""
    with ExitStack() as stack:
        def sandbox():
            return stack.enter_context(Sandbox(tmp_path_factory.mktemp("host")))

        tree = stack.enter_context(cgroup_tree("fleet"))
        url, alerts = stack.enter_context(webhook())
        hosts = [sandbox() for _ in range(5)]
        daemons = [host.daemon(*FAST) for host in hosts]
        scripted = [scripted_daemon(sandbox())[1] for _ in range(3)]
        monitor = sandbox()
        jobs = [job("vecmond", *(each.address for each in daemons)),
                job("vecmond-scripted", *(each.address for each in scripted))]
        prometheus = Prometheus(monitor, jobs, rule_files=[RULES, ALERTS],
                                alerting=start_alertmanager(monitor, url))
        outsider = Prometheus(monitor, jobs, prefix=AS_OUTSIDER, rule_files=[RULES, ALERTS])
        loops = build(monitor.folder, {"poly": None})
        for host in hosts:
            start_in(Node(host, *tree), "web.service", WORKLOADS / "fploop", "healthy")
        start_in(Node(hosts[3], *tree), "train.service", WORKLOADS / "fploop", "nan")
        start_in(Node(hosts[0], *tree), "slow.service", loops, "poly", "900s")
        yield SimpleNamespace(prometheus=prometheus, outsider=outsider, alerts=alerts,
                              sick=daemons[3], scripted=scripted[0])


@pytest.fixture(params=[True, False], ids=["with process labels", "without"])
def prometheus(request, fleet):
    chosen = fleet.prometheus if request.param else fleet.outsider
    [(labels, _), *_] = chosen.wait_for('ALERTS{alertname="VecmondNaN"}')
    assert {"command" in labels, "user" in labels} == {request.param}
    return chosen


def test_alert_names_the_sick_host_and_workload_and_no_other(fleet):
    wait_for(lambda: fleet.alerts, "an alert at the webhook")
    # Only once every host has judged its service does the lack of other alerts mean anything.
    fleet.prometheus.wait_for('count(vecmond_processes{job="vecmond", verdict="healthy"} > 0) == 5')

    labels = [alert["labels"] for alert in fleet.alerts]
    labels += [each for each, _ in fleet.prometheus.query('ALERTS{alertstate="firing"}')]
    assert {(each["alertname"], each["instance"], each["workload"], each["command"],
             each["severity"]) for each in labels} == {
        ("VecmondNaN", fleet.sick.address, "train.service", "fploop", "critical")}
    annotations = fleet.alerts[0]["annotations"]
    assert annotations["summary"] == (
        f"train.service of root on {fleet.sick.address} is computing NaNs")
    assert annotations["page"] == f"{fleet.sick.url}/#kind=nan&workload=train.service&user=root"


def expand(query, variables):
    """Fills in the variables, and runs a label_values() as Grafana does."""
    for name, value in {**variables, "__rate_interval": "1m", "__range": "6h"}.items():
        query = query.replace(f"${name}", value)
    return re.sub(r"^label_values\((.*), (\w+)\)$", r'count by (\2) ({\2!=""} and \1)', query)


def test_every_dashboard_query_returns_data(fleet, prometheus):
    counted = DASHBOARD["panels"][-1]["panels"]
    [(labels, _)] = prometheus.wait_for(
        'topk(1, instance_workload:vecmond_sampled_seconds:rate5m{job="vecmond-scripted"})')
    real = {"job": "vecmond", "instance": fleet.sick.address, "workload": "train.service"}
    scripted = {"job": "vecmond-scripted", "instance": fleet.scripted.address,
                "workload": labels["workload"]}

    # Real hosts fill every panel that needs neither a PMU nor minutes of load on three peers.
    queries = [expand(target["expr"],
                      scripted if panel in counted or "peers" in panel["title"] else real)
               for panel in PANELS for target in panel["targets"]
               if not NOT_IN_THIS_FLEET.search(target["expr"]) and panel["title"] != "FLOP/s"]
    queries += [expand(each["query"], real) for each in DASHBOARD["templating"]["list"]
                if each["type"] == "query"]
    assert len(queries) > len(PANELS) > 20
    for query in queries:
        assert all(value == value for _, value in prometheus.wait_for(query)), query


@pytest.mark.skipif(not X86, reason="replay knows only x86-64")
def test_ranking_counts_core_hours_for_the_workload_with_scalar_code(prometheus):
    [ranking] = [rule for rule in rules_of(RULES)
                 if rule["record"] == "job_workload:vecmond_improvable_core_hours:sum1d"]
    [(labels, _)] = prometheus.wait_for(
        f'({ranking["expr"]}) > 0 and on (job, workload) '
        'vecmond_workload_improvable_seconds_total{job="vecmond", reason="scalar"}')
    assert labels == {"job": "vecmond", "workload": "slow.service"}


def test_rules_evaluate_and_read_only_metrics_that_the_daemon_has(prometheus):
    text = " ".join(rule["expr"] for rule in rules_of(RULES) + rules_of(ALERTS))
    for name in set(re.findall(r"(?<![\w:])vecmond_\w+", text)):
        assert f"`{name}`" in (SOURCE / "docs/metrics.md").read_text()
        if not NOT_IN_THIS_FLEET.search(name):
            prometheus.wait_for(name)
    for rule in (each for each in rules_of(RULES) if not NOT_IN_THIS_FLEET.search(each["record"])):
        prometheus.wait_for(rule["expr"] if ":5m]" in rule["expr"] else rule["record"])
    # A group with an interval of its own may not have been evaluated yet.
    assert {rule["health"] for group in prometheus.api("rules")["groups"]
            for rule in group["rules"] if group["interval"] == 1 or rule["health"] != "unknown"
            } == {"ok"}

    kinds = {each["kind"] for each, _ in prometheus.query("vecmond_findings_total")}
    assert set(re.findall(r'kind="(.*?)"', text)) == kinds
