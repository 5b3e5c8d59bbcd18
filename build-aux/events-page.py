#!/usr/bin/python3
"""Prints docs/events.md from the built-in tables: events-page.py PATH-OF-VECMOND"""

import json
import subprocess
import sys
from typing import Any

Listing = dict[str, Any]

INTRODUCTION = """\
# Events by microarchitecture

What vecmond counts on each CPU, from the tables in `config/events/`. Every CPU with a PMU also has
`cycles`, `instructions` and `precise-cycles`. An event `x-y` is the metric `vecmond_x_y_total`.
`vecmond list --microarch NAME --json` gives the encodings, and [counters.md](counters.md) explains
units, quality and groups.

**None of these tables has run on real hardware.** `vecmond doctor` checks yours.

This page is generated: `build-aux/events-page.py build/vecmond >docs/events.md`."""


def vecmond_list(*arguments: str) -> Listing:
    command = [sys.argv[1], "list", "--json", "--config", "/dev/null",
               "--set", "counters.table_directory=/nonexistent", *arguments]
    listing: Listing = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return listing


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    print()
    for row in [heading, ["---"] * len(heading), *rows]:
        print("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |")


def table_events(listing: Listing, pmu: str) -> list[Listing]:
    return [event for event in listing["events"]
            if event["pmu"] == pmu and event["terms"][0]["type"] == "raw"]


def event_row(event: Listing) -> list[str]:
    split = f" {event['precision']} {event['width']}" if "precision" in event else ""
    terms = [(f"{term['weight']} x " if term["weight"] != 1 else "") + f"`{term['config']}`"
             for term in event["terms"]]
    groups = dict.fromkeys(term["group"] for term in event["terms"])
    return [f"`{event['name']}`{split}" + (" (opt-in)" if event["opt_in"] else ""),
            event["unit"], event["quality"], ", ".join(groups), " + ".join(terms)]


def print_names(listings: list[Listing]) -> None:
    events = {event["name"]: event for listing in listings for event in listing["events"]}
    print("\n## Names")
    print_table(["Event", "Alias", "Meaning"],
                [[f"`{name}`", f"`{event['alias']}`" if event["alias"] else "", event["help"]]
                 for name, event in sorted(events.items())])


def print_microarchs(listings: list[Listing]) -> None:
    print("\n## Microarchitectures")
    print_table(["Name", "PMU", "Table", "General counters", "Peak FP64 / FP32 per core cycle"],
                [[listing["microarch"], pmu["name"],
                  f"[{pmu['table']}](#{pmu['table'].replace('.', '')})", str(pmu["counters"]),
                  f"{pmu['peak_f64']} / {pmu['peak_f32']}" if pmu["peak_f64"] else "unknown"]
                 for listing in listings for pmu in listing["pmus"]])


def print_tables(listings: list[Listing]) -> None:
    tables = {pmu["table"]: (listing, pmu["name"])
              for listing in listings for pmu in listing["pmus"]}
    for table, (listing, pmu) in sorted(tables.items()):
        print(f"\n## {table}")
        print_table(["Event", "Unit", "Quality", "Groups", "Raw events"],
                    [event_row(event) for event in table_events(listing, pmu)])
        missing = [f"`{event['name']}`" for event in listing["missing"] if event["pmu"] == pmu]
        if missing:
            print(f"\nNo counter for {', '.join(missing)}.")


def main() -> None:
    listings = [vecmond_list("--microarch", name)
                for name in vecmond_list("--microarchs")["microarchs"]]
    print(INTRODUCTION)
    print_names(listings)
    print_microarchs(listings)
    print_tables(listings)


if __name__ == "__main__":
    main()
