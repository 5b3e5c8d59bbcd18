"""Finding one's way on the web page, in headless Chromium."""

import json
import os
import re
import signal
import time

import pytest
from selenium.webdriver.common.keys import Keys

from harness import SCRIPTED, Sandbox, wait_for
from scripted_host import ScriptedHost
from views import FAST, NAMES, OPEN_ROW, TRAINING, scripted, start_as, start_script

MARKUP = "<img src=x>"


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


@pytest.fixture(scope="module", autouse=True)
def starting(tmp_path_factory):
    """Its findings grow while the first tests run."""
    with Sandbox(tmp_path_factory.mktemp("busy")) as sandbox:
        yield scripted(sandbox, "sampler.rate=99", "sampler.budget=25%", cpus=4, processes=60,
                       sick=12)


@pytest.fixture
def busy(starting):
    """60 processes, of which 12 are sick."""
    wait_for(lambda: len(starting.findings(severity="critical")) == 12, "the findings")
    return starting


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """192 CPUs and 2,000 processes, at the default rate."""
    with Sandbox(tmp_path_factory.mktemp("crowded")) as sandbox:
        daemon = scripted(sandbox, "limits.label_sets=20", cpus=192, processes=2000)
        wait_for(lambda: daemon.api("status")["processes"]["unknown"] == 2000, "all", step=0.5)
        yield daemon


def test_a_nan_workload_appears_live_and_names_stay_text(browser, sandbox):
    daemon = sandbox.daemon(*FAST)
    browser.open(daemon.url)
    browser.evaluate("window.sameDocument = true")
    assert "No faults found" not in browser.text("#verdict")
    assert browser.texts(".finding") == []

    start_as(sandbox, "steady", "healthy")
    sick = start_as(sandbox, MARKUP, "nan")
    card = browser.wait_text(".finding.critical", f"pid {sick.inner_pid}")
    [finding] = daemon.findings(kind="nan")
    assert card.split("\n")[1].startswith(f"root’s {MARKUP}")
    assert finding["advice"] in card and re.search(r"seen in [\d,]+ of [\d,]+ samples", card)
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
    browser.wait_text(".opened .sites", "multiply_loop")
    assert re.search(r"Multiply\s+\D*\d+%", browser.text(".opened"))

    assert browser.evaluate("window.sameDocument")
    assert browser.errors() == []
    requests = browser.requests()
    assert f"{daemon.url}/api/v1/findings" in requests
    assert [url for url in requests if not url.startswith(f"{daemon.url}/")] == []


def test_every_cpu_of_a_large_host_has_a_cell_and_counts_are_marked(browser, large):
    browser.open(large.url)
    browser.wait_text("#figures", "TFLOP/s")
    browser.wait_text("#heat-measures", "FLOP")  # Its rates need a second reading.
    browser.click("[data-choice=flops]")
    assert "counted" in browser.text("#heat-caption")
    cells = browser.texts(".cell")
    assert len(cells) == 512 and cells[77] == "×"
    assert int(cells[0]) == pytest.approx(50, abs=10)  # The script makes CPU 511 twice as fast.

    browser.click("[data-cpu='0']")
    browser.press(Keys.ARROW_DOWN, Keys.ARROW_RIGHT)
    assert browser.text("#heat-detail").startswith("CPU 33 socket 0, core 33")

    browser.wait_text("#arithmetic-charts figure", "FLOP/s")
    for mark in ".flag.critical", ".flag.start", ".band-256", ".band-counted":
        wait_for(lambda: browser.texts(f".chart {mark}"), mark)
    origins = dict(caption.rsplit(None, 1) for caption in browser.texts("figcaption"))
    assert origins.items() >= {"FLOP/s": "counted", "CPUs busy, by vector width": "estimated",
                               "CPUs busy, by instruction class": "estimated",
                               "Counter coverage": "counted"}.items()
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


def test_the_keyboard_keeps_its_place_through_an_update(browser, busy):
    browser.open(busy.url)
    browser.wait_text(NAMES, "job-")
    browser.press("/", "job-4", Keys.TAB * 11, Keys.ENTER)
    name = browser.focused()
    assert name.startswith("job-4") and "By width" in browser.text(".opened")

    browser.poll()
    assert browser.focused() == name
    assert browser.texts("[aria-expanded=true]") == [name]


def test_an_open_row_keeps_its_place_and_has_its_sites_in_a_crowd(browser, crowded):
    browser.open(crowded.url)
    assert len(browser.texts(".cell")) == 192 and "of 2000 in all" in browser.text("#task-table")
    browser.click("#pause")
    browser.click("#task-table [data-more]")  # The list has the sites of only the first 64.
    browser.click("tbody tr:nth-child(100)")
    browser.click("#pause")
    name = browser.text(f"{OPEN_ROW} bdi").split()[0]
    browser.wait_text(".opened .sites", "libscripted.so")
    for _ in range(2):
        browser.poll()
        assert browser.texts(NAMES)[99] == name and "libscripted.so" in browser.text(".opened")
    assert browser.errors() == []


def test_show_more_takes_the_focus_to_the_first_new_item(browser, busy):
    browser.open(busy.url)
    browser.click("#pause")
    more = int(re.fullmatch(r"Show (\d+) more", browser.text("#finding-list [data-more]"))[1])
    browser.find("#finding-list [data-more]").send_keys(Keys.ENTER)
    cards = browser.texts(".finding > summary")
    assert len(cards) == 8 + more and browser.focused() == cards[8]
    browser.find("#task-table [data-more]").send_keys(Keys.ENTER)
    assert browser.focused() == browser.texts(NAMES)[25]


def test_the_overflow_row_is_explained_and_lists_its_processes(browser, crowded):
    browser.open(f"{crowded.url}/?view=workloads")
    assert "limits.label_sets" in browser.wait_text("tr[data-row]", "other")
    browser.click("[data-row='workload other']")
    browser.click("[data-workload]")
    own_rows = {each["command"] for each in crowded.api("workloads")["workloads"]} - {"other"}
    assert f"of {2000 - len(own_rows)} in all" in browser.text("#task-table")
    assert own_rows and not own_rows & set(browser.texts(NAMES))


def test_links_reach_a_section_a_filter_and_a_finding(browser, busy):
    for section in "tasks", "sources":
        browser.open(f"{busy.url}/#{section}")
        assert browser.in_view(f"#{section} h2")
    browser.press("/", "job-59")
    browser.open(browser.driver.current_url)
    assert browser.texts(NAMES) == ["job-59"]

    finding = busy.findings(kind="nan")[-1]
    for fragment in (f"finding={finding['id']}",
                     f"kind=nan&job_id=&user=root&command={finding['command']}"):
        browser.evaluate("location.hash = arguments[0]", fragment)
        assert f"pid {finding['pid']}" in browser.wait_text(".finding.target", finding["command"])
        assert browser.in_view(".target") and finding["command"] in browser.focused()
    assert browser.find(".target a").get_attribute("href").endswith(f"#finding={finding['id']}")
    browser.evaluate("location.hash = 'finding=0'")
    browser.wait_text(".target", "no longer kept")


def test_the_filter_matches_the_widths_that_the_table_shows(browser, busy):
    browser.open(busy.url)
    browser.click("#pause")
    browser.click("#task-table [data-more]")
    shown = dict(zip(browser.texts(NAMES), browser.texts("td.widths .quiet"), strict=True))
    for word in {text.split()[0].removesuffix("-bit").lower() for text in shown.values()}:
        browser.find("#filter").clear()
        browser.press("/", word)
        assert set(browser.texts(NAMES)) == {name for name in shown if word in shown[name].lower()}


def test_a_phone_shows_and_sorts_every_column(browser, busy):
    browser.open(busy.url, width=320, height=600)
    browser.click("tr[data-row]")
    assert browser.evaluate("document.documentElement.scrollWidth") == 320
    assert browser.evaluate("[...document.querySelectorAll('th, tr[data-row]:first-child td')]"
                            ".map(cell => cell.offsetWidth > 0)") == [True] * 16
    browser.click("[data-sort=widths]")
    assert browser.texts("th.widths[aria-sort]")
    assert re.search(r"\d+-bit \S*\d+%", browser.text("td.widths"))


def test_a_full_hour_with_a_gap_on_a_host_that_is_idle_now(browser, sandbox):
    def ago(seconds):
        return time.strftime("%FT%TZ", time.gmtime(now - seconds))

    now = time.time()
    (sandbox.folder / "state").mkdir()
    (sandbox.folder / "state/history.json").write_text(json.dumps({
        "format_version": 1, "step_seconds": 10, "findings": [],
        "starts": [{"time": ago(1200 + now % 600)}],  # On a label of the time axis.
        "points": [{"time": ago(age), "seconds": 10, "cpus": 4, "class_cpus": {"fp_fma": 3},
                    "width_cpus": {"256": 3}, "flops_per_second": 4.2e10, "coverage": 0.5}
                   for age in range(3590, 10, -10) if not 1800 <= age < 2400]}))
    browser.open(scripted(sandbox, model="skylakex", cpus=4).url)
    browser.wait_text("#verdict", "Idle: nothing to judge")
    assert browser.text("#history-spans [aria-pressed=true]") == "1 hour"
    labels = browser.evaluate("[...document.querySelectorAll('#charts figure:first-child .time')]"
                              ".map(label => label.textContent)")
    assert time.strftime("%H:%M", time.localtime(now - 1200 - now % 600)) in labels

    browser.tap("#charts figure:nth-child(1) .chart", 0.2)
    browser.wait_text(".charts .legend", "42 GFLOP/s")
    browser.tap("#charts figure:nth-child(2) .chart", 0.45)
    browser.wait_text("#history-time", "No data at")
    assert not re.search(r"\d\.\d|GFLOP", browser.text(".charts .legend"))
    assert len(browser.texts(".cursor")) == 4
    assert browser.errors() == []


def test_times_have_one_form(browser, busy):
    browser.driver.get(f"{busy.url}/-/healthy")
    early = "new Date(2030, 0, 1, 2, 50, 32) / 1000"
    header, card = browser.evaluate(
        f"import('/format.js').then(f => [f.clock({early}), f.moment({early}, {early})])")
    assert header == card.split()[0] == "02:50:32"


def test_a_row_stays_open_through_a_new_name_and_an_exec(browser, sandbox):
    daemon = sandbox.daemon(*FAST)
    last_cpu = max(os.sched_getaffinity(0))
    job = sandbox.start("taskset", "-c", last_cpu, "bash", "-c", """
        trap 'printf renamed >/proc/$$/comm' USR1
        trap 'exec dash -c "while :; do :; done"' USR2
        while :; do :; done""")
    browser.open(daemon.url)
    browser.wait_text(NAMES, "bash")
    browser.click(f"[data-row='pid {job.inner_pid}']")
    for number, name in (signal.SIGUSR1, "renamed"), (signal.SIGUSR2, "dash"):
        job.send_signal(number)
        browser.wait_text(OPEN_ROW, name)
        assert browser.texts("td.pid").count(str(job.inner_pid)) == 1
    assert browser.text("#heat-detail").startswith(f"CPU {last_cpu} ")


@pytest.mark.slow
def test_the_sites_of_numpy_are_one_named_line_for_each_function(browser, sandbox):
    def sites():
        return [text.split(" in ")[0] for text in browser.texts(".sites li > div > span")]

    daemon = sandbox.daemon()
    job = start_script(sandbox, "fit.py", TRAINING.replace("np.inf", "1.0"))
    wait_for(lambda: (daemon.process_of(job.inner_pid) or {"samples": 0})["samples"] > 200,
             timeout=300)
    browser.open(daemon.url)
    browser.click(f"[data-row='pid {job.inner_pid}']")
    wait_for(lambda: sites() and "gemm" in sites()[0], "a named kernel")
    assert len(set(sites())) == len(sites()) and not any("+0x" in site for site in sites())
