"""A host's cgroups, for real: a tree below this process's own, with jobs and pods in it."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import WORKLOADS, wait_for

FAST = "sampler.rate=199", "sampler.budget=25%", "counters.interval=100ms"
USER = 4321
AS_USER = "setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"
POD_UID = "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"
POD = f"kubepods/burstable/pod{POD_UID}/{'3f1c9a7e' * 8}"
JOIN = "sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"'


def remove_cgroups(top):
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


@contextmanager
def cgroup_tree(name):
    """Yields a new cgroup's folder and path. Whatever runs in it must end first."""
    mount = re.search(r"^\S+ (/sys/fs/cgroup\S*) cgroup2 rw", Path("/proc/mounts").read_text(),
                      re.M)
    if not mount:
        pytest.skip("no writable cgroup v2 hierarchy")
    own = re.search(r"^0::(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1]
    path = f"{own.rstrip('/')}/vecmond-{name}-{os.getpid()}"
    top = Path(mount[1] + path)
    top.mkdir()
    try:
        yield top, path
    finally:
        remove_cgroups(top)


class Node:
    """A sandbox, and a tree of cgroups below this process's own."""

    def __init__(self, sandbox, top, path):
        self.sandbox, self.top, self.path = sandbox, top, path
        self.pods = sandbox.folder / "pods"
        (self.pods / f"prod_web-7d9f8b6c5d-x2x4z_{POD_UID}").mkdir(parents=True, exist_ok=True)

    def entering(self, cgroup):
        """The start of a command that runs in a cgroup, which root makes."""
        (self.top / cgroup).mkdir(parents=True, exist_ok=True)
        return *JOIN, self.top / cgroup

    def cpu_seconds(self, cgroup):
        return int((self.top / cgroup / "cpu.stat").read_text().split()[1]) / 1e6

    @contextmanager
    def _controlled(self, cgroup, controller, v1_settings):
        """Yields the folder in which a cgroup has a controller: its own with v2, or else one at the
        same path in the v1 hierarchy. There each new folder gets v1_settings."""
        (self.top / cgroup).mkdir(parents=True, exist_ok=True)
        if controller in (self.top / "cgroup.controllers").read_text().split():
            for folder in reversed(Path(cgroup).parents):
                (self.top / folder / "cgroup.subtree_control").write_text(f"+{controller}")
            yield self.top / cgroup
            return

        made, folder = [], Path("/sys/fs/cgroup", controller)
        if not os.access(folder / "tasks", os.W_OK):
            pytest.skip(f"no {controller} controller to be had")
        try:
            for part in Path(self.path, cgroup).parts[1:]:
                folder /= part
                if not folder.exists():
                    folder.mkdir()
                    made.append(folder)
                    for name, value in v1_settings.items():
                        (folder / name).write_text(str(value))
            yield folder
        finally:
            for each in reversed(made):
                each.rmdir()

    @contextmanager
    def given_cpu(self, cgroup, cpu):
        """Gives a cgroup a cpuset of one CPU."""
        with self._controlled(cgroup, "cpuset", {"cpuset.cpus": cpu}) as folder:
            (folder / "cpuset.cpus").write_text(str(cpu))
            yield

    @contextmanager
    def given_quota(self, cgroup, cpus):
        """Gives a cgroup a share of a CPU, and the weight to get it on a busy machine. Yields the
        start of a command that runs under it, and must have ended when this does."""
        with self._controlled(cgroup, "cpu", {"cpu.shares": 100000}) as folder:
            if (folder / "cpu.max").exists():
                (folder / "cpu.max").write_text(f"{cpus * 100000:.0f} 100000")
                (self.top / "cpu.weight").write_text("10000")
            else:
                (folder / "cpu.cfs_quota_us").write_text(f"{cpus * 100000:.0f}")
            yield *self.entering(cgroup), *JOIN, folder

    def in_pod(self):
        """As a runtime does: a cgroup namespace, and none of the host's cgroups mounted."""
        return (*self.entering("kubepods/besteffort/own/container"), "unshare", "-Cm", "sh", "-c",
                'mount -t tmpfs none /sys/fs/cgroup && exec "$@"', "-")

    def daemon(self, *settings, **options):
        return self.sandbox.daemon(*FAST, f"workloads.pod_log_directory={self.pods}", *settings,
                                   **options)

    def start_with_title(self, title, *prefix):
        process = self.sandbox.start(*prefix, "bash", "-c", 'exec -a "$0" sleep infinity', title)
        wait_for(lambda: Path(f"/proc/{process.pid}/cmdline").read_text().startswith(title))

    def describe(self, daemon, *prefix, in_job=False, **options):
        """What the daemon says of a busy process. Its user need not be able to reach the build.
        With in_job this waits for a job, whose name may have to come from a thread."""
        with open(WORKLOADS / "fploop", "rb") as program:
            process = self.sandbox.start(*prefix, "/proc/self/fd/0", "healthy", stdin=program,
                                         stdout=subprocess.PIPE, **options)
        assert process.stdout.readline() == b"ready\n"
        record = wait_for(lambda: (found := daemon.process_of(process.inner_pid))
                          and found["executable"] == str(WORKLOADS / "fploop")
                          and (found["job"] or not in_job) and found)
        process.kill()
        return record
