"""The sampler and its BPF back end, on the running kernel."""

import os
import platform
import resource
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, CPU_FLAGS, SOURCE, WORKLOADS, Sandbox, wait_for
from sampler_driver import CPUS, FAST, Driver

FPLOOP = WORKLOADS / "fploop"
PATTERN = WORKLOADS / "pattern"
X86 = platform.machine() == "x86_64"
two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def test_every_register_is_right_under_fork_exec_and_migration(sandbox):
    driver = Driver(sandbox, *FAST, "sampler.rate=2000", "sampler.burst_rate=2000")
    for _ in range(4):
        sandbox.start(PATTERN, "churn", 300)
    report = driver.until(lambda now: now.of()["right"] + now.of()["wrong"] >= 10_000)
    assert report["registers"]["backend"] == "bpf"
    assert report.of()["wrong"] == 0
    assert report.of("exe")["right"] > 500, "the processes that called execve()"
    if X86:
        widest = ("32x64+8" if "avx512bw" in CPU_FLAGS else
                  "16x32+0" if "avx" in CPU_FLAGS else "16x16+0")
        assert report.of()[widest] == report.of()["right"]


def test_nearly_every_tick_gives_registers_with_16_busy_processes(sandbox):
    for _ in range(16):
        sandbox.start(PATTERN, "steady", 300)
    sums = Driver(sandbox, *FAST).until(lambda now: now.of("pattern")["user"] >= 2000).of("pattern")
    assert sums["registers"] >= 0.95 * sums["user"]
    assert sums["wrong"] == 0


def test_without_real_time_priority_it_says_so_and_still_samples(sandbox):
    sandbox.start(PATTERN, "steady", 300)
    driver = Driver(sandbox, *FAST, prefix=["setpriv", "--bounding-set=-sys_nice"])
    report = driver.until(lambda now: now.of()["right"] >= 200)
    assert "CAP_SYS_NICE" in report["registers"]["remedy"]
    assert report.of()["wrong"] == 0
    assert report.total("registers") + report.total("ran_on") <= report.of()["user"]


@pytest.mark.parametrize("backend, prefix", [
    ("bpf", []), ("cpu-clock", ["setpriv", "--bounding-set=-bpf,-sys_admin"])])
def test_only_its_own_and_nested_pid_namespaces_are_sampled(sandbox, tmp_path, backend, prefix):
    if prefix and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("perf needs CAP_SYS_ADMIN here, which also allows BPF")
    with Sandbox(tmp_path / "beside") as beside:
        beside.start(FPLOOP, "nan")
        sandbox.start("unshare", "-pf", PATTERN, "steady", 300)
        report = Driver(sandbox, *FAST, prefix=prefix).until(
            lambda now: now.of("pattern")["pattern"] >= 300 and now.total("unobserved") > 0.3)
    assert report["instructions"]["backend"] == backend
    assert report["registers"]["up"] == (backend == "bpf")
    assert set(report["commands"]) <= {"pattern", "unshare", "nsenter", "bash", "python3"}


def test_weights_add_up_to_the_time_passed_while_the_period_changes(sandbox):
    cpu = str(CPUS[0])
    sandbox.start("taskset", "-c", cpu, FPLOOP, "healthy")
    driver = Driver(sandbox, "burst", f"sampler.cpus={cpu}", "sampler.rate=3", "sampler.budget=50%")

    def weight(report):
        return report.of()["seconds"] + report["cpus"][cpu]["unobserved"]

    def burst():
        before = driver.report("sampler.burst_rate=97")["time"]
        return driver.until(lambda now: now["time"] > before + 0.4 and now.total("bursts"))

    began = burst()
    for _ in range(5):
        # Each change restarts the timer, which at the slow rate never gets to fire.
        before = driver.report("sampler.burst_rate=3")["time"]
        driver.until(lambda now: now["time"] > before + 0.15)
        ended = burst()
    assert weight(ended) - weight(began) == pytest.approx(ended["time"] - began["time"], rel=0.1)


@two_cpus
def test_cpus_that_start_apart_tick_together(sandbox):
    for cpu in CPUS[:2]:
        sandbox.start("taskset", "-c", cpu, FPLOOP, "healthy")
    driver = Driver(sandbox, "sampler.rate=11", "sampler.budget=5%")

    def in_step_after_a_restart():
        before = driver.report(f"sampler.cpus={CPUS[0]}").of()
        driver.until(lambda now: now.of()["user"] > before["user"] + 2)
        before = driver.report(f"sampler.cpus={CPUS[0]},{CPUS[1]}").of()
        after = driver.until(lambda now: now.of()["user"] > before["user"] + 20).of()
        return after["in_step"] > before["in_step"]

    # By chance, one restart in 45 would be. A hypervisor can make one late.
    assert any(in_step_after_a_restart() for _ in range(6))


def test_time_in_the_kernel_is_sampled_as_such(sandbox):
    sandbox.start("dd", "if=/dev/zero", "of=/dev/null", "bs=16M")
    sums = Driver(sandbox, *FAST).until(lambda now: now.of("dd")["seconds"] > 0.2).of("dd")
    assert sums["kernel"] > 9 * sums["user"]


@two_cpus
def test_nothing_is_opened_or_run_on_an_excluded_cpu(sandbox):
    kept, excluded = CPUS[:2]
    sandbox.start("taskset", "-c", excluded, FPLOOP, "nan")
    sandbox.start("taskset", "-c", kept, PATTERN, "steady", 300)
    driver = Driver(sandbox, *FAST, f"sampler.cpus={kept}")
    report = driver.until(lambda now: now["cpus"][str(excluded)]["unobserved"] > 0.3
                          and now.of()["right"] > 0)
    assert "fploop" not in report["commands"]
    assert report["cpus"][str(excluded)]["cost"] == 0

    process = Path(f"/proc/{driver.process.pid}")
    # One CPU's: the timer of its samples, and the four of its gap samples.
    assert [os.readlink(fd) for fd in (process / "fd").iterdir()].count(
        "anon_inode:[perf_event]") == 5
    assert [os.sched_getaffinity(int(task.name)) for task in (process / "task").iterdir()
            if task.name != process.name] == [{kept}]


def test_shared_memory_is_not_inherited_and_reopening_leaks_nothing(sandbox):
    driver = Driver(sandbox)
    process = Path(f"/proc/{driver.process.pid}")

    def held():
        shared = (process / "smaps").read_text().split("anon_inode:bpf-map")[1:]
        assert all(" dc " in each.split("VmFlags:")[1].split("\n")[0] for each in shared)
        return len(shared), len(list((process / "fd").iterdir()))

    before = held()
    for turn in range(5):
        assert driver.report(f"sampler.rate={20 + turn}")["registers"]["up"]
    assert held() == before and before[0] > 0


def test_it_recovers_once_there_are_descriptors_again(sandbox):
    driver = Driver(sandbox, *FAST, prefix=["prlimit", "--nofile=8:1024"])
    assert not driver.first["registers"]["up"]
    assert "open files" in driver.first["registers"]["reason"]
    resource.prlimit(driver.process.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    driver.until(lambda now: now["registers"]["backend"] == "bpf")


@two_cpus
def test_real_time_task_that_holds_a_cpu_is_unobserved_until_asked_for(sandbox):
    cpu = str(CPUS[-1])
    driver = Driver(sandbox, *FAST)
    sandbox.start("taskset", "-c", cpu, "chrt", "-f", "50", "sh", "-c",
                  f"exec {FPLOOP} healthy 20")
    comm = Path(f"/proc/{sandbox.started[-1].pid}/comm")
    wait_for(lambda: comm.read_text() == "fploop\n")
    began = driver.report()["cpus"][cpu]["unobserved"]
    report = driver.until(lambda now: now["cpus"][cpu]["unobserved"] > began + 0.5)
    assert "fploop" not in report["commands"] and report["responsive"]

    driver.report("sampler.realtime_tasks=yes")
    sums = driver.until(lambda now: now.of("fploop")["user"] >= 200).of("fploop")
    assert sums["registers"] >= 0.95 * sums["user"]
    driver.report("sampler.realtime_tasks=no")
    driver.finish()


@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
def test_code_at_the_edges_of_a_lone_page_is_read(sandbox, backend):
    sandbox.start(WORKLOADS / "unruly", "edges", 300)
    report = Driver(sandbox, *FAST, f"sampler.backend={backend}").until(
        lambda now: now.of("unruly")["user"] >= 300)
    assert report.of("unruly")["registers"] >= 0.95 * report.of("unruly")["user"]


@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
def test_code_that_is_rewritten_and_unmapped_harms_neither_side(sandbox, backend):
    daemon = sandbox.daemon(*FAST, f"sampler.backend={backend}", "counters.interval=100ms")
    unruly = sandbox.start(WORKLOADS / "unruly", "rewrite", 300)
    wait_for(lambda: (daemon.process_of(unruly.inner_pid) or {}).get("samples", 0) >= 300)
    assert unruly.poll() is None and daemon.findings(pid=unruly.inner_pid) == []
    daemon.stop()


@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
def test_target_includes_orphaned_descendants_and_nothing_else(sandbox, backend):
    sandbox.start(FPLOOP, "nan")
    # The subshell ends once its child has run for a while, which leaves an orphan.
    shell = sandbox.start("sh", "-c", f"read go; ({PATTERN} steady 300 & read go); echo; read go",
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    driver = Driver(sandbox, f"target={shell.inner_pid}", *FAST, f"sampler.backend={backend}")
    shell.stdin.write(b"\n")
    driver.until(lambda now: now.of()["right"] > 0)
    shell.stdin.write(b"\n")
    shell.stdout.readline()
    before = driver.report().of()["right"]
    report = driver.until(lambda now: now.of()["right"] > before + 200)
    assert "fploop" not in report["commands"]


@pytest.mark.skipif(not X86, reason="needs x86-64")
@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
def test_32_bit_process_is_captured_as_such(sandbox, backend):
    program = sandbox.folder / "spin32"
    subprocess.run(["gcc", "-m32", "-nostdlib", "-static", "-o", program, "-x", "assembler", "-"],
                   input=".globl _start\n_start: mulps %xmm0, %xmm0\njmp _start\n", text=True,
                   check=True)
    try:
        subprocess.run([program], timeout=0.01)
    except OSError:
        pytest.skip("this kernel runs no 32-bit program")
    except subprocess.TimeoutExpired:
        sandbox.start(program)
    sums = Driver(sandbox, *FAST, f"sampler.backend={backend}").until(
        lambda now: now.of("spin32")["registers"] >= 50).of("spin32")
    assert sums["x86-32"] == sums["user"]


@pytest.fixture(scope="module")
def thread_sanitized():
    folder = BUILD / "tsan"
    folder.mkdir(exist_ok=True)
    if not (folder / "Makefile").exists():
        options = subprocess.check_output(["sh", "-c", "./config.status --config"], cwd=BUILD,
                                          text=True).strip()
        subprocess.run(f"{SOURCE}/configure --quiet {options} CC=clang "
                       "CFLAGS='-g -O1 -fsanitize=thread'", shell=True, cwd=folder, check=True)
    for target in ("all", "tests/sampler-driver"):
        subprocess.run(["make", "-s", f"-j{len(CPUS)}", target], cwd=folder, check=True)
    return folder / "tests/sampler-driver"


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["bpf", "ptrace", "perf"])
def test_threads_have_no_data_race(sandbox, thread_sanitized, backend):
    sandbox.start(PATTERN, "churn", 600)
    sandbox.start(PATTERN, "steady", 600)
    # The sanitizer's fixed memory layout does not fit every kernel's random one.
    driver = Driver(sandbox, "burst", *FAST, "sampler.rate=97", f"sampler.backend={backend}",
                    program=thread_sanitized, prefix=["setarch", "-R"],
                    env={"TSAN_OPTIONS": "halt_on_error=1",
                         **({"VECMOND_TEST_SIMD": "merged"} if backend == "perf" else {})})
    for setting in [f"sampler.cpus={CPUS[0]}", "sampler.cpus=auto", "sampler.rate=101",
                    "sampler.cgroups=/", "sampler.rate=97"] * 2:
        before = driver.report(setting).of()["right"]
        driver.until(lambda now: now.of()["right"] > before + 100)
    driver.finish()
