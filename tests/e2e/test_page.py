"""The web page, in headless Chromium against the real daemon."""

import http.server
import re
import shutil
import signal
import subprocess
import threading

import pytest
from selenium.webdriver.common.keys import Keys

from browser import Browser
from harness import SCRIPTED, WORKLOADS, Sandbox, fetch, wait_for
from scripted_host import ScriptedHost

FAST = ("sampler.rate=199", "sampler.budget=25%", "counters.interval=100ms")
MARKUP = "<img src=x>"
NAMES = "#task-table td.name bdi"


def start_as(sandbox, name, mode):
    shutil.copy(WORKLOADS / "fploop", sandbox.folder / name)
    return sandbox.start(sandbox.folder / name, mode, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("profile")) as made:
        yield made


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """512 CPUs with counters, of which one is offline, and 60 processes, of which 3 are sick."""
    with Sandbox(tmp_path_factory.mktemp("large")) as sandbox:
        host = ScriptedHost(sandbox.folder / "host", "skylakex", cpus=512, threads=2, sockets=2,
                            spread=1 / 511)
        daemon = sandbox.daemon("sampler.rate=3", program=SCRIPTED, env={
            **host.env, "VECMOND_TEST_PROCESSES": "60", "VECMOND_TEST_SICK": "3"})
        host.set_online(cpu for cpu in host.cpus if cpu != 77)
        yield daemon


def test_a_nan_workload_appears_live_and_its_silence_mutes_it(browser, sandbox, large):
    daemon = sandbox.daemon(*FAST)
    browser.open(daemon.url)
    browser.evaluate("window.sameDocument = true")
    assert "No faults found" not in browser.text("#verdict")
    assert browser.texts(".finding") == []

    start_as(sandbox, "steady", "healthy")
    browser.wait_text("#verdict", "No faults found")
    sick = start_as(sandbox, MARKUP, "nan")
    card = browser.wait_text(".finding.critical", f"pid {sick.inner_pid}")
    [finding] = daemon.findings(kind="nan")
    assert card.split("\n")[1].startswith(MARKUP)
    assert finding["advice"] in card and re.search(r"seen in \d+ of \d+ samples", card)
    assert "1 critical finding" in browser.text("#verdict")
    assert browser.driver.title.startswith("1 critical finding")
    assert browser.evaluate("document.querySelectorAll('main img').length") == 0

    browser.click("[data-sort=name]")
    assert browser.texts(NAMES) == [MARKUP, "steady"]
    browser.click("[data-sort=name]")
    assert browser.texts(NAMES) == ["steady", MARKUP]
    browser.press("/", "SICK")
    assert browser.texts(NAMES) == [MARKUP]
    browser.click("td.name button")
    browser.wait_text(".opened .sites", f"{MARKUP}+0x")
    assert re.search(r"Multiply\s+\D*\d+%", browser.text(".opened"))

    browser.click(".silence summary")
    browser.click("[data-copy]")
    assert daemon.reload(browser.evaluate("getSelection().toString()"))
    browser.wait_text(".finding.silenced", MARKUP)

    assert browser.evaluate("window.sameDocument")
    assert browser.errors() == []
    requests = browser.requests()
    assert f"{daemon.url}/api/v1/findings" in requests
    assert [url for url in requests if not url.startswith(f"{daemon.url}/")] == []


def test_every_cpu_of_a_large_host_has_a_cell_and_counts_are_marked(browser, large):
    browser.open(large.url)
    browser.wait_text("#figures", "TFLOP/s")
    browser.click("[data-choice=flops]")
    assert "counted" in browser.text("#heat-caption")
    cells = browser.texts(".cell")
    assert len(cells) == 512 and cells[77] == "×"
    assert int(cells[0]) == pytest.approx(50, abs=10)  # The script makes CPU 511 twice as fast.

    browser.click("[data-cpu='0']")
    browser.press(Keys.ARROW_DOWN, Keys.ARROW_RIGHT)
    assert browser.text("#heat-detail").startswith("CPU 33 socket 0, core 33")

    browser.wait_text("#charts figure", "FLOP/s")
    assert [caption.split()[-1] for caption in browser.texts("figcaption")] == [
        "estimated", "estimated", "counted", "counted"]
    for mark in ".flag.critical", ".flag.start", ".band-256", ".band-counted":
        assert browser.texts(f".chart {mark}"), mark
    browser.find("#charts figure").send_keys(Keys.PAGE_UP)
    assert "vecmond started" in browser.text("#history-marks")

    browser.display(width=360)
    wait_for(lambda: browser.texts(".cells.by-16"), "the narrow map")
    assert browser.evaluate("document.documentElement.scrollWidth") == 360
    background = "getComputedStyle(document.body).backgroundColor"
    light = browser.evaluate(background)
    browser.display(theme="dark")
    assert browser.evaluate(background) != light
    assert browser.errors() == []


def test_the_keyboard_keeps_its_place_through_an_update(browser, large):
    browser.open(large.url)
    browser.wait_text(NAMES, "job-")
    browser.press("/", "job-4", Keys.TAB * 10, Keys.ENTER)
    name = browser.evaluate("document.activeElement.innerText")
    assert name.startswith("job-4") and "By width" in browser.text(".opened")

    shown = browser.text("#updated")
    wait_for(lambda: browser.text("#updated") != shown, "an update")
    assert browser.evaluate("document.activeElement.innerText") == name
    assert browser.texts("[aria-expanded=true]") == [name]


@pytest.fixture
def proxy(large):
    """Puts the daemon under a path, and tells it that the client is elsewhere."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/node7/"):
                return self.send_error(404)
            status, headers, body = fetch(large.url + self.path.removeprefix("/node7"),
                                          {"X-Forwarded-For": "192.0.2.1"})
            self.send_response(status)
            for name in "Content-Type", "Content-Security-Policy":
                self.send_header(name, headers[name])
            self.end_headers()
            self.wfile.write(body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/node7/"
        server.shutdown()


def test_a_client_behind_a_proxy_sees_the_rest_and_how_to_get_access(browser, proxy):
    browser.open(proxy)
    browser.wait_text("#verdict", "3 critical findings")
    assert "process_detail" in browser.text("#access q")
    assert "job-0 has NaNs" in browser.text("#finding-list")
    assert "sick" in browser.wait_text("tr[data-row]", "job-0")
    assert "5000000" not in browser.text("body")
    assert [error for error in browser.errors() if "403" not in error] == []


def test_the_page_says_when_the_daemon_is_stuck_or_gone_and_recovers(browser, sandbox):
    daemon = sandbox.daemon("sampler.enabled=no", "counters.interval=100ms")
    browser.open(daemon.url)
    assert "Not checking for faults" in browser.text("#verdict")
    assert daemon.source("registers")["reason"] in browser.wait_text("#source-list li", "Values")

    daemon.process.send_signal(signal.SIGSTOP)
    browser.wait_text("#connection", "has measured nothing")
    daemon.process.send_signal(signal.SIGCONT)
    daemon.stop()
    browser.wait_text("#connection", "Lost the daemon")

    sandbox.daemon(*FAST, listen=daemon.address)
    wait_for(lambda: browser.text("#connection") == "", "the page to recover")
    assert "Not checking" not in browser.text("#verdict")
    wait_for(lambda: len(browser.texts("figure:first-child .flag.start")) == 2, "both starts")
