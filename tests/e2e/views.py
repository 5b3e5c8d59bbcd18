"""Daemons and programs for the tests of the page and of top."""

import contextlib
import ctypes
import http.server
import json
import shutil
import subprocess
import threading
from pathlib import Path

from harness import PYTHON, SCRIPTED, WORKLOADS, fetch
from scripted_host import ScriptedHost

FAST = "sampler.rate=199", "sampler.budget=25%", "counters.interval=100ms"
FIRST_UID = 60000  # Of the scripted users.
NAMES = "#task-table td.name bdi"
OPEN_ROW = "tr:has([aria-expanded=true])"
JOB = "system.slice/slurmstepd.scope/job_{}/step_0/user/task_0"

# Line 6 is where the time goes.
TRAINING = """import numpy as np
weights = np.full((300, 300), np.inf) * 0


def step():
    return weights @ weights


while True:
    step()
"""


def start_as(sandbox, name, mode, *prefix):
    shutil.copy(WORKLOADS / "fploop", sandbox.folder / name)
    return sandbox.start(*prefix, sandbox.folder / name, mode, stdout=subprocess.DEVNULL)


def start_script(sandbox, name, text, *prefix):
    """From a /srv of the sandbox's own, which every user can read."""
    srv = Path(f"/proc/{sandbox.init}/root/srv")
    if srv.stat().st_dev == Path("/srv").stat().st_dev:
        sandbox.run("mount", "-t", "tmpfs", "none", "/srv").check_returncode()
    (srv / name).write_text(text)
    return sandbox.start(*prefix, PYTHON, "-Wignore", f"/srv/{name}",
                         env={"OPENBLAS_NUM_THREADS": "1"})


def scripted(sandbox, *settings, model="no-pmu", cpus=1, processes=0, sick=0, users=0, **options):
    host = ScriptedHost(sandbox.folder / "host", model, cpus=cpus)
    return sandbox.daemon(*settings, program=SCRIPTED, **options, env={
        **host.env, "VECMOND_TEST_PROCESSES": str(processes), "VECMOND_TEST_SICK": str(sick),
        "VECMOND_TEST_USERS": str(users)})


@contextlib.contextmanager
def forwarder(daemon, uid=0, headers=None, alter=None, profile=None):
    """Puts the daemon under a path, asking it as this user. Yields the URL.
    alter(route, reply) may change a reply of the API, and profile stands in for the daemon's."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/node7/"):
                return self.send_error(404)
            ctypes.CDLL(None).setfsuid(uid)  # For this thread. It makes the owner of a socket.
            status, given, body = fetch(daemon.url + self.path.removeprefix("/node7"), headers)
            if profile and "/debug/pprof/" in self.path:
                body = profile
            if alter and status == 200 and "/api/v1/" in self.path:
                reply = json.loads(body)
                alter(self.path.partition("/api/v1/")[2], reply)
                body = json.dumps(reply).encode()
            self.send_response(status)
            for name in {"Content-Type", "Content-Security-Policy"} & set(given):
                self.send_header(name, given[name])
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/node7/"
        finally:
            server.shutdown()
