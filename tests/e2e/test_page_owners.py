"""What the web page shows to strangers, owners and administrators: jobs, stacks and lost speed."""

import re

import pytest
from selenium.webdriver.common.keys import Keys

from browser import from_afar
from cgroup_node import remove_cgroups
from clients import password_line
from harness import Sandbox, wait_for
from views import (FAST, FIRST_UID, JOB, NAMES, TRAINING, forwarder, scripted, start_as,
                   start_script)

AS_NOBODY = "setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Three users with two processes each. Two of the users have a sick one."""
    with Sandbox(tmp_path_factory.mktemp("shared")) as sandbox:
        daemon = scripted(sandbox, *FAST, processes=6, sick=2, users=3)
        wait_for(lambda: len(daemon.findings(severity="critical")) == 2, "the findings")
        yield daemon


def log_in(browser, user, password):
    browser.find("#login [name=user]").send_keys(user, Keys.TAB, password, Keys.ENTER)


def test_a_stranger_behind_a_proxy_sees_kinds_and_how_to_get_access(browser, shared):
    with forwarder(shared, headers={"X-Forwarded-For": "192.0.2.1"}) as url:
        browser.open(f"{url}#kind=nan&user={FIRST_UID}")
        assert "2 critical findings" in browser.text("#verdict")
        assert "2 sick" in browser.text("#verdict")
        assert "process_detail" in browser.text("#access q")
        assert browser.text(".finding.target").count("A process has NaNs") == 2
        assert "sick" in browser.text("tr[data-row]")
        assert "hidden" in browser.text("#speed") and not browser.find("#login").is_displayed()
        # The hint on access repeats the address that this client has opened.
        shown = browser.text("body").replace(f"#kind=nan&user={FIRST_UID}", "")
        assert not re.search(rf"5000000|job-|{FIRST_UID}|libscripted", shown)
        assert [error for error in browser.errors() if "403" not in error] == []


def test_an_owner_sees_their_own_in_full_and_that_there_are_others(browser, shared):
    with forwarder(shared, uid=FIRST_UID) as url:
        browser.open(url)
        assert "2 critical findings" in browser.text("#verdict")
        assert "your own" in browser.text("#access")
        own, other = browser.texts(".finding.critical")
        assert f"{FIRST_UID}’s job-0 is computing" in own and "A process has NaNs" in other
        assert sorted(browser.texts(NAMES)) == ["job-0", "job-3"]
        assert "job-1" not in browser.text("body") and browser.errors() == []
    with forwarder(shared, uid=FIRST_UID + 9) as url:
        browser.open(url)
        assert "2 critical findings" in browser.text("#verdict")
        assert "None of your processes" in browser.text("#task-table")


def test_an_alerts_link_never_opens_another_users_finding(browser, shared):
    with forwarder(shared, uid=FIRST_UID) as url:
        browser.open(f"{url}#kind=nan&user={FIRST_UID}")
        [own] = browser.texts(".target")
        assert f"{FIRST_UID}’s job-0" in own
    # The third user has no finding any more, while those of the other two go on.
    with forwarder(shared, uid=FIRST_UID + 2) as url:
        browser.open(f"{url}#kind=nan&user={FIRST_UID + 2}")
        [notice] = browser.texts(".target")
        assert "is not listed" in notice and len(browser.texts(".finding.critical")) == 2


def test_with_detail_turned_off_the_page_names_the_setting_and_offers_nothing(browser, sandbox):
    browser.open(from_afar(scripted(sandbox, "http.process_detail=none", processes=1)))
    assert "process_detail = none" in browser.text("#access")
    assert "ssh" not in browser.text("body") and not browser.find("#login").is_displayed()


def with_password(sandbox, *settings):
    users = sandbox.folder / "users"
    users.write_text(password_line("ops:secret"))
    return scripted(sandbox, *FAST, f"http.password_file={users}", *settings, processes=1, sick=1)


def test_the_right_password_is_taken_while_a_poll_is_in_flight(browser, sandbox):
    daemon = with_password(sandbox)
    browser.open(daemon.url.replace("//", "//ops:secret@"))
    # Holds each request back, until the test lets it go.
    browser.evaluate("""(real => window.fetch = (...request) => window.held === null
        ? real(...request)
        : new Promise(go => window.held.push(() => go(real(...request)))))(fetch)""")
    browser.evaluate("window.held = null")
    browser.wait_text(NAMES, "job-0")
    browser.evaluate("document.getElementById('log-out').click()")
    browser.wait_text("#access", "wants a user and a password")
    assert "job-0" not in browser.driver.page_source

    browser.evaluate("window.held = []")
    wait_for(lambda: browser.evaluate("window.held.length"), "a poll without a password")
    log_in(browser, "ops", "secret")
    browser.evaluate("(held => { window.held = null; held.forEach(go => go()); })(window.held)")
    browser.wait_text(NAMES, "job-0")
    assert browser.text("#login-error") == ""


def test_login_outlasts_a_reload_and_logging_out_needs_no_daemon(browser, sandbox):
    daemon = with_password(sandbox, "http.login_required=no")
    browser.open(from_afar(daemon))
    log_in(browser, "ops", "secret")
    browser.wait_text(NAMES, "job-0")
    browser.driver.refresh()
    browser.wait_text(".finding", "job-0")

    daemon.stop()
    browser.click("#log-out")
    assert not re.search("job-0|5000000|libscripted", browser.driver.page_source)
    assert browser.evaluate("sessionStorage.length") == 0


def test_look_then_log_in(browser, sandbox):
    users = sandbox.folder / "users"
    users.write_text(password_line("ops:pä/ss"))
    daemon = sandbox.daemon(*FAST, f"http.password_file={users}", "http.login_required=no")
    start_as(sandbox, "private", "nan")
    browser.open(from_afar(daemon))
    browser.wait_text(".finding", "A process has NaNs")
    log_in(browser, "ops", "wrong")
    browser.wait_text("#login-error", "refused")
    assert browser.text("#connection") == ""
    log_in(browser, "ops", "pä/ss")
    browser.wait_text(NAMES, "private")
    assert not browser.find("#access").is_displayed()

    browser.click("td.name button")
    browser.click("#log-out")
    wait_for(lambda: browser.find("#login").is_displayed(), "the form")
    assert "private" not in browser.text("body")


@pytest.mark.slow
def test_a_password_that_is_withdrawn_takes_the_details_with_it(browser, sandbox):
    users = sandbox.folder / "users"
    users.write_text(password_line("ops:old"))
    daemon = scripted(sandbox, *FAST, f"http.password_file={users}", processes=1)
    browser.open(daemon.url.replace("//", "//ops:old@"))
    browser.wait_text(NAMES, "job-0")
    users.write_text(password_line("ops:new"))
    assert daemon.reload()
    browser.wait_text("#login-error", "refused")
    assert not re.search("5000000|Lost", browser.text("body"))
    log_in(browser, "ops", "new")
    browser.wait_text("body", "5000000")


def test_show_them_lists_one_workload_and_no_other(browser, node):
    daemon = node.daemon()
    for name in "train", "pretrain":
        start_as(node.sandbox, f"{name}er", "healthy", *node.entering(f"{name}.service"))
    browser.open(f"{daemon.url}/?view=workloads")
    wait_for(lambda: {"train.service", "pretrain.service"} <= set(browser.texts(NAMES)), "both")
    browser.click("[data-row='workload train.service']")
    browser.click("[data-workload]")
    browser.wait_text(NAMES, "trainer")
    assert set(browser.texts("td.context")) == {"train.service"}


def test_jobs_are_found_by_user_id_and_link_and_a_finding_names_its_line(browser, node):
    daemon = node.daemon()
    start_as(node.sandbox, "steady", "healthy", *node.entering(JOB.format(80)))
    sick = start_script(node.sandbox, "train.py", TRAINING, *node.entering(JOB.format(81)),
                        *AS_NOBODY)
    browser.open(daemon.url)
    card = browser.wait_text(".finding.critical", "step in train.py:6")
    assert re.search(r"(?s)nobody’s train.py \(python3\) in job 81 in step \(train.py:6\) "
                     r"is computing NaNs.*Since.* or earlier.*Your code\s+step in train.py:6.*Fix",
                     card)
    assert "<module>" not in card
    browser.click(".stack > summary")
    assert browser.texts(".stack .own") == ["step in train.py:6", "<module> in train.py:10"]
    folded = browser.text(".stack")
    browser.click(".stack .library summary")
    assert "library frames" in folded and len(browser.text(".stack")) > len(folded)

    for job in "Job 80", "Job 81 of nobody":  # The page reads the jobs less often.
        browser.wait_text(".job", job)
    for words, job in ("NOBODY", "81"), ("80", "80"):
        browser.find("#job-filter").clear()
        browser.find("#job-filter").send_keys(words)
        assert [text.split("Job ")[1][:2] for text in browser.texts(".job")] == [job]

    sick.kill()
    sick.wait()
    remove_cgroups(node.top / JOB.format(81).partition("/step")[0])
    wait_for(lambda: daemon.api("jobs?job=81")["jobs"][0]["ended"], "the job's end")
    browser.open(f"{daemon.url}/#job=81")
    assert re.search(r"(?s)sick.*Job 81 of nobody.*ended.*train.py:6", browser.text(".target"))
    browser.open(f"{from_afar(daemon)}/#job=81")
    assert "had NaNs" in browser.text(".target")
    assert not re.search("nobody|train|python", browser.text("body"))
    port = daemon.address.rpartition(":")[2]
    assert (f"run ssh -L {port}:localhost:{port} node7 and open http://localhost:{port}/#job=81"
            in browser.text(".target"))
    browser.open(f"{daemon.url}/#job=82")
    assert "Job 82 is not listed" in browser.text(".target")


def test_a_stack_says_what_was_guessed_and_that_it_was_cut(browser, shared):
    frame = {"function": "f", "file": "/srv/a.c", "line": 3, "library": False, "guessed": False}
    browser.open(shared.url)
    assert browser.evaluate(
        "import('./code.js').then(code => code.callStack(arguments[0]).textContent)",
        {"stack": [frame, {**frame, "function": "g", "guessed": True}], "stack_complete": False}
    ).startswith("Call stack, 2 frames, cut shortf in a.c:3g in a.c:3 guessed")


def test_worth_fixing_names_the_slow_loop_and_the_flame_graph_its_width(browser, sandbox):
    def chosen():
        return browser.text("#flame-detail code")

    (sandbox.folder / "slow.c").write_text("""
        static double cells[512];
        __attribute__((noinline)) static void relax(double rate)
        { for (int i = 0; i < 512; i++) cells[i] = (cells[i] * rate + 1) * rate + 2; }
        int main(int count, char **words) { for (;;) relax(0.5 * count); }""")
    sandbox.run("cc", "-g", "-O1", "-o", "slow", "slow.c").check_returncode()
    daemon = sandbox.daemon(*FAST)
    sandbox.start("./slow")
    browser.open(daemon.url)
    assert not [url for url in browser.requests() if "/debug/pprof" in url]
    browser.click("#flame summary")
    assert re.search(r"(?s)CPUs.*slow spends.*scalar arithmetic: relax.*Try: .*at most \d",
                     browser.wait_text("#opportunities li", "relax"))

    box = ".call[data-call$='slow.c\\9 relax']"
    wait_for(lambda: browser.texts(f"{box} .tint.band-scalar"), "a stack")
    browser.click(box)
    assert chosen() == "relax" and "Scalar" in browser.text("#flame-detail")
    assert browser.find(box).get_dom_attribute("width") == "100%"
    # The tint ends above the strip of widths, whose colours so stay those of the legend.
    tint, strip = (browser.find(f"{box} {part}").rect for part in (".tint", ".band"))
    assert tint["y"] + tint["height"] <= strip["y"] + 2
    browser.press(Keys.ARROW_UP)
    assert chosen() == "main"
    browser.press(Keys.ARROW_DOWN)
    assert chosen() == "relax" and browser.errors() == []


def test_two_jobs_with_one_function_name_are_apart_in_the_flame_graph(browser, node):
    script = "def assemble():\n    return sum(i * i for i in range(9999))\nwhile True: assemble()\n"
    daemon = node.daemon()
    for job, name in (80, "mesh.py"), (81, "grid.py"):
        start_script(node.sandbox, name, script, *node.entering(JOB.format(job)))
    browser.open(daemon.url)
    browser.click("#flame summary")
    for job, name in (80, "mesh.py"), (81, "grid.py"):
        box = f".call[data-call^='\\a job {job} of root'][data-call$='\\9 assemble']"
        wait_for(lambda: browser.texts(box), "a stack")
        browser.click(box)
        assert f"assemble in {name}:2" in browser.text("#flame-detail")
        assert browser.find("#flame-detail a").get_dom_attribute("href") == f"#job={job}"
        browser.press(Keys.ESCAPE)


def profile_of_one_frame(name):
    """In pprof's format: a second of the workload `train`, in a function of this name."""
    def field(number, value):
        if isinstance(value, int):
            return bytes([number << 3, value])
        return bytes([number << 3 | 2, len(value)]) + value

    second = field(2, bytes([0x80, 0x94, 0xeb, 0xdc, 0x03]))
    sample = field(2, field(1, 1) + second + field(3, field(1, 2) + field(2, 3)))
    location = field(4, field(1, 1) + field(4, field(1, 1)))
    function = field(5, field(1, 1) + field(2, 1))
    return sample + location + function + b"".join(
        field(6, text.encode()) for text in ("", name, "workload", "train"))


def test_the_flame_graph_says_why_python_frames_are_missing(browser, shared):
    gap = "[Python frames not copied]"
    with forwarder(shared, profile=profile_of_one_frame(gap)) as url:
        browser.open(url)
        browser.click("#flame summary")
        box = f".call[data-call$='{gap}']"
        wait_for(lambda: browser.texts(box), "the graph")
        browser.click(box)
        assert "before vecmond had found the interpreter" in browser.wait_text("#flame-detail", gap)
