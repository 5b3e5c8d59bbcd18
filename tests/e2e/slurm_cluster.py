"""Debian's Slurm on several nodes. Each is a sandbox with a host name of its own; they share a
private network, their users and /home. Slurm gets only cgroups below this process's own."""

import os
import re
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from cgroup_node import remove_cgroups
from harness import SOURCE, VECMOND, Sandbox, wait_for
from network import private_network

USERS = {"ann": 4321, "bob": 4322}
NODES = {"node1": "10.0.0.1", "node2": "10.0.0.2"}
LOGIN = "10.0.0.9"
CONTROLLERS = "freezer", "cpuset", "cpuacct", "memory"
SHARED = "/home/cluster"

# What every cluster of the tests has: jobs in cgroups, which start at once on a busy machine too.
COMMON_SLURM_CONF = """
ClusterName=lab
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
JobAcctGatherType=jobacct_gather/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MessageTimeout=60
PartitionName=all Nodes=ALL Default=yes
"""

SLURM_CONF = f"""{COMMON_SLURM_CONF}
SlurmctldHost=login({LOGIN})
SlurmUser=root
AuthInfo=socket={SHARED}/munge.socket
StateSaveLocation=/run/slurm
SlurmctldPidFile=/run/slurmctld.pid
SlurmdSpoolDir=/run/slurm
SlurmdPidFile=/run/slurmd.pid
MailProg=/bin/true
Epilog={SHARED}/slurm-epilog.sh
""" + "".join(f"NodeName={name} NodeAddr={address} Port={7000 + index} CPUs=1\n"
              for index, (name, address) in enumerate(NODES.items()))

CGROUP_CONF = "CgroupPlugin=cgroup/v1\nCgroupMountpoint=/run/cgroup\nConstrainCores=yes\n"

# Run in each sandbox, with the shared folder, the host's name and its cgroups as arguments.
SET_UP_HOST = f"""
mount --bind "$1" /home
mount --bind {SHARED}/passwd /etc/passwd
mount --bind {SHARED}/group /etc/group
mount --bind {SHARED}/hosts /etc/hosts
mount --bind {SHARED} /etc/slurm
mount -t tmpfs none /run
mount -t tmpfs none /usr/local/bin
mkdir /run/slurm
printf '#!/bin/sh\\nexec {SHARED}/vecmond "$@" --config {SHARED}/%s.conf\\n' "$2" \\
    >/usr/local/bin/vecmond
chmod +x /usr/local/bin/vecmond
shift 2
for cgroup; do
    mkdir -p "/run/cgroup/${{cgroup%%=*}}"
    mount --bind "${{cgroup#*=}}" "/run/cgroup/${{cgroup%%=*}}"
done
"""


@contextmanager
def own_cgroup(controller, name):
    """Slurm 22.05 can use cgroup v2 only through systemd, which a sandbox lacks."""
    mount = Path("/sys/fs/cgroup") / controller
    own = re.search(rf"^\d+:[^:]*\b{controller}\b[^:]*:/(.*)",
                    Path("/proc/self/cgroup").read_text(), re.M)
    if not own or not os.access(mount, os.W_OK):
        pytest.skip(f"no writable cgroup v1 hierarchy for {controller}")
    top = mount / own[1] / f"vecmond-{name}-{os.getpid()}"
    top.mkdir()
    try:
        if controller == "cpuset":
            for file in "cpuset.cpus", "cpuset.mems":
                (top / file).write_text((top.parent / file).read_text())
        yield top
    finally:
        remove_cgroups(top)


class Cluster:
    """Use it in a `with`. The login node runs slurmctld, and no vecmond."""

    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        self.shared = self.home / "cluster"
        self.stack = ExitStack()
        self.hosts, self.daemons = {}, {}

    def __enter__(self):
        with ExitStack() as self.stack:
            self.stack.enter_context(private_network(LOGIN, *NODES.values()))
            self._write_files()
            self._add_host("login", [])
            self._start_logged("login", "munged", "--foreground", "--force",
                               f"--socket={SHARED}/munge.socket", f"--key-file={SHARED}/munge.key",
                               "--pid-file=/run/munged.pid", "--seed-file=/run/munged.seed")
            wait_for((self.shared / "munge.socket").exists, "munged")
            self._start_logged("login", "slurmctld", "-D")
            for name in NODES:
                self._add_host(name, CONTROLLERS)
                self.start_daemon(name)
                self._start_logged(name, "slurmd", "-D", "-N", name)
            self.wait_until_idle()
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    def _write_files(self):
        self.shared.mkdir(parents=True)
        users = {"root": 0, "nobody": 65534, **USERS}
        for name, text in {
            "passwd": "".join(f"{user}:x:{uid}:{uid}::/home/{user}:/bin/sh\n"
                              for user, uid in users.items()),
            "group": "".join(f"{user}:x:{uid}:\n" for user, uid in users.items()),
            "hosts": "".join(f"{address} {host}\n" for host, address in
                             {"localhost": "127.0.0.1", "login": LOGIN, **NODES}.items()),
            "slurm.conf": SLURM_CONF, "cgroup.conf": CGROUP_CONF,
            "munge.key": os.urandom(32).hex(),
        }.items():
            (self.shared / name).write_text(text)
        for program in VECMOND, SOURCE / "packaging/slurm/slurm-epilog.sh":
            shutil.copy(program, self.shared)
        for user, uid in USERS.items():
            (self.home / user).mkdir(mode=0o755)
            os.chown(self.home / user, uid, uid)

    def _add_host(self, name, controllers):
        cgroups = [f"{each}={self.stack.enter_context(own_cgroup(each, name))}"
                   for each in controllers]
        host = self.hosts[name] = self.stack.enter_context(Sandbox(self.folder / name))
        result = host.run("sh", "-ec", SET_UP_HOST, "-", self.home, name, *cgroups)
        assert result.returncode == 0, result.stderr

    def _start_logged(self, name, *command):
        with open(self.folder / f"{name}-{command[0]}.log", "wb") as log:
            self.hosts[name].start("unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"',
                                   name, *command, stdout=log, stderr=log)

    def _listen(self, name):
        """The node's own address comes first, though only loopback tells who asks."""
        return f"{NODES[name]}:9465, 127.0.0.1:{9000 + list(NODES).index(name)}"

    def start_daemon(self, name):
        self.daemons[name] = self.hosts[name].daemon(
            "http.process_labels=yes", f"http.listen={self._listen(name)}", listen=None)

    def set_prometheus(self, url):
        fleet = f"[fleet]\nprometheus = {url}\n"
        (self.shared / "login.conf").write_text(fleet)
        for name in NODES:
            (self.shared / f"{name}.conf").write_text(
                f"{fleet}[http]\nlisten = {self._listen(name)}\n")

    def run_as(self, user, *command, host="login"):
        return self.hosts[host].run("setpriv", f"--reuid={user}", f"--regid={user}",
                                    "--init-groups", "--reset-env", "env", "-C", f"/home/{user}",
                                    *command)

    def output(self, user, *command, **options):
        result = self.run_as(user, *command, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def wait_until_idle(self):
        """Until no job is left, and every epilog has run."""
        wait_for(lambda: self.run_as("ann", "sinfo", "--noheader", "--format=%T").stdout == "idle\n"
                 and not self.output("ann", "squeue", "--noheader"), "idle nodes", step=1)
