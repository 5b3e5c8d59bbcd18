"""HTTP clients that choose their loopback address, and that can misbehave."""

import base64
import contextlib
import ctypes
import http.client
import os
import select
import socket
import subprocess
import threading
from pathlib import Path

from harness import BUILD

# Every route of the server's own table, with the name of its argument.
ROUTE_TABLE = dict(line.split() for line in
                   subprocess.check_output(BUILD / "tests/routes", text=True).splitlines())
PROFILE = "/debug/pprof/profile?wait=0"
TEXT_ROUTES = ["/", *(path for path in ROUTE_TABLE if not PROFILE.startswith(path))]
ROUTES = [*TEXT_ROUTES, PROFILE]
SCRAPE_TIMEOUT = 10  # Prometheus's default.


def endpoint(daemon):
    host, _, port = daemon.address.rpartition(":")
    return host, int(port)


def client(daemon, source="127.0.0.1", tls=None, timeout=60):
    """A keep-alive connection. tls is an SSLContext."""
    options = {"source_address": (source, 0), "timeout": timeout}
    if tls:
        return http.client.HTTPSConnection(*endpoint(daemon), context=tls, **options)
    return http.client.HTTPConnection(*endpoint(daemon), **options)


@contextlib.contextmanager
def as_user(uid):
    """A socket that is made meanwhile is that user's."""
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)


def client_of(uid, daemon, **options):
    connection = client(daemon, **options)
    with as_user(uid):
        connection.connect()
    return connection


def ask(connection, path="/metrics", login=None, method="GET", headers=(), body=None):
    """Returns the response, with its bytes in .body. login is USER:PASSWORD."""
    headers = dict(headers)
    if login:
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    response.body = response.read()
    return response


def status(daemon, path="/metrics", login=None, headers=(), **options):
    """Asks on a new connection. Returns None if the server gives no reply at all."""
    with contextlib.closing(client(daemon, **options)) as connection:
        try:
            return ask(connection, path, login, headers=headers).status
        except TimeoutError:
            raise
        except OSError:
            return None


def raw(daemon, data=b"", source="127.0.0.1"):
    """A socket that has sent data, unless it was refused first, and has little room to receive."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    connection.settimeout(60)
    connection.bind((source, 0))
    with contextlib.suppress(ConnectionResetError, BrokenPipeError):
        connection.connect(endpoint(daemon))
        connection.sendall(data)
    return connection


def hung_up(connection):
    poller = select.poll()
    poller.register(connection, select.POLLRDHUP)
    return bool(poller.poll(0))


@contextlib.contextmanager
def repeating(*actions):
    """Runs each action over and over in a thread of its own. Yields a list of their results, in
    which an exception counts as one."""
    results, over = [], threading.Event()

    def repeat(action):
        while not over.is_set():
            try:
                results.append(action())
            except Exception as error:
                results.append(error)

    threads = [threading.Thread(target=repeat, args=[action]) for action in actions]
    for thread in threads:
        thread.start()
    try:
        yield results
    finally:
        over.set()
        for thread in threads:
            thread.join()


def password_line(login, cost=4):
    """A line of the password file, as `htpasswd -nB` prints it."""
    user, _, password = login.partition(":")
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return f"{user}:{crypt(password.encode(), b'$2y$%02d$' % cost + b'e' * 22).decode()}\n"


def certify(stem, authority=None, purpose="serverAuth"):
    """Makes STEM.crt and STEM.key for 127.0.0.1. Without an authority's stem it makes one."""
    signing = ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key",
               "-addext", "basicConstraints=CA:FALSE", "-addext", f"extendedKeyUsage={purpose}",
               "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={Path(stem).name}",
                    "-keyout", f"{stem}.key", "-out", f"{stem}.crt",
                    *(signing if authority else ["-addext", "keyUsage=keyCertSign"])],
                   check=True, capture_output=True)
    return stem
