"""Code that is compiled at run time gets its name from GDB's JIT interface, at default settings."""

import json
import os
import subprocess
import time

import pytest

import conda
from corpus import X86
from harness import VECMOND, WORKLOADS, children, proc_text, wait_for
from pprof import Profile
from stack_programs import PROGRAMS, explain, marked_line, place

BURGERS, JITTED = PROGRAMS / "burgers.jl", PROGRAMS / "jitted.py"
LISTENER = {"ENABLE_GDBLISTENER": "1"}
FAST = ["sampler.rate=101", "sampler.budget=20%"]

x86 = pytest.mark.skipif(not X86, reason="needs x86-64")


def julia():
    return conda.environment("julia") / "bin/julia"


def python():
    return conda.environment("python=3.12", "numba", "jax") / "bin/python"


def hot_functions(daemon, program):
    return [each["function"] for each in (daemon.process_of(program.inner_pid) or {}).get(
        "functions", [])]


def leaves(daemon, program, seconds, after=0):
    """None are given if the profile began before that time."""
    _, _, body = daemon.get(f"/debug/pprof/profile?seconds={seconds}&pid={program.inner_pid}")
    profile = Profile(body)
    return [each.functions[0] for each in profile.samples if profile.start > after]


@pytest.mark.slow
def test_numba_function_is_named_under_the_line_that_calls_it(sandbox):
    finding = explain(sandbox, python(), JITTED, "plain")
    assert place(finding["stack"][0]) == ("smooth", None, None)
    assert finding["site"]["function"] == "smooth"
    assert place(finding["caller"]) == ("with_numba", str(JITTED), marked_line(JITTED, "numba"))
    assert finding["stack_complete"] and not finding["caller"]["guessed"]


@pytest.mark.slow
def test_numba_function_has_its_line_under_debug(sandbox):
    finding = explain(sandbox, python(), JITTED, "debug")
    assert place(finding["caller"]) == ("smooth", str(JITTED), marked_line(JITTED, "smooth"))
    assert finding["caller"]["language"] == "jit"


@pytest.mark.slow
def test_jax_kernel_is_named_under_the_scripts_line(sandbox):
    finding = explain(sandbox, python(), JITTED, "jax")
    assert finding["stack"][0]["language"] == "jit"
    assert "fusion" in finding["stack"][0]["function"]
    assert place(finding["caller"]) == ("with_jax", str(JITTED), marked_line(JITTED, "jax"))


@pytest.mark.slow
def test_julia_is_named_in_findings_hot_functions_and_profiles(sandbox):
    daemon = sandbox.daemon()
    program = sandbox.start(julia(), BURGERS, 600, env=LISTENER)
    [finding] = wait_for(lambda: [each for each in daemon.findings(kind="nan") if each["caller"]])
    assert place(finding["caller"]) == ("advance!", str(BURGERS), marked_line(BURGERS, "advance"))
    assert ("solve", str(BURGERS), marked_line(BURGERS, "solve")) in map(place, finding["stack"])
    assert "exec_options" in [each["function"] for each in finding["stack"]]  # It is precompiled.
    # A function's time includes what was inlined in it.
    wait_for(lambda: hot_functions(daemon, program)[:1] == ["solve"], "the hottest function")
    assert "advance!" in leaves(daemon, program, 3)


@x86
@pytest.mark.slow
def test_julia_is_named_as_the_origin(sandbox):
    sandbox.run(VECMOND, "stat", "--origin", "--json", "-o", "report.json", "--", julia(), BURGERS,
                3, env=LISTENER, timeout=600)
    origin = json.loads((sandbox.folder / "report.json").read_text())["origin"]
    assert place(origin["caller"]) == ("advance!", str(BURGERS), marked_line(BURGERS, "advance"))


SPOIL = """const a = new Float64Array(4000).fill(NaN);
for (;;) for (let i = 0; i < a.length; i++) a[i] /= 3"""
JAVA = """class Spoil { public static void main(String[] words) {
    double[] a = new double[4000];
    java.util.Arrays.fill(a, Double.NaN);
    for (;;) for (int i = 0; i < a.length; i++) a[i] /= a[i] + 1.5;
} }"""


@pytest.mark.parametrize("command, setting", [
    pytest.param(lambda: ["node", "-e", SPOIL], "--perf-basic-prof", id="node"),
    pytest.param(lambda: [julia(), BURGERS, 600], "ENABLE_GDBLISTENER=1", id="julia",
                 marks=pytest.mark.slow),
    pytest.param(lambda: ["java", "Spoil.java"], "Compiler.perfmap", id="jvm",
                 marks=pytest.mark.slow)])
def test_nameless_code_says_which_setting_would_name_it(sandbox, command, setting):
    (sandbox.folder / "Spoil.java").write_text(JAVA)
    finding = explain(sandbox, *command(), by="stack")
    assert place(finding["stack"][0]) == (None, None, None)
    assert setting in finding["stack_note"]


@x86
def test_code_that_is_replaced_does_not_keep_its_name(sandbox):
    """The second function has the very addresses and bytes of the first."""
    daemon = sandbox.daemon(*FAST)
    program = sandbox.start(WORKLOADS / "jit", "replace", stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE, bufsize=0)
    program.stdout.readline()
    wait_for(lambda: "f0" in hot_functions(daemon, program), "the first function")
    assert "f0" in leaves(daemon, program, 1)

    program.stdin.write(b"\n")
    program.stdout.readline()
    replaced = time.time()
    wait_for(lambda: "f1" in hot_functions(daemon, program), "the second function")
    assert "f0" not in hot_functions(daemon, program)
    later = wait_for(lambda: "f1" in (names := leaves(daemon, program, 1, replaced)) and names,
                     "the second function in a profile")
    assert "f0" not in later


def cpu_seconds(pid):
    """With the children that it has waited for, and those that still run."""
    own = sum(map(int, proc_text(pid, "stat").rpartition(")")[2].split()[11:15]))
    own /= os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_seconds, children(pid)))


def resident_mib(pid):
    own = int(proc_text(pid, "smaps_rollup").split("Pss:")[1].split()[0]) / 1024
    return own + sum(map(resident_mib, children(pid)))


@x86
@pytest.mark.slow
def test_ten_thousand_functions_stay_within_the_budget(sandbox):
    """Each sample is in another function, and every one is named for a profile."""
    daemon = sandbox.daemon()
    program = sandbox.start(WORKLOADS / "jit", 10000)
    leaves(daemon, program, 10)
    before, began, peak, names = cpu_seconds(daemon.process.pid), time.monotonic(), 0, []
    for _ in range(4):
        time.sleep(15)
        names += leaves(daemon, program, 14)
        peak = max(peak, resident_mib(daemon.process.pid))
    share = (cpu_seconds(daemon.process.pid) - before) / (time.monotonic() - began)
    print(f"\n{share:.2%} of a CPU, {peak:.1f} MiB, {len(set(names))} functions")
    assert sum(name.startswith("f") for name in names) > 0.9 * len(names) > 0
    assert share < 0.005 and peak < 32
