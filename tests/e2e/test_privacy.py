"""People see what is theirs: each route, as each kind of client, is searched for planted names."""

import contextlib
import gzip
import json
import os
import re
import shutil
import ssl
import subprocess

import pytest

from clients import ROUTE_TABLE, ask, certify, client, client_of, password_line
from harness import PYTHON, VECMOND, Metrics, wait_for

ADA, BOB, EVE, OPS = 4401, 4402, 4403, 4404
NAMES = {ADA: "adaplanted", BOB: "bobplanted", EVE: "eveplanted", OPS: "opsplanted"}
JOBS = {ADA: "81", BOB: "82"}
SETTING = "settingplanted"
LOGIN = "prometheus:secret"
SCRIPT = """import numpy
def {0}_function(a):
    while True:
        a @ a
{0}_function(numpy.zeros((300, 300)) / 0)
"""


class Cluster:
    """Two users' sick jobs. Each command, script, folder and function bears its user's name."""

    def __init__(self, node):
        self.node, self.sandbox = node, node.sandbox
        self.know_users()
        self.jobs = {uid: self.submit(uid) for uid in JOBS}

    def know_users(self):
        """In the sandbox alone."""
        entries = {"passwd": [f"{name}:x:{uid}:{uid}::/:/bin/sh" for uid, name in NAMES.items()],
                   "group": [f"adm:x:4:{NAMES[OPS]}"]}
        for name, lines in entries.items():
            file = self.sandbox.folder / name
            root = ["root:x:0:0::/:/bin/sh"] * (name == "passwd")
            file.write_text("\n".join([*root, *lines, ""]))
            assert self.sandbox.run("mount", "--bind", file, f"/etc/{name}").returncode == 0
        assert self.sandbox.run("mount", "-t", "tmpfs", "none", "/mnt").returncode == 0

    def submit(self, uid):
        name = NAMES[uid]
        home = f"/mnt/{name}_home"
        inside = f"/proc/{self.sandbox.init}/root{home}"
        os.mkdir(inside, 0o700)
        os.chown(inside, uid, uid)
        shutil.copy(PYTHON, f"{inside}/python3")
        with open(f"{inside}/{name}.py", "w") as script:
            script.write(f"#!{home}/python3 -Wignore\n{SCRIPT.format(name)}")
        os.chmod(script.name, 0o755)
        return self.sandbox.start(
            *self.node.entering(f"slurmstepd.scope/job_{JOBS[uid]}/step_0"), *become(uid),
            f"{home}/{name}.py", env={"OPENBLAS_NUM_THREADS": "1"})

    def watched(self, *settings):
        """A daemon that knows all that there is to leak."""
        daemon = self.node.daemon(*settings)
        login = LOGIN if any("password_file" in setting for setting in settings) else None

        def knows_all():
            text = ask(client(daemon), "/api/v1/jobs", login).body.decode()
            return (text.count('"verdict":"sick"') == len(JOBS)
                    and all(f"{NAMES[uid]}_function" in text for uid in JOBS))

        wait_for(knows_all, "both jobs' callers")
        assert not daemon.reload(f"[http]\nlisten = {SETTING}\n{SETTING} = 1\n")
        return daemon


def become(uid):
    return "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"


@pytest.fixture
def cluster(node):
    return Cluster(node)


def everything(daemon, cluster, uid, login=None, **headers):
    """All that one client can get, in both encodings and with each argument."""
    values = {"job": JOBS.values(), "pid": [job.inner_pid for job in cluster.jobs.values()],
              "-": []}
    paths = [f"{path}?seconds=2&wait=0{query}" for path, name in ROUTE_TABLE.items()
             for query in ["", *(f"&{name}={value}" for value in values[name])]]
    variants = {}, {"Accept-Encoding": "gzip", "Accept": "application/openmetrics-text"}
    text = b""
    with contextlib.closing(client_of(uid, daemon)) as connection:
        for path in paths:
            for variant in variants:
                body = ask(connection, path, login, headers={**headers, **variant}).body
                while body.startswith(b"\x1f\x8b"):
                    body = gzip.decompress(body)
                text += body
    return text.decode(errors="replace")


def planted_in(text):
    return set(re.findall(r"(ada|bob|setting)planted", text))


def test_no_route_shows_a_client_what_is_not_theirs(cluster):
    daemon = cluster.watched()
    everyone = {"ada", "bob", "setting"}
    # Administrators go first and last, so that whatever is cached for them is there to leak.
    for uid, headers, expected in [
            (0, {}, everyone), (EVE, {}, set()), (ADA, {}, {"ada"}), (BOB, {}, {"bob"}),
            (OPS, {}, everyone), (0, {"X-Forwarded-For": "192.0.2.1"}, set()),
            (ADA, {"Host": "rebound.example"}, set()), (0, {}, everyone)]:
        text = everything(daemon, cluster, uid, **headers)
        assert planted_in(text) == expected, (uid, headers)
        assert bool(re.search("python3|blas|/mnt|/usr", text)) == bool(expected), (uid, headers)
        assert 'job_id="81"' in text and 'job_id="82"' in text

    for command in ["top"], ["job", "81"], ["job", "82"], ["job", "--json", "82"]:
        with open(VECMOND, "rb") as program:
            result = cluster.sandbox.run(*become(ADA), "/proc/self/fd/0", *command, daemon.url,
                                         stdin=program)
        assert result.returncode == 0, result.stderr
        assert planted_in(result.stdout + result.stderr) == (set() if "82" in command else {"ada"})


def test_forwarder_shows_no_more_than_its_user_may_see(cluster):
    daemon = cluster.watched()
    forwarder = cluster.sandbox.start(
        *become(BOB), "socat", "-d", "-d", "TCP-LISTEN:0,bind=127.0.0.1,fork",
        f"TCP:{daemon.address}", stderr=subprocess.PIPE, text=True)
    daemon.address = re.search(r"127.0.0.1:\d+", forwarder.stderr.readline())[0]
    assert planted_in(everything(daemon, cluster, 0)) == {"bob"}


def test_password_shows_all_and_each_old_default_has_its_setting(cluster):
    passwords = cluster.sandbox.folder / "passwords"
    passwords.write_text(password_line(LOGIN))
    daemon = cluster.watched(f"http.password_file={passwords}", "http.login_required=no")
    remote = {"X-Forwarded-For": "192.0.2.1"}
    assert planted_in(everything(daemon, cluster, EVE, LOGIN, **remote)) >= {"ada", "bob"}
    assert planted_in(everything(daemon, cluster, ADA)) == {"ada"}
    assert ask(client(daemon), login="prometheus:wrong").status == 401

    assert daemon.reload("[http]\nprocess_labels = yes\n")
    scrape = Metrics(ask(client(daemon), headers=remote).body.decode())
    assert scrape.select("vecmond_findings_active", user=NAMES[ADA], job_id=81)
    assert "_function" not in everything(daemon, cluster, EVE, **remote)

    assert daemon.reload("[http]\nprocess_detail = any\n")
    assert "bobplanted_function" in everything(daemon, cluster, EVE, **remote)

    assert daemon.reload("[http]\nprocess_detail = none\n")
    assert not planted_in(everything(daemon, cluster, 0, LOGIN))


def test_owner_reads_a_job_where_prometheus_needs_a_certificate(node):
    keys = node.sandbox.folder
    authority = certify(keys / "authority")
    certify(keys / "server", authority)
    certify(keys / "client", authority, "clientAuth")
    certify(keys / "forged", certify(keys / "other"), "clientAuth")
    daemon = node.daemon(config=f"""[http]
        tls_certificate = {keys}/server.crt
        tls_key = {keys}/server.key
        tls_client_ca = {keys}/authority.crt
        login_required = no""")

    def sees_all(identity):
        tls = ssl.create_default_context(cafile=keys / "authority.crt")
        if identity:
            tls.load_cert_chain(keys / f"{identity}.crt", keys / f"{identity}.key")
        return json.loads(ask(client_of(EVE, daemon, tls=tls), "/api/v1/status").body)["sees_all"]

    assert [sees_all(each) for each in ("client", "forged", "server", None)] == [True] + [False] * 3
    port = daemon.address.rpartition(":")[2]
    result = node.sandbox.run(VECMOND, "job", "--config", daemon.config, "--listen", f":{port}", 81)
    assert "job 81 is not known here" in result.stderr
