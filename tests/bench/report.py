"""The figures of a run, as a Markdown table."""

import os
import platform
import re
import statistics
from pathlib import Path


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def figure(values, unit="", digits=3):
    """The median, with the quartiles as its spread."""
    def number(value):
        return f"{float(f'{value:.{digits}g}'):,.10g}"

    text = number(statistics.median(values)) + unit
    if len(values) < 2:
        return text
    low, _, high = statistics.quantiles(values, method="inclusive")
    return f"{text} ({number(low)} to {number(high)})"


def figures(by_name, unit="", digits=3):
    return "; ".join(f"{name} {figure(values, unit, digits)}" for name, values in by_name.items())


def ratio(these, those):
    return statistics.median(these) / statistics.median(those)


def row(what, target, ours, beside="", met=None, noisy=False):
    verdict = "too noisy to say" if noisy else {None: "", True: "yes", False: "**no**"}[met]
    return f"| {what} | {ours} | {beside} | {target} | {verdict} |"


def heading():
    info = Path("/proc/cpuinfo").read_text()
    fields = [re.search(rf"^{name}\s*: (.*)", info, re.M)
              for name in ("model name", "cpu family", "model", "CPU part")]
    model = ", ".join(" ".join(field[0].replace(":", " ").split()).removeprefix("model name ")
                      for field in fields if field)
    pmus = Path("/sys/bus/event_source/devices")
    has_pmu = any(pmus.glob("cpu*")) or any(pmus.glob("arm*pmu*"))
    return (f"{len(os.sched_getaffinity(0))} CPUs ({model})"
            f"{', virtual' * (' hypervisor' in info)}, {'a' if has_pmu else 'no'} PMU, "
            f"Linux {platform.release()}; load average {os.getloadavg()[0]:.2f} at the start.\n"
            "Figures are medians, with quartiles in brackets.\n\n"
            "| What | vecmond | Beside it | Target | Met |\n| --- | --- | --- | --- | --- |")
