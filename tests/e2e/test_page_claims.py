"""The web page says nothing that is not so, and the silences that it offers work."""

import os
import re
import signal
import time

import pytest

from harness import CPU_FLAGS, wait_for
from views import FAST, TRAINING, scripted, start_as, start_script

GREEN = "No faults found"


def figures(browser, column):
    return [float(text.lstrip("≈\u2009")) for text in browser.texts(f"td.{column}")]


def test_a_job_that_was_healthy_and_sleeps_does_not_keep_the_host_green(browser, sandbox):
    daemon = sandbox.daemon(*FAST)
    job = start_as(sandbox, "steady", "healthy")
    wait_for(lambda: daemon.api("status")["processes"]["healthy"], "a verdict")
    job.send_signal(signal.SIGSTOP)
    browser.open(daemon.url)
    # Which it is depends on what else this machine is doing.
    assert re.match(r"\? (Idle|Too little)", browser.wait_text("#verdict", "to judge"))


def test_observed_and_healthy_work_is_green(browser, sandbox):
    browser.open(scripted(sandbox, *FAST, processes=2).url)
    assert "2 with no fault" in browser.wait_text("#verdict .healthy", GREEN)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_a_host_that_is_half_unobserved_is_not_green(browser, sandbox):
    sampled, other = sorted(os.sched_getaffinity(0))[:2]
    daemon = sandbox.daemon(*FAST, f"sampler.cpus={sampled}")
    start_as(sandbox, "steady", "healthy", "taskset", "-c", sampled)
    start_as(sandbox, "hidden", "nan", "taskset", "-c", other)
    browser.open(daemon.url)
    browser.wait_text("#verdict", "1 with no fault")
    assert "could not be observed" in browser.wait_text("#verdict", "sampler.cpus leaves out")


def test_a_finding_that_is_dropped_is_told_at_the_top(browser, sandbox):
    daemon = scripted(sandbox, *FAST, "limits.findings=1", processes=4, sick=2)
    browser.open(daemon.url)
    browser.wait_text("#verdict", "1 fault has no place in the list: raise limits.findings")
    assert len(browser.texts(".finding")) == 1 and GREEN not in browser.text("#verdict")


def test_a_card_tells_how_its_finding_ended(browser, sandbox):
    daemon = sandbox.daemon(*FAST, "counters.enabled=no")
    brief, _ = start_as(sandbox, "brief", "nan"), start_as(sandbox, "lasting", "nan")
    wait_for(lambda: len(daemon.findings(state="active")) == 2, "both findings")
    brief.kill()
    [ended] = wait_for(lambda: daemon.findings(outcome="ended"), "its end")
    assert daemon.reload(ended["silence_section"] + "[sampler]\nenabled = no\n")
    wait_for(lambda: daemon.findings(outcome="unobserved"), "the other's end")

    browser.open(f"{daemon.url}/#finding={ended['id']}")
    assert "lasting had NaNs" in browser.wait_text(".finding", "no longer observed")
    card = browser.wait_text(".finding.ended", "brief had NaNs")
    assert "is computing" not in browser.text("#findings") and "process ended" in card
    browser.click(".finding.unobserved > summary")
    assert "Is it intended?" in browser.text(".finding.unobserved")
    assert "Not checking for faults" in browser.text("#verdict")
    assert "Fix: set" in browser.wait_text("#source-list li", "FLOPs")


def test_the_page_says_at_once_when_the_daemon_is_stuck_or_gone_and_recovers(browser, sandbox):
    daemon = sandbox.daemon("sampler.enabled=no", "counters.interval=100ms")
    browser.open(daemon.url)
    assert daemon.source("registers")["reason"] in browser.wait_text("#source-list li", "Values")
    assert "Nothing is being sampled" in browser.text("#task-table")

    daemon.process.send_signal(signal.SIGSTOP)
    browser.wait_text("#connection", "has measured nothing")
    browser.open(daemon.url, until="·", width=390, height=600)
    assert "Not live" in browser.text("#updated") and "Not live" in browser.text("#verdict")
    assert int(re.search(r"nothing for (\d+) s", browser.text("#connection"))[1]) >= 5
    browser.click("#pause")
    assert "has measured nothing" in browser.text("#connection")
    browser.click("#pause")
    browser.click("nav [href='#tasks']")
    assert browser.in_view("#filter")

    daemon.process.send_signal(signal.SIGCONT)
    daemon.stop()
    browser.wait_text("#connection", "Lost the daemon")
    sandbox.daemon(*FAST, listen=daemon.address)
    wait_for(lambda: browser.text("#connection") == "", "the page to recover")
    assert "Not checking" not in browser.text("#verdict")
    wait_for(lambda: len(browser.texts("figure:first-child .flag.start")) == 2, "both starts")


@pytest.mark.slow
def test_a_tab_back_from_the_background_is_not_live_until_it_has_read_again(browser, sandbox):
    browser.open(scripted(sandbox).url)
    browser.evaluate("document.addEventListener('visibilitychange', () => "
                     "window.onReturn = document.getElementById('updated').textContent)")
    page = browser.driver.current_window_handle
    browser.driver.switch_to.new_window("tab")
    time.sleep(15)  # Longer than the page trusts a reading.
    browser.driver.close()
    browser.driver.switch_to.window(page)
    browser.wait_text("#updated", "Live")
    assert browser.evaluate("window.onReturn").startswith("Not live")


def test_the_loads_of_a_crowd_add_up_to_its_cpu(browser, sandbox):
    daemon = scripted(sandbox, processes=100)
    wait_for(lambda: len(daemon.api("processes")["processes"]) >= 20, "a crowd")
    browser.open(daemon.url)
    loads = [each["cpus"] for each in daemon.api("processes")["processes"]]
    assert sum(loads) == pytest.approx(1, abs=0.2)
    assert max(figures(browser, "busy")) < 0.1


@pytest.mark.slow
@pytest.mark.skipif("avx" not in CPU_FLAGS, reason="needs AVX")
def test_the_width_of_a_row_is_as_recent_as_its_load(browser, sandbox):
    daemon = sandbox.daemon(*FAST)
    job = start_as(sandbox, "shifting", "avx")
    browser.open(daemon.url)
    browser.wait_text("td.widths", "256-bit")
    wait_for(lambda: daemon.process_of(job.inner_pid)["sampled_seconds"] > 30, timeout=300)
    job.send_signal(signal.SIGUSR1)
    browser.wait_text("td.widths", "128-bit")
    assert daemon.process_of(job.inner_pid)["width_share"]["256"] > 0.5


@pytest.mark.slow
def test_a_job_that_computed_nans_and_sleeps_is_never_healthy(browser, sandbox):
    daemon = sandbox.daemon()
    job = start_as(sandbox, "sleeper", "nan")
    browser.open(daemon.url)
    browser.wait_text("td.verdict", "sick")
    job.send_signal(signal.SIGSTOP)
    for _ in range(45):
        browser.poll()
        assert not re.search("healthy|no fault", browser.text("#verdict, td.verdict"))
        assert GREEN not in browser.text("#verdict")


@pytest.mark.slow
def test_copied_silences_load_together_and_mute_their_own_scripts_only(browser, sandbox):
    def card(script):
        [finding] = wait_for(lambda: daemon.findings(script=script, kind="nan"), script)
        return f".finding[data-key^='{finding['id']}']"

    daemon = sandbox.daemon(*FAST)
    # Its NaNs are half in BLAS and half in numpy, so that either may get the blame.
    mixed = TRAINING.replace("weights @ weights",
                             "weights @ weights, [weights * 2 for _ in 'x' * 9]")
    jobs = [start_script(sandbox, name, mixed) for name in ("first.py", "second.py")]
    browser.open(daemon.url)
    pasted = ""
    for script in "first.py", "second.py":
        browser.wait_text(f"{card(script)}.critical", f"{script} (python3)")
        browser.click(f"{card(script)} .silence summary")
        browser.click(f"{card(script)} [data-copy]")
        pasted += browser.paste()
    assert pasted.count("\n[silence ") == 1 and "object" not in pasted
    assert daemon.reload(pasted)
    assert GREEN not in browser.wait_text("#verdict", "2 findings are silenced")
    assert [text.split()[-1] for text in browser.texts("td.verdict")] == ["silenced"] * 2

    for job in jobs:
        job.kill()
    again = start_script(sandbox, "first.py", mixed)
    start_script(sandbox, "third.py", mixed)
    browser.wait_text(".finding.critical", "third.py")
    [finding] = wait_for(lambda: daemon.findings(pid=again.inner_pid, kind="nan"),
                         "the second run")
    assert finding["state"] == "silenced"
