"""The shipped event tables, as `vecmond list` shows them."""

import csv
import functools
import itertools
import json
import os
import re
import subprocess

import pytest

from harness import PYTHON, SCRIPTED, SOURCE, VECMOND
from scripted_host import MODELS, Model, ScriptedHost

FACTS = os.environ.get("VECMOND_EVENT_FACTS")
INVERT, CMASK_SHIFT = 1 << 23, 24


def run_list(*arguments, program=VECMOND, env=None):
    return subprocess.run([program, "list", "--config", "/dev/null", "--set",
                           "counters.table_directory=/nonexistent", *map(str, arguments)],
                          capture_output=True, text=True, env=env)


@functools.cache
def listings():
    return {name: json.loads(run_list("--json", "--microarch", name).stdout)
            for name in run_list("--microarchs").stdout.split()}


def each_pmu():
    """Yields the microarchitecture, the PMU's record, and the events that its table defines."""
    for name, listing in listings().items():
        for pmu in listing["pmus"]:
            yield name, pmu, [event for event in listing["events"] if event["pmu"] == pmu["name"]
                              and event["terms"][0]["type"] == "raw"]


@functools.cache
def facts(name):
    if not FACTS:
        pytest.skip("VECMOND_EVENT_FACTS names no folder of vendors' encodings")
    with open(os.path.join(FACTS, name)) as file:
        return list(csv.DictReader(file, delimiter="\t"))


@functools.cache
def oracle():
    return {(row["microarch"], row["pmu"], row["event"]): row for row in facts("event-oracle.tsv")}


def oracle_rows(microarch, pmu, native):
    """The rows that a name such as EVENT.A|B:inv:cmask=1 is made of."""
    stem, dot, umasks = native.split(":")[0].partition(".")
    return [oracle()[microarch, pmu, stem + dot + umask] for umask in umasks.split("|")]


def oracle_config(microarch, pmu, native):
    rows = oracle_rows(microarch, pmu, native)
    assert not [row for row in rows if "suspect" in row["note"]], native
    configs = [int(row["config"], 16) for row in rows]
    assert len({config & 0xff for config in configs}) == 1, native
    # In these events of Zen a umask is a number, and the OR of two is a third kind of operation.
    if microarch.startswith("amdzen") and 0xa <= configs[0] & 0xff <= 0xc:
        assert len(rows) == 1, native

    config = functools.reduce(int.__or__, configs)
    for modifier in native.split(":")[1:]:
        config |= INVERT if modifier == "inv" else int(modifier.split("cmask=")[1]) << CMASK_SHIFT
    return config


def test_every_encoding_is_the_oracles():
    checked = 0
    for microarch, pmu, events in each_pmu():
        substitute = [pmu["precise_substitute"]] if "precise_substitute" in pmu else []
        for term in substitute + [term for event in events for term in event["terms"]]:
            expected = oracle_config(microarch, pmu["name"], term["native"])
            assert int(term["config"], 16) == expected, (microarch, term)
            checked += 1
    assert checked > 700


def each_native():
    return {(microarch, term["native"], int(term["config"], 16))
            for microarch, _, events in each_pmu() for event in events for term in event["terms"]}


def test_intel_arithmetic_events_have_a_umask_bit_for_each_width_and_precision():
    """Like the next, it needs no vendor's list."""
    widths = ["SCALAR", "128B_PACKED", "256B_PACKED", "512B_PACKED"]
    bits = {f"FP_ARITH_INST_RETIRED.{width}_{precision}": 2 * row + column
            for row, width in enumerate(widths)
            for column, precision in enumerate(["DOUBLE", "SINGLE"])}
    natives = [native for native in each_native() if native[1] in bits]
    assert len(natives) > 40
    for microarch, name, config in natives:
        assert config == 0x100 << bits[name] | 0xc7, (microarch, name)


@pytest.mark.parametrize("microarch, name, config", [
    ("amdzen3", "fp_ret_sse_avx_ops.add_sub_flops|mult_flops|div_flops|mac_flops", 0x0f03),
    ("amdzen4", "fp_ret_sse_avx_ops.all", 0x1f03),  # With bfloat16.
    ("neoverse-v1", "FP_SCALE_OPS_SPEC", 0x80c0),
    ("neoverse-v1", "FP_FIXED_OPS_SPEC", 0x80c1),
    ("neoverse-n1", "ASE_SPEC", 0x74),
])
def test_main_events_of_other_vendors_have_their_codes(microarch, name, config):
    assert (microarch, name, config) in each_native()


def test_oracle_check_rejects_a_suspect_row():
    with pytest.raises(AssertionError):
        oracle_config("skylakex", "cpu", "FP_ARITH_INST_RETIRED.8_FLOPS")


def test_every_pmu_of_the_oracle_has_a_table():
    assert {(name, pmu["name"]) for name, pmu, _ in each_pmu()} == {key[:2] for key in oracle()}


def lanes(microarch, event, native):
    """How many FLOPs one count stands for, going by the vendor's name alone."""
    if match := re.fullmatch(r"PM_(\d)FLOP_CMPL", native):
        return int(match[1])
    if native == "FP_SCALE_OPS_SPEC":
        return 2 if microarch == "neoverse-v1" else 1
    match = re.search(r"(PACKED|SCALAR)_(DOUBLE|SINGLE|HALF)$", native)
    if not match:
        return 1  # The CPU counts lanes itself.
    element = {"DOUBLE": 64, "SINGLE": 32, "HALF": 16}[match[2]]
    assert event["precision"] == f"f{element}", native
    if match[1] == "SCALAR":
        assert event["width"] == "scalar", native
        return 2 if "COMPLEX" in native else 1
    bits = re.search("128|256|512|$", native)[0] or "128"
    assert event["width"] == bits, native
    return int(bits) // element


def test_every_weight_is_vector_bits_over_element_bits():
    for microarch, _, events in each_pmu():
        for event in events:
            for term in event["terms"]:
                flops = event["name"] == "flops"
                expected = lanes(microarch, event, term["native"]) if flops else 1
                assert term["weight"] == expected, (microarch, term)


def test_weight_check_knows_packed_singles_from_doubles():
    event = {"precision": "f32", "width": "256"}
    assert lanes("skylake", event, "FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE") == 8


def test_no_flop_is_in_two_series():
    for microarch, _, events in each_pmu():
        configs = [int(term["config"], 16)
                   for event in events if event["name"] == "flops" for term in event["terms"]]
        # K10's umask 0x40 only changes the unit.
        umask = 0xbf00 if microarch == "amdk10" else 0xff00
        x86 = not microarch.startswith(("neoverse", "power"))
        for a, b in itertools.combinations(configs, 2):
            assert a != b and not (x86 and a & 0xff == b & 0xff and a & b & umask), microarch


def placements(text, counters):
    """The sets of counters that an event can take, from the oracle's way to write them."""
    if text == "any":
        return [{number} for number in range(counters)]
    if text.startswith("pair:"):
        return [{int(first), int(first) + 1} for first in text[5:].split(",")]
    numbers = [int(number) - ("PMC" in text) for number in re.findall(r"\d+", text)]
    return [{number} for number in (range(numbers[0], numbers[1] + 1) if "-" in text else numbers)]


def fits(needs, taken=frozenset()):
    return not needs or any(not place & taken and fits(needs[1:], taken | place)
                            for place in needs[0])


def test_every_group_fits_its_counters_beside_the_nmi_watchdog():
    for microarch, pmu, events in each_pmu():
        anywhere = placements("any", pmu["counters"])
        cycles = placements("0-2", 0) if microarch == "amdbulldozer" else anywhere
        groups = {pmu["first_group"]: {}}
        for term in (term for event in events for term in event["terms"]):
            row = oracle_rows(microarch, pmu["name"], term["native"])[0]
            need = placements(row["counters"], pmu["counters"])
            assert len(need[0]) == term["counters"], (microarch, term)
            assert max(max(place) for place in need) < pmu["counters"], (microarch, term)
            groups.setdefault(term["group"], {})[term["config"]] = need

        # The watchdog is a cycles event. Only AMD has no fixed counter for that, and only AMD
        # and Arm none for instructions.
        if microarch.startswith("amd"):
            groups[pmu["first_group"]]["cycles"] = cycles
        if microarch.startswith("amd") or pmu["name"] == "armv8_pmuv3":
            groups[pmu["first_group"]]["instructions"] = anywhere
        for name, needs in groups.items():
            assert fits(sorted([*needs.values(), cycles], key=len)), (microarch, name)


def ends(text):
    return [0] if text == "*" else [int(number, 16) for number in re.split("[,-]", text)]


def test_every_cpu_id_selects_its_microarchitecture(tmp_path):
    host = ScriptedHost(tmp_path, "no-pmu", cpus=1)
    for row in facts("cpu-ids.tsv"):
        for family, model, stepping in itertools.product(
                ends(row["family"]), ends(row["models"]), ends(row["steppings"])):
            vendor = int(row["vendor"], 16) if row["arch"] == "arm64" else row["vendor"]
            host.set_identity(Model(vendor, family, model, stepping, 0))
            listing = json.loads(run_list("--json", program=SCRIPTED, env=host.env).stdout)
            assert listing["microarch"] == row["microarch"], row


@pytest.mark.parametrize("name, peak", [
    ("Bronze 3104 CPU @ 1.70GHz", 16), ("Silver 4210R CPU @ 2.40GHz", 16),
    ("Gold 5118 CPU @ 2.30GHz", 16), ("Gold 5220 CPU @ 2.20GHz", 16),
    ("W-2104 CPU @ 3.20GHz", 16), ("Gold 5122 CPU @ 3.60GHz", 32),
    ("Gold 5222 CPU @ 3.80GHz", 32), ("Gold 5318H CPU @ 2.50GHz", 32),
    ("Gold 6148 CPU @ 2.40GHz", 32), ("W-3235 CPU @ 3.30GHz", 32), ("CPU @ 2.00GHz", 32)])
def test_peak_of_a_xeon_goes_by_its_avx512_units(tmp_path, name, peak):
    host = ScriptedHost(tmp_path, "no-pmu", cpus=1)
    host.write("proc/cpuinfo", "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n"
               f"model name\t: Intel(R) Xeon(R) {name}\nstepping\t: 7\n")
    [pmu] = json.loads(run_list("--json", program=SCRIPTED, env=host.env).stdout)["pmus"]
    assert (pmu["peak_f64"], pmu["peak_f32"]) == (peak, 2 * peak)


def test_unknown_cpu_gets_generic_events_and_a_reason(tmp_path):
    host = ScriptedHost(tmp_path, "unknown")
    listing = json.loads(run_list("--json", program=SCRIPTED, env=host.env).stdout)
    assert listing["microarch"] == "unknown" and "model 0x50" in listing["note"]
    assert [event["name"] for event in listing["events"]] == [
        "cycles", "instructions", "precise-cycles"]


def test_other_arm_cores_get_the_generic_table(tmp_path):
    host = ScriptedHost(tmp_path, "neoverse-v1")
    host.set_identity(MODELS["neoverse-v1"]._replace(model=0xd08))
    assert "armv8-generic" in run_list(program=SCRIPTED, env=host.env).stdout


def test_missing_counter_points_to_the_sampled_class():
    text = run_list("--microarch", "SapphireRapids").stdout
    assert re.search(r"no counter for:\n  vec-adds \(add\) +see the sampled class fp_add", text)


def test_unknown_microarchitecture_is_bad_usage():
    result = run_list("--microarch", "zen9")
    assert result.returncode == 2 and '"zen9"' in result.stderr and "--microarchs" in result.stderr


@pytest.mark.parametrize("text, message", [
    ("model a GenuineIntel 0x6 *\n\ncounters many\n", "mine.events:3: the number of counters"),
    ("model a GenuineIntel 0x6 *".encode("utf-16").decode("latin-1"), "mine.events:1: .* UTF-16"),
    ("#" * 70000, "mine.events: .* at most 64 KiB"),
], ids=["malformed", "utf-16", "too-large"])
@pytest.mark.parametrize("command", [["list"], ["check"], ["--listen", "127.0.0.1:0"]], ids=str)
def test_bad_override_is_refused_with_file_and_line(sandbox, tmp_path, command, text, message):
    (tmp_path / "mine.events").write_text(text, encoding="latin-1")
    result = sandbox.run(VECMOND, *command, "--config", "/dev/null",
                         "--set", f"counters.table_directory={tmp_path}")
    assert result.returncode == 2 and re.search(message, result.stderr), result.stderr


def test_example_table_of_the_manual_loads(tmp_path):
    manual = (SOURCE / "docs/counters.md").read_text()
    (tmp_path / "mine.events").write_text(re.search(r"```\n(model .*?)```", manual, re.S)[1])
    result = run_list("--microarch", "mylake", "--set", f"counters.table_directory={tmp_path}")
    assert result.returncode == 0 and "8*FP_ARITH" in result.stdout, result.stderr


def test_events_page_is_current():
    page = subprocess.run([PYTHON, SOURCE / "build-aux/events-page.py", VECMOND], check=True,
                          capture_output=True, text=True).stdout
    assert (SOURCE / "docs/events.md").read_text() == page, "its head says how to regenerate it"
