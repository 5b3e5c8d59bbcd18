"""`vecmond stat` estimates operations where nothing counts them, with and without privileges."""

import json
import os
import re
import shutil
import subprocess
import tempfile

import pytest

from harness import AHEAD_OF_OTHERS, VECMOND, Sandbox, wait_for
from sampler_driver import NOBODY
from test_stat_baseline import BLEND

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="replay needs x86-64")

PASSES, VALUES = 3_000_000, 2000


@pytest.fixture
def shared():
    with tempfile.TemporaryDirectory() as folder, Sandbox(folder) as sandbox:
        os.chown(folder, 65534, 65534)
        shutil.copy(VECMOND, folder)
        subprocess.run(["gcc", "-g", "-O1", "-o", f"{folder}/blend", BLEND], check=True)
        yield sandbox


@pytest.mark.parametrize("user, backend", [((), "bpf"), (NOBODY, "ptrace")], ids=["root", "nobody"])
def test_additions_and_multiplications_are_those_of_the_source(shared, user, backend):
    def run():
        # Through ptrace, a try is spoilt if other work takes the CPU meanwhile.
        result = shared.run(*AHEAD_OF_OTHERS, *user, "./vecmond", "stat", "-e",
                            "add,multiply,divide,flops", "--save", "report.json", "--", "./blend",
                            PASSES)
        report = json.loads((shared.folder / "report.json").read_text())
        return report["events"][0]["value"] is not None and (result.stderr, report)

    text, report = wait_for(run, "a run that is covered")
    events = {each["name"]: each for each in report["events"]}
    if events["vec-adds"]["source"] == "counted":
        pytest.skip("this host has a PMU")
    assert report["backend"] == backend and events["vec-divs"]["value"] == 0
    for name, per_value in ("vec-adds", 1), ("vec-muls", 1), ("flops", 2):
        event = events[name]
        assert (event["source"], event["raw"]) == ("estimated", None) and event["coverage"] > 0.9
        # An estimate may never be further off than this without saying that it is not covered.
        assert event["value"] == pytest.approx(per_value * PASSES * VALUES, rel=0.25), text
        assert re.search(rf"\d,000  {name} +\(estimated from \d+%, ±\d+%\)\n", text), text
    assert report["operations"]["flops"] == pytest.approx(events["flops"]["value"])
    assert re.search(r"\nArithmetic: [\d.]+ [MG]FLOP/s per busy core.* \(estimated from", text)
