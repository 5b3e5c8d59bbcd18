"""The emulated machines, as QEMU commands. None uses KVM."""

import re
from dataclasses import dataclass, replace

from cache import cached, run
from debian_images import DEBIAN_12, DEBIAN_13, RUNTIME_LIBRARIES, boot_files, systemd_root

VIRT = "virt,gic-version=3"

# Self-tests, hardening and file systems that no test looks at take most of an emulated boot.
SKIPPED_INITCALLS = ("blake2s_mod_init", "crypto_kdf108_init", "ftrace_check_for_weak_functions",
                     "init_kprobe_trace", "load_system_certificate_list", "slab_sysfs_init",
                     "trace_eval_init", "tracer_init_tracefs")
KERNEL_OPTIONS = ("quiet", "panic=-1", "nokaslr", "mitigations=off", "audit=0", "init_on_alloc=0",
                  "cryptomgr.notests", "nosoftlockup", "rcupdate.rcu_cpu_stall_suppress=1",
                  f"initcall_blacklist={','.join(SKIPPED_INITCALLS)}")


@dataclass(frozen=True)
class Machine:
    """Derive others with dataclasses.replace()."""

    architecture: str
    cpu: str
    cpus: int = 2
    memory_mib: int = 512
    # Each instruction takes 2**icount ns of guest time, whatever the load on the host, and idle
    # time is skipped. The PMU counts instructions only with this, and sums them over all CPUs.
    icount: int | None = None
    two_pmus: bool = False
    network: bool = False  # A card for the module e1000, behind QEMU's NAT.
    systemd: bool = False
    packages: tuple[str, ...] = ()  # What else is installed beside systemd.
    kernel_options: tuple[str, ...] = ()
    suite: str = DEBIAN_12  # Whose kernel it boots.
    # Loaded in this order, as no guest has modprobe. These tell which user a local client is.
    modules: tuple[str, ...] = ("inet_diag", "tcp_diag")

    @property
    def boot_files(self):
        return boot_files(self.architecture, self.suite, self.modules)

    @property
    def systemd_root(self):
        return systemd_root(RUNTIME_LIBRARIES + self.packages) / "root.cpio"

    def command(self, initramfs):
        options = [*KERNEL_OPTIONS, *self.kernel_options]
        if self.architecture == "arm64":
            command = ["qemu-system-aarch64", "-M", VIRT]
            options += ["console=ttyAMA0"]
        elif self.architecture == "ppc64el":
            # QEMU's own stand-in for the firmware starts the kernel at once.
            command = ["qemu-system-ppc64", "-M", "pseries,x-vof=on", "-vga", "none"]
            options += ["console=hvc0"]
        else:
            command = ["qemu-system-x86_64", "-M", "q35", "-vga", "none"]
            # The kernel's checks of its timers fail when the host is busy.
            options += ["console=ttyS0", "no_timer_check", "tsc=reliable"]
        if self.icount is not None:
            # A guest that skipped its idle time would give up on any answer from the network.
            command += ["-icount", f"shift={self.icount},sleep={'on' if self.network else 'off'}"]
        if self.two_pmus:
            command += ["-dtb", two_pmu_tree(self.cpu, self.memory_mib) / "tree.dtb"]
        if self.systemd:
            options += ["rdinit=/sbin/init", "systemd.unit=lab.service", "systemd.show_status=0"]
        return [*command, "-accel", "tcg", "-cpu", self.cpu, "-smp", self.cpus,
                "-m", self.memory_mib, "-nic", "user,model=e1000" if self.network else "none",
                "-display", "none", "-monitor", "none",
                "-serial", "stdio", "-no-reboot", "-initrd", initramfs,
                "-kernel", self.boot_files / "kernel", "-append", " ".join(options)]


X86 = Machine("amd64", "max")
# systemd's timeouts and watchdog need a clock that a busy host cannot hurry.
SYSTEMD = Machine("amd64", "max", cpus=1, icount=4, memory_mib=1024, systemd=True)
ARM64 = Machine("arm64", "neoverse-n1,pmu=on")
ARM64_PMU = Machine("arm64", "neoverse-n1,pmu=on", icount=3)
ARM64_SVE = Machine("arm64", "max,pmu=on,pauth=off")
ARM64_TWO_PMUS = Machine("arm64", "neoverse-n1,pmu=on", cpus=4, icount=3, two_pmus=True)
POWER = Machine("ppc64el", "power9", cpus=1, memory_mib=1024)
X86_DEBIAN_13 = replace(X86, suite=DEBIAN_13)
ARM64_SVE_DEBIAN_13 = replace(ARM64_SVE, suite=DEBIAN_13)


@cached
def two_pmu_tree(folder, cpu, memory_mib):
    """QEMU's device tree, changed to give CPUs 0-1 a Cortex-A53's PMU and 2-3 a Cortex-A72's."""
    run("qemu-system-aarch64", "-M", f"{VIRT},dumpdtb=virt.dtb", "-accel", "tcg", "-cpu", cpu,
        "-smp", 4, "-m", memory_mib, "-nic", "none", "-display", "none", cwd=folder)
    tree = run("dtc", "-q", "-I", "dtb", "-O", "dts", folder / "virt.dtb")

    # An interrupt names its partition in a fourth cell. PCI's map has only three, so PCI goes.
    tree = re.sub(r"\n\t(pmu|pcie@\w+) \{.*?\n\t\};", "", tree, flags=re.S)
    tree = tree.replace("#interrupt-cells = <0x03>", "#interrupt-cells = <0x04>")
    tree = re.sub(r"(?<=\tinterrupts = <)[^>]*",
                  lambda cells: re.sub(r"\w+ \w+ \w+", r"\g<0> 0", cells[0]), tree)
    tree += """/ {
        intc@8000000 { ppi-partitions {
            little: interrupt-partition-0 { affinity = <&{/cpus/cpu@0} &{/cpus/cpu@1}>; };
            big: interrupt-partition-1 { affinity = <&{/cpus/cpu@2} &{/cpus/cpu@3}>; };
        }; };
        pmu-little { compatible = "arm,cortex-a53-pmu"; interrupts = <1 7 4 &little>; };
        pmu-big { compatible = "arm,cortex-a72-pmu"; interrupts = <1 7 4 &big>; };
    };"""
    run("dtc", "-q", "-O", "dtb", "-o", folder / "tree.dtb", input=tree)
