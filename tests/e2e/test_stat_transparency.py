"""A command does the same under `vecmond stat` as without it, whichever back end samples it."""

import contextlib
import json
import os
import pty
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (ON_TERMINAL, PYTHON, VECMOND, WORKLOADS, Sandbox, children, proc_status,
                     proc_text, threads_of, wait_for)
from sampler_driver import FAST, NOBODY

X86 = os.uname().machine == "x86_64"
OTHER_USER = 54321
USERS = {"bpf": (), "ptrace": NOBODY, "tracer": NOBODY}
BACKENDS = ["bpf", "ptrace"] + ["tracer"] * X86


@pytest.fixture
def shared():
    """A sandbox whose folder and programs an ordinary user can use."""
    with tempfile.TemporaryDirectory() as folder, Sandbox(folder) as sandbox:
        os.chown(folder, 65534, 65534)
        for program in (VECMOND, *(WORKLOADS / name for name in ("calls", "unruly", "fploop"))):
            shutil.copy(program, folder)
        yield sandbox


def stat(backend="ptrace", *options):
    """Samples far faster than by default, so that a second gives many chances to do harm."""
    settings = [word for each in FAST for word in ("--set", each)]
    return [*USERS[backend], "./vecmond", "stat", *settings, "--json", "-o", "report.json",
            *["--origin"] * (backend == "tracer"), *options, "--"]


def report(sandbox):
    return json.loads((sandbox.folder / "report.json").read_text())


def python(program):
    return [PYTHON, "-u", "-c", program]


def shell(script):
    return ["bash", "-c", script]


COMMANDS = {
    "calls": ["./calls", 0.2],
    "one-long-print": shell(f"""{PYTHON} -u -c 'print("x" * 50_000_000)' | wc -c"""),
    "dd": shell("dd if=/dev/urandom bs=4M count=10 status=none | wc -c"),
    "pipeline": shell("seq 500000 | gzip | gzip -d | sort -r | cksum; echo ${PIPESTATUS[*]}"),
    "queued-signals": ["./unruly", "signals", 1],
    "forks": shell("for i in {1..60}; do (for j in {1..2000}; do :; done; exit $i); echo $?; done"),
    "orphan": shell("p=$(sleep 0.2 >/dev/null & echo $!); "
                    "while kill -0 $p 2>/dev/null; do sleep 0.05; done"),
    "exec-from-a-thread": python("""if True:
        import os, sys, threading, time
        def spin(seconds):
            end = time.time() + seconds
            while time.time() < end: os.urandom(1 << 16)
        def execute():
            spin(0.03)
            left = int(os.environ.get("LEFT", 8)) - 1
            print(left)
            os.execve(sys.executable, sys.orig_argv, {"LEFT": str(left)}) if left else os._exit(3)
        threading.Thread(target=execute).start()
        spin(60)"""),
    "stopped-and-continued-by-its-child": shell(
        "(until grep -qi 'State:.T' /proc/$$/status; do sleep 0.01; done; sleep 0.2; "
        "kill -CONT $$) & kill -STOP $$; wait; echo on"),
    "crash": shell("ulimit -c 0; echo before; kill -SEGV $$"),
    "inheritance": shell("grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; ulimit -a; "
                         "env | grep -v -e ^_= -e ^OLDPWD=; nice"),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_output_and_status_are_those_of_the_bare_command(shared, name):
    def outcome(*wrapper):
        result = shared.run("env", "--ignore-signal=HUP,CHLD", "--block-signal=USR2", *wrapper,
                            *COMMANDS[name])
        return result.returncode, result.stdout, result.stderr

    bare = outcome(*NOBODY)
    assert "WRONG" not in bare[1]
    for backend in BACKENDS:
        assert outcome(*stat(backend)) == bare, backend
        assert report(shared)["backend"] == backend
        (shared.folder / "report.json").unlink()


def test_calls_of_a_running_process_stay_whole(shared):
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and yama.read_text() != "0\n":
        pytest.skip("Yama lets only an ancestor trace")
    calls = shared.start(*NOBODY, "./calls", 0.5, "write", "urandom", "waits")
    wait_for(lambda: proc_status(calls.pid)["Name"] == "calls", step=0.01)
    # Each run ends in the middle of something.
    backends = []
    while calls.poll() is None:
        result = shared.run(*stat("ptrace", "--duration", "100ms", "-p", calls.inner_pid))
        if result.returncode == 0:
            backends.append(report(shared)["backend"])
    assert calls.returncode == 0 and backends[0] == "ptrace"


@pytest.mark.skipif(not X86, reason="needs x86-64")
def test_calls_of_a_32_bit_program_stay_whole(shared):
    source = """.globl _start; .lcomm buffer, 4 << 20
        _start: mov $30, %esi
        again: mov $3, %eax; xor %ebx, %ebx; mov $buffer, %ecx; mov $4 << 20, %edx; int $0x80
        sub %edx, %eax; jnz done; sub $buffer, %ecx; mov %ecx, %eax; jnz done; dec %esi; jnz again
        done: test %eax, %eax; setnz %bl; mov $1, %eax; int $0x80\n"""
    subprocess.run(["gcc", "-m32", "-nostdlib", "-static", "-o", shared.folder / "read32", "-x",
                    "assembler", "-"], input=source, text=True, check=True)
    with open("/dev/urandom") as endless:
        if shared.run("./read32", stdin=endless).returncode != 0:
            pytest.skip("this kernel runs no 32-bit program")
        assert shared.run(*stat(), "./read32", stdin=endless).returncode == 0
    assert report(shared)["class_share"]["kernel"] > 0


@pytest.mark.parametrize("mode", [0o4755, 0o4711], ids=["readable", "unreadable"])
def test_set_user_id_program_keeps_its_privilege_or_the_user_is_told(shared, mode):
    program = shutil.copy("/usr/bin/id", shared.folder)
    os.chown(program, OTHER_USER, OTHER_USER)
    os.chmod(program, mode)
    if shared.run(*NOBODY, "./id", "-u").stdout != f"{OTHER_USER}\n":
        pytest.skip("set-user-id bits have no effect here")
    result = shared.run(*stat(), "./calls", 2, "exec", "./id", "-u")
    assert result.returncode == 0 and result.stdout
    assert set(result.stdout.split()) <= {str(OTHER_USER), "65534"}
    assert result.stdout.count("65534") == result.stderr.count("without its privileges")
    assert mode == 0o4711 or result.stderr == ""


LEAK_FREE = """#include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <time.h>
    static void *spin(void *only_pointer) { for (volatile int on = 1; on;); return only_pointer; }
    int main(int argc, char **argv) {
        pthread_t thread;
        if (argc > 1) pthread_create(&thread, NULL, spin, malloc(8));
        while (clock() < CLOCKS_PER_SEC / 25) free(malloc(64));
        return puts("done") < 0;
    }"""


@pytest.mark.parametrize("arguments", [(), ("thread",)], ids=["alone", "with-a-busy-thread"])
def test_leak_sanitizer_can_trace_its_process_at_exit(shared, arguments):
    subprocess.run(["gcc", "-fsanitize=address", "-o", shared.folder / "checked", "-x", "c", "-"],
                   input=LEAK_FREE, text=True, check=True)
    script = shell(f"for i in {{1..30}}; do ./checked {' '.join(arguments)} || exit; done")
    result = shared.run(*stat(), *script)
    assert (result.returncode, result.stdout, result.stderr) == (0, "done\n" * 30, "")
    assert sum(each["samples"] for each in report(shared)["processes"]
               if each["command"] == "checked") > 30


def test_pipe_ends_when_the_command_closes_it(shared):
    process = shared.start(*stat(), *shell("exec >&-; read -r"), stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE)
    os.set_blocking(process.stdout.fileno(), False)
    wait_for(lambda: process.stdout.read() == b"", "the end of the output")
    assert process.poll() is None


ECHO_SIGNALS = python("""if True:
    import signal
    signals = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    print(0)
    while True: print(signal.sigwaitinfo(signals).si_signo)""")


def fploop_of(process):
    return next(pid for pid in children(process.pid)
                if proc_text(pid, "comm") == "fploop\n")


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_signal_arrives_once_however_it_is_sent(shared, backend):
    process = shared.start(*stat(backend), *ECHO_SIGNALS, stdout=subprocess.PIPE, process_group=0)
    assert process.stdout.readline() == b"0\n"

    def to_each(pid, number):
        for each in [*children(pid), pid]:
            with contextlib.suppress(ProcessLookupError):  # A symbolizer that has just left.
                os.kill(each, number)

    for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGINT, signal.SIGHUP, signal.SIGALRM,
                   signal.SIGWINCH, signal.SIGTSTP, signal.SIGCONT, signal.SIGRTMIN):
        for send in (os.kill, os.killpg, to_each):
            send(process.pid, number)
            assert int(process.stdout.readline()) == number, send
            # Whatever stat passes on comes before this one.
            process.send_signal(signal.SIGRTMAX)
            assert int(process.stdout.readline()) == signal.SIGRTMAX, (send, number)


def test_signal_for_the_commands_parent_reaches_the_caller(shared):
    inner = " ".join(stat("bpf")) + " sh -c 'kill -USR1 $PPID; exec sleep 20' >/dev/null"
    assert shared.run(*shell(f"trap 'echo told' USR1; {inner} 2>&1 & wait")).stdout == "told\n"


def stop_signal(process, sent):
    """The signal that the parent of stat hears of. There is one exception, which holds for any
    program: SIGSTOP for the group can stop a child between vfork() and execve(), here the
    symbolizer. The thread that waits for it cannot stop then, so Linux reports nothing. After
    another signal, a thread in that state only waits for the disk, beside the stopped command."""
    def look():
        if news := os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG):
            return news.si_status
        in_vfork = any("\nState:\tD" in proc_text(process.pid, f"task/{tid}/status")
                       and any("\nState:\tT" in proc_text(child, "status") for child
                               in proc_text(process.pid, f"task/{tid}/children").split())
                       for tid in threads_of(process.pid))
        return in_vfork and sent == signal.SIGSTOP and sent

    return wait_for(look, "stat to stop", step=0.005)


@pytest.mark.parametrize("backend", BACKENDS)
def test_caller_sees_stops_and_can_continue(shared, backend):
    process = shared.start(*stat(backend), "./fploop", "healthy", stdout=subprocess.PIPE,
                           process_group=0)
    process.stdout.readline()
    command = fploop_of(process)
    for stop, number in [(os.kill, signal.SIGTSTP), (os.killpg, signal.SIGTSTP),
                         (os.killpg, signal.SIGSTOP), (os.killpg, signal.SIGTTIN)]:
        for resume in (os.kill, os.killpg):
            stop(process.pid, number)
            assert stop_signal(process, number) == number
            wait_for(lambda: all(proc_status(pid)["State"][0] in "Tt"
                                 for pid in (process.pid, command)), step=0.005)
            resume(process.pid, signal.SIGCONT)
            wait_for(lambda: proc_status(command)["State"][0] == "R", step=0.005)
    os.kill(command, signal.SIGSTOP)
    assert stop_signal(process, signal.SIGSTOP) == signal.SIGSTOP
    os.kill(command, signal.SIGCONT)
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM


def test_killing_stat_kills_the_command(shared):
    process = shared.start(*stat(), "./fploop", "healthy", stdout=subprocess.PIPE)
    process.stdout.readline()
    process.kill()
    assert process.communicate(timeout=60)[0] == b""


@pytest.mark.parametrize("job", ["./fploop nan", "timeout 300 ./fploop nan"])
def test_ctrl_c_stops_the_script_and_the_report_still_comes(shared, job):
    # timeout makes a process group of its own, unless it leads one already.
    script = f"{' '.join(stat('ptrace', '--fail-on', 'warning'))} {job}"
    ours, theirs = pty.openpty()
    process = shared.start(*ON_TERMINAL,
                           *shell(script if "timeout" in job else f"{script}; echo NEXT"),
                           stdin=theirs, stdout=subprocess.PIPE)
    with open(ours, "wb", buffering=0) as terminal, open(theirs):
        process.stdout.readline()
        terminal.write(b"\x03")
        assert process.communicate(timeout=60)[0] == b""
    assert process.returncode == -signal.SIGINT and report(shared)
