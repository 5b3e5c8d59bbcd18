"""vecmond and its peers: how to start each on loopback, scrape it and read what it has cost."""

import gzip
import http.client
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from harness import BUILD, SCRIPTED, Sandbox, children, wait_for
from scripted_host import ScriptedHost

PROGRAMS = BUILD / "tests/bench"
AS_PROMETHEUS = {
    "Accept": "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5",
    "Accept-Encoding": "gzip"}


def cpu_seconds(pid):
    """From the process's CPU clock, as clock_getcpuclockid(3) numbers it. /proc has only ticks."""
    return time.clock_gettime(~pid << 3 | 2)


@contextmanager
def fresh_sandbox():
    with tempfile.TemporaryDirectory(prefix="vecmond-bench-") as folder, Sandbox(folder) as sandbox:
        yield sandbox


def interleaved(names, rounds):
    """Each name once a round, in turns that rotate so that drift favours none of them."""
    names = list(names)
    for turn in range(rounds):
        yield from names[turn % len(names):] + names[:turn % len(names)]


class Subject:
    """A running exporter, with the children that it has."""

    daemon = None  # The harness's, if it is vecmond.
    env = None  # What describes its scripted host, if it has one.

    def __init__(self, process, address):
        self.process, self.address = process, address
        wait_for(self._has_series, f"an answer from {process.args}")

    def _has_series(self):
        assert self.process.poll() is None, f"{self.process.args} ended"
        try:
            return self.series() > 0
        except ConnectionError:
            return False

    def connect(self):
        return closing(http.client.HTTPConnection(self.address, timeout=60))

    @staticmethod
    def scrape(connection, headers=None, route="/metrics"):
        """Returns the bytes as they were sent."""
        connection.request("GET", route, headers=headers or {})
        reply = connection.getresponse()
        assert reply.status == 200, (route, reply.status, reply.read())
        return reply.read()

    def body(self, headers=None):
        with self.connect() as connection:
            return self.scrape(connection, headers)

    def series(self):
        return count_series(self.body())

    @property
    def pids(self):
        return [self.process.pid, *children(self.process.pid)]

    def cpu_seconds(self, pids=None):
        return sum(map(cpu_seconds, pids or self.pids))

    def pss_mib(self):
        return sum(int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
                   for pid in self.pids) / 1024


def count_series(body):
    text = gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body
    return sum(1 for line in text.splitlines() if line and not line.startswith(b"#"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start_peer(sandbox, port, *command):
    process = sandbox.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return Subject(process, f"127.0.0.1:{port}")


def vecmond(sandbox, *settings, **options):
    daemon = sandbox.daemon(*settings, **options)
    subject = Subject(daemon.process, daemon.address)
    subject.daemon = daemon
    registers = daemon.source("registers")
    assert registers["up"], f"the figures would leave sampling out: {registers['reason']}"
    return subject


def scripted_vecmond(sandbox, *settings, model="skylakex", cpus, processes):
    host = ScriptedHost(sandbox.folder / "host", model, cpus=cpus, threads=2,
                        sockets=2 if cpus % 4 == 0 else 1, spread=0.0137)
    subject = vecmond(sandbox, *settings, program=SCRIPTED,
                      env={**host.env, "VECMOND_TEST_PROCESSES": str(processes)})
    subject.env = host.env
    return subject


def node_exporter(sandbox):
    port = free_port()
    return start_peer(sandbox, port, "prometheus-node-exporter", "--collector.disable-defaults",
                      "--collector.cpu", "--collector.perf",
                      f"--web.listen-address=127.0.0.1:{port}")


def collectd(sandbox, *plugins, interval=1):
    port = free_port()
    loads = "".join(f"LoadPlugin {name}\n" for name in ["cpu", *plugins, "write_prometheus"])
    (sandbox.folder / f"{port}.conf").write_text(
        f'Hostname "bench"\nBaseDir "{sandbox.folder}"\nInterval {interval}\n{loads}'
        f'<Plugin write_prometheus>\nHost "127.0.0.1"\nPort "{port}"\n</Plugin>\n')
    return start_peer(sandbox, port, "/usr/sbin/collectd", "-f", "-C", f"{port}.conf")


def bare_server(sandbox, body):
    port = free_port()
    (sandbox.folder / "body").write_bytes(body)
    return start_peer(sandbox, port, PROGRAMS / "bare_server", port, "body")


EXPORTERS = {"vecmond": vecmond, "node_exporter": node_exporter, "collectd": collectd}
