"""/debug/pprof/profile and `stat --profile`, as their real consumers read them."""

import gzip
import re
import resource
import shutil
import signal
import subprocess
import threading
import time

import pytest

from corpus import NUMERIC, ONE_THREAD, X86
from harness import AHEAD_OF_OTHERS, PYTHON, SCRIPTED, VECMOND, Sandbox, wait_for
from pprof import Profile
from scripted_host import ScriptedHost
from speed_programs import build

pytestmark = pytest.mark.skipif(not X86, reason="the programs' flags are for x86-64")

ROUTE = "/debug/pprof/profile"
# The total of a few samples is exact only for a task that has its CPU to itself.
# vecmond needs the same rank as the task, which would otherwise starve it.
UNRIVALLED = "nice", "-n", "-20"
FAST = ["sampler.rate=101", "sampler.budget=20%"]


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    return build(tmp_path_factory.mktemp("loops"), {"poly": None, "narrow": None})


def raw_profile(daemon, query):
    status, _, body = daemon.get(f"{ROUTE}?{query}")
    assert status == 200, body
    return body


def profile(daemon, query):
    return Profile(raw_profile(daemon, query))


def go_pprof(folder, *arguments):
    """The flat milliseconds of each function."""
    if not shutil.which("go"):
        pytest.skip("go is not installed")
    result = subprocess.run(["go", "tool", "pprof", "-top", "-unit=ms", *map(str, arguments)],
                            env={"PPROF_TMPDIR": folder, "HOME": folder, "PATH": "/usr/bin:/bin"},
                            capture_output=True, text=True, check=True)
    return {name: float(flat) for flat, name in
            re.findall(r"^ *([\d.]+)(?:ms)? +\S+% +\S+% +\S+ +\S+% +(.*)$", result.stdout, re.M)}


def test_go_reads_filters_and_merges_the_profiles_of_two_hosts(sandbox, loops, tmp_path):
    sandbox.run(VECMOND, "stat", "--profile", "one.pb", "--set", FAST[0], "--",
                loops, "poly", "0.5s", "narrow", "0.5s")
    with Sandbox(tmp_path / "other") as other:
        daemon = other.daemon(*FAST)
        other.start(loops, "poly", "300s")
        wait_for(lambda: "poly" in go_pprof(tmp_path, "-seconds=1", daemon.url + ROUTE))
        (tmp_path / "two.pb").write_bytes(raw_profile(daemon, "seconds=1"))

    files = [tmp_path / "one.pb", tmp_path / "two.pb"]
    one, two, both = (go_pprof(tmp_path, *each) for each in (files[:1], files[1:], files))
    assert both["poly"] == pytest.approx(one["poly"] + two["poly"], abs=0.1)
    scalar = go_pprof(tmp_path, "-tagfocus=width=scalar", *files)
    packed = go_pprof(tmp_path, "-tagfocus=width=^128$", "-tagignore=class=move", files[0])
    assert scalar["poly"] > both["poly"] / 2 and scalar.get("narrow", 0) < both["narrow"] / 10
    assert packed["narrow"] > both["narrow"] / 2 and not packed.get("poly")
    merged = subprocess.check_output(["go", "tool", "pprof", "-raw", *files], text=True)
    assert merged.partition("\nMappings\n")[2].count(str(loops)) == 1


def test_stat_profile_has_python_stacks_and_the_kernels_total(sandbox):
    script = (f"import runpy, sys, time; sys.argv[1:] = 'matmul', '3'; "
              f"runpy.run_path('{NUMERIC}', run_name='__main__'); print(time.process_time())")
    result = sandbox.run(*AHEAD_OF_OTHERS, VECMOND, "stat", "--profile", "run.pb", "--set", FAST[0],
                         "--set", FAST[1], "--", PYTHON, "-c", script, env=ONE_THREAD)
    found = Profile((sandbox.folder / "run.pb").read_bytes())
    assert found.seconds() == pytest.approx(float(result.stdout.split()[-1]), rel=0.1)
    assert any("gemm_kernel" in each.functions[0] and "run_path" in each.functions
               for each in found.samples)
    assert str(NUMERIC) in found.strings


def test_reply_holds_its_own_window_and_the_kernels_total(sandbox, loops):
    daemon = sandbox.daemon(*FAST, prefix=UNRIVALLED)
    assert profile(daemon, "seconds=60&wait=0").samples == []
    time.sleep(0.5)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = sandbox.start(*UNRIVALLED, loops, "poly", "3s", stdout=subprocess.DEVNULL)
    process.wait()
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    mine = f"pid={process.inner_pid}&wait=0"
    wait_for(lambda: not profile(daemon, f"seconds=1&{mine}").samples, "a window after its end")
    whole = profile(daemon, f"seconds=60&{mine}")
    assert whole.seconds() == pytest.approx(used, rel=0.1)
    assert whole.seconds("main", width="scalar") > used / 2


def test_first_request_waits_for_its_window_without_holding_others_up(sandbox, loops):
    daemon = sandbox.daemon(*FAST, "http.timeout=1s")
    sandbox.start(loops, "poly", "300s")
    replies = []
    first = threading.Thread(target=lambda: replies.append(profile(daemon, "seconds=3")))
    first.start()
    assert daemon.get("/metrics")[0] == 200 and not replies
    first.join()
    assert replies[0].duration == 3 and replies[0].seconds("poly") > 0

    status, headers, body = daemon.get(f"{ROUTE}?seconds=2", headers={"Accept-Encoding": "gzip"})
    assert (status, headers["Content-Encoding"]) == (200, "gzip")
    assert Profile(gzip.decompress(body)).duration == 2
    for seconds in "0", "301", "-1", "1.5", "x", "", "18446744073709551617":
        assert daemon.get(f"{ROUTE}?seconds={seconds}")[0] == 400


def test_each_client_sees_only_its_own_processes(sandbox, loops):
    def as_user(uid):
        return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]

    def seen_by(uid):
        client = sandbox.start(*as_user(uid), "curl", "-qsf", "--noproxy", "*",
                               f"{daemon.url}{ROUTE}?seconds=2", stdout=subprocess.PIPE)
        return {"poly", "narrow", "main"} & set(Profile(client.communicate()[0]).strings)

    daemon = sandbox.daemon(*FAST)
    with open(loops) as program:  # The users cannot reach its folder.
        for uid, loop in (60001, "poly"), (60002, "narrow"):
            sandbox.start(*as_user(uid), f"/proc/self/fd/{program.fileno()}", loop, "300s",
                          pass_fds=[program.fileno()])
    wait_for(lambda: seen_by(0) == {"poly", "narrow", "main"}, "root to see both")
    assert seen_by(60001) == {"poly", "main"}
    assert seen_by(60003) == set()
    assert daemon.get(ROUTE, headers={"X-Forwarded-For": "192.0.2.1"})[0] == 403


def test_server_survives_waiting_clients_that_leave_and_a_reload(sandbox):
    daemon = sandbox.daemon()
    server = daemon.server_pid
    clients = [sandbox.start("curl", "-qs", "--noproxy", "*", f"{daemon.url}{ROUTE}?seconds=1")
               for _ in range(3)]
    assert profile(daemon, "wait=0").duration < 10
    for client in clients:
        client.send_signal(signal.SIGKILL)
    assert daemon.reload()
    assert profile(daemon, "seconds=1").duration == 1 and daemon.server_pid == server


def test_large_host_stays_within_pyroscopes_limits(sandbox):
    host = ScriptedHost(sandbox.folder / "host", "skylakex", cpus=512, threads=2, sockets=2)
    # As many samples as a default scrape has, in less time.
    daemon = sandbox.daemon("sampler.rate=14", "sampler.budget=20%", program=SCRIPTED,
                            env={**host.env, "VECMOND_TEST_PROCESSES": "2000"})
    found = profile(daemon, "seconds=4")
    assert sum(each.count for each in found.samples) > 16000
    assert found.seconds() == pytest.approx(512 * 4, rel=0.1)
