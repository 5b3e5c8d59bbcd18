"""What the web page shows of arithmetic and of jobs: the host's FLOP/s, and each job's account."""

import platform
import re
import time

import pytest

from browser import from_afar
from harness import Sandbox, wait_for
from views import FAST, JOB, forwarder, scripted, start_script

PRODUCTS = """import numpy as np
weights = np.ones((600, 600))
while True:
    weights @ weights
"""
STARTED = time.strftime("%FT%TZ", time.gmtime(time.time() - 7200))
RELAX = {"function": "relax", "file": "/srv/solve.f90", "line": 88, "object": "/srv/solve"}


def job(number, **members):
    """16 cores for two hours, as the API would tell of them."""
    return {"job": str(number), "user": "ml", "workload": "slurm", "started": STARTED,
            "ended": None, "verdict": "healthy", "cores": 16, "physical_cores": 16,
            "elapsed_seconds": 7200, "cpu_seconds": 86400, "cpu_exact": True,
            "sick_cpu_seconds": 0, "width_share": {},
            "activity_seconds": {"vector": 39600, "other": 10800, "waiting": 36000, "kernel": 0,
                                 "unobserved": 0, "idle": 28800},
            "operations": None, "functions": [], "findings": [], "opportunities": [], **members}


@pytest.fixture(scope="module")
def quiet_host(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("quiet")) as sandbox:
        yield scripted(sandbox, *FAST, processes=2)


def with_jobs(daemon, *jobs):
    def alter(route, reply):
        if route == "jobs":
            reply["jobs"] = jobs
        elif route == "status":
            reply["arithmetic"]["peak_flops_per_core"] = {"f64": 5e10, "f32": 1e11}

    return forwarder(daemon, alter=alter)


def centre(browser, selector):
    box = browser.evaluate("arguments[0].getBoundingClientRect()", browser.find(selector))
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_card_pictures_the_account_then_the_functions_then_the_next_step(browser, quiet_host):
    hot = [{**RELAX, "time_share": 0.4, "activity": "vector", "flops_per_cpu_second": 7.5e9,
            "flops_per_byte": 0.25},
           {"function": "MPI_Allreduce", "object": "/lib/libmpi.so", "time_share": 0.4,
            "activity": "waiting", "caller": {**RELAX, "function": "main", "line": 212}},
           {"function": "dgemm_kernel", "object": "/lib/libblas.so", "time_share": 0.05,
            "activity": "vector", "flops_per_cpu_second": 5e10, "flops_per_byte": 4}]
    advice = {"reason": "scalar", **RELAX, "time_share": 0.4, "gain_at_most": 1.6,
              "gain_likely": 1.3, "bound": "throughput", "advice": "Build with `-O3`"}
    operations = {"source": "estimated", "flops": 7200 * 38e9, "peak_share": 0.064,
                  "coverage": 0.94, "error": 0.04}
    record = job(81, functions=hot, opportunities=[advice], operations=operations)
    with with_jobs(quiet_host, record) as url:
        browser.open(f"{url}#job=81")
        card = " ".join(browser.text(".target").split())
        assert re.search(
            r"no fault Job 81 of ml ≈ 38 GFLOP/s .*Given 16 cores for 2 h: 32 core-hours "
            r"Vector code ≈ 34% 11 core-hours most in relax in solve.f90:88 .*"
            r"Waiting ≈ 31% 10 core-hours most in MPI_Allreduce .* main in solve.f90:212 "
            r"Idle 25% 8.0 core-hours .*≈ 5% of the peak of its 16 cores estimated ±4%, from 94%.*"
            r"Hottest functions 1. ≈ 40% relax.*7.5 GFLOP/s.*"
            r"Next step .*Build with -O3. Likely 1.3× as fast", card), card

        bar, idle = (browser.find(f".account > {part}").rect["width"]
                     for part in (".mix-bar", ".mix-bar .band-activity-idle"))
        assert idle / bar == pytest.approx(0.25, abs=0.01)
        assert sorted(browser.evaluate("[...document.querySelectorAll('.dot text')]"
                                       ".map(text => text.textContent)")) == ["1", "3"]
        dgemm, relax = (centre(browser, f".dot:nth-last-child({place}) circle") for place in (2, 1))
        assert dgemm[0] > relax[0] and dgemm[1] < relax[1]
        assert dgemm[1] == pytest.approx(centre(browser, ".roof + .roof path")[1], abs=1)

        browser.display(width=320, theme="dark")
        assert browser.evaluate("document.documentElement.scrollWidth") == 320
        assert browser.errors() == []


def test_a_full_share_keeps_clear_of_its_name_and_a_flag_stays_on_one_line(browser, quiet_host):
    advice = {"reason": "scalar", **RELAX, "time_share": 1, "gain_at_most": 8, "gain_likely": 4,
              "advice": "Build with -O3 -march=x86-64-v4 -mprefer-vector-width=512"}
    hot = {**RELAX, "time_share": 1, "activity": "vector"}
    with with_jobs(quiet_host, job(81, functions=[hot], opportunities=[advice])) as url:
        browser.open(f"{url}#job=81", width=360)
        share, name = (browser.find(f".hottest li > {part}") for part in (".estimate", "div"))
        assert "100%" in share.text
        end_of_text = browser.evaluate("(range => (range.selectNodeContents(arguments[0]), "
                                       "range.getBoundingClientRect().right))(new Range())", share)
        assert end_of_text < name.rect["x"]
        heights = browser.evaluate("[...document.querySelectorAll('.step .whole')]"
                                   ".map(flag => flag.offsetHeight)")
        assert len(heights) == 3 and len(set(heights)) == 1


def test_a_note_of_missing_values_is_not_in_a_jobs_title(browser, quiet_host):
    note = {"kind": "nan", "severity": "info", "command": "R"}
    with with_jobs(quiet_host, job(81, findings=[note])) as url:
        browser.open(f"{url}#job=81")
        assert "NaN" not in browser.text(".target summary") and "NaN" in browser.text(".target")


def test_worth_fixing_goes_past_five_and_links_to_each_job(browser, quiet_host):
    def alter(route, reply):
        if route == "jobs":
            reply["jobs"] = [job(number) for number in range(1, 8)]
        elif route == "processes":
            advice = {"reason": "scalar", **RELAX, "time_share": 1, "gain_likely": 2,
                      "gain_at_most": 4}
            reply["processes"] = [{**process, "pid": number, "job": str(number), "cpus": 8 - number,
                                   "opportunities": [advice]}
                                  for process in reply["processes"][:1] for number in range(1, 8)]

    with forwarder(quiet_host, alter=alter) as url:
        browser.open(url)
        browser.click("#opportunities [data-more]")
        assert [re.search(r"in job (\d)", text)[1] for text in browser.texts("#opportunities li")
                ] == list("1234567")
        browser.click("#opportunities li:last-child a")
        assert "Job 7 of ml" in browser.wait_text(".job.target", "Given")
        assert browser.in_view(".job.target")


def test_a_full_table_is_told_with_a_setting_only_if_it_has_one(browser, quiet_host):
    def alter(route, reply):
        if route == "status":
            reply["overflows"].update(processes=3, profile=5)

    with forwarder(quiet_host, alter=alter) as url:
        browser.open(url)
        assert "raise processes in" in browser.wait_text("#source-list li", "3 times")
        assert "raise" not in browser.wait_text("#source-list li", "5 times")


def test_worth_fixing_goes_by_the_cpu_time_that_would_likely_be_saved(browser, quiet_host):
    """Five jobs whose loops could gain much but likely will not, and one on the reference BLAS."""
    def process(like, number, function, **gains):
        return {**like, "pid": number, "job": str(number), "cpus": 1, "opportunities": [
            {"reason": "narrow", **RELAX, "function": function, "advice": "Rebuild", **gains}]}

    def alter(route, reply):
        if route.startswith("processes") and reply["processes"]:
            like = reply["processes"][0]
            reply["processes"] = [
                *(process(like, number, "relax", time_share=1, gain_at_most=8, gain_likely=1.3)
                  for number in range(101, 106)),
                process(like, 106, "dgemm_", time_share=0.8, gain_at_most=5, gain_likely=4)]

    with forwarder(quiet_host, alter=alter) as url:
        browser.open(url)
        browser.wait_text("#opportunities li", "relax")
        assert "dgemm_" in browser.texts("#opportunities li")[0]


def test_counted_flops_do_not_look_like_an_estimate(browser, quiet_host):
    operations = {"source": "counted", "flops": 7200e9, "peak_share": 0.5, "coverage": 1}
    with with_jobs(quiet_host, job(81, operations=operations)) as url:
        browser.open(f"{url}#job=81")
        assert "counted" in browser.text(".target .tag")
        assert "1 GFLOP/s" in browser.text(".target .count")
        assert "FLOP" not in browser.text(".target .estimate")


def test_a_search_puts_the_exact_id_first_and_takes_scripts_and_verdicts(browser, quiet_host):
    finding = {"kind": "nan", "severity": "critical", "outcome": "recovered", "command": "python3",
               "script": "train.py", "advice": "Restart from a checkpoint."}
    jobs = [job(8100 + number, verdict="unknown") for number in range(7)]
    with with_jobs(quiet_host, *jobs, job(81), job(9, verdict="sick", findings=[finding])) as url:
        browser.open(url)
        for words, first in (("81", "81"), ("Job 81", "81"), ("train.py", "9"), ("sick", "9"),
                             ("no fault", "81")):
            browser.find("#job-filter").clear()
            browser.find("#job-filter").send_keys(words)
            assert f"Job {first} of" in browser.texts(".job")[0], words

        browser.open(f"{url}#job=9")
        card = browser.text(".target")
        assert "recovered" in card and not re.search("critical|Restart", card)


def test_a_job_that_is_only_slow_is_not_called_sick(browser, quiet_host):
    finding = {"kind": "fallback", "severity": "warning", "command": "R"}
    with with_jobs(quiet_host, job(81, verdict="sick", findings=[finding],
                                   sick_cpu_seconds=48.5 * 360)) as url:
        browser.open(f"{url}#job=81")
        card = browser.text(".target")
        assert "4.8 core-hours, which is 20%" in card and not re.search("(?i)sick|Lost SIMD", card)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 is replayed")
def test_the_page_leads_with_the_flops_of_a_real_job(browser, node):
    daemon = node.daemon("counters.enabled=no")
    start_script(node.sandbox, "fit.py", PRODUCTS, *node.entering(JOB.format(81)))
    browser.open(daemon.url)
    assert re.search(r"(?s)≈.*GFLOP/s.*estimated", browser.wait_text("#figures > div", "FLOP/s"))
    wait_for(lambda: browser.texts("#arithmetic-charts path.band-estimated"), "the history")
    assert browser.in_view("#arithmetic-charts figure")

    browser.evaluate("location.hash = 'job=81'")
    wait_for(lambda: browser.texts(".target .dot"), "the roofline")
    assert "gemm" in browser.text(".target .hottest li")
    browser.open(f"{from_afar(daemon)}/#job=81")
    assert "Vector code" in browser.text(".target") and "gemm" not in browser.text("body")
