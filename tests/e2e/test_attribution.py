"""Findings name the workload, object and symbol of real processes, however these are confined."""

import os
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from corpus import X86
from harness import SOURCE, VECMOND, WORKLOADS, Sandbox, children, proc_status, proc_text, wait_for

CAPABILITIES = "perfmon bpf sys_admin sys_ptrace dac_read_search sys_nice setuid setgid kill"
ONLY_THOSE = ["setpriv", "--bounding-set=-all,+" + CAPABILITIES.replace(" ", ",+")]
AS_USER = "setpriv --reuid=4321 --regid=4321 --clear-groups"
LOOP = "multiply_loop"
BUILD_ID = "abcdef0123" * 4
POD_UID = "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"
CONTAINER_ID = "3f1c9a7e" * 8


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("attribution")) as made:
        (made.folder / f"pods/prod_web-7d9f8b6c5d-x2x4z_{POD_UID}").mkdir(parents=True)
        yield made


@pytest.fixture(scope="module")
def daemon(box):
    return box.daemon("sampler.rate=199", "sampler.budget=25%", "counters.interval=100ms",
                      f"workloads.pod_log_directory={box.folder}/pods",
                      r"workloads.rewrite=/queue-([a-z]+)/ => batch-\1", prefix=ONLY_THOSE)


@pytest.fixture(scope="module")
def built(box):
    """A program whose loop is in libloop.so, and a stripped copy of that with its debug file."""
    folder = box.folder / "built"
    folder.mkdir()
    subprocess.run(f"""
        cc -O1 -shared -fPIC {SOURCE}/tests/workloads/fploop.c -o libloop.so \
            -Wl,--build-id=0x{BUILD_ID}
        cc -L. -lloop -Wl,-rpath,'$ORIGIN' -o job
        objcopy --only-keep-debug libloop.so libloop.debug
        objcopy -S libloop.so stripped.so
        """, shell=True, cwd=folder, check=True)
    return folder


def finding_of(box, daemon, *command):
    job = box.start(*command, stdout=subprocess.DEVNULL)

    def named():
        assert job.poll() is None
        return [finding for finding in daemon.findings(pid=job.inner_pid, kind="nan")
                if finding["site"]["object"].startswith("/")]

    try:
        return wait_for(named, "a finding with a path")[0]
    finally:
        job.kill()
        job.wait()


def in_mount_namespace(script):
    return "unshare", "--mount", "sh", "-ec", script


def test_symbol_of_another_user_in_another_mount_namespace_in_a_private_folder(box, daemon, built):
    finding = finding_of(box, daemon, *in_mount_namespace(f"""
        mount -t tmpfs -o mode=700,uid=4321 none /mnt
        install -o 4321 -m 700 {built}/job {built}/libloop.so /mnt
        exec {AS_USER} /mnt/job nan"""))
    site = finding["site"]
    assert (site["object"], site["symbol"], site["build_id"]) == ("/mnt/libloop.so", LOOP, BUILD_ID)
    assert finding["executable"] == "/mnt/job"

    listing = subprocess.check_output(["objdump", "-dF", built / "libloop.so"], text=True)
    start = int(re.search(rf"<{LOOP}> \(File Offset: (\w+)\):", listing)[1], 16)
    assert start < int(site["offset"], 16) < start + 256


@pytest.mark.parametrize("enter", ["chroot .", "sh -c 'pivot_root . old; exec \"$@\"' sh"],
                         ids=["chroot", "pivot_root"])
def test_debug_file_is_found_by_build_id_in_a_containers_overlay(box, daemon, built, enter):
    finding = finding_of(box, daemon, *in_mount_namespace(f"""
        mount -t tmpfs none /mnt; cd /mnt; mkdir -p image/old image/opt upper work root
        ldd {built}/job | grep -o '/lib[^ ]*/[^ ]*' | xargs cp --parents -t image
        cp {built}/job image/opt; cp {built}/stripped.so image/opt/libloop.so
        install -D {built}/libloop.debug image/usr/lib/debug/.build-id/ab/{BUILD_ID[2:]}.debug
        mount -t overlay -o lowerdir=image,upperdir=upper,workdir=work none root; cd root
        LD_LIBRARY_PATH=/opt exec {enter} /opt/job nan"""))
    assert finding["site"]["object"].endswith("/opt/libloop.so")
    assert finding["site"]["symbol"] == LOOP


def test_deleted_executable_keeps_its_name_and_symbols(box, daemon):
    program = shutil.copy(WORKLOADS / "fploop", box.folder / "gone")
    finding = finding_of(box, daemon, "sh", "-c",
                         f"exec 3<{program}; rm {program}; exec /proc/self/fd/3 nan")
    assert finding["executable"] == finding["site"]["object"] == str(program)
    assert finding["site"]["symbol"].startswith(LOOP)


def test_malformed_file_still_gives_path_and_offset(box, daemon):
    image = bytearray((WORKLOADS / "fploop").read_bytes())
    [sections] = struct.unpack_from("<Q", image, 0x28)
    image[sections:] = b"\x02\0\0\0\xff\xff\xff\x7f" * ((len(image) - sections) // 8)
    program = box.folder / "damaged"
    program.write_bytes(image)
    program.chmod(0o755)
    site = finding_of(box, daemon, program, "nan")["site"]
    assert site["object"] == str(program) and site["offset"] and not site.get("symbol")


@pytest.mark.skipif(not X86, reason="needs x86-64")
def test_32_bit_process_is_decoded_and_named(box, daemon):
    # Decoded as 64-bit code, each inc would be a prefix that turns xmm0 into xmm8.
    (box.folder / "old.s").write_text("""
        .globl _start; .type _start, @function
        _start: pcmpeqd %xmm0, %xmm0
        1: .rept 32; inc %esp; mulps %xmm0, %xmm0; .endr
        jmp 1b
        .size _start, . - _start
        """)
    subprocess.run("as --32 old.s -o old.o && ld -m elf_i386 old.o -o old", shell=True,
                   cwd=box.folder, check=True)
    try:
        with subprocess.Popen([box.folder / "old"]) as trial:
            trial.kill()
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    site = finding_of(box, daemon, box.folder / "old")["site"]
    assert (site["symbol"], site["instruction"]) == ("_start", "mulps xmm0, xmm0")


@pytest.fixture(params=["cgroup2 ", "cgroup .*name=systemd"], ids=["v2", "v1"])
def hierarchy(request):
    mount = re.search(rf"^\S+ (\S+) {request.param}", Path("/proc/mounts").read_text(), re.M)
    if not mount or not os.access(mount[1], os.W_OK):
        pytest.skip("no such cgroup hierarchy to write to")
    top = Path(tempfile.mkdtemp(prefix="vecmond-test-", dir=mount[1]))
    yield top
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


def test_workloads_are_named_from_real_cgroups(box, daemon, hierarchy):
    for path, workload in {
        "system.slice/render@12.service": "render@.service",
        f"system.slice/docker-{CONTAINER_ID}.scope": "container",
        f"kubepods/burstable/pod{POD_UID}/{CONTAINER_ID}": "prod/web",
        "slurm/uid_7/job_81/step_0": "slurm",
        "queue-night/17": "batch-night",
    }.items():
        (hierarchy / path).mkdir(parents=True)
        finding = finding_of(box, daemon, "sh", "-ec", f"echo 0 >{hierarchy}/{path}/cgroup.procs; "
                             f"exec {WORKLOADS}/fploop nan")
        assert finding["workload"] == workload
        assert finding["workload_id"] == f"/{hierarchy.name}/{path}"


def test_symbolizer_is_confined_and_gone_when_idle(box, daemon):
    def symbolizers():
        return [pid for pid in children(daemon.process.pid)
                if proc_text(pid, "comm") == "vecmond-symbols\n"]

    finding_of(box, daemon, WORKLOADS / "fploop", "nan")
    pids = symbolizers()  # Sites have one, and stacks another.
    assert 1 <= len(pids) <= 2
    for pid in pids:
        wait_for(lambda: sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2", "3"])
        wait_for(lambda: proc_status(pid)["Seccomp"] == "2", "the last step of its start")
        status = proc_status(pid)
        assert "0" not in status["Uid"].split()
        assert (int(status["CapPrm"], 16), status["NoNewPrivs"]) == (0, "1")
    wait_for(lambda: not any(Path(f"/proc/{pid}").exists() for pid in pids), "them to end")


def test_ordinary_user_gets_symbols_for_their_own_program(box, built):
    result = box.run(*in_mount_namespace(f"""
        mount -t tmpfs none /mnt; cp {VECMOND} {built}/job {built}/libloop.so /mnt; cd /mnt
        exec {AS_USER} ./vecmond stat --fail-on warning --duration 4s -- ./job nan"""))
    assert result.returncode == 123, result.stderr
    assert LOOP in result.stderr and "libloop.so" in result.stderr
