"""Time that real programs spend waiting on a CPU, and the advice on its causes."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import conda
import md_inputs
from corpus import X86
from harness import PYTHON, wait_for
from network import private_network
from speed_programs import EVEN_AND_FAST, build, stat_report

CPUS = sorted(os.sched_getaffinity(0))[:2]
pytestmark = pytest.mark.skipif(not X86 or len(CPUS) < 2, reason="needs two x86-64 CPUs")
slow = pytest.mark.slow

PROGRAMS = Path(__file__).parent / "programs/waiting"
POOLS = PROGRAMS / "pools.py"
TWO_CPUS = ["taskset", "-c", ",".join(map(str, CPUS))]
OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--use-hwthread-cpus", "--mca", "btl",
            "self,vader", "--mca", "orte_allowed_exit_without_sync", "1"]
LAUNCHERS = {"openmpi": OPEN_MPI, "mpich": ["mpirun.mpich"]}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
NEW_REASONS = {"imbalance", "oversubscribed", "idle-cores"}
EACH_MPI = ["openmpi", pytest.param("mpich", marks=slow)]


def build_ranks(sandbox, mpi="openmpi"):
    subprocess.run([f"mpicxx.{mpi}", "-O3", "-march=native", "-g", "-fopenmp", "-o", "ranks",
                    PROGRAMS / "ranks.cc"], cwd=sandbox.folder, check=True)
    return sandbox.folder / "ranks"


def line_with(path, mark):
    [number] = [n for n, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(mark)]
    return number


def advice(report, reason):
    [found] = [each for each in report["opportunities"] if each["reason"] == reason]
    return found


def reasons(report):
    return {each["reason"] for each in report["opportunities"]}


def share(processes, activity):
    return (sum(each["activity_seconds"][activity] for each in processes)
            / sum(each["sampled_seconds"] for each in processes))


def conda_python():
    return conda.environment("python=3.12", "numpy", "libblas=*=*openblas", "onnx",
                             "libopenblas=*=*pthreads*", "onnxruntime=*=*cpu*") / "bin/python"


@pytest.mark.parametrize("mpi", EACH_MPI)
def test_deadlock_is_all_waiting_at_the_line_of_the_send(sandbox, mpi):
    # The ranks leave without MPI_Finalize(), which a launcher may call a failure.
    command = [*LAUNCHERS[mpi], "-n", "2", build_ranks(sandbox, mpi), "deadlock", "1"]
    report = stat_report(sandbox, "sh", "-c", '"$@"; true', "-", *command, env=ONE_THREAD)

    ranks = [each for each in report["processes"] if each["command"] == "ranks"]
    assert share(ranks, "waiting") > 0.8 and share(ranks, "vector") < 0.02
    for rank in ranks:
        assert sum(rank["activity_seconds"].values()) == pytest.approx(rank["sampled_seconds"])
    found = advice(report, "spin")
    assert found["function"] == "MPI_Send" and "deadlocked" in found["advice"]
    assert found["caller"]["line"] == line_with(PROGRAMS / "ranks.cc", "/* stuck */")


@slow
def test_deadlock_over_tcp_is_waiting_too_though_most_of_it_is_in_the_kernel(sandbox):
    launcher = ["self,tcp" if word == "self,vader" else word for word in OPEN_MPI]
    with private_network():
        report = stat_report(sandbox, *launcher, "--mca", "btl_tcp_if_include", "lo", "-n", "2",
                             build_ranks(sandbox), "deadlock", "3", env=ONE_THREAD)
    assert share([each for each in report["processes"] if each["command"] == "ranks"],
                 "waiting") > 0.8
    assert advice(report, "spin")["caller"]["line"] == line_with(PROGRAMS / "ranks.cc",
                                                                 "/* stuck */")


@pytest.mark.parametrize("mpi", EACH_MPI)
def test_rank_without_work_is_an_imbalance_and_even_ranks_are_none(sandbox, mpi):
    command = [*LAUNCHERS[mpi], "-n", "2", build_ranks(sandbox, mpi)]
    how = {"env": ONE_THREAD, "options": EVEN_AND_FAST}
    found = advice(stat_report(sandbox, *command, "uneven", "0.7", **how), "imbalance")
    assert 1.6 <= float(re.search(r"works (\S+) times the mean", found["advice"])[1]) <= 2
    assert found["function"] == "MPI_Allreduce"
    assert found["caller"]["line"] == line_with(PROGRAMS / "ranks.cc", "/* sum */")

    assert not reasons(stat_report(sandbox, *command, "even", "0.7", **how)) & NEW_REASONS


def test_threads_that_the_launcher_binds_to_one_cpu_are_oversubscribed(sandbox):
    command = ["-n", "1", build_ranks(sandbox), "even", "1.5"]
    env = {"OMP_NUM_THREADS": "2"}
    found = advice(stat_report(sandbox, *OPEN_MPI, "--bind-to", "hwthread", *command, env=env),
                   "oversubscribed")
    assert "2 threads in 1 process take turns on 1 CPU" in found["advice"]
    assert "--bind-to none" in found["advice"]

    unbound = stat_report(sandbox, *OPEN_MPI, "--bind-to", "none", *command, env=env)
    assert "oversubscribed" not in reasons(unbound)


@pytest.mark.parametrize("python", [lambda: PYTHON, pytest.param(conda_python, marks=slow)],
                         ids=["yields", "no-ops"])
def test_workers_that_each_have_a_blas_thread_for_every_cpu_are_oversubscribed(sandbox, python):
    report = stat_report(sandbox, *TWO_CPUS, python(), POOLS, "workers", "2",
                         env={"OPENBLAS_NUM_THREADS": "2"})
    found = advice(report, "oversubscribed")
    assert re.match(r"[34] threads in 2 processes take turns on 2 CPUs", found["advice"])
    assert "OPENBLAS_NUM_THREADS=1" in found["advice"]
    assert found["caller"]["line"] == line_with(POOLS, "# factorise")


@slow
def test_llvm_openmp_is_told_its_own_setting(sandbox):
    [runtime] = Path("/usr/lib").glob("*-linux-gnu/libomp.so.5")
    report = stat_report(sandbox, "env", f"LD_PRELOAD={runtime}",
                         build(sandbox.folder, {"uneven": None}), "uneven", "2s")
    assert "KMP_BLOCKTIME" in advice(report, "spin")["advice"]
    assert advice(report, "spin")["caller"]["file"].endswith("uneven.c")


@slow
def test_onnx_runtime_is_told_its_own_setting_which_ends_the_waiting(sandbox):
    command = [conda_python(), POOLS, "frames", "2"]
    found = advice(stat_report(sandbox, *command, "1", env=ONE_THREAD), "spin")
    assert "session.intra_op.allow_spinning=0" in found["advice"] and found["time_share"] > 0.3
    report = stat_report(sandbox, *command, "0", env=ONE_THREAD)
    assert share(report["processes"], "waiting") < 0.15


@slow
def test_threads_of_mkl_wait_and_one_thread_gets_its_functions_named(sandbox):
    command = [conda.pytorch(), POOLS, "torch_steps", "4"]
    report = stat_report(sandbox, *command, env={"OMP_NUM_THREADS": "2"})
    assert "OpenMP" in advice(report, "spin")["advice"]

    process = stat_report(sandbox, *command, env=ONE_THREAD)["processes"][0]
    named = {each["activity"] for each in process["functions"] if each["function"]}
    assert {"vector", "other"} <= named and process["activity_seconds"]["waiting"] < 0.05


@slow
@pytest.mark.parametrize("fill", [1, 0.5], ids=["balanced", "half-empty"])
@pytest.mark.parametrize("program, steps", [("lammps", 600), ("gromacs", 2500)])
def test_waiting_share_agrees_with_the_programs_own_timers(sandbox, program, steps, fill):
    command = getattr(md_inputs, program)(sandbox.folder, fill, steps)
    report = stat_report(sandbox, *OPEN_MPI, "-n", "2", *command, env=ONE_THREAD, timeout=900)

    ours = md_inputs.waiting_share(report, command[0])
    theirs = getattr(md_inputs, f"{program}_waiting")(sandbox.folder)
    print(f"{program}, fill {fill}: {ours:.1%} waiting, and {theirs:.1%} by its own timers")
    assert ours == pytest.approx(theirs, abs=0.05)
    assert reasons(report) & NEW_REASONS == ({"imbalance"} if fill < 1 else set())


BALANCED = {
    "open-mpi": lambda box: ([*OPEN_MPI, "-n", "2", build_ranks(box), "even", "2"], 1),
    "mpich": lambda box: (["mpirun.mpich", "-n", "2", build_ranks(box, "mpich"), "even", "2"], 1),
    "hybrid": lambda box: (
        [*OPEN_MPI, "--bind-to", "none", "-n", "1", build_ranks(box), "even", "3"], 2),
    "lammps": lambda box: ([*OPEN_MPI, "-n", "2", *md_inputs.lammps(box.folder, 1, 150)], 1),
    "lammps-rebalanced": lambda box: (
        [*OPEN_MPI, "-n", "2", *md_inputs.lammps(box.folder, 0.5, 300, balance=True)], 1),
    "gromacs": lambda box: ([*OPEN_MPI, "-n", "2", *md_inputs.gromacs(box.folder, 1, 400)], 1),
    "gromacs-threads": lambda box: (
        md_inputs.gromacs(box.folder, 1, 400) and "gmx mdrun -ntmpi 1 -ntomp 2".split(), 2),
    "numpy-workers": lambda box: ([PYTHON, POOLS, "workers", "2"], 1),
    "numpy-threads": lambda box: (
        [PYTHON, "-c", "import numpy\na = numpy.ones((1500, 1500))\nfor _ in range(15): a @ a"], 2),
    "pytorch": lambda box: ([PYTHON, POOLS, "torch_steps", "2"], 1),
}


@slow
@pytest.mark.parametrize("job", BALANCED)
def test_balanced_and_well_bound_job_gets_none_of_those_reasons(sandbox, job):
    command, threads = BALANCED[job](sandbox)
    env = dict.fromkeys(ONE_THREAD, str(threads))
    assert not reasons(stat_report(sandbox, *command, env=env, timeout=600)) & NEW_REASONS


@slow
def test_daemon_finds_a_deadlock_and_its_line_at_default_settings(sandbox):
    daemon = sandbox.daemon()
    sandbox.start(*OPEN_MPI, "-n", "2", build_ranks(sandbox), "deadlock", "120", env=ONE_THREAD)
    found = wait_for(lambda: next((each for process in daemon.api("processes")["processes"]
                                   for each in process["opportunities"]
                                   if each["caller"] and "deadlocked" in each["advice"]), None),
                     "the advice", timeout=300, step=1)
    assert found["caller"]["line"] == line_with(PROGRAMS / "ranks.cc", "/* stuck */")
    assert daemon.findings() == []


@slow
def test_host_with_only_short_jobs_is_judged_by_their_pooled_evidence(sandbox):
    daemon = sandbox.daemon()
    loops = build(sandbox.folder, {"native": None})
    sandbox.start("sh", "-c", f"while {loops} native 8s; do :; done", stdout=subprocess.DEVNULL)
    wait_for(lambda: daemon.api("status")["verdict"] == "healthy", timeout=300, step=1)
    assert daemon.api("status")["processes"]["healthy"] == 0
