"""Debian's Prometheus and promtool, on loopback."""

import json
import re
import subprocess
import time
import urllib.parse

from harness import fetch, wait_for


def promtool(*arguments, **options):
    """Returns a CompletedProcess, with all that it printed in stdout."""
    return subprocess.run(["promtool", *map(str, arguments)], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, **options)


def job(name, *addresses, **options):
    """A scrape configuration for some daemons. options are further keys of it."""
    return {"job_name": name, "static_configs": [{"targets": list(addresses)}], **options}


def backfill(data, lines, block_hours=2):
    """Adds blocks to a data folder. The lines are OpenMetrics samples, each with its time."""
    path = data.with_name("backfill.txt")
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(lines)
        file.write("# EOF\n")
    result = promtool("tsdb", "create-blocks-from", "openmetrics", "--quiet",
                      f"--max-block-duration={block_hours}h", path, data)
    path.unlink()
    assert result.returncode == 0, result.stdout


class Prometheus:
    """A server that scrapes and evaluates every second, and ends with its sandbox. Each keyword is
    a section of prometheus.yml, such as rule_files or alerting, and prefix is a command to run it
    under. data is a folder of stored series, and flags go on its command line. It finds its targets
    some five seconds after it is ready."""

    def __init__(self, sandbox, jobs, prefix=(), data=None, flags=(), **sections):
        folder = sandbox.folder / f"prometheus-{len(sandbox.started)}"
        folder.mkdir()
        # JSON is YAML.
        (folder / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": jobs, **sections}, default=str))
        self.log_path = folder / "log"
        with open(self.log_path, "wb") as log:
            self.process = sandbox.start(
                *prefix, "prometheus", f"--config.file={folder}/prometheus.yml",
                f"--storage.tsdb.path={data or folder / 'data'}",
                "--web.listen-address=127.0.0.1:0", *flags, stderr=log)
        self.url = "http://" + wait_for(self._address, "Prometheus to listen")
        wait_for(lambda: fetch(self.url + "/-/ready")[0] in (200, 401), "Prometheus to be ready")

    def _address(self):
        log = self.log_path.read_text()
        assert self.process.poll() is None, f"Prometheus ended: {log}"
        match = re.search(r'msg="Listening on" address=(\S+)\s', log)
        return match and match[1]

    def api(self, name, **parameters):
        status, _, body = fetch(f"{self.url}/api/v1/{name}?{urllib.parse.urlencode(parameters)}")
        assert status == 200, body
        return json.loads(body)["data"]

    def query(self, expression):
        """An instant vector, as pairs of labels and value. A subquery's steps fall on whole
        multiples of five minutes, so it is asked about a time by which the next has come."""
        when = {"time": time.time() + 299} if ":5m]" in expression else {}
        return [(each["metric"], float(each["value"][1]))
                for each in self.api("query", query=expression, **when)["result"]]

    def wait_for(self, expression, **options):
        """Returns the first result that is not empty."""
        return wait_for(lambda: self.query(expression), expression, **options)

    def targets(self):
        """Each has its "labels", "health" and "lastError"."""
        return self.api("targets")["activeTargets"]
