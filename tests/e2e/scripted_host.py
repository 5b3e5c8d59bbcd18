"""Makes up a host for tests/vecmond-scripted: its /sys and /proc, and what its counters count.

    host = ScriptedHost(tmp_path / "host", "skylakex", cpus=512, threads=2, sockets=2)
    daemon = sandbox.daemon(program=harness.SCRIPTED, env=host.env)

Every event counts at a steady rate: host.rate(config) each second on CPU 0, and on CPU n that
times 1 + n * spread. tests/fakes/scripted_perf.h explains the rules that host.script() adds.
"""

import os
from collections import namedtuple
from pathlib import Path

HARDWARE, SOFTWARE, RAW = 0, 1, 4
CYCLES, INSTRUCTIONS = 3e9, 4.5e9
OTHER_RATE = 1e6

# vendor is a number on Arm. pmus is {name: type}, and the CPUs are dealt out to them in order.
Model = namedtuple("Model", "vendor family model stepping counters pmus rates pairs",
                   defaults=({"cpu": RAW}, {}, ()))
FP_ARITH = {0x1c7: 2e8, 0x2c7: 3e7, 0x4c7: 5e7, 0x8c7: 7e7, 0x10c7: 11e7, 0x20c7: 13e7,
            0x40c7: 17e7, 0x80c7: 19e7}
ZEN = {0xf03: 9e9, 0x1f03: 10e9, 0x103: 2e9, 0x203: 2.5e9, 0x403: 5e8, 0x803: 4e9}
MODELS = {
    "sandybridge": Model("GenuineIntel", 6, 0x2a, 7, 4),
    "skylake": Model("GenuineIntel", 6, 0x5e, 3, 4, rates=FP_ARITH),
    "skylakex": Model("GenuineIntel", 6, 0x55, 4, 4, rates={**FP_ARITH, 0x728: 2e9, 0x1828: 6e8,
                                                            0x2028: 4e8}),
    "sapphirerapids": Model("GenuineIntel", 6, 0x8f, 8, 8, rates={**FP_ARITH, 0x10cf: 23e6}),
    "alderlake": Model("GenuineIntel", 6, 0x97, 2, 8, {"cpu_core": RAW, "cpu_atom": 10}, FP_ARITH),
    "amdk10": Model("AuthenticAMD", 0x10, 4, 2, 4, rates={
        0x4903: 7e8, 0x5203: 5e8, 0x6403: 3e7, 0x1: 11e8, 0xd7: 13e7, 0x7cb: 9e8}),
    "amdzen3": Model("AuthenticAMD", 0x19, 0x01, 1, 6, rates=ZEN, pairs=tuple(ZEN)),
    "amdzen4": Model("AuthenticAMD", 0x19, 0x11, 1, 6, rates=ZEN, pairs=tuple(ZEN)),
    "neoverse-v1": Model(0x41, 0, 0xd40, 1, 6, {"armv8_pmuv3_0": 8}, {0x80c0: 7e8, 0x80c1: 3e8}),
    "unknown": Model("AuthenticAMD", 0x1a, 0x50, 0, 6),
    "no-pmu": Model("GenuineIntel", 6, 0x8f, 8, 0, {}),
}


class ScriptedHost:
    """cpus is a count or the CPU numbers. With tick, each read is that many seconds after the
    last whatever the real time, so that totals are exact multiples of the CPU clock."""

    def __init__(self, folder, microarch, cpus=4, threads=1, sockets=1, spread=0, tick=None):
        self.root = Path(folder)
        self.model = MODELS[microarch]
        self.cpus = list(range(cpus)) if isinstance(cpus, int) else list(cpus)
        self.spread = spread
        self.rules = []
        self.env = {"VECMOND_TEST_ROOT": str(self.root),
                    "VECMOND_TEST_PERF": str(self.root / "perf-script")}
        self.set_online(self.cpus)
        self.set_identity(self.model)
        self._write_topology(threads, sockets)
        self._write_pmus()
        self._write_rules(tick)

    def write(self, path, text):
        """Replaces a file in one step, since the daemon may be reading it."""
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        (self.root / "part").write_text(f"{text}\n")
        os.replace(self.root / "part", target)

    def set_online(self, cpus):
        """In place and in one write, since the daemon keeps this file open."""
        path = self.root / "sys/devices/system/cpu/online"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b", buffering=0) as file:
            file.write((",".join(map(str, cpus)) + "\n").encode().ljust(path.stat().st_size, b"\0"))

    def script(self, *rules):
        """Adds rules, which a running daemon follows too."""
        self.rules += rules
        self.write("perf-script", "\n".join(self.rules))

    def rate(self, config, cpu=0):
        """Of a raw event, each second."""
        return self.model.rates.get(config, OTHER_RATE) * (1 + cpu * self.spread)

    def set_identity(self, identity):
        vendor, family, model, stepping = identity[:4]
        for cpu in self.cpus:
            path = f"sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1"
            if isinstance(vendor, int):
                self.write(path, f"{vendor << 24 | 0xf << 16 | model << 4 | stepping:#018x}")
            else:
                (self.root / path).unlink(missing_ok=True)
        if vendor == "IBM":
            self.write("proc/cpuinfo", f"processor\t: 0\nrevision\t: 2.2 (pvr {model:04x} 1202)\n")
        elif isinstance(vendor, str):
            self.write("proc/cpuinfo", f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: "
                       f"{family}\nmodel\t\t: {model}\nstepping\t: {stepping}\n")

    def _write_topology(self, threads, sockets):
        """As Linux numbers x86 CPUs: every core's first thread, then every core's second."""
        cores = len(self.cpus) // threads
        for index, cpu in enumerate(self.cpus):
            socket, core = divmod(index % cores, cores // sockets)
            folder = f"sys/devices/system/cpu/cpu{cpu}/topology"
            self.write(f"{folder}/physical_package_id", socket)
            self.write(f"{folder}/core_id", core)
            self.write(f"{folder}/thread_siblings_list",
                       ",".join(map(str, self.cpus[index % cores::cores])))

    def _write_pmus(self):
        self.pmu_cpus = {}
        for index, (name, number) in enumerate(self.model.pmus.items()):
            each = len(self.cpus) // len(self.model.pmus)
            self.pmu_cpus[name] = self.cpus[index * each:(index + 1) * each]
            folder = f"sys/bus/event_source/devices/{name}"
            self.write(f"{folder}/type", number)
            self.write(f"{folder}/format/event", "config:0-7")
            self.write(f"{folder}/format/umask", "config:8-15")
            if name != "cpu":
                self.write(f"{folder}/cpus", f"{self.pmu_cpus[name][0]}-{self.pmu_cpus[name][-1]}")

    def _write_rules(self, tick):
        model = self.model
        self.rules += [f"rate={OTHER_RATE} spread={self.spread} cost=1 counters={model.counters}",
                       f"type={SOFTWARE} cost=0", f"type={SOFTWARE} config=0 rate=1e9 spread=0"]
        self.rules += [f"config={config} rate={rate}" for config, rate in model.rates.items()]
        self.rules += [f"config={config} cost=2" for config in model.pairs]
        generic_cost = 0 if model.vendor == "GenuineIntel" else 1
        for pmu in {0, *model.pmus.values()}:
            for config, rate in (pmu << 32, CYCLES), (pmu << 32 | 1, INSTRUCTIONS):
                self.rules.append(f"type={HARDWARE} config={config} rate={rate} "
                                  f"cost={generic_cost}")
        if model.vendor == "AuthenticAMD":
            self.rules.append("precise=3 open=EOPNOTSUPP")
        if not model.pmus:
            self.rules += ["open=ENOENT", f"type={SOFTWARE} open=0"]
        if tick:
            self.rules.append(f"tick={tick}")
        self.script("on=self count=1e6")  # Enough to pass the self-test.
