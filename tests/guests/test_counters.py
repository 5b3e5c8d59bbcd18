"""Counters on a real PMU driver: Linux's armv8_pmuv3, with 6 general counters and one for cycles.

QEMU counts cycles and instructions and nothing else, and its other events open and count 0.
"""

import pytest

import lab
import machines

EXTRAS = [f"copy{number}" for number in range(18)]
GROUPS = {"main": ("vecmond_instructions_total", {}),
          **{f"extra-{number}": ("vecmond_event_total", {"event": name})
             for number, name in enumerate(EXTRAS, 1)}}
SCRAPES = 7
ROUNDS = 20

# 18 more events for instructions retired. The reference takes one of the six general counters. It
# must cover the same phase as the scrapes, since the PMU is off while the kernel rotates groups.
MULTIPLEXING = f"""
    count_a_task() {{
        vecmond stat --set sampler.enabled=no --json --output $1 -e instructions -- \
            taskset 1 sh -c 'i=0; while [ $i -lt 1000 ]; do i=$((i + 1)); done'
    }}
    pmu=$(basename /sys/bus/event_source/devices/armv8*)
    events=$(for name in {" ".join(EXTRAS)}; do printf '%s ' $pmu/event=0x8,name=$name/; done)
    start_daemon --set sampler.enabled=no --set counters.precise_cycles=no \
        --set counters.cpus=0 --set counters.max_counters=64 --set "counters.events=$events"
    taskset 1 pinned_reference >readings &
    load=$!
    sleep 1.5
    for scrape in $(seq {SCRAPES}); do get /metrics >multiplexed-$scrape; sleep 0.6; done
    cp readings reference
    count_a_task stat-starved
    stop_daemon

    start_daemon --set sampler.enabled=no --set counters.interval=100ms --set counters.cpus=0 \
        --set counters.max_counters=3 --set "counters.events=$(echo $events | cut -d' ' -f1-4)"
    count_a_task stat-limited
    get /metrics >limited-first
    sleep 2
    get /metrics >limited-last
    stop_daemon

    start_daemon --set sampler.enabled=no --set counters.cpus=0 --set "counters.events=$events"
    count_a_task stat-default
    kill $load
    stop_daemon
"""

# In every other round the CPU is back before the daemon can see that it was gone.
HOTPLUG = f"""
    cycles() {{ get /metrics | sed -n 's/^vecmond_cycles_total{{cpu="1"}} //p'; }}
    moved() {{ [ "$(cycles)" != "$1" ]; }}
    start_daemon --set sampler.enabled=no --set counters.interval=100ms
    wait_for reply_has /metrics 'vecmond_precise_cycles_total.cpu="1"'
    get /metrics >first; get /api/v1/status >sources
    for round in $(seq {ROUNDS}); do
        echo 0 >/sys/devices/system/cpu/cpu1/online
        [ $((round % 2)) = 0 ] || wait_for reply_has /metrics '^vecmond_online_cpus 1'
        echo 1 >/sys/devices/system/cpu/cpu1/online
        sleep 0.25
        wait_for moved "$(cycles)"
        echo $(cycles) $(ls /proc/$daemon/fd | wc -l) \
            $(awk '/RssAnon/ {{ print $2 }}' /proc/$daemon/status) >>rounds
    done
    get /metrics >last
    stop_daemon
"""

DOCTOR = """
    cat /proc/sys/kernel/perf_event_paranoid >paranoid
    vecmond doctor --json --listen 127.0.0.1:0 >doctor-root || true
    su -s /bin/sh nobody -c "$(which vecmond) doctor --json --listen 127.0.0.1:0" \
        >doctor-nobody || true
"""

TWO_PMUS = """
    start_daemon --set sampler.enabled=no --set counters.interval=100ms
    wait_for reply_has /metrics 'vecmond_instructions_total.cpu="3"'
    get /metrics >first
    sleep 1
    get /metrics >last
    stop_daemon
    vecmond stat --set sampler.enabled=no --json --output stat -e instructions -- \
        taskset 8 sh -c 'i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done'
"""

# Two jobs run side by side, each on a CPU of its own and of another PMU, and one does three times
# the work of the other. They work in turns: user_mode_only.c says why. All else stays on CPU 0.
# They begin once the daemon has found them, since they are too short to miss a quarter second of.
TWO_JOBS = """
    jobs=/sys/fs/cgroup/slurmstepd.scope
    run_job() {
        mkdir $jobs/job_$1
        echo $1 >$jobs/job_$1/cpuset.cpus
        sh -c 'echo $$ >$0/cgroup.procs && exec "$@"' $jobs/job_$1 alternate 8 $2 2>job-$1
        rmdir $jobs/job_$1
    }
    both_have() { [ "$(get /api/v1/jobs | grep -o "$1" | wc -l)" = 2 ]; }
    mkdir $jobs
    for parent in /sys/fs/cgroup $jobs; do echo +cpuset >$parent/cgroup.subtree_control; done
    taskset -p 1 $$
    LD_PRELOAD=/usr/local/bin/user_mode_only.so start_daemon
    wait_for reply_has /metrics 'vecmond_instructions_total.cpu="2"'

    mkfifo /tmp/to-1 /tmp/to-2
    exec 3<>/tmp/to-1 4<>/tmp/to-2
    run_job 1 12 <&3 >&4 &
    run_job 2 36 <&4 >&3 &
    second=$!
    wait_for both_have '"cores":1,'
    echo >&3
    wait $second
    wait_for both_have '"ended":"'
    get /api/v1/jobs >jobs
    stop_daemon
"""

one_pmu = lab.guest(machines.ARM64_PMU, MULTIPLEXING + HOTPLUG + DOCTOR,
                    programs=["vecmond", "tests/workloads/pinned_reference"])
two_pmus = lab.guest(machines.ARM64_TWO_PMUS, TWO_PMUS + TWO_JOBS, programs=[
    "vecmond", "tests/workloads/alternate", "tests/workloads/user_mode_only.so"])


def growth(first, last, name, **labels):
    return last.one(name, **labels) - first.one(name, **labels)


@pytest.fixture
def scrapes(one_pmu):
    return [one_pmu.metrics(f"multiplexed-{number}") for number in range(1, SCRAPES + 1)]


def test_scaled_instructions_are_within_a_percent_of_a_pinned_reference(one_pmu, scrapes):
    readings = [[int(word) for word in line.split()] for line in one_pmu["reference"].splitlines()]
    instructions, enabled, running = (end - start for start, end in zip(readings[1], readings[-1]))
    assert running == enabled
    first, last = scrapes[0], scrapes[-1]
    expected = instructions / enabled * 1e9 * growth(first, last, "vecmond_cpu_clock_seconds_total")

    errors = [growth(first, last, name, **labels) / expected - 1
              for name, labels in GROUPS.values()]
    print(f"worst error: {max(map(abs, errors)):.3%}")
    assert max(map(abs, errors)) < 0.01, errors


def test_coverage_is_the_share_of_the_counters(scrapes):
    first, last = scrapes[0], scrapes[-1]
    for group in GROUPS:
        coverage = (growth(first, last, "vecmond_group_running_seconds_total", group=group) /
                    growth(first, last, "vecmond_group_enabled_seconds_total", group=group))
        assert coverage == pytest.approx(5 / len(GROUPS), abs=0.02), group


def test_limit_leaves_counters_for_a_task_and_turns_are_scaled(one_pmu):
    [starved] = one_pmu.json("stat-starved")["events"]
    [served] = one_pmu.json("stat-limited")["events"]
    assert (starved["coverage"] or 0) < 0.7 and served["coverage"] > 0.99

    # Cycles never wait for a turn, and here they keep in step with instructions.
    first, last = one_pmu.metrics("limited-first"), one_pmu.metrics("limited-last")
    per_cycle = 1 / 2 ** machines.ARM64_PMU.icount
    assert growth(first, last, "vecmond_event_total", event="copy3") == pytest.approx(
        growth(first, last, "vecmond_cycles_total") * per_cycle, rel=0.15)
    turns = [growth(first, last, "vecmond_group_running_seconds_total", group=group)
             for group in ("extra-1", "extra-4")]
    assert min(turns) > 0 and sum(turns) == pytest.approx(
        growth(first, last, "vecmond_cpu_clock_seconds_total"), rel=0.05)


def test_default_settings_leave_a_counter_for_a_task_beside_the_pinned_one(one_pmu):
    [served] = one_pmu.json("stat-default")["events"]
    assert served["coverage"] > 0.99


def test_no_total_falls(scrapes):
    for before, after in zip(scrapes, scrapes[1:]):
        for name, labels, value in before.series:
            if name.endswith("_total"):
                assert after.sum(name, **labels) >= value, (name, labels)


def test_cpu_counts_again_after_each_hotplug_and_nothing_grows(one_pmu):
    rounds = [[float(word) for word in line.split()] for line in one_pmu["rounds"].splitlines()]
    cycles, descriptors, memory_kib = zip(*rounds)
    assert len(rounds) == ROUNDS and list(cycles) == sorted(set(cycles))
    # A count can catch the daemon with a file of /sys open, or with a group half reopened.
    assert min(descriptors[-5:]) <= max(descriptors[:5])
    assert memory_kib[-1] <= memory_kib[3] + 8


def test_precise_cycles_count_at_level_0(one_pmu):
    first, last = one_pmu.metrics("first"), one_pmu.metrics("last")
    assert growth(first, last, "vecmond_precise_cycles_total", cpu=0) == pytest.approx(
        growth(first, last, "vecmond_cycles_total", cpu=0), rel=0.02)
    assert growth(first, last, "vecmond_precise_cycles_total", cpu=0) > 0
    assert last.one("vecmond_precise_level") == 0


def test_events_that_open_and_count_nothing_are_withheld(one_pmu):
    status = one_pmu.json("sources")
    [counters] = [source for source in status["sources"] if source["name"] == "counters"]
    assert status["microarch"] == "neoverse-n1"
    assert counters["up"] and "vec-ops, speculated-ops: withheld" in counters["reason"]
    assert not one_pmu.metrics("last").select("vecmond_vec_ops_total")


def test_doctor_as_root_at_paranoid_3_proves_the_sampler_and_checks_counters(one_pmu):
    report = one_pmu.json("doctor-root")
    assert report["perf_event_paranoid"] == int(one_pmu["paranoid"]) == 3
    assert report["ok"] and report["proof"]["caught"]
    for source in report["sources"] + report["stat_sources"]:
        assert source["up"] != (source["name"] == "estimates"), source
        assert source["up"] or "x86-64" in source["reason"]
    assert {check["event"]: check["passed"] for check in report["checks"]} == {
        "cycles": True, "instructions": True, "vec-ops": False}


def test_doctor_as_a_user_at_paranoid_3_names_the_level_and_the_fix(one_pmu):
    report = one_pmu.json("doctor-nobody")
    assert report["ok"] and report["proof"]["caught"]  # stat falls back on ptrace.
    for source in report["sources"][:4] + report["stat_sources"][:2]:
        assert not source["up"]
        assert "perf_event_paranoid is 3" in source["reason"], source
        assert "sysctl kernel.perf_event_paranoid=2" in source["remedy"], source


def test_host_with_two_pmus_counts_on_all_its_cpus(two_pmus):
    first, last = two_pmus.metrics("first"), two_pmus.metrics("last")
    for cpu in range(4):
        assert growth(first, last, "vecmond_cycles_total", cpu=cpu) > 0
        assert growth(first, last, "vecmond_instructions_total", cpu=cpu) > 0
    assert {labels["pmu"]: value for labels, value in last.select("vecmond_pmu_cpus")} == {
        "armv8_cortex_a53": 2, "armv8_cortex_a72": 2}


def test_stat_does_not_scale_up_time_on_the_other_pmu(two_pmus):
    events = {event["pmu"]: event for event in two_pmus.json("stat")["events"]}
    assert events["armv8_cortex_a72"]["value"] > 1e6
    for event in events.values():
        assert not event.get("value") or event["coverage"] > 0.9, event


def test_jobs_on_cpus_of_their_own_each_get_their_own_instructions(two_pmus):
    operations = {job["job"]: job["operations"] for job in two_pmus.json("jobs")["jobs"]}
    own = {job: int(two_pmus[f"job-{job}"]) for job in ("1", "2")}
    assert own["2"] == pytest.approx(3 * own["1"], rel=0.1)
    for job, instructions in own.items():
        print(f"job {job}: {operations[job]['instructions'] / instructions - 1:+.2%}")
        assert operations[job]["source"] == "counted"
        assert operations[job]["instructions"] == pytest.approx(instructions, rel=0.02)
