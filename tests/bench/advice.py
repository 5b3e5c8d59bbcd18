"""Follows the first advice for each program, and sets the gain in CPU time beside the likely one.

It also runs alone: advice.py [PROGRAM]..."""

import shutil
import sys
from dataclasses import dataclass

from advice_owners import Installed, Julia, cpu_time
from advice_programs import HELD_OUT, PROGRAMS
from corpus import ONE_THREAD
from report import row
from speed_programs import stat_report
from subjects import fresh_sandbox, interleaved

WORTHWHILE, CLOSE = 1.15, 1.5


def promises(sandbox, command, env):
    # A run that the fix has made very short would not replace the report of the one before.
    (sandbox.folder / "report.json").unlink(missing_ok=True)
    report = stat_report(sandbox, *command, env={**ONE_THREAD, **env})
    return [each for each in report["opportunities"] if each["gain_likely"] > 1], report


@dataclass
class Outcome:
    name: str
    first: dict  # The first opportunity, whether it promises anything or not.
    gain: float
    repeated: bool

    @property
    def likely(self):
        return self.first.get("gain_likely", 1)

    def __str__(self):
        cells = [self.name + " (held out)" * (self.name in HELD_OUT),
                 self.first.get("reason", "none"), self.first.get("bound") or "",
                 f"{self.likely:.2f}", f"{self.first.get('gain_at_most', 1):.2f}",
                 f"{self.gain:.2f}" + ", and it is advised again" * self.repeated]
        return f"| {' | '.join(cells)} |"


def follow(name, rounds):
    program = PROGRAMS[name]
    with fresh_sandbox() as sandbox:
        ways = {"before": program.before(sandbox)}
        promised, report = promises(sandbox, *ways["before"])
        found = next(iter(promised), None)
        ways["after"] = program.after(sandbox, found)
        times = {way: [] for way in ways}
        for way in interleaved(ways, rounds):
            times[way].append(cpu_time(sandbox, *ways[way]))
        again = promises(sandbox, *ways["after"])[0] if found else []
    return Outcome(name, next(iter(report["opportunities"]), {}),
                   min(times["before"]) / min(times["after"]),
                   any(each["advice"] == found["advice"] and each["function"] == found["function"]
                       for each in again))


def summary(outcomes):
    advised = [each for each in outcomes if each.likely > 1]
    others = [each for each in outcomes if each.likely == 1]
    paid = sum(each.gain >= WORTHWHILE for each in advised)
    close = sum(1 / CLOSE <= each.gain / each.likely <= CLOSE for each in advised)
    repeated = sum(each.repeated for each in advised)
    rightly = sum(each.gain < WORTHWHILE for each in others)
    yield row("First advice that gained 15% or more", "90%", f"{paid} of {len(advised)}",
              met=paid >= 0.9 * len(advised))
    yield row("Likely gains within a factor of 1.5", "80%", f"{close} of {len(advised)}",
              met=close >= 0.8 * len(advised))
    yield row("Advice given again after its fix", "0", str(repeated), met=repeated == 0)
    yield row("Programs promised nothing that flags did not help either", "8",
              f"{rightly} of {len(others)}", met=rightly >= 8)


def is_available(program):
    if isinstance(program, Julia):
        return shutil.which("micromamba")
    return not isinstance(program, Installed) or shutil.which(program.command[0])


def available():
    return [name for name, program in PROGRAMS.items() if is_available(program)]


def advice(rounds):
    """the real gain in CPU time from following the first advice, beside the likely one"""
    yield from summary([follow(name, rounds(2)) for name in available()])


def main():
    outcomes = []
    print("| Program | Reason | Bound | `gain_likely` | `gain_at_most` | Gain |\n"
          + "| --- " * 6 + "|")
    for name in sys.argv[1:] or available():
        outcomes.append(follow(name, 1 if sys.argv[1:] else 2))
        print(outcomes[-1], flush=True)
    print("", *summary(outcomes), "", "Held out:",
          *summary([each for each in outcomes if each.name in HELD_OUT]), sep="\n")


if __name__ == "__main__":
    main()
