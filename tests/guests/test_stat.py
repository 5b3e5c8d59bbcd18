"""An ordinary user's `vecmond stat` on Debian's kernel, which refuses that user perf events."""

import lab
import machines

PROGRAMS = ["vecmond", "tests/workloads/calls"]
SCRIPT = """
cp /usr/local/bin/calls /tmp/privileged
chown 999 /tmp/privileged
chmod 4755 /tmp/privileged
run() {
    su -s /bin/sh nobody -c "/usr/local/bin/vecmond stat --set sampler.rate=199 \\
        --set sampler.budget=50% --json -o $1.json -- /usr/local/bin/calls $2" >$1 2>$1.log || :
}
run calls 0.7
run exec '6 exec /tmp/privileged user'
vecmond stat --origin -- echo ran >origin 2>&1 || echo $? >>origin
"""

x86 = lab.guest(machines.X86, SCRIPT, programs=PROGRAMS)
arm64 = lab.guest(machines.ARM64, SCRIPT, programs=PROGRAMS)


def check(guest):
    for name in ("calls", "exec"):
        report = guest.json(f"{name}.json")
        assert report["backend"] == "ptrace" and sum(report["class_share"].values()) > 0
    # The second run has too few samples for one to be sure to fall in the kernel.
    assert guest.json("calls.json")["class_share"]["kernel"] > 0
    assert {line.split()[-1] for line in guest["calls"].splitlines()} == {"right"}, guest["calls"]
    assert set(guest["exec"].split()) == {"999"} and guest["exec.log"] == ""
    # QEMU emulates no floating-point trap.
    refusal, status = guest["origin"].splitlines()
    assert "needs an x86-64 CPU that traps" in refusal and status == "125"


def test_x86_64_calls_stay_whole_and_privileges_stay(x86):
    check(x86)


def test_arm64_calls_stay_whole_and_privileges_stay(arm64):
    check(arm64)
