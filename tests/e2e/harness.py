"""Runs the real daemon and its workloads together, in a PID namespace of their own."""

import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VECMOND_BUILD", SOURCE / "build"))
VECMOND = BUILD / "vecmond"
SCRIPTED = BUILD / "tests/vecmond-scripted"
WORKLOADS = BUILD / "tests/workloads"
PYTHON = "/usr/bin/python3"
# Runs a command at the highest priority. Linux may share CPUs out by session first, so it gets a
# session of its own with that priority too.
AHEAD_OF_OTHERS = ("nice", "-n", -20, "setsid", "--wait", "sh", "-c",
                   '{ echo -20 >/proc/self/autogroup; } 2>/dev/null; exec "$@"', "sh")
CPU_FLAGS = set(re.search(r"^(flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text(),
                          re.M)[2].split())
# On a CPU that is newer than it, OpenBLAS can choose kernels so slow that vecmond rightly warns.
if "avx2" in CPU_FLAGS:
    os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")
# Tests that were started in the background of a script inherit an ignored SIGINT.
ON_TERMINAL = "env", "--default-signal=INT", "setsid", "--ctty"

CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000
libc = ctypes.CDLL(None, use_errno=True)
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_for(condition, what="the condition", timeout=180, step=0.1):
    """Returns the first true result. The timeout only ends a failing test: keep it generous."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(step)
    return result


@contextlib.contextmanager
def only_loopback():
    """What this thread starts meanwhile has a network of its own, where any port is free."""
    with open("/proc/self/ns/net") as outside:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            libc.setns(outside.fileno(), CLONE_NEWNET)


def proc_text(pid, name):
    """A file of a task's, or nothing if the task has ended since it was listed."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def threads_of(pid):
    return [int(tid) for tid in os.listdir(f"/proc/{pid}/task")]


def children(pid):
    return [int(child) for tid in threads_of(pid)
            for child in proc_text(pid, f"task/{tid}/children").split()]


def proc_status(pid):
    lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def inner_pid(pid):
    """The id by which a daemon in the sandbox knows a process."""
    return int(proc_status(pid)["NSpid"].split()[-1])


def fetch(url, headers=None, method="GET"):
    """Returns status, headers and body, whatever the status."""
    request = urllib.request.Request(url, headers=headers or {}, method=method)
    try:
        reply = opener.open(request, timeout=30)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.headers, reply.read()


class Metrics:
    """A parsed scrape. Lookups match the series that have all of the given labels."""

    def __init__(self, text):
        self.series = []
        for line in text.split("\n"):
            if match := re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", line):
                labels = {name: re.sub(r"\\(.)", lambda m: m[1].replace("n", "\n"), value)
                          for name, value in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"',
                                                        match[2] or "")}
                self.series.append((match[1], labels, float(match[3])))

    def select(self, name, /, **wanted):
        return [(labels, value) for found, labels, value in self.series
                if found == name and all(labels.get(k) == str(v) for k, v in wanted.items())]

    def sum(self, name, /, **wanted):
        return sum(value for _, value in self.select(name, **wanted))

    def one(self, name, /, **wanted):
        [(_, value)] = self.select(name, **wanted)
        return value


class Sandbox:
    """A PID and mount namespace. Closing it ends everything inside."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.started = []
        self.keeper = subprocess.Popen(
            ["unshare", "-pf", "--mount-proc", "--kill-child", "bash", "-c", "echo; read -r"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.keeper.stdout.readline()
        [self.init] = children(self.keeper.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.kill()
            process.wait()
        self.keeper.communicate()

    def start(self, *command, env=None, **options):
        """Returns a Popen, whose inner_pid is its id inside. env adds to the environment."""
        with open(f"/proc/{self.init}/ns/pid") as inside, open("/proc/self/ns/pid") as outside:
            assert libc.setns(inside.fileno(), CLONE_NEWPID) == 0
            try:
                process = subprocess.Popen(
                    ["nsenter", "-t", str(self.init), "-m", f"--wdns={self.folder}",
                     *(word if isinstance(word, bytes) else str(word) for word in command)],
                    env={**os.environ, **(env or {})},
                    **{"stdin": subprocess.DEVNULL, **options})
            finally:
                libc.setns(outside.fileno(), CLONE_NEWPID)
        self.started.append(process)
        process.inner_pid = inner_pid(process.pid)
        return process

    def run(self, *command, timeout=120, **options):
        """Runs a command to its end, and returns a CompletedProcess with text output."""
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                             errors="replace", **options)
        output, errors = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def daemon(self, *settings, **options):
        return Daemon(self, settings, **options)


class Daemon:
    """A running vecmond on a free loopback port. Each setting is SECTION.KEY=VALUE, and prefix
    is a command to run it under."""

    def __init__(self, sandbox, settings, config="", program=VECMOND, prefix=(), env=None,
                 listen="127.0.0.1:0", **options):
        self.config = sandbox.folder / "vecmond.conf"
        self.config.write_text(config)
        self.state = sandbox.folder / "state"
        self.log_path = sandbox.folder / f"vecmond-{len(sandbox.started)}.log"
        arguments = [word for setting in settings for word in ("--set", setting)]
        if listen:
            arguments += ["--listen", listen]
        with open(self.log_path, "wb") as log:
            self.process = sandbox.start(
                *prefix, program, "--config", self.config, *arguments, stderr=log,
                env={"STATE_DIRECTORY": str(self.state), **(env or {})}, **options)
        self.address = wait_for(self._address, "the daemon to listen", step=0.02)
        self.url = f"http://{self.address}"

    def _address(self):
        assert self.process.poll() is None, f"the daemon ended: {self.log}"
        match = re.search(r"[Ll]istening on ([^\s,]+)", self.log)
        return match and match[1]

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def server_pid(self):
        """As seen from outside the sandbox, or None between two servers."""
        return next((pid for pid in children(self.process.pid)
                     if "--internal-server" in proc_text(pid, "cmdline")), None)

    def get(self, path, **options):
        return fetch(self.url + path, **options)

    def body(self, path):
        status, _, body = self.get(path)
        assert status == 200, body
        return body.decode()

    def api(self, name):
        return json.loads(self.body(f"/api/v1/{name}"))

    def metrics(self):
        return Metrics(self.body("/metrics"))

    def source(self, name):
        return next(each for each in self.api("status")["sources"] if each["name"] == name)

    def findings(self, **wanted):
        return [finding for finding in self.api("findings")["findings"]
                if all(finding[key] == value for key, value in wanted.items())]

    def process_of(self, pid):
        return next((each for each in self.api("processes")["processes"] if each["pid"] == pid),
                    None)

    def reload(self, config=None):
        """Sends SIGHUP, and returns whether the new settings were taken."""
        def outcomes():
            return re.findall(r"Reload (done|refused)", self.log)

        if config is not None:
            self.config.write_text(config)
        before = len(outcomes())
        self.process.send_signal(signal.SIGHUP)
        return wait_for(lambda: outcomes()[before:], "the reload", step=0.005)[0] == "done"

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log
