"""The Debian package in a guest with systemd as PID 1. The guest has no checkout."""

import json

import pytest

import debian_package
import lab
import machines

CAPABILITIES = {"DAC_READ_SEARCH": 2, "KILL": 5, "SETGID": 6, "SETUID": 7, "SYS_PTRACE": 19,
                "SYS_ADMIN": 21, "SYS_NICE": 23, "PERFMON": 38, "BPF": 39,
                "CHECKPOINT_RESTORE": 40}


def files():
    return {"vecmond.deb": debian_package.package(),
            "lab/systemd-functions.sh": lab.INSIDE / "systemd-functions.sh"}


running = lab.guest(machines.SYSTEMD, lab.INSIDE / "systemd-running.sh",
                    programs=["tests/workloads/fploop"], files=files)
lifecycle = lab.guest(machines.SYSTEMD, lab.INSIDE / "systemd-lifecycle.sh", programs=[],
                      files=lambda: {**files(), "later.deb": debian_package.later_version()})


def fields(text, separator="="):
    pairs = (line.partition(separator) for line in text.splitlines())
    return {name: value.strip() for name, _, value in pairs}


def capability_mask(names):
    return sum(1 << CAPABILITIES[name] for name in names)


def nan_finding(guest, name):
    # QEMU always marks the upper register halves as in use, which adds a dirty-upper note.
    [finding] = [each for each in guest.json(name)["findings"] if each["kind"] != "dirty-upper"]
    return finding


def test_installing_enables_and_starts_the_service_but_not_the_socket(running):
    service, socket = fields(running["installed"]), fields(running["installed.socket"])
    assert (service["UnitFileState"], service["SubState"]) == ("enabled", "running")
    assert (socket["UnitFileState"], socket["ActiveState"]) == ("disabled", "inactive")


def test_nan_workload_is_reported_under_its_unit_with_default_sysctls(running):
    assert running["paranoid"] == "3\n"
    finding = nan_finding(running, "findings")
    assert (finding["kind"], finding["severity"]) == ("nan", "critical")
    assert finding["workload"] == "train.service"
    assert finding["pid"] == int(fields(running["train"])["MainPID"])
    assert running.metrics("scrape").one("vecmond_findings_active", kind="nan",
                                         workload="train.service") == 1


def test_sandbox_hides_nothing_that_the_daemon_reads(running):
    site = nan_finding(running, "findings")["site"]
    assert (site["object"], site["symbol"]) == ("/home/trainer/fploop", "multiply_loop")
    up = {source["name"] for source in running.json("sources")["sources"] if source["up"]}
    assert {"instructions", "registers"} <= up
    assert running.metrics("scrape").one("process_resident_memory_bytes") > 0
    assert "not permitted" not in running["journal.log"]


def test_finding_reaches_the_journal_with_its_fields(running):
    entry = json.loads(running["journal-entries"].splitlines()[-1])
    assert entry["_SYSTEMD_UNIT"] == "vecmond.service"
    assert entry["VECMOND_KIND"] == "nan"
    assert entry["VECMOND_SEVERITY"] == "critical"
    assert entry["VECMOND_WORKLOAD"] == "train.service"
    assert entry["VECMOND_PID"] == fields(running["train"])["MainPID"]
    assert entry["VECMOND_OBJECT"] == "/home/trainer/fploop"


def test_status_line_names_the_finding_and_the_sources(running):
    line = fields(running["forward"])["StatusText"]
    # Every user can read it, so it names no command.
    assert line.startswith("1 active finding: nan in train.service; sampling registers (bpf)")


def test_collector_has_just_its_capabilities_and_cannot_dump_memory(running):
    assert int(fields(running["collector"], ":")["CapPrm"], 16) == capability_mask(CAPABILITIES)
    assert int(running["coredump-filter"], 16) == 0


def test_rings_fit_beside_another_profiler(running):
    assert fields(running["installed"])["LimitMEMLOCK"] == "infinity"


def test_sys_admin_is_dropped_where_perf_does_not_demand_it(running):
    held = int(fields(running["collector.paranoid-2"], ":")["CapPrm"], 16)
    assert held == capability_mask(CAPABILITIES.keys() - {"SYS_ADMIN"})
    findings = running.json("findings.paranoid-2")["findings"]
    assert ("nan", "active") in [(each["kind"], each["state"]) for each in findings]


def test_capture_threads_get_the_lowest_real_time_priority(running):
    # proc(5) numbers the fields from the pid: rt_priority is 40 and policy 41.
    schedules = {tuple(line.rpartition(")")[2].split()[37:39])
                 for line in running["threads"].splitlines()}
    assert schedules == {("0", "0"), ("1", "1")}


def test_server_runs_as_the_packages_user_under_its_own_filter(running):
    server, collector = fields(running["server"], ":"), fields(running["collector"], ":")
    assert set(server["Uid"].split()) == {running["uid"].strip()}
    assert int(server["CapPrm"], 16) == 0
    assert int(server["Seccomp_filters"]) > int(collector["Seccomp_filters"])


@pytest.mark.parametrize("step", ["forward", "backward"])
def test_clock_step_neither_resolves_nor_repeats_a_finding(running, step):
    finding = nan_finding(running, f"findings.{step}")
    assert (finding["id"], finding["state"]) == (nan_finding(running, "findings")["id"], "active")
    before, after = running.metrics("scrape"), running.metrics(f"scrape.{step}")
    assert (after.sum("vecmond_findings_total", kind="nan")
            == before.sum("vecmond_findings_total", kind="nan") == 1)
    assert running["journal-entries.stepped"].count("\n") == running["journal-entries"].count("\n")


def test_snapshots_go_on_across_clock_steps(running):
    clocks = [running.metrics(name).sum("vecmond_cpu_clock_seconds_total")
              for name in ("scrape", "scrape.forward", "scrape.backward")]
    assert clocks[0] < clocks[1] < clocks[2] < 86400
    assert fields(running["backward"])["MainPID"] == fields(running["installed"])["MainPID"]


@pytest.mark.parametrize("process, timeouts", [("collector", 1), ("server", 2)])
def test_watchdog_restarts_the_service_when_a_process_is_frozen(running, process, timeouts):
    before, after = (fields(running[f"{when}-frozen-{process}"]) for when in ("before", "after"))
    assert running[f"journal.frozen-{process}"].count("Watchdog timeout") == timeouts
    assert after["MainPID"] != before["MainPID"]
    assert after["SubState"] == "running"


def test_reload_takes_a_good_file(lifecycle):
    assert lifecycle["good-reload.exit"] == "0\n"
    [(labels, _)] = lifecycle.metrics("good-reload.scrape").select(
        "vecmond_cpu_clock_seconds_total")
    assert labels == {}


def test_reload_of_a_bad_file_fails_and_changes_nothing(lifecycle):
    assert lifecycle["bad-reload.exit"] != "0\n"
    assert "bad.conf:2" in lifecycle["journal.log"]
    service = fields(lifecycle["bad-reload"])
    assert service["SubState"] == "running"
    assert service["MainPID"] == fields(lifecycle["installed"])["MainPID"]
    assert lifecycle.metrics("bad-reload.scrape").one("vecmond_cpu_clock_seconds_total") > 0


def test_start_with_a_bad_file_is_not_retried(lifecycle):
    assert lifecycle["bad-start.exit"] != "0\n"
    service = fields(lifecycle["bad-start"])
    assert (service["SubState"], service["ExecMainStatus"]) == ("failed", "2")


def test_upgrade_restarts_the_service_and_keeps_edited_settings(lifecycle):
    assert lifecycle["upgraded.version"].endswith("+later")
    service = fields(lifecycle["upgraded"])
    assert service["SubState"] == "running"
    assert service["MainPID"] != fields(lifecycle["before-upgrade"])["MainPID"]
    assert lifecycle["upgraded.settings"] == lifecycle["edited-settings"]
    assert lifecycle.metrics("upgraded.scrape").one("vecmond_cpu_clock_seconds_total") >= 0


def test_stop_is_clean(lifecycle):
    service = fields(lifecycle["stopped"])
    assert (service["SubState"], service["Result"], service["ExecMainStatus"]) == (
        "dead", "success", "0")
    assert "vecmond" not in lifecycle["stopped.processes"]


def test_a_request_to_the_socket_starts_the_service(lifecycle):
    assert fields(lifecycle["before-activation"])["SubState"] == "dead"
    assert fields(lifecycle["activated"])["ActiveState"] == "active"


def test_socket_outlasts_an_upgrade(lifecycle):
    assert fields(lifecycle["reinstalled"])["MainPID"] != fields(lifecycle["activated"])["MainPID"]
    assert fields(lifecycle["reinstalled.socket"])["ActiveState"] == "active"


def test_purge_leaves_nothing(lifecycle):
    for name in ("purged", "purged.socket"):
        unit = fields(lifecycle[name])
        assert (unit["LoadState"], unit["ActiveState"]) == ("not-found", "inactive")
    assert lifecycle["purged.files"] == ""
