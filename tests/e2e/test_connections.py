"""Idle, half-sent and slow-reading connections: they cost little and keep nobody else out."""

import contextlib
import os
import resource

import pytest

from clients import SCRAPE_TIMEOUT, ask, client, hung_up, raw, repeating, status
from harness import SCRIPTED, proc_status, wait_for
from scripted_host import ScriptedHost

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"
MISBEHAVIOURS = [b"", REQUEST[:-2] + b"Cookie: " + b"c" * 20_000, REQUEST * 50]
QUIET = ["sampler.enabled=no", "counters.interval=100ms"]


@pytest.fixture
def sockets():
    """A list of sockets to close after the test, with descriptors for all of them."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    opened = []
    yield opened
    for each in opened:
        each.close()
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def large_daemon(sandbox, *settings):
    """Its scrape is larger than any socket buffer."""
    host = ScriptedHost(sandbox.folder / "host", "skylakex", cpus=256)
    daemon = sandbox.daemon(*QUIET, *settings, program=SCRIPTED, env=host.env)
    wait_for(lambda: len(daemon.body("/metrics")) > 300_000, "the counters to count")
    return daemon


def dropped(daemon, reason):
    return daemon.metrics().one("vecmond_http_connections_dropped_total", reason=reason)


def peak_kib(daemon):
    return int(proc_status(daemon.server_pid)["VmHWM"].split()[0])


@pytest.mark.parametrize("addresses, kept, reason", [(1, 32, "client_limit"),
                                                     (5000, 256, "total_limit")])
def test_ten_thousand_bad_connections_keep_no_scrape_out(sandbox, sockets, addresses, kept, reason):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 11_000:
        pytest.skip("the limit on descriptors is too low")
    daemon = sandbox.daemon("http.timeout=1h", "counters.interval=100ms", "sampler.rate=99",
                            "sampler.budget=25%")
    sandbox.start("sh", "-c", "while :; do :; done")
    samples, server = daemon.metrics().sum("vecmond_register_samples_total"), daemon.server_pid
    memory_kib = peak_kib(daemon)

    for i in range(10_000):
        high, low = divmod(i % addresses, 250)
        sockets.append(raw(daemon, MISBEHAVIOURS[i % 3], f"127.1.{high}.{low + 1}"))
        if i % 500 == 0:
            assert status(daemon, source="127.0.0.2", timeout=SCRAPE_TIMEOUT) == 200

    wait_for(lambda: dropped(daemon, reason) >= 10_000 - kept, "the rest to be dropped")
    wait_for(lambda: sum(not hung_up(each) for each in sockets) <= kept, "them to hear of it")
    assert len(os.listdir(f"/proc/{server}/fd")) < kept + 20 and daemon.server_pid == server
    assert peak_kib(daemon) < memory_kib + kept * 40 + 5 * 1024
    assert daemon.metrics().sum("vecmond_register_samples_total") > samples


def test_client_with_the_most_connections_makes_room(sandbox, sockets):
    daemon = sandbox.daemon(*QUIET, "http.max_connections=8", "http.timeout=1h")
    scraper = client(daemon, "127.0.0.2")
    assert ask(scraper).status == 200
    sockets += [raw(daemon, source="127.0.0.3") for _ in range(20)]
    wait_for(lambda: [hung_up(each) for each in sockets] == [True] * 13 + [False] * 7)
    assert ask(scraper).status == 200


def test_descriptor_limit_below_the_connection_limit_keeps_no_scrape_out(sandbox, sockets):
    daemon = sandbox.daemon(*QUIET, "http.timeout=1h", prefix=["prlimit", "--nofile=100"])
    sockets += [raw(daemon, source=f"127.1.0.{n + 1}") for n in range(200)]
    assert status(daemon, timeout=SCRAPE_TIMEOUT) == 200
    assert daemon.reload() and dropped(daemon, "total_limit") > 100
    assert "server process" not in daemon.log


def test_deadline_covers_a_whole_request_however_it_trickles(sandbox, sockets):
    daemon = large_daemon(sandbox, "http.timeout=1s")
    sockets += [raw(daemon), raw(daemon, REQUEST[:-2] + b"Cookie: "), raw(daemon, REQUEST),
                raw(daemon, REQUEST[:-2] + b"Content-Length: 99999\r\n\r\n")]
    _, headers, reader, body = sockets

    def trickle():
        for step in [lambda: headers.send(b"c"), lambda: body.send(b"b"), lambda: reader.recv(100)]:
            with contextlib.suppress(OSError):
                step()
        return all(map(hung_up, sockets))

    wait_for(trickle, "all four to be dropped")
    wait_for(lambda: dropped(daemon, "timeout") >= 4, "them to be counted")


def test_slow_readers_cannot_pin_many_old_snapshots(sandbox, sockets):
    daemon = large_daemon(sandbox, "http.timeout=1h")
    memory_kib, size = peak_kib(daemon), len(daemon.body("/metrics"))

    with repeating(lambda: daemon.get("/metrics")[0]) as statuses:
        for n in range((16 << 20) // size):
            sockets.append(raw(daemon, REQUEST, f"127.1.0.{n + 1}"))
            sockets[-1].recv(1)
            seen = daemon.body("/api/v1/status")
            wait_for(lambda: daemon.body("/api/v1/status") != seen, "a new snapshot", step=0.02)
    assert set(statuses) == {200} and dropped(daemon, "memory") > 0
    assert hung_up(sockets[0]) and not hung_up(sockets[-1])
    assert peak_kib(daemon) < memory_kib + 10 * 1024


def test_server_sleeps_through_snapshots_and_stalled_connections(sandbox, sockets):
    daemon = large_daemon(sandbox, "http.timeout=1h")
    sockets += [raw(daemon, data) for data in MISBEHAVIOURS]
    sockets[-1].recv(1)

    def runs(pid):
        fields = proc_status(pid)
        return int(fields["voluntary_ctxt_switches"]) + int(fields["nonvoluntary_ctxt_switches"])

    wait_for(lambda: proc_status(daemon.server_pid)["State"].startswith("S"), "the server to rest")
    server_runs, collector_runs = runs(daemon.server_pid), runs(daemon.process.pid)
    wait_for(lambda: runs(daemon.process.pid) > collector_runs + 20, "some snapshots")
    assert runs(daemon.server_pid) - server_runs < 5
