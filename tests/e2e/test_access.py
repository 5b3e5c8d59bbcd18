"""Who gets an answer: TLS, client certificates, passwords, networks and process_detail."""

import re
import shutil
import socket
import ssl
import subprocess
import warnings

import pytest

from clients import (PROFILE, ROUTES, SCRAPE_TIMEOUT, ask, certify, client, endpoint, hung_up,
                     password_line, repeating, status)
from harness import VECMOND, Metrics, wait_for
from prometheus import Prometheus, job

LOGIN = "prometheus:pässword: with spaces"
DETAIL_ROUTES = ["/api/v1/processes", "/api/v1/findings", PROFILE]
QUIET = ["sampler.enabled=no", "counters.interval=100ms"]
LOCKED = """[http]
tls_certificate = {0}/server.crt
tls_key = {0}/server.key
tls_client_ca = {0}/authority.crt
password_file = {0}/passwords
allow = 127.0.0.0/24
"""


@pytest.fixture(scope="module")
def master_keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    authority = certify(folder / "authority")
    certify(folder / "server", authority)
    certify(folder / "renewed", authority)
    certify(folder / "client", authority, "clientAuth")
    certify(folder / "stranger", certify(folder / "other-authority"), "clientAuth")
    (folder / "passwords").write_text(password_line(LOGIN))
    return folder


@pytest.fixture
def keys(master_keys, tmp_path):
    """A folder that only root can read."""
    return shutil.copytree(master_keys, tmp_path / "keys")


def context(keys, identity="client"):
    made = ssl.create_default_context(cafile=keys / "authority.crt")
    if identity:
        made.load_cert_chain(keys / f"{identity}.crt", keys / f"{identity}.key")
    return made


def test_prometheus_scrapes_over_tls_with_a_password(sandbox, keys):
    daemon = sandbox.daemon(*QUIET, config=LOCKED.format(keys))
    user, _, password = LOGIN.partition(":")
    tls = {"ca_file": keys / "authority.crt", "cert_file": keys / "client.crt",
           "key_file": keys / "client.key"}
    prometheus = Prometheus(sandbox, [
        job(name, daemon.address, scheme="https", tls_config=tls,
            basic_auth={"username": user, "password": each})
        for name, each in [("right", password), ("wrong", "password")]])
    prometheus.wait_for('up{job="right"} == 1')
    prometheus.wait_for('up{job="wrong"} == 0')
    assert [labels["job"] for labels, _ in prometheus.query("vecmond_build_info")] == ["right"]


def test_no_route_answers_without_password_certificate_and_network(sandbox, keys):
    daemon = sandbox.daemon(*QUIET, config=LOCKED.format(keys))
    good = context(keys)
    for route in ROUTES:
        assert status(daemon, route, LOGIN, tls=good) == 200
        for login in [None, "prometheus:", "prometheus:wrong", LOGIN.replace("prometheus", "x")]:
            assert status(daemon, route, login, tls=good) == 401
        # None, one from another authority, and one that was issued to a server.
        for identity in [None, "stranger", "renewed"]:
            assert status(daemon, route, LOGIN, tls=context(keys, identity)) is None
        assert status(daemon, route, LOGIN, tls=good, source="127.0.1.1") is None

    connection = client(daemon, tls=good)
    assert ask(connection, login=LOGIN).status == 200
    refusal = ask(connection)
    assert refusal.status == 401 and refusal.headers["WWW-Authenticate"].startswith("Basic ")
    with socket.create_connection(endpoint(daemon), 60) as plain:
        plain.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        wait_for(lambda: hung_up(plain), "plain HTTP to be refused")


def test_tls_older_than_1_2_is_refused(sandbox, keys):
    daemon = sandbox.daemon(*QUIET, config=LOCKED.format(keys))
    for version, expected in [(ssl.TLSVersion.TLSv1_1, None), (ssl.TLSVersion.TLSv1_2, 200)]:
        old = context(keys)
        old.set_ciphers("DEFAULT:@SECLEVEL=0")
        with warnings.catch_warnings(category=DeprecationWarning, action="ignore"):
            old.minimum_version = old.maximum_version = version
        assert status(daemon, login=LOGIN, tls=old) == expected


def test_reload_rereads_certificates_passwords_and_networks(sandbox, keys):
    daemon = sandbox.daemon(*QUIET, config=LOCKED.format(keys))
    server, tls = daemon.server_pid, context(keys)
    kept, excluded = client(daemon, tls=tls), client(daemon, "127.0.0.9", tls)
    assert ask(kept, login=LOGIN).status == ask(excluded, login=LOGIN).status == 200

    (keys / "passwords").write_text(password_line("prometheus:new"))
    assert daemon.reload(LOCKED.format(keys).replace("/24", "/29"))
    assert ask(kept, login=LOGIN).status == 401
    assert ask(kept, login="prometheus:new").status == 200
    wait_for(lambda: hung_up(excluded.sock), "the excluded client to be dropped")

    shutil.copy(keys / "renewed.crt", keys / "server.crt")
    assert not daemon.reload() and "http.tls_key" in daemon.log
    assert status(daemon, login="prometheus:new", tls=tls) == 200

    shutil.copy(keys / "renewed.key", keys / "server.key")
    assert daemon.reload()
    renewed = client(daemon, tls=tls)
    assert ask(renewed, login="prometheus:new").status == 200
    assert renewed.sock.getpeercert()["subject"] == ((("commonName", "renewed"),),)

    assert daemon.reload("") and status(daemon) == 200
    assert daemon.server_pid == server


def test_key_files_saved_on_windows_load(sandbox, keys):
    for name in ["server.crt", "server.key", "authority.crt", "passwords"]:
        path = keys / name
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    daemon = sandbox.daemon(*QUIET, config=LOCKED.format(keys))
    assert status(daemon, login=LOGIN, tls=context(keys)) == 200


@pytest.mark.parametrize("name, content, message", [
    ("server.key", None, "http.tls_key: .*server.key: No such file"),
    ("server.key", b"not a key", "http.tls_key .*server.key do not load"),
    ("server.crt", b"\x30\x82\x00", "http.tls_certificate: .*binary"),
    ("authority.crt", b"", "http.tls_client_ca: .*no PEM certificate"),
    ("passwords", b"\nprometheus:plain", "http.password_file: .*line 2: the hash is not bcrypt"),
    ("passwords", b"#" * (2 << 20), "http.password_file: .*larger than 1 MiB"),
], ids=range(6))
def test_bad_file_stops_the_start_and_names_its_setting(sandbox, keys, name, content, message):
    (keys / name).unlink()
    if content is not None:
        (keys / name).write_bytes(content)
    (keys / "vecmond.conf").write_text(LOCKED.format(keys))
    result = sandbox.run(VECMOND, "--config", keys / "vecmond.conf", "--listen", "127.0.0.1:0",
                         env={"STATE_DIRECTORY": str(keys)})
    assert result.returncode == 2 and re.search(message, result.stderr), result.stderr


def test_wrong_passwords_cannot_starve_a_valid_scrape(sandbox, keys):
    (keys / "passwords").write_text(password_line(LOGIN, cost=10))
    daemon = sandbox.daemon(*QUIET, f"http.password_file={keys}/passwords",
                            "http.max_connections_per_client=100")
    assert status(daemon, login=LOGIN, source="127.0.0.2") == 200

    def guesser(source):
        return lambda: status(daemon, login="prometheus:guess", source=source, timeout=1000)

    # In order of arrival, a newcomer would wait behind ninety checks and their rests.
    with repeating(*(guesser(f"127.0.0.{2 + n % 3}") for n in range(90))) as refusals:
        try:
            wait_for(lambda: len(refusals) >= 3, "guesses to be refused")
            before = len(refusals)
            newcomer = client(daemon, "127.0.0.99", timeout=SCRAPE_TIMEOUT)
            assert ask(newcomer, login=LOGIN).status == 200
            # This one shares its address with guessers, but its password has passed before.
            for _ in range(20):
                assert status(daemon, login=LOGIN, source="127.0.0.2") == 200
            assert len(refusals) - before < 45 and set(refusals) == {401}
            scrape = Metrics(ask(newcomer, login=LOGIN).body.decode())
            assert scrape.one("vecmond_http_wrong_passwords_total") >= 3
            # A change to TLS closes every connection, these waiting ones included.
            assert daemon.reload(LOCKED.format(keys))
            wait_for(lambda: status(daemon, login=LOGIN, tls=context(keys)) == 200)
            assert "server process" not in daemon.log
        finally:
            daemon.stop()


def test_local_detail_is_not_for_a_web_page_or_through_a_proxy(sandbox):
    daemon = sandbox.daemon(*QUIET)
    for route in DETAIL_ROUTES:
        assert status(daemon, route, headers={"Host": "localhost:9465"}) == 200
        for headers in [{"Host": "rebound.example:9465"}, {"X-Forwarded-For": "192.0.2.7"}]:
            refusal = ask(client(daemon), route, headers=headers)
            assert refusal.status == 403 and b"http.process_detail" in refusal.body
    assert status(daemon, headers={"Host": "any.example"}) == 200

    assert daemon.reload("[http]\nprocess_detail = none")
    assert [route for route in ROUTES if status(daemon, route) == 403] == DETAIL_ROUTES


def test_addresses_and_remote_clients_in_a_network_of_their_own(sandbox, keys):
    network = ["unshare", "--net", "sh", "-c",
               'ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$@"', "sh"]
    daemon = sandbox.daemon(*QUIET, config="[http]\nlisten = 127.0.0.1:9465", listen=None,
                            prefix=network)

    def curl(address, route="/api/v1/findings", *options):
        return int(subprocess.run(
            ["nsenter", "-t", str(daemon.process.pid), "--net", "curl", "-s", "--noproxy", "*",
             "-o", "/dev/null", "-w", "%{http_code}", *options, f"http://{address}{route}"],
            capture_output=True).stdout)

    assert (curl("127.0.0.1:9465"), curl("192.0.2.1:9465", "/metrics")) == (200, 0)

    # The default takes the same port on every address.
    assert daemon.reload("")
    assert (curl("192.0.2.1:9465"), curl("192.0.2.1:9465", "/metrics")) == (403, 200)
    assert curl("192.0.2.1:9465", "/api/v1/processes", "-H", "Host: localhost") == 403
    assert curl("127.0.0.1:9465") == 200

    assert daemon.reload(f"[http]\npassword_file = {keys}/passwords")
    assert curl("192.0.2.1:9465", "/api/v1/findings", "--user", LOGIN) == 200

    assert daemon.reload("[http]\nprocess_detail = any\nlisten = 192.0.2.1:9465, 127.0.0.1:9466")
    assert [curl(address) for address in ["192.0.2.1:9465", "127.0.0.1:9466", "127.0.0.1:9465"]
            ] == [200, 200, 0]
