"""Counters as the real server exports them: scripted for CPUs with a PMU, and this kernel's own."""

import ctypes
import json
import os
import platform
import resource
import struct
from pathlib import Path

import pytest

from harness import SCRIPTED, VECMOND, WORKLOADS, wait_for
from scripted_host import CYCLES, RAW, ScriptedHost

QUICK = ("counters.interval=100ms", "sampler.enabled=no")
CLOCK = "vecmond_cpu_clock_seconds_total"


def start(sandbox, host, *settings):
    """With no turns, which go by the real clock, totals are exact multiples of the host's."""
    return sandbox.daemon(*QUICK, "counters.max_counters=64", *settings, program=SCRIPTED,
                          env=host.env)


def scrape_with(daemon, name=CLOCK, at_least=0, **labels):
    def ready():
        metrics = daemon.get("/-/ready")[0] == 200 and daemon.metrics()
        return metrics and metrics.sum(name, **labels) > at_least and metrics

    return wait_for(ready, name)


def intel_flops(rate, widest):
    """FP_ARITH's umask bits are scalar, 128, 256 and 512 bits, double then single."""
    lanes = {0x1c7: 1, 0x2c7: 1, 0x4c7: 2, 0x8c7: 4, 0x10c7: 4, 0x20c7: 8, 0x40c7: 8, 0x80c7: 16}
    return sum(rate(config) * count for config, count in lanes.items() if config <= widest)


FLOPS = {
    "skylakex": lambda rate: intel_flops(rate, 0x80c7),
    "sapphirerapids": lambda rate: (intel_flops(rate, 0x80c7) + rate(0x1cf) + 2 * rate(0x2cf) +
                                    8 * rate(0x4cf) + 16 * rate(0x8cf) + 32 * rate(0x10cf)),
    "alderlake": lambda rate: intel_flops(rate, 0x20c7),
    "amdzen3": lambda rate: rate(0xf03),
    "amdzen4": lambda rate: rate(0x1f03),
    "neoverse-v1": lambda rate: rate(0x80c1) + 2 * rate(0x80c0),
}


@pytest.mark.parametrize("microarch", FLOPS)
def test_flop_totals_are_the_scripted_ones(sandbox, tmp_path, microarch):
    host = ScriptedHost(tmp_path / "host", microarch, spread=0.5, tick=1)
    daemon = start(sandbox, host)
    metrics = scrape_with(daemon, at_least=8)

    assert daemon.api("status")["microarch"] == microarch
    assert daemon.source("counters")["up"] and not daemon.source("counters")["reason"]
    for cpu in host.cpus:
        seconds = metrics.one(CLOCK, cpu=cpu)
        assert metrics.one("vecmond_cycles_total", cpu=cpu) == pytest.approx(
            CYCLES * (1 + cpu / 2) * seconds)
        if cpu in host.pmu_cpus.get("cpu_atom", []):
            assert not metrics.select("vecmond_flops_total", cpu=cpu)
        else:
            assert metrics.sum("vecmond_flops_total", cpu=cpu) == pytest.approx(
                FLOPS[microarch](lambda config: host.rate(config, cpu)) * seconds, rel=1e-5)


@pytest.mark.parametrize("detail, places",
                         [("cpu", 512), ("core", 256), ("socket", 2), ("host", 1)])
def test_512_cpus_sum_to_the_same_at_any_detail(sandbox, big_host, detail, places):
    metrics = scrape_with(start(sandbox, big_host, f"counters.detail={detail}"))
    seconds = metrics.sum(CLOCK) / 512

    assert len(metrics.select("vecmond_flops_total", precision="f32", width=512)) == places
    assert metrics.sum("vecmond_flops_total") == pytest.approx(seconds * sum(
        FLOPS["skylakex"](lambda config: big_host.rate(config, cpu)) for cpu in range(512)), 1e-5)
    # Both threads of a core would see the core's licence.
    assert metrics.sum("vecmond_licence2_cycles_total") == pytest.approx(
        seconds * sum(big_host.rate(0x2028, cpu) for cpu in range(256)), 1e-5)
    assert metrics.one("vecmond_pmu_cores") == 256


@pytest.fixture(scope="module")
def big_host(tmp_path_factory):
    return ScriptedHost(tmp_path_factory.mktemp("host"), "skylakex", cpus=512, threads=2,
                        sockets=2, spread=0.001, tick=1)


K10 = {"adds": 0x4903, "muls": 0x5203, "divs": 0x6403, "idle_cycles": 0x1, "stall_cycles": 0xd7,
       "ops": 0x7cb}


def test_k10_recovers_all_six_generalized_events_from_four_counters(sandbox, tmp_path):
    host = ScriptedHost(tmp_path / "host", "amdk10", cpus=1, tick=1)
    metrics = scrape_with(start(sandbox, host), at_least=2)

    for name, config in K10.items():
        assert metrics.one(f"vecmond_vec_{name}_total") == pytest.approx(
            host.rate(config) * metrics.one(CLOCK))
    for group in "ops", "kinds", "health":
        assert 0 < metrics.one("vecmond_group_running_seconds_total", group=group) < (
            metrics.one("vecmond_group_enabled_seconds_total", group=group) / 2)


def test_stat_takes_every_alias(sandbox, tmp_path):
    host = ScriptedHost(tmp_path / "host", "amdk10", cpus=1, tick=1)
    aliases = "add multiply divide vec-empty-cycles vec-busy-cycles vec-operations".split()
    command = [SCRIPTED, "stat", *(word for alias in aliases for word in ("-e", alias))]

    assert "scaled from 66.67%" in sandbox.run(*command, "--", "true", env=host.env).stderr
    sandbox.run(*command, "--json", "--output", tmp_path / "report", "--", "true", env=host.env)
    events = json.loads((tmp_path / "report").read_text())["events"]
    assert [event["name"] for event in events] == [f"vec-{name}".replace("_", "-") for name in K10]
    assert [event["value"] for event in events] == pytest.approx(list(map(host.rate, K10.values())))


def test_holes_in_cpu_numbers_give_exactly_those_labels(sandbox, tmp_path):
    host = ScriptedHost(tmp_path / "host", "amdzen3", cpus=[0, 2, 3, 130], spread=1, tick=1)
    metrics = scrape_with(start(sandbox, host))

    assert {labels["cpu"]: value for labels, value in metrics.select("vecmond_cycles_total")} == (
        pytest.approx({str(cpu): CYCLES * (1 + cpu) * metrics.one(CLOCK, cpu=0)
                       for cpu in host.cpus}))


def test_no_pmu_no_privilege_and_paranoia_each_have_their_own_remedy(sandbox, tmp_path):
    sources = []
    for microarch, paranoid, cause in [("no-pmu", 2, "no PMU"), ("skylake", 2, "lacks CAP_PERFMON"),
                                       ("skylake", 3, "paranoid is 3"),
                                       ("skylake", 4, "paranoid is 4")]:
        host = ScriptedHost(tmp_path / f"{microarch}-{paranoid}", microarch)
        host.write("proc/sys/kernel/perf_event_paranoid", paranoid)
        if microarch != "no-pmu":
            host.script("open=EACCES")
        daemon = start(sandbox, host)
        metrics = scrape_with(daemon, "vecmond_build_info")
        sources.append(daemon.source("counters"))
        daemon.stop()

        assert metrics.one("vecmond_source_up", source="counters") == 0
        assert not metrics.select("vecmond_cycles_total")
        assert cause in sources[-1]["reason"]
    assert len({source["remedy"] for source in sources if source["remedy"]}) == 3


def test_source_drops_when_counters_break_and_recovers_without_a_restart(sandbox, tmp_path):
    host = ScriptedHost(tmp_path / "host", "skylakex", cpus=2)
    daemon = start(sandbox, host)
    scrape_with(daemon, "vecmond_cycles_total")

    host.script("type=0 read=EIO", "type=4 read=EIO")
    wait_for(lambda: daemon.metrics().one("vecmond_source_up", source="counters") == 0, "the drop")
    stuck = daemon.metrics().sum("vecmond_cycles_total")
    host.script("read=0")
    metrics = scrape_with(daemon, "vecmond_cycles_total", at_least=stuck)
    assert metrics.one("vecmond_source_up", source="counters") == 1


def test_this_kernel_counts_the_clock_and_extra_events_across_a_reload(sandbox):
    daemon = sandbox.daemon(*QUICK, config="[counters]\nevents = context-switches, nowhere/x=1/\n")
    before = scrape_with(daemon, "vecmond_event_total", event="context-switches")
    assert "no PMU called nowhere" in daemon.source("counters")["reason"]
    assert len(before.select(CLOCK)) == before.one("vecmond_online_cpus")

    assert not daemon.reload("[counters]\nevents = contex-switches\n")
    assert daemon.reload("[counters]\nevents = page-faults, context-switches\n")
    after = scrape_with(daemon, "vecmond_event_total", event="page-faults", at_least=-1)
    assert after.sum(CLOCK) > before.sum(CLOCK)
    assert after.sum("vecmond_event_total", event="context-switches") >= before.sum(
        "vecmond_event_total", event="context-switches")


def test_this_kernel_counts_an_event_of_a_pmu_in_sysfs(sandbox):
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("no msr PMU")
    daemon = sandbox.daemon(*QUICK, "counters.events=msr/tsc/ msr/event=0,name=by-code/")
    metrics = scrape_with(daemon, at_least=os.cpu_count())
    ticks = metrics.sum("vecmond_event_total", event="msr/tsc/")
    assert 5e8 < ticks / metrics.sum(CLOCK) < 7e9
    assert metrics.sum("vecmond_event_total", event="by-code") == pytest.approx(ticks, rel=0.5)


def test_counters_leave_descriptors_for_serving(sandbox):
    events = " ".join(f"software/config=3,name=copy{number}/" for number in range(100))
    daemon = sandbox.daemon(*QUICK, f"counters.events={events}", preexec_fn=lambda: (
        resource.setrlimit(resource.RLIMIT_NOFILE, (80, 80))))
    scrape_with(daemon)
    assert "too few file descriptors" in daemon.source("counters")["reason"]
    assert daemon.reload()


def pmu_counts(config):
    """Asks the kernel itself whether a raw event moves while this thread does arithmetic."""
    perf_event_open = {"x86_64": 298, "aarch64": 241, "ppc64le": 319}[platform.machine()]
    attr = ctypes.create_string_buffer(struct.pack("IIQ", RAW, 64, config), 64)
    fd = ctypes.CDLL(None).syscall(perf_event_open, attr, 0, -1, -1, 0)
    if fd < 0:
        return False
    with open(fd, "rb", buffering=0) as counter:
        sum(number * 1.5 for number in range(100_000))
        return struct.unpack("Q", counter.read(8))[0] > 10_000


def test_flops_of_a_real_loop_are_counted(sandbox, tmp_path):
    listed = json.loads(sandbox.run(VECMOND, "list", "--json").stdout)["events"]
    if not any(pmu_counts(int(term["config"], 16))
               for event in listed if event["name"] == "flops" for term in event["terms"]):
        pytest.skip("this host has no PMU that counts FLOPs")
    sandbox.run(VECMOND, "stat", "--json", "--output", tmp_path / "report", "-e", "flops", "--",
                WORKLOADS / "fploop", "healthy", "0.2")
    events = json.loads((tmp_path / "report").read_text())["events"]
    assert sum(event.get("value") or 0 for event in events) > 1e6
