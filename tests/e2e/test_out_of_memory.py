"""Each allocation of a start and of a reload fails in turn; the quick forms try some."""

import mmap
import re
import struct
import time

import pytest

from harness import VECMOND, WORKLOADS, fetch, wait_for

CONFIG = r"""
[http]
allow = 127.0.0.0/8
[counters]
events = context-switches
[sampler]
exclude_cgroups = /nowhere
[workloads]
rewrite = ^/batch/([a-z]+) => \1
[silence a]
command = a
[thresholds b]
command = b
"""


class Countdown:
    """The number that failing_malloc.so counts down."""

    def __init__(self, folder):
        path = folder / "countdown"
        path.write_bytes(bytes(8))
        with open(path, "r+b") as file:
            self.page = mmap.mmap(file.fileno(), 8)
        self.prefix = ["env", f"LD_PRELOAD={WORKLOADS}/failing_malloc.so", f"FAILING_MALLOC={path}"]

    def fail_at(self, number):
        """0 fails none, and so counts them."""
        self.page[:] = struct.pack("q", number)

    @property
    def left(self):
        return struct.unpack("q", self.page)[0]


def spread(total, tries):
    assert total > 50, "the allocations were not counted"
    print(total, "allocations")
    return range(1, total + 1, max(1, total // tries))


def serves(address):
    """A server that is short of memory may drop a connection, or end and be replaced."""
    try:
        return fetch(f"http://{address}/metrics")[0] == 200
    except OSError:
        return False


def start_and_stop(sandbox, countdown):
    """Returns the exit status, or "mute" if it starts and does not serve, and the log."""
    path = sandbox.folder / "log"
    with open(path, "wb") as log:
        process = sandbox.start(*countdown.prefix, VECMOND, "--config", "vecmond.conf", "--listen",
                                "127.0.0.1:0", "--set", "state.directory=state", stderr=log)

    def address():
        return re.search(r"Listening on (\S+)\n", path.read_text())

    wait_for(lambda: address() or process.poll() is not None, "the start", step=0.005)
    mute = False
    if address():
        deadline = time.monotonic() + 60
        while (mute := not serves(address()[1])) and time.monotonic() < deadline:
            time.sleep(0.01)
        countdown.fail_at(0)
        process.terminate()
    status = process.wait(60)
    return "mute" if mute else status, path.read_text()


@pytest.mark.parametrize("tries", [25, pytest.param(400, marks=pytest.mark.slow)])
def test_start_serves_or_exits_1_with_the_cause(sandbox, tries):
    countdown = Countdown(sandbox.folder)
    sandbox.daemon(config=CONFIG).stop()  # Leaves state for the next starts to load.
    daemon = sandbox.daemon(config=CONFIG, prefix=countdown.prefix)
    daemon.metrics()
    total = -countdown.left
    daemon.stop()
    state = set(daemon.state.iterdir())

    wrong, statuses = {}, set()
    for number in spread(total, tries):
        countdown.fail_at(number)
        status, log = start_and_stop(sandbox, countdown)
        statuses.add(status)
        # Status 2 would blame the settings, and keep systemd from trying again.
        if not (status == 0 or status == 1 and "memory" in log.lower()):
            wrong[number] = status, log[-200:]
        if set(daemon.state.iterdir()) != state:
            wrong[number] = "sound state was set aside", log
            state = set(daemon.state.iterdir())
    assert not wrong, "\n".join(map(str, wrong.items()))
    assert 1 in statuses


@pytest.mark.parametrize("tries", [25, pytest.param(400, marks=pytest.mark.slow)])
def test_reload_is_done_or_refused_and_the_next_one_mends_all(sandbox, tries):
    def working():
        metrics = daemon.metrics()
        return ({labels["source"] for labels, up in metrics.select("vecmond_source_up") if up},
                len(metrics.select("vecmond_event_total")))

    countdown = Countdown(sandbox.folder)
    daemon = sandbox.daemon("counters.interval=100ms", config=CONFIG, prefix=countdown.prefix)
    wait_for(lambda: working()[1], "the extra event")
    before = working()
    # So that the reload has to change the sources, and not only compare them.
    changed = CONFIG.replace("/nowhere", "/elsewhere\nrate = 13").replace(
        "context-switches", "page-faults")
    countdown.fail_at(0)
    assert daemon.reload(changed)

    outcomes = set()
    for number in spread(-countdown.left, tries):
        countdown.fail_at(0)
        assert daemon.reload(CONFIG), f"after allocation {number} had its turn"
        countdown.fail_at(number)
        outcomes.add(daemon.reload(changed))
        wait_for(lambda: serves(daemon.address), "a scrape", step=0.01)
    countdown.fail_at(0)
    assert False in outcomes
    assert daemon.reload(CONFIG)
    wait_for(lambda: working()[0] == before[0] and working()[1] >= before[1], "the sources")
    daemon.stop()
