"""Measures vecmond beside its peers, and prints a Markdown table. It takes about 50 minutes, and
needs root and a quiet machine: ./build.sh bench [--quick] [ROW]..."""

import argparse

import advice
import answers
import detection
import fleet
import flops
import footprint
import interference
import jobs
import profiling
import report
import series
import stacks
import stat_cost

ROWS = {measure.__name__: measure for measure in [
    interference.busy, interference.sick, interference.gaps, footprint.idle,
    interference.switches, footprint.scrape, footprint.fresh, footprint.memory, footprint.scale,
    answers.answers, jobs.jobs,
    stat_cost.stat, stat_cost.origin, advice.advice, profiling.profiles,
    detection.detect, stacks.explain, flops.flops]}


def main():
    parser = argparse.ArgumentParser(
        prog="./build.sh bench", description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="rows:\n" + "\n".join(f"  {name:10}{each.__doc__}" for name, each in ROWS.items()))
    parser.add_argument("rows", nargs="*", metavar="ROW", help="all of them by default")
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--quick", action="store_true", help="one round each: no figure to trust")
    amount.add_argument("--times", type=int, default=1, metavar="N",
                        help="N times the rounds, for a noisy machine")
    parser.add_argument("--series", action="store_true",
                        help="print the table of series and bytes instead")
    parser.add_argument("--fleet", action="store_true",
                        help="print the table of `job` and `jobs` on a made-up fleet instead")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row {', '.join(unknown)}; there are {', '.join(ROWS)}")

    def rounds(usual):
        return 1 if arguments.quick else usual * max(1, arguments.times)

    def lines():
        yield report.heading()
        for name in arguments.rows or ROWS:
            yield from ROWS[name](rounds)

    table = series.table if arguments.series else fleet.table if arguments.fleet else lines
    for line in table():
        print(line, flush=True)


if __name__ == "__main__":
    main()
