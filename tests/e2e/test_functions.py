"""Where real programs spend their time, by function, and what is read from that."""

import json
import math
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import md_inputs
from corpus import AVX, ONE_THREAD, X86
from harness import AHEAD_OF_OTHERS, PYTHON, VECMOND, WORKLOADS, wait_for
from pprof import Profile
from speed_programs import EVEN_AND_FAST, build, reference_blas, stat_report

pytestmark = pytest.mark.skipif(not X86, reason="the programs' flags are for x86-64")
slow = pytest.mark.slow

PROGRAMS = Path(__file__).parent / "programs"


def build_phases(folder):
    subprocess.run(["gcc", "-O2", "-g", "-o", "phases", PROGRAMS / "phases.c"], cwd=folder,
                   check=True)
    return folder / "phases"


def cpu_seconds(process):
    return time.clock_gettime(~process.pid << 3 | 2)


def test_set_up_loop_beside_the_hot_function_is_not_blamed_for_it(sandbox):
    [process] = stat_report(sandbox, build_phases(sandbox.folder), 0.2, 0.8,
                            options=EVEN_AND_FAST)["processes"]
    shares = {each["function"]: each["time_share"] for each in process["functions"]}
    assert shares["advance"] == pytest.approx(0.8, abs=0.15)
    assert shares["set_up"] == pytest.approx(0.2, abs=0.1)
    assert [each["function"] for each in process["sites"][:2]] == ["advance", "set_up"]
    assert process["functions"][0]["file"].endswith("phases.c")


def test_fast_samples_do_not_overstate_a_task_that_shares_its_cpu(sandbox):
    on_one_cpu = "taskset", "-c", min(os.sched_getaffinity(0))
    phases = build_phases(sandbox.folder)
    sandbox.start(*on_one_cpu, phases, 0, 300)
    process = stat_report(sandbox, *on_one_cpu, phases, 0, 1, options=EVEN_AND_FAST)["processes"][0]
    assert process["sampled_seconds"] == pytest.approx(1, abs=0.12)


@pytest.mark.skipif(not AVX, reason="needs AVX2")
def test_baseline_is_stored_under_the_cgroup_that_a_process_has_moved_to(node):
    daemon = node.daemon()
    process = node.sandbox.start(*node.entering("before.service"),
                                 build(node.sandbox.folder, {"native": None}), "native", "300s")
    wait_for(lambda: (daemon.process_of(process.inner_pid) or {}).get("executable"))
    node.entering("after.service")
    (node.top / "after.service/cgroup.procs").write_text(str(process.pid))
    moved = wait_for(lambda: "after.service" in (found := daemon.process_of(
        process.inner_pid))["workload"] and found)
    wait_for(lambda: daemon.process_of(process.inner_pid)["samples"] > moved["samples"] + 120)
    daemon.stop()
    baselines = json.loads((daemon.state / "state.json").read_text())["baselines"]
    assert moved["workload"] in [each["workload"] for each in baselines]


# Takes the CPU seconds of three phases: other work, matrix products, and other work again.
SPELL_OF_BLAS = """
import numpy, sys, time
a = numpy.random.rand(200, 200)
for seconds, step in zip(sys.argv[1:], ["sum(range(9999))", "a @ a", "sum(range(9999))"]):
    end = time.process_time() + float(seconds)
    while time.process_time() < end: eval(step)
"""


@slow
def test_slow_library_is_judged_by_recent_time_at_default_settings(sandbox):
    daemon = sandbox.daemon()
    process = sandbox.start(PYTHON, "-c", SPELL_OF_BLAS, 75, 16, 300,
                            env={**ONE_THREAD, **reference_blas()})

    def finding(state):
        return wait_for(lambda: daemon.findings(kind="fallback", state=state), state, timeout=1200,
                        step=0.5)[0]

    # Its share of the whole life never reaches the threshold of 20%.
    assert finding("active")["evidence"]["rule"] == "slow-library"
    assert finding("resolved")["outcome"] == "recovered"
    assert cpu_seconds(process) < 75 + 16 + 45


@slow
def test_second_script_that_computes_nans_is_not_counted_in_the_firsts_finding(sandbox):
    daemon = sandbox.daemon()
    for count, name in enumerate(["first.py", "second.py", "third.py"], 1):
        (sandbox.folder / name).write_text(
            "import numpy\na = numpy.zeros((200, 200)) / 0\nwhile True: a @ a\n")
        sandbox.start(PYTHON, name, env=ONE_THREAD, stderr=subprocess.DEVNULL)
        wait_for(lambda: len(daemon.findings(kind="nan")) == count, step=0.5)
    assert [each["processes"] for each in daemon.findings(kind="nan")] == [1, 1, 1]


# Runs in deep stacks of functions whose long names are new each time.
NEW_NAMES = """
import itertools
for turn in itertools.count():
    names, scope = [f"step_{turn}_{depth}_".ljust(240, "z") for depth in range(58)], {}
    for name, inner in zip(names, [*names[1:], "sum"]):
        exec(compile(f"def {name}(x): return {inner}(x)", name, "exec"), scope)
    scope[names[0]](range(2000000))
"""


@slow
def test_one_users_flood_of_names_spoils_only_their_own_profile(sandbox):
    daemon = sandbox.daemon("sampler.rate=101", "sampler.budget=20%")
    sandbox.start("setpriv", "--reuid=4321", "--regid=4321", "--clear-groups", PYTHON, "-c",
                  NEW_NAMES)
    other = sandbox.start(WORKLOADS / "fploop", "healthy", stdout=subprocess.DEVNULL)
    wait_for(lambda: daemon.get("/debug/pprof/profile?seconds=300&wait=0")
             and daemon.api("status")["overflows"]["profile"] > 50, timeout=280, step=1)

    route = "/debug/pprof/profile?seconds=300&wait=0"
    assert Profile(daemon.get(route)[2]).seconds("[too many stacks]") > 0
    own = Profile(daemon.get(f"{route}&pid={other.inner_pid}")[2])
    assert own.seconds() > 0 == own.seconds("[too many stacks]")


def python(text):
    return lambda folder: [PYTHON, "-c", text]


REAL_PROGRAMS = {
    "lammps": lambda folder: md_inputs.lammps(folder, 1, 120),
    "gromacs": lambda folder: md_inputs.gromacs(folder, 0.5, 600) and ["gmx", "mdrun", "-nt", "1"],
    "svd": python("import numpy\nnumpy.linalg.svd(numpy.random.rand(1400, 1400))"),
    "reference-blas": lambda folder: [
        "env", *map("=".join, reference_blas().items()), PYTHON, "-c",
        "import numpy\nnumpy.linalg.eigh(numpy.random.rand(1000, 1000))"],
    "interpreter": python("d = {}\nfor i in range(25000000): d[i % 999] = d.get(i % 99, 0) + 1"),
    "pytorch": python("import torch\na = torch.rand(300, 300)\n"
                      "for _ in range(4000): torch.softmax(a @ a, 1)"),
    "awk": lambda folder: ["mawk", "BEGIN { for (i = 0; i < 6e7; i++) s += sin(i) * exp(-i % 5) }"],
    "perl": lambda folder: ["perl", "-e", "my %h; $h{$_ % 5000} += sqrt for 1 .. 3e7"],
    "sqlite": python("import sqlite3\nsqlite3.connect(':memory:').execute('with n(i) as (select 1 "
                     "union all select i + 1 from n limit 15e6) select sum(i % 7) from n')"),
    "bash": lambda folder: ["bash", "-c", "for ((i = 0; i < 1000000; i++)); do s=$((s + i)); done"],
}


def perf_shares(sandbox, command):
    """A command's samples in user mode, and their shares by symbol."""
    text = sandbox.run(*"perf report -i perf.data --stdio -n --no-demangle -t | --sort".split(),
                       "comm,dso,sym", "--comms", command).stdout
    rows = re.findall(r"^[ \d.]+% *\| *(\d+) *\|.*\|\[\.\] (\S+)", text, re.M)
    total, shares = sum(int(row[0]) for row in rows), {}
    for samples, symbol in rows:
        name = symbol.split("@")[0]
        shares[name] = shares.get(name, 0) + int(samples) / total
    return total, shares


def aliases(path, symbol):
    """A file can export one function under several names, of which each tool picks its own."""
    text = subprocess.getoutput(f"nm -D --defined-only {path}")
    addresses = {name: address for address, name in re.findall(r"^(\w+) \w ([^@\s]+)", text, re.M)}
    return [name for name in addresses if addresses[name] == addresses.get(symbol)]


def short_name(symbol):
    """As vecmond shows it, but for template arguments, which neither side is compared by."""
    text = subprocess.run(["c++filt", "-p", symbol], capture_output=True, text=True).stdout
    return last_word(text)


def last_word(name):
    return re.split("[<(]", name.replace("(anonymous namespace)", ""))[0].split(":")[-1].strip(
        "_ \n")


@slow
@pytest.mark.parametrize("program", REAL_PROGRAMS)
def test_three_hottest_functions_and_their_shares_agree_with_perf(sandbox, program):
    """Both watch one run. Code without a symbol is left out, since perf lists it by address. So is
    the kernel, where perf also sees the context switches that vecmond's captures cause.

    The run outranks its rivals. On a crowded CPU a capture tends to end its task's turn, so vecmond
    sees less than perf of the start of each turn, when the caches are cold."""
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    result = sandbox.run(*AHEAD_OF_OTHERS,
                         *"perf record -o perf.data -N -e cpu-clock -F 499 --".split(), VECMOND,
                         "stat", *EVEN_AND_FAST, "--json", "-o", "report.json", "--",
                         *REAL_PROGRAMS[program](sandbox.folder),
                         env={**ONE_THREAD, "OMP_NUM_THREADS": "1"}, timeout=600)
    assert result.returncode == 0, result.stderr
    process = max(json.loads((sandbox.folder / "report.json").read_text())["processes"],
                  key=lambda each: each["sampled_seconds"])
    total, by_symbol = perf_shares(sandbox, process["command"])
    our_symbol = {alias: each["function"] for each in process["functions"]
                  if each["function"] and each["object"]
                  for alias in aliases(each["object"], each["function"])}
    theirs = {}
    for symbol, share in sorted(by_symbol.items(), key=lambda item: -item[1])[:40]:
        if not symbol.startswith("0x"):
            name = short_name(our_symbol.get(symbol, symbol))
            theirs[name] = theirs.get(name, 0) + share
    in_user_mode = 1 - process["class_share"]["kernel"]
    ours = {last_word(each["function"]): each["time_share"] / in_user_mode
            for each in process["functions"] if each["function"] not in (None, "[kernel]")}

    def error(share):
        return 0.01 + 3 * math.sqrt(share * (1 - share) * (1 / total + 1 / process["samples"]))

    least_listed = process["functions"][-1]["time_share"] / in_user_mode
    print(program, {name: (round(share, 3), round(theirs.get(name, 0), 3))
                    for name, share in ours.items()})
    assert ours, "no function has a name"
    for name in list(ours)[:3]:
        assert ours[name] == pytest.approx(theirs.get(name, 0), abs=error(ours[name])), name
    for name in sorted(theirs, key=theirs.get)[-3:]:
        assert name in ours or theirs[name] < least_listed + error(theirs[name]), name
