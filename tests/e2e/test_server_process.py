"""The server as a process: what it is allowed, what it holds, and what happens when one dies."""

import os
import re
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from clients import ROUTES, ask, certify, client, password_line, repeating, status
from harness import PYTHON, VECMOND, proc_status, proc_text, wait_for

QUIET = ["sampler.enabled=no", "counters.interval=100ms"]
SECRET = 0x7ffd5ec2e7c0ffee  # A NaN, whose payload arithmetic passes on.


def links(pid):
    """By find, which passes over a descriptor that is closed meanwhile."""
    return subprocess.run(["find", f"/proc/{pid}/fd", "-type", "l", "-printf", r"%l\n"],
                          capture_output=True, text=True).stdout.splitlines()


def writable_memory(pid):
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        return b"".join(
            os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
            for start, end in re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(),
                                         re.M))


def has_ended(pid):
    return proc_text(pid, "stat").rpartition(") ")[2][:1] in ("", "Z")


def test_server_has_no_privilege_and_nothing_of_the_collectors(sandbox):
    daemon = sandbox.daemon()
    assert daemon.source("registers")["up"]
    held = re.compile(r"perf_event|bpf")
    assert any(map(held.search, links(daemon.process.pid)))

    server = proc_status(daemon.server_pid)
    assert "0" not in server["Uid"].split() + server["Gid"].split() + server["Groups"].split()
    assert {int(server[name], 16) for name in ["CapInh", "CapPrm", "CapEff", "CapAmb"]} == {0}
    assert (server["NoNewPrivs"], server["Seccomp"]) == ("1", "2")
    assert int(server["Seccomp_filters"]) > int(proc_status(daemon.process.pid)["Seccomp_filters"])
    assert (its_own := links(daemon.server_pid)) and not any(map(held.search, its_own))
    assert not re.search(r"anon_inode", Path(f"/proc/{daemon.server_pid}/maps").read_text())


def test_allow_list_has_every_call_that_serving_needs(sandbox):
    folder = sandbox.folder
    certify(folder / "server", certify(folder / "authority"))
    (folder / "passwords").write_text(password_line("ann:secret"))
    daemon = sandbox.daemon(*QUIET)
    assert status(daemon) == 200
    tracer = sandbox.start("strace", "-o", folder / "calls", "-p",
                           proc_status(daemon.server_pid)["NSpid"].split()[-1])
    wait_for(lambda: proc_status(daemon.server_pid)["TracerPid"] != "0", "strace to attach")

    for route in ROUTES:
        assert status(daemon, route, headers={"Accept-Encoding": "gzip"}) == 200
    assert daemon.reload(f"[http]\ntls_certificate = {folder}/server.crt\n"
                         f"tls_key = {folder}/server.key\npassword_file = {folder}/passwords")
    assert sandbox.run("curl", "-sf", "--noproxy", "*", "--cacert", folder / "authority.crt", "-u",
                       "ann:secret", f"https://{daemon.address}/metrics").returncode == 0
    daemon.stop()
    tracer.wait(60)
    calls = (folder / "calls").read_text()
    assert "accept4(" in calls and re.findall(r".*EPERM.*", calls) == []


def test_register_contents_reach_no_reply_log_file_or_server(sandbox):
    daemon = sandbox.daemon("sampler.rate=199", "sampler.budget=25%", "counters.interval=100ms",
                            "log.level=debug")
    workload = sandbox.start(PYTHON, "-c", f"""if True:
        import numpy
        matrix = numpy.full((256, 256), {SECRET}, numpy.uint64).view(numpy.float64)
        assert (matrix @ matrix).view(numpy.uint64)[0, 0] == {SECRET}
        while True:
            matrix @ matrix""", env={"OPENBLAS_NUM_THREADS": "1"})
    wait_for(lambda: daemon.findings(kind="nan", pid=workload.inner_pid), "the finding")

    outputs = [daemon.get(route)[2] for route in ROUTES] + [writable_memory(daemon.server_pid)]
    outputs += [fd.read_bytes() for fd in Path(f"/proc/{daemon.server_pid}/fd").iterdir()
                if "memfd:" in os.readlink(fd)]
    daemon.stop()
    outputs += [path.read_bytes() for path in [daemon.log_path, *daemon.state.iterdir()]]

    low_half = SECRET & 0xffffffff
    forms = [struct.pack("<Q", SECRET)[:6], b"%x" % low_half, b"%X" % low_half, b"%d" % low_half,
             (b"%d" % SECRET)[:14]]
    assert forms[0] in writable_memory(workload.pid)
    assert [form for form in forms for output in outputs if form in output] == []


def test_port_in_use_exits_1_and_a_failed_rebind_keeps_the_old_address(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = f"127.0.0.1:{other.getsockname()[1]}"
        result = sandbox.run(VECMOND, "--config", "/dev/null", "--listen", taken,
                             env={"STATE_DIRECTORY": str(sandbox.folder)})
        assert result.returncode == 1 and taken in result.stderr and "http.listen" in result.stderr

        daemon = sandbox.daemon(*QUIET, config="[http]\nlisten = 127.0.0.1:0", listen=None)
        assert not daemon.reload(f"[http]\nlisten = {taken}\nprocess_detail = none")
    assert status(daemon, "/api/v1/findings") == 200
    wait_for(lambda: daemon.metrics().one("vecmond_config_last_reload_successful") == 0)


def activated(*sockets):
    """Options that pass sockets to a daemon as systemd does."""
    moves = " ".join(f"{3 + i}<&{each.fileno()}" for i, each in enumerate(sockets))
    return {"prefix": ["bash", "-c", f'LISTEN_PID=$$ LISTEN_FDS={len(sockets)} exec "$@" {moves}',
                       "bash"], "pass_fds": [each.fileno() for each in sockets]}


def test_sockets_from_systemd_replace_the_setting_and_survive_a_reload(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as first, \
            socket.create_server(("127.0.0.2", 0)) as second, \
            socket.create_connection(first.getsockname(), 60) as early:
        early.sendall(b"GET / HTTP/1.0\r\n\r\n")
        daemon = sandbox.daemon(*QUIET, listen="127.0.0.3:0", **activated(first, second))
        assert early.recv(12).endswith(b"200")
        addresses = ["%s:%d" % each.getsockname() for each in (first, second)]
    assert f"Listening on {', '.join(addresses)}\n" in daemon.log
    assert daemon.reload()
    for daemon.address in addresses:
        assert status(daemon) == 200


def test_socket_from_systemd_that_is_not_tcp_is_refused(sandbox):
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        options = activated(datagrams)
        result = sandbox.run(*options.pop("prefix"), VECMOND, "--config", "/dev/null", **options,
                             env={"STATE_DIRECTORY": str(sandbox.folder)})
    assert result.returncode == 2 and "ListenStream=" in result.stderr


def test_killed_server_is_replaced_with_its_settings_and_no_total_falls(sandbox):
    daemon = sandbox.daemon(*QUIET, "http.process_detail=none")
    clock, descriptors = 0, []
    for _ in range(4):
        clock, earlier = daemon.metrics().sum("vecmond_cpu_clock_seconds_total"), clock
        assert clock >= earlier and status(daemon, "/api/v1/findings") == 403
        descriptors.append(sum("socket:" in link for link in links(daemon.process.pid)))
        server = daemon.server_pid
        os.kill(server, signal.SIGKILL)
        wait_for(lambda: has_ended(server), "the server to end", step=0.005)
    wait_for(lambda: daemon.metrics().one("vecmond_server_restarts_total") == 4)
    assert len(set(descriptors)) == 1 and daemon.log.count("ended with signal 9") == 4


def test_server_exits_with_a_killed_collector_and_frees_the_port(sandbox):
    daemon = sandbox.daemon()
    connection, server = client(daemon), daemon.server_pid
    assert ask(connection).status == 200
    daemon.process.kill()
    wait_for(lambda: has_ended(server), "the server to end")
    assert status(sandbox.daemon(listen=daemon.address)) == 200


@pytest.mark.slow
def test_stopped_server_ends_the_watchdog_pings_and_is_replaced_at_last(sandbox):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(sandbox.folder / "notify"))
        systemd.settimeout(5)
        daemon = sandbox.daemon(*QUIET, env={"NOTIFY_SOCKET": systemd.getsockname(),
                                             "WATCHDOG_USEC": "1000000"})

        def pinged():
            try:
                while b"WATCHDOG=1" not in systemd.recv(4096):
                    pass
                return True
            except TimeoutError:
                return False

        assert status(daemon) == 200 and pinged()
        os.kill(daemon.server_pid, signal.SIGSTOP)
        wait_for(lambda: not pinged(), "the pings to end")
        wait_for(pinged, "the pings to return", timeout=300)
        assert "Starting another" in daemon.log and status(daemon) == 200


@pytest.mark.parametrize("reloads", [50, pytest.param(1000, marks=pytest.mark.slow)])
def test_reloads_under_scrape_load_fail_no_scrape_and_leak_nothing(sandbox, reloads):
    daemon = sandbox.daemon("counters.interval=100ms", config="[http]\nlisten = 127.0.0.1:0",
                            listen=None)
    kept, pids = client(daemon), [daemon.process.pid, daemon.server_pid]

    def usage():
        assert ask(kept).status == 200
        return (sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids),
                sum(int(proc_status(pid)["RssAnon"].split()[0]) for pid in pids))

    descriptors, memory_kib = usage()
    with repeating(lambda: ask(kept).status, lambda: status(daemon)) as statuses:
        for i in range(reloads):
            assert daemon.reload(f"[http]\nlisten = 127.0.0.1:0{', 127.0.0.2:0' * (i % 2 == 0)}\n"
                                 f"timeout = {100 + i}s")
    assert set(statuses) == {200} and daemon.server_pid == pids[1]
    wait_for(lambda: usage()[0] <= descriptors, "descriptors to be closed")
    assert usage()[1] < memory_kib + 1024
