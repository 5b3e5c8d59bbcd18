"""vecmond top, in tmux and in a pipe."""

import http.server
import json
import os
import re
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from harness import SCRIPTED, VECMOND, Sandbox, wait_for
from scripted_host import ScriptedHost
from views import FAST, FIRST_UID, TRAINING, forwarder, scripted, start_as, start_script

SETS_TITLE = "\x1b]2;owned\a\x1b[2J"
COLOUR = re.compile(r"\x1b\[[0-9;]*3[0-7][;m]")


class Terminal:
    """A tmux server of its own, with top in its one pane."""

    def __init__(self, folder):
        self.socket = folder / "tmux"
        self.config = folder / "tmux.conf"
        self.config.write_text("set -g status off\n")

    def tmux(self, *arguments):
        return subprocess.check_output(
            ["tmux", "-u", "-S", self.socket, "-f", self.config, *map(str, arguments)], text=True)

    def start(self, url, *environment):
        # A shell reports the exit status, because tmux sometimes misses it.
        self.tmux("new-session", "-d", "-x", 110, "-y", 32,
                  "sh", "-c", '"$@"; echo "ended with $?"; read -r _', "sh",
                  "env", "-uNO_COLOR", "-uCOLUMNS", "-uLINES", "LC_ALL=C.UTF-8", *environment,
                  VECMOND, "top", "--delay", "0.2", url)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def variable(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def wait(self, pattern):
        return wait_for(lambda: re.search(pattern, self.screen(), re.M), pattern).string

    def wait_rows(self, *commands):
        def shown():
            return re.findall(r"^ *\d+ (\S+) ", self.screen().partition("VERDICT")[2], re.M)
        wait_for(lambda: shown() == list(commands), commands)


@pytest.fixture
def terminal(tmp_path_factory):
    made = Terminal(tmp_path_factory.mktemp("t"))
    yield made
    made.tmux("kill-server")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("large")) as sandbox:
        host = ScriptedHost(sandbox.folder / "host", "no-pmu", cpus=512)
        daemon = sandbox.daemon("sampler.rate=3", program=SCRIPTED, env={
            **host.env, "VECMOND_TEST_PROCESSES": "40", "VECMOND_TEST_SICK": "1"})
        wait_for(lambda: daemon.findings(severity="critical"), "the finding")
        yield daemon


def top(*arguments, **options):
    return subprocess.run([VECMOND, "top", *arguments], capture_output=True, text=True, timeout=60,
                          **options)


def test_sort_filter_resize_restart_and_quit(terminal, sandbox):
    daemon = sandbox.daemon(*FAST)
    sick = start_as(sandbox, "zulu", "nan")
    start_as(sandbox, "alpha", "healthy")
    terminal.start(daemon.url)
    terminal.wait(r"^critical .* root's zulu ")
    terminal.wait(rf"^ *{sick.inner_pid} zulu .* SICK .* nan +root +- +-$")
    terminal.wait(r"^\d+\[\++")
    assert COLOUR.search(terminal.screen("-e"))

    terminal.press("s", "s", "s")
    terminal.wait("sort:command")
    terminal.wait_rows("alpha", "zulu")
    terminal.press("r")
    terminal.wait_rows("zulu", "alpha")
    terminal.press("/", "ALPq", "BSpace", "Enter")
    terminal.wait("filter:ALP ")
    terminal.wait_rows("alpha")
    terminal.press("Enter")
    terminal.wait(r"Hottest[\s\S]*\d% +[\s\S]*mul")
    terminal.press("Enter", "Escape")
    terminal.wait_rows("zulu", "alpha")
    terminal.press("Tab", "Enter")
    assert re.search(r"How sure +seen in \d+", terminal.wait(r"\[silence nan-zulu-"))
    terminal.press("Enter")

    for columns, lines in (60, 14), (2, 2), (150, 45):
        terminal.tmux("resize-window", "-x", columns, "-y", lines)
        terminal.wait(r"^q.*\n\Z")
    terminal.wait(r"^\d+\[.{130,}\]")

    daemon.stop()
    terminal.wait("Lost the daemon")
    sick.kill()
    sandbox.daemon(*FAST, listen=daemon.address)
    terminal.wait_rows("alpha")
    assert "Lost" not in terminal.screen()

    terminal.press("q")
    assert "ended with 0" in terminal.wait(r"ended with \d+")


def test_escape_sequences_in_a_task_name_stay_text(terminal, sandbox):
    daemon = sandbox.daemon(*FAST)
    start_as(sandbox, SETS_TITLE, "nan")
    terminal.start(daemon.url)
    terminal.wait("^critical .*�]2;owned��\\[2J")
    terminal.press("Tab", "Enter")
    assert terminal.wait("How sure").startswith("vecmond on")
    assert terminal.variable("pane_title") != "owned"
    table = top(daemon.url).stdout
    assert "]2;owned" in table and "\x1b" not in table


def test_a_large_host_fits_without_colour_and_keys_work_while_it_hangs(terminal, large):
    terminal.start(large.url, "NO_COLOR=1")
    screen = terminal.wait(r"496-511\[[#=]")
    assert "job-0 " in screen and "VERDICT" in screen
    assert not COLOUR.search(terminal.screen("-e"))

    os.kill(large.server_pid, signal.SIGSTOP)
    try:
        terminal.press("i")
        terminal.wait(r"DOWN +counters[\s\S]*Fix ")
        terminal.press("q")
        assert "ended with 0" in terminal.wait(r"ended with \d+")
    finally:
        os.kill(large.server_pid, signal.SIGCONT)


def test_a_pipe_gets_one_plain_table_of_what_its_user_may_see(large):
    with open(VECMOND) as program:  # Its folder may be closed to other users.
        result = subprocess.run(
            [Path("/proc/self/fd") / str(program.fileno()), "top", large.address], text=True,
            capture_output=True, user="nobody", pass_fds=[program.fileno()], check=True)
    assert len(result.stdout.splitlines()) == 1 and "only your own" in result.stderr
    header, *rows = [line.split() for line in top(large.address).stdout.splitlines()]
    assert header[:4] == ["PID", "COMMAND", "WORKLOAD", "VERDICT"] and len(rows) == 40
    assert [row[1] for row in rows if "SICK" in row] == ["job-0"]
    vector = [float(row[header.index("~VEC") - len(header)]) for row in rows]
    assert vector == sorted(vector, reverse=True) and vector[0] > 0


def test_hidden_processes_give_workloads_and_the_reason(sandbox):
    daemon = sandbox.daemon(*FAST, "http.process_detail=none")
    start_as(sandbox, "zulu", "nan")
    wait_for(lambda: daemon.api("status")["active_findings"], "the finding")
    result = top("--listen", daemon.address)
    assert "process_detail" in result.stderr
    assert float(re.search(r"^ +- \S+ .* SICK +(\S+) .* nan ", result.stdout, re.M)[1]) > 0


def self_signed(folder):
    key, certificate = folder / "key", folder / "cert"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                    "subjectAltName=IP:127.0.0.1,IP:::1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    return key, certificate


def test_https_with_a_password_and_a_client_certificate(sandbox):
    key, certificate = self_signed(sandbox.folder)
    users = sandbox.folder / "users"
    hashed = subprocess.check_output(
        ["perl", "-e", "print crypt(shift, shift)", "s3c/ret", "$2b$04$" + "e" * 22], text=True)
    users.write_text(f"ops:{hashed}\n")
    tls = f"[http]\ntls_certificate = {certificate}\ntls_key = {key}\n"
    daemon = sandbox.daemon(config=f"{tls}password_file = {users}\n")
    url = f"https://ops:s3c%2Fret@{daemon.address}"

    assert "VERDICT" in top("--ca", certificate, url).stdout
    for arguments, cause in (
            (["--ca", certificate, url.replace("%2F", "")], "401"),
            (["--ca", certificate, url.replace("127.0.0.1", "localhost")], "name"),
            ([url], "NOT trusted")):
        result = top(*arguments)
        assert result.returncode == 1 and cause in result.stderr and "s3c" not in result.stderr

    assert daemon.reload(f"{tls}tls_client_ca = {certificate}\n")
    url = f"https://{daemon.address}"
    wait_for(lambda: top("--ca", certificate, "--cert", certificate, "--key", key, url).stdout,
             "a table for the certificate")
    assert top("--ca", certificate, url).returncode == 1


def test_https_to_an_ipv6_address(sandbox):
    if "00000000000000000000000000000001" not in Path("/proc/net/if_inet6").read_text():
        pytest.skip("no IPv6 on loopback")
    key, certificate = self_signed(sandbox.folder)
    daemon = sandbox.daemon(f"http.tls_certificate={certificate}", f"http.tls_key={key}",
                            listen="[::1]:0")
    assert "VERDICT" in top("--ca", certificate, f"https://{daemon.address}").stdout


def test_an_owner_sees_their_own_and_the_kinds_of_the_rest(terminal, sandbox):
    daemon = scripted(sandbox, *FAST, processes=6, sick=2, users=3)
    with forwarder(daemon, uid=FIRST_UID) as url:
        terminal.start(url)
        screen = terminal.wait(rf"^2 critical[\s\S]*{FIRST_UID}'s job-0 .*\n.*A process .*: nan")
        assert "Only your own" in screen and "job-3" in screen and "job-1" not in screen
        terminal.press("Tab", "Down", "Enter")
        terminal.wait("Hidden .*owner")


def test_a_finding_gives_its_line_and_then_its_end(terminal, sandbox):
    daemon = sandbox.daemon(*FAST)
    start_script(sandbox, "train.py", TRAINING)
    terminal.start(daemon.url)
    terminal.wait(r"^critical .* root's train.py [\s\S]* nan\S* +root +- +train.py$")
    terminal.press("Tab", "Enter")
    terminal.wait(r"Since[\s\S]*Your code +step \(/srv/train.py:6\)[\s\S]*Fix[\s\S]*Stack ")
    assert daemon.reload("[sampler]\nenabled = no\n")
    screen = terminal.wait(r"unobserved: root's train.py .* had a finding")
    assert "Not checking for faults" in screen and "[silence" not in screen


def test_a_row_far_down_has_its_sites_and_the_filter_knows_widths(terminal, sandbox):
    daemon = scripted(sandbox, *FAST, cpus=8, processes=100)
    terminal.start(daemon.url)
    terminal.wait("No faults found")
    terminal.press("End", "Enter")
    terminal.wait(r"Hottest[\s\S]*libscripted")
    terminal.press("Enter", "/", "128", "Enter")
    rows = terminal.wait(r"job-[\s\S]*filter:128 ")
    for shares in re.findall(r"job-.* (\d+)% +(\d+)% +(\d+)% +(\d+)%", rows):
        assert int(shares[1]) == max(map(int, shares))


def test_a_stuck_daemon_is_told_by_the_first_reading(sandbox):
    daemon = scripted(sandbox, *FAST, processes=1)
    assert top(daemon.url).stderr == ""
    daemon.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: "has measured nothing" in top(daemon.url).stderr, "the warning", step=0.5)


@pytest.fixture
def stranger():
    """A server that is not vecmond. A test sets its replies, by the last part of the path."""
    replies = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(replies.get(self.path.split("/")[-1], replies[""]))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", replies
        server.shutdown()


OK = b"HTTP/1.0 200 OK\r\n\r\n"


@pytest.mark.parametrize("reply, cause", [
    (b"SSH-2.0\r\n", "not HTTP"),
    (b"HTTP/1.0 502 Bad\r\n\r\n" + SETS_TITLE.encode(), "HTTP 502"),
    (OK + b'{"cut', "not JSON"),
    (OK + b'{"cpus": [1]}', "not those of vecmond"),
    (OK + b" " * (64 << 20), "larger than 64 MiB"),
], ids=["ssh", "error", "cut", "other", "huge"])
def test_a_strange_reply_gets_a_clear_error(stranger, reply, cause):
    address, replies = stranger
    replies[""] = reply
    result = top(address)
    assert result.returncode == 1 and cause in result.stderr and "\x1b" not in result.stderr


def test_names_are_cleaned_whoever_sends_them(stranger, large):
    address, replies = stranger
    replies[""] = b""
    for route in "status", "cpus", "findings", "processes":
        body = large.body(f"/api/v1/{route}").replace("job-", json.dumps(SETS_TITLE)[1:-1])
        replies[route] = OK + body.encode()
    table = top(address).stdout
    assert "]2;owned" in table and "\x1b" not in table


@pytest.mark.parametrize("arguments", [["ftp://x"], ["a", "b"], ["--delay", "0"],
                                       ["--ca", "/dev/null", "https://127.0.0.1"]])
def test_bad_usage_exits_with_2(arguments):
    result = top(*arguments)
    assert result.returncode == 2 and result.stderr and not result.stdout
