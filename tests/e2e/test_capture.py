"""What a capture holds beside registers, and whom bursts are spent on, on the running kernel."""

import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import WORKLOADS
from sampler_driver import CPUS, FAST, NOBODY, Driver

LANDMARK = WORKLOADS / "landmark"
x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
both = pytest.mark.parametrize("backend", ["bpf", "ptrace"])
SLOW_BASE = ("sampler.rate=11", "sampler.burst_rate=997", "sampler.budget=50%")


def start_as(sandbox, name, mode, *prefix):
    program = shutil.copy(LANDMARK, sandbox.folder / name)
    return sandbox.start(*prefix, "taskset", "-c", CPUS[0], f"./{Path(program).name}", mode, 300,
                         cwd=sandbox.folder)


def since(driver, name, key, amount):
    """Each command's sums from now until one of them has grown by an amount."""
    before = driver.report()
    after = driver.until(lambda now: now.of(name)[key] >= before.of(name)[key] + amount)
    return {each: after.of(each) - before.of(each) for each in after["commands"]}


@x86
@both
@pytest.mark.parametrize("mode", ["operand", "x87", "mmx"])
def test_nan_is_seen_in_memory_and_in_x87(sandbox, backend, mode):
    sandbox.start(LANDMARK, mode, 300)
    sums = Driver(sandbox, *FAST, f"sampler.backend={backend}").until(
        lambda now: now.of("landmark")["eligible"] >= 50).of("landmark")
    assert sums["nan"] > 0.5 * sums["eligible"]


@both
def test_only_a_watched_process_has_stacks_with_registers_and_frames(sandbox, backend):
    watched = start_as(sandbox, "watched", "stack")
    start_as(sandbox, "other", "stack")
    driver = Driver(sandbox, *FAST, f"sampler.backend={backend}")
    assert driver.until(lambda now: now.of("watched")["user"] >= 20).of()["stacks"] == 0

    driver.report(f"watch={watched.inner_pid}")
    report = driver.until(lambda now: now.of("watched")["stacks"] >= 200)
    assert report.of("watched")["first_spinning"] == report.of("watched")["stacks"]
    assert report.of("other")["stacks"] == 0


def test_worker_comes_with_the_stack_of_the_thread_that_waits_for_it(sandbox):
    pool = start_as(sandbox, "pool", "pool")
    driver = Driver(sandbox, *FAST, f"watch={pool.inner_pid}")
    driver.until(lambda now: now.of("pool")["second_spinning"])
    sums = since(driver, "pool", "waiting_first", 200)["pool"]
    assert sums["second_spinning"] == sums["stacks"] and sums["waiting_mistaken"] == 0


@both
def test_profile_has_everyones_stack_also_in_the_kernel(sandbox, backend):
    start_as(sandbox, "user", "stack")
    start_as(sandbox, "calls", "kernel")
    driver = Driver(sandbox, *FAST, "sampler.rate=97", f"sampler.backend={backend}", "everyone=1")
    report = driver.until(lambda now: min(now.of(each)["first_bare"]
                                          for each in ("user", "calls")) >= 20)
    assert report.of("calls")["kernel"] > report.of("calls")["user"]
    assert report.total("bursts") == 0


def test_memory_for_stacks_is_held_only_while_they_are_wished_for(sandbox):
    listed = start_as(sandbox, "listed", "stack")
    driver = Driver(sandbox, *FAST)

    def shared():
        maps = Path(f"/proc/{driver.process.pid}/smaps").read_text().split("anon_inode:bpf-map")[1:]
        assert all(" dc " in each.split("VmFlags:")[1].split("\n")[0] for each in maps)
        return len(maps)

    before = shared()
    for _ in range(3):
        driver.report(f"list={listed.inner_pid}")
        assert shared() == before + 1
        since(driver, "listed", "first_spinning", 70)  # More than there are slots.
        driver.report("list=0")
        assert shared() == before
    assert since(driver, "listed", "user", 20)["listed"]["stacks"] == 0


def test_mapping_is_known_while_another_thread_holds_the_lock_on_it(sandbox):
    """With PREEMPT_RT every tick has to do without that lock."""
    sandbox.start(LANDMARK, "remap", 300)
    report = Driver(sandbox, *FAST).until(lambda now: now.of("landmark")["user"] >= 500)
    sums = report.of("landmark")
    assert sums[""] <= 0.01 * sums["user"]


def test_burst_is_spent_on_its_suspect_and_keeps_the_others_weight(sandbox):
    start_as(sandbox, "suspect", "stack")
    start_as(sandbox, "bystander", "stack")
    driver = Driver(sandbox, *SLOW_BASE, "sampler.rate=47", "follow=suspect")
    driver.until(lambda now: now.total("bursts"))
    sums = since(driver, "suspect", "user", 600)
    assert sums["suspect"]["user"] > 5 * sums["bystander"]["user"]
    assert sums["bystander"]["seconds"] == pytest.approx(sums["suspect"]["seconds"], rel=0.5)


def test_burst_follows_a_program_into_its_next_process(sandbox):
    shutil.copy(LANDMARK, sandbox.folder / "worker")
    sandbox.start("taskset", "-c", CPUS[0], "sh", "-c",
                  "for i in $(seq 3000); do timeout 0.05 ./worker stack 1; done",
                  cwd=sandbox.folder)
    driver = Driver(sandbox, *SLOW_BASE, "program=worker")
    driver.until(lambda now: now.total("bursts"))
    sums = since(driver, "worker", "user", 300)["worker"]
    assert sums["seconds"] / sums["user"] < 3 / 997


@pytest.mark.parametrize("mode", ["rare", "hopping"])
def test_suspect_that_mostly_sleeps_is_followed_from_cpu_to_cpu(sandbox, mode):
    sandbox.start(LANDMARK, mode, 300)
    driver = Driver(sandbox, *FAST, "sampler.rate=499", "follow=landmark")
    driver.until(lambda now: now.of("landmark")["user"])
    driver.report("sampler.rate=1")
    sums = since(driver, "landmark", "user", 100)["landmark"]
    assert sums["user"] > 50 * sums["seconds"]


def test_suspect_that_seldom_computes_is_captured_mostly_when_it_does(sandbox):
    start_as(sandbox, "seldom", "seldom")
    driver = Driver(sandbox, *SLOW_BASE, "sampler.rate=5", "sampler.burst_rate=2000",
                    "arithmetic=seldom")
    sums = driver.until(lambda now: now.of("seldom")["eligible"] >= 8).of("seldom")
    assert sums["skipped"] > 10 * sums["user"] and sums["eligible"] > 0.1 * sums["user"]


def test_busy_suspect_leaves_another_users_its_share_within_the_budget(sandbox):
    sandbox.folder.chmod(0o755)
    start_as(sandbox, "suspect-busy", "stack")
    start_as(sandbox, "suspect-rare", "rare", *NOBODY)
    driver = Driver(sandbox, "sampler.rate=29", "sampler.burst_rate=997", "sampler.budget=3%",
                    "follow=suspect")
    report = driver.until(lambda now: now.of("suspect-rare")["user"] >= 60)
    seconds = report["time"] - driver.first["time"]
    assert report["cpus"][str(CPUS[0])]["cost"] < 0.03 * (10 + seconds)
    assert report.of("suspect-rare")["user"] > 3 * 29 * report.of("suspect-rare")["seconds"]


HOLD_LOCKED_ALLOWANCE = """
import ctypes, mmap, os, platform, struct, sys
attr = struct.pack("IIQ24xQ", 1, 64, 9, 1).ljust(64, b"\\0")  # A dummy event, disabled.
number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
allowance = int(open("/proc/sys/kernel/perf_event_mlock_kb").read()) * 1024 * os.cpu_count()
fd = ctypes.CDLL(None).syscall(number, attr, 0, -1, -1, 0)
ring = mmap.mmap(fd, mmap.PAGESIZE + (1 << allowance.bit_length()))
print(flush=True)
sys.stdin.read()
"""


def test_limit_on_locked_memory_is_named_when_another_profiler_has_the_allowance(sandbox):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 0:
        pytest.skip("perf has no limit on locked memory here")
    user = ("setpriv", "--ruid=64999")  # The allowance is per real user.
    profiler = sandbox.start(*user, "/usr/bin/python3", "-c", HOLD_LOCKED_ALLOWANCE,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert profiler.stdout.readline()
    driver = Driver(sandbox, prefix=["prlimit", "--memlock=0", *user, "--bounding-set=-ipc_lock"])
    assert "locked memory" in driver.first["registers"]["reason"]
    assert "LimitMEMLOCK" in driver.first["registers"]["remedy"]
