"""The commands of a page of the manual, and what each of the tutorial's must print."""

import platform
import re

from harness import SOURCE

TUTORIAL = SOURCE / "docs/tutorial.md"
KEEPS_RUNNING = "# leave it running"
ESTIMATES = platform.machine() == "x86_64"
FLOP_RATE = r"Arithmetic: [\d.]+ .FLOP/s"

# By a part of the command. Figures differ from one CPU to the next, so none is named.
EXPECTED = {
    "--save before.json": [r"The middle is at [\d.]+ degrees", r"vector code +relax \(heat.c:\d+\)",
                           "no fault found", r"(?s)scalar.*-O3", *[FLOP_RATE] * ESTIMATES],
    "--baseline before.json": [r"The middle is at [\d.]+ degrees", r"CPU time .* -\d+%"],
    "--origin": ["nan degrees", "critical nan", r"Origin +overflow .* in relax \(heat.c:\d+\)"],
    "vecmond top": [r"heat .*SICK .* nan"],
    "promtool query": [r'alertname="VecmondNaN".*alertstate="firing"'],
}
# A reader runs these again if the daemon or Prometheus has not got that far.
REPEATED = "vecmond top", "promtool query"
# The titles of the sections that only some readers follow.
FOR_A_CHECKOUT = "From a checkout", "Start the daemon"
FOR_THE_PACKAGE = ("With the package",)


def commands(page, skipped=()):
    """The lines that start with a prompt, in blocks that show a terminal."""
    sections = re.split(r"^#+ ", page.read_text(), flags=re.M)
    text = "".join(each for each in sections if each.partition("\n")[0] not in skipped)
    blocks = re.findall(r"^```console\n(.*?)^```", text, re.M | re.S)
    return [line[2:] for block in blocks for line in block.splitlines() if line.startswith("$ ")]


def expected(command):
    return [pattern for part, patterns in EXPECTED.items() if part in command
            for pattern in patterns]


def missing(command, output):
    """The patterns that this command's output should have, and lacks."""
    return [pattern for pattern in expected(command) if not re.search(pattern, output)]
