"""The children's allow-lists on the other architectures, whose C libraries make other calls."""

import dataclasses
import functools
import re
import tempfile
from pathlib import Path

import builds
import lab
import machines
from clients import ROUTES, certify, password_line

SERVE = f"""
    vecmond() {{ exec strace -D -ff -o /tmp/calls /usr/local/bin/vecmond "$@"; }}
    ask() {{ curl -sSf --compressed --cacert /authority.crt -u ann:secret "$@"; }}
    start_daemon
    for route in {" ".join(ROUTES)}; do ask -o /dev/null http://127.0.0.1:9465$route; done
    ask http://127.0.0.1:9465/metrics >plain
"""
NAME_A_SITE = """
    (vecmond stat --json -o report.json --set sampler.rate=199 -- fploop nan 1)
"""
# Each child's record starts where its filter does.
SERVE_TLS_AND_STOP = """
    cat /tls.conf >>/etc/vecmond/vecmond.conf
    kill -HUP $daemon
    wait_for ask -o tls https://127.0.0.1:9465/metrics
    stop_daemon
    for role in server symbolizer; do
        cat /dev/null $(grep -l "^execve.*--internal-$role" /tmp/calls.*) |
            sed -n '/^seccomp(SECCOMP_SET_MODE_FILTER.* = 0$/,/^+++/p' >$role
    done
"""


def files(architecture):
    with tempfile.TemporaryDirectory() as folder:
        certify(Path(folder, "server"), certify(Path(folder, "authority")))
        keys = {path.name: path.read_text() for path in Path(folder).iterdir()}
    return {**builds.tools(architecture, "curl", "strace"), **keys,
            "passwords": password_line("ann:secret"),
            "etc/vecmond/vecmond.conf": "[sampler]\nrate = 97\nburst_rate = 97\nbudget = 50%\n",
            "tls.conf": "[http]\ntls_certificate = /server.crt\ntls_key = /server.key\n"
                        "password_file = /passwords\n"}


power = lab.guest(machines.POWER, SERVE + SERVE_TLS_AND_STOP,
                  files=functools.partial(files, "ppc64el"))
# With its own clock, a busy host cannot make the symbolizer miss its deadline.
arm64 = lab.guest(dataclasses.replace(machines.ARM64, cpus=1, icount=2),
                  SERVE + NAME_A_SITE + SERVE_TLS_AND_STOP,
                  programs=["vecmond", "tests/workloads/fploop"],
                  files=functools.partial(files, "arm64"))


def check_calls(calls, expected):
    assert f"\n{expected}(" in calls
    assert re.findall(r".*EPERM.*", calls) == []


def check_server(guest):
    for scrape in ("plain", "tls"):
        assert guest.metrics(scrape).one("vecmond_online_cpus") > 0
    check_calls(guest["server"], "accept4")


def test_server_on_power_is_scraped_and_refused_no_call(power):
    check_server(power)


def test_server_on_arm64_is_scraped_and_refused_no_call(arm64):
    check_server(arm64)


def test_symbolizer_on_arm64_is_refused_no_call(arm64):
    # libdw looks for the folder of a file's descriptor, and does without.
    check_calls(re.sub(r'(?m)^readlinkat\(AT_FDCWD, "/proc".*', "", arm64["symbolizer"]), "recvmsg")
    assert '"multiply_loop"' in arm64["report.json"]
