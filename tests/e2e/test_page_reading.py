"""The page keeps still under its reader, and keeps what they have chosen."""

import signal
import time

import pytest
from selenium.webdriver import ActionChains

from harness import Sandbox, wait_for
from views import FAST, NAMES, OPEN_ROW, forwarder, scripted, start_as


@pytest.fixture(scope="module")
def alike(tmp_path_factory):
    """100 processes whose loads differ only by chance."""
    with Sandbox(tmp_path_factory.mktemp("alike")) as sandbox:
        daemon = scripted(sandbox, "sampler.rate=19", cpus=4, processes=100)
        wait_for(lambda: len(daemon.api("processes")["processes"]) == 100, "all")
        yield daemon


def top_of(browser, selector):
    return browser.evaluate("arguments[0].getBoundingClientRect().top", browser.find(selector))


def test_rows_stay_where_they_are_on_the_screen(browser, alike):
    browser.open(f"{alike.url}/?sort=busy")
    browser.click("tbody tr:nth-child(12)")
    browser.wait_text(".opened .sites", "libscripted.so")
    names, top = browser.texts(NAMES), top_of(browser, OPEN_ROW)
    for _ in range(3):
        browser.poll()
        assert top_of(browser, OPEN_ROW) == pytest.approx(top, abs=1)
    assert browser.texts(NAMES) == names
    assert "also runs scalar" in browser.text("#tasks .heading")


def test_a_row_that_is_clearly_busier_moves_up(browser, alike):
    busy = []

    def alter(route, reply):
        for process in reply["processes"] if route == "processes" else []:
            if process["command"] in busy:
                process["cpus"] = 1

    with forwarder(alike, alter=alter) as url:
        browser.open(f"{url}?sort=busy")
        busy.append(browser.texts(NAMES)[20])
        wait_for(lambda: browser.texts(NAMES)[0] == busy[0], "the new order")


def test_the_sort_and_the_span_outlast_a_visit_to_the_metrics(browser, alike):
    browser.open(alike.url)
    for button in "[data-sort=name]", "[data-sort=name]", "[data-choice='900']":
        browser.click(button)
    browser.driver.get(f"{alike.url}/-/healthy")
    browser.driver.back()
    browser.driver.refresh()
    browser.wait_text("#history-spans [aria-pressed=true]", "15 min")
    assert browser.texts(NAMES)[:2] == ["job-99", "job-98"]


def test_dragging_over_a_pid_selects_it_and_opens_nothing(browser, alike):
    browser.open(alike.url)
    browser.click("#pause")
    cell = browser.find("td.pid")
    browser.evaluate("arguments[0].scrollIntoView({block: 'center'})", cell)
    reach = cell.size["width"] // 2 - 3
    ActionChains(browser.driver, duration=0).move_to_element_with_offset(cell, -reach, 0) \
        .click_and_hold().move_by_offset(2 * reach, 0).release().perform()
    assert browser.evaluate("String(getSelection())").strip() == cell.text
    assert browser.texts(OPEN_ROW) == []


def test_a_charts_margin_has_no_time(browser, alike):
    browser.open(alike.url)
    browser.tap("figure .chart", 0.5)
    wait_for(lambda: browser.texts(".cursor"), "the cursor")
    browser.tap("figure .chart", 0.02)
    wait_for(lambda: not browser.texts(".cursor"), "no cursor")


def test_narrow_screens_are_drawn_and_links_are_high_enough_to_tap(browser, alike):
    browser.open(alike.url, width=90)
    assert browser.texts(".chart") and browser.errors() == []
    browser.display(width=360)
    heights = browser.evaluate("[...document.links].map(link => link.offsetHeight)")
    assert min(height for height in heights if height) >= 24


def test_an_open_row_has_not_exited_because_the_daemon_restarted(browser, sandbox):
    daemon = sandbox.daemon(*FAST)
    job = start_as(sandbox, "steady", "healthy")
    browser.open(daemon.url)
    browser.wait_text(NAMES, "steady")
    browser.click(f"[data-row='pid {job.inner_pid}']")
    job.send_signal(signal.SIGSTOP)
    daemon.stop()
    time.sleep(1)  # The page tells two daemons apart by when they started, in whole seconds.
    sandbox.daemon(*FAST, listen=daemon.address)
    assert "exited" not in browser.wait_text(OPEN_ROW, "not sampled since vecmond restarted")
