"""Register sampling on Debian 12's and 13's kernels: x86-64, and arm64 with NEON and SVE."""

import dataclasses

import pytest

import lab
import machines
from sampler_driver import Report

PROGRAMS = ["vecmond", "tests/sampler-driver", "tests/workloads/fploop", "tests/workloads/pattern",
            "tests/workloads/landmark"]
FILES = {"etc/vecmond/vecmond.conf": "[counters]\ninterval = 500ms\n"
                                     "[sampler]\nrate = 97\nburst_rate = 97\nbudget = 50%\n"}

# sample_until PATTERN ARGUMENT...: prints the driver's first report that matches.
PREAMBLE = """
sample_until() {
    local wanted=$1; shift
    for try in $(seq 400); do echo; sleep 0.3; done |
        sampler-driver sampler.rate=199 sampler.budget=50% "$@" | grep -E -m 1 "$wanted"
}
"""

EVERYWHERE = PREAMBLE + """
start_daemon
fploop nan & sick=$!
fploop healthy & healthy=$!
echo $sick $healthy >pids
wait_for reply_has /api/v1/findings '"critical"'
wait_for reply_has /api/v1/processes '"verdict": *"healthy"'
for route in findings processes; do get /api/v1/$route >$route; done
get /api/v1/status >sources
stop_daemon
kill $sick $healthy

pattern churn 600 & churn=$!
pattern steady 600 & steady=$!
sample_until '"right":[2-9][0-9]{2}' sampler.backend=bpf >bpf
sample_until '"right":[0-9]{2}' sampler.backend=ptrace >ptrace
kill $churn $steady

landmark pool 600 &
sample_until '"waiting_first":[0-9]{2}' sampler.backend=bpf watch=$! >stacks-bpf
sample_until '"second_spinning":[0-9]{2}' sampler.backend=ptrace watch=$! >stacks-ptrace
kill $!

landmark remap 600 &
sample_until '"landmark":[0-9]{3}' sampler.rate=7 sampler.burst_rate=199 follow=landmark >followed
kill $!

if [ $(uname -m) = x86_64 ]; then
    landmark operand 600 &
    sample_until '"nan":[0-9]{2}' >operand
    kill $!
fi
"""

SCOPES = PREAMBLE + """
in_cgroup() {
    mkdir -p /sys/fs/cgroup/$1
    sh -c 'echo $$ >/sys/fs/cgroup/$0/cgroup.procs; exec "$@"' "$@"
}
for name in wanted secret other; do cp /usr/local/bin/pattern /$name; done
in_cgroup jobs/a /wanted steady 600 &
in_cgroup jobs/secret/b /secret steady 600 &
in_cgroup jobs2 /other steady 600 &
for backend in bpf ptrace; do
    sample_until '"right":[0-9]{2}' sampler.backend=$backend sampler.cgroups=/jobs \\
        sampler.exclude_cgroups=/jobs/secret >filtered-$backend
done
killall secret other

echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/narrow
echo 0 >/sys/fs/cgroup/narrow/cpuset.cpus
echo | in_cgroup narrow sampler-driver >narrow
killall wanted
# A child that ends while the shell opens a pipe makes the open fail, so let them all end first.
wait

mkfifo /requests /replies
sampler-driver sampler.rate=199 sampler.budget=50% </requests >/replies &
exec 3>/requests 4</replies
reports() { echo >&3; read -r reply <&4; echo "$reply" >$1; grep -Eq "$2" $1; }
reports started .
for turn in unnoticed noticed; do
    echo 0 >/sys/devices/system/cpu/cpu1/online
    [ $turn = unnoticed ] || reports offline .
    echo 1 >/sys/devices/system/cpu/cpu1/online
    cp /usr/local/bin/pattern /$turn
    taskset -c 1 /$turn steady 600 &
    wait_for reports $turn "\\"$turn\\":[0-9]{2}"
    kill $!
done
"""

x86 = lab.guest(machines.X86, EVERYWHERE, programs=PROGRAMS, files=FILES)
x86_13 = lab.guest(machines.X86_DEBIAN_13, EVERYWHERE, programs=PROGRAMS, files=FILES)
neon = lab.guest(dataclasses.replace(machines.ARM64, suite=machines.DEBIAN_13), EVERYWHERE,
                 programs=PROGRAMS, files=FILES)
sve_13 = lab.guest(machines.ARM64_SVE_DEBIAN_13, EVERYWHERE, programs=PROGRAMS, files=FILES)
sve = lab.guest(machines.ARM64_SVE, EVERYWHERE + """
echo 256 >/proc/sys/abi/sve_default_vector_length
pattern steady 600 &
sample_until '"right":[0-9]{2}' sampler.backend=bpf >long-bpf
sample_until '"right":[0-9]{2}' sampler.backend=ptrace >long-ptrace
kill $!

echo 32 >/proc/sys/abi/sve_default_vector_length
start_daemon --set state.directory=/sve-state
sveloop nan & sick=$!
sveloop inactive-nan & healthy=$!
echo $sick $healthy >sve-pids
wait_for reply_has /api/v1/findings '"critical"'
wait_for reply_has /api/v1/processes '"verdict": *"healthy"'
for route in findings processes; do get /api/v1/$route >sve-$route; done
""", programs=[*PROGRAMS, "tests/workloads/sveloop"], files=FILES)
scopes = lab.guest(dataclasses.replace(machines.X86, cpus=3, kernel_options=("isolcpus=2",)),
                   SCOPES, programs=PROGRAMS[1:])


def check_twins(guest, prefix=""):
    """Returns the sick one's finding."""
    sick, healthy = map(int, guest[f"{prefix}pids"].split())
    [finding] = guest.json(f"{prefix}findings")["findings"]
    assert (finding["kind"], finding["pid"]) == ("nan", sick)
    verdicts = {each["pid"]: each["verdict"]
                for each in guest.json(f"{prefix}processes")["processes"]}
    assert (verdicts[sick], verdicts[healthy]) == ("sick", "healthy")
    return finding


def check_machine(guest, instruction, shape):
    site = check_twins(guest)["site"]
    assert site["object"].endswith("fploop") and site["instruction"].startswith(instruction)
    assert {"name": "registers", "backend": "bpf"}.items() <= next(
        each for each in guest.json("sources")["sources"] if each["name"] == "registers").items()
    for backend in ("bpf", "ptrace"):
        sums = Report(guest.json(backend)).of()
        assert sums["wrong"] == 0 and sums[shape] == sums["right"]
        sums = Report(guest.json(f"stacks-{backend}")).of("landmark")
        assert sums["second_spinning"] > 0 and sums["mistaken"] == sums["waiting_mistaken"] == 0
    sums = Report(guest.json("followed")).of("landmark")
    # A sample loses its file's name if the mappings change while BPF searches them. Emulation makes
    # the search so slow that a tenth do, so this bound only shows that the search works on this
    # kernel. test_capture.py holds the same workload to 1% at native speed.
    assert sums["user"] > 14 * sums["seconds"] and sums[""] <= 0.25 * sums["user"]


def test_x86_64_finds_nan_and_captures_every_register(x86):
    check_machine(x86, "mulps", "16x32+0")
    assert Report(x86.json("operand")).of("landmark")["nan"] > 0


def test_x86_64_does_so_on_the_later_kernel(x86_13):
    test_x86_64_finds_nan_and_captures_every_register(x86_13)


@pytest.mark.slow
def test_sve_is_captured_on_the_later_kernel(sve_13):
    check_machine(sve_13, "fmul", "32x64+16")


def test_neon_finds_nan_and_captures_every_register(neon):
    check_machine(neon, "fmul", "32x16+0")


def test_sve_captures_every_register_and_predicate(sve):
    check_machine(sve, "fmul", "32x64+16")
    for backend in ("bpf", "ptrace"):
        assert Report(sve.json(f"long-{backend}")).of()["wrong"] == 0


def test_sve_finds_nan_only_in_active_lanes(sve):
    assert "z0.s" in check_twins(sve, "sve-")["site"]["instruction"]


@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
def test_cgroup_filters_leave_out_what_they_should(scopes, backend):
    report = Report(scopes.json(f"filtered-{backend}"))
    assert set(report["commands"]) <= {"wanted", "sh"}
    assert report.total("unobserved") > 0


def test_cpu_outside_the_cpuset_is_named_and_the_others_are_sampled(scopes):
    report = scopes.json("narrow")
    assert report["registers"]["up"] and "CPU 1 is outside" in report["registers"]["reason"]
    assert report["cpus"]["0"]["sampled"] and not report["cpus"]["1"]["sampled"]


def test_isolated_cpu_is_left_alone(scopes):
    cpus = scopes.json("noticed")["cpus"]
    assert not cpus["2"]["sampled"] and cpus["2"]["cost"] == 0


def test_cpu_is_sampled_again_after_being_offline(scopes):
    assert "1" not in scopes.json("offline")["cpus"]
    counts = [scopes.json(name)["cpus"]["1"]["registers"]
              for name in ("started", "unnoticed", "noticed")]
    assert counts[0] < counts[1] < counts[2]
