"""An ordinary user follows the tutorial, in a guest that has the package from a fresh clone.

The emulated CPU is a hundred times slower than a real one. So the runs of heat are shorter, the
daemon has a larger budget, and `stat` need not give a rate of FLOPs, for which it must take samples
200 µs apart. QEMU also emulates no floating-point trap, so `stat --origin` can only say that.
The test of the same name in tests/e2e has all of those, on the host's CPU.
"""

import dataclasses
import re
import shlex
from pathlib import Path

import pytest

import debian_package
import lab
import machines
import tutorial

pytestmark = pytest.mark.slow

MACHINE = dataclasses.replace(machines.SYSTEMD, memory_mib=1536, packages=("gcc", "libc6-dev"))
COMMANDS = tutorial.commands(tutorial.TUTORIAL, skipped=tutorial.FOR_A_CHECKOUT)
HEAT_STEPS = 1000

SETUP = """
rm /etc/dpkg/dpkg.cfg.d/99mmdebstrap  # It keeps manuals out of the image.
dpkg -i /vecmond.deb
trap 'journalctl -u vecmond.service >/out/journal.log' EXIT
systemd-sysusers --inline 'u ann 1000 - /home/ann /bin/bash'
install -d -o ann -g ann /home/ann
cd /home/ann

# enter NAME COMMAND: as ann. Keeps what it printed, and its exit status.
enter() {
    echo "$(cut -d " " -f 1 /proc/uptime) s: $2"
    status=0
    setpriv --reuid=ann --regid=ann --init-groups --reset-env bash -c "$2" >"/out/$1.log" 2>&1 ||
        status=$?
    echo $status >"/out/$1.exit"
}

# shows NAME COMMAND PATTERN
shows() {
    enter "$1" "$2"
    grep -Pq "$3" "/out/$1.log" || { sleep 2 && false; }
}
"""


def script_line(number, command):
    typed = f"{number} {shlex.quote(re.sub(r'-- ./heat$', f'-- ./heat {HEAT_STEPS}', command))}"
    if command.startswith("cd "):
        return f"{command}; enter {number} true"
    if tutorial.KEEPS_RUNNING in command:
        return f"enter {typed} &"
    if command.startswith(tutorial.REPEATED):
        [pattern] = tutorial.expected(command)
        return f"wait_for shows {typed} {shlex.quote(pattern)}"
    return f"enter {typed}"


def files():
    """Prometheus is the host's, since its package has web pages that would double the image."""
    return {"vecmond.deb": debian_package.from_fresh_clone(),
            "etc/vecmond/vecmond.conf.d/emulated.conf": "[sampler]\nrate = 49\nbudget = 25%\n",
            "etc/hosts": "127.0.0.1 localhost guest\n",
            **{path: Path(path) for path in ("/usr/bin/prometheus", "/usr/bin/promtool")}}


guest = lab.guest(MACHINE, SETUP + "\n".join(map(script_line, range(len(COMMANDS)), COMMANDS)),
                  programs=[], files=files, timeout=1800)


@pytest.mark.parametrize("number", range(len(COMMANDS)), ids=COMMANDS)
def test_step_gives_what_the_tutorial_shows(guest, number):
    command, output = COMMANDS[number], guest[f"{number}.log"]
    if tutorial.KEEPS_RUNNING in command:
        assert f"{number}.exit" not in guest.files, output
    elif "--origin" in command:
        assert guest[f"{number}.exit"] == "125\n" and "needs an x86-64 CPU that traps" in output
    else:
        assert guest[f"{number}.exit"] == "0\n", output
        assert set(tutorial.missing(command, output)) <= {tutorial.FLOP_RATE}, output
