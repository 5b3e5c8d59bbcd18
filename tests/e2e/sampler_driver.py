"""Talks to tests/drivers/sampler_driver.c, which runs the sampler without the daemon."""

import json
import os
import subprocess
from collections import Counter

from harness import BUILD, wait_for

FAST = ("sampler.rate=997", "sampler.burst_rate=997", "sampler.budget=50%")
CPUS = sorted(os.sched_getaffinity(0))
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


class Report(dict):
    def of(self, *commands):
        """Sums for the processes with these names, or for all. What never happened is 0."""
        sums = Counter()
        for name, each in self["commands"].items():
            if name in commands or not commands:
                for key, value in each.items():
                    sums.update(value if isinstance(value, dict) else {key: value})
        return sums

    def total(self, name):
        return sum(cpu[name] for cpu in self["cpus"].values())


class Driver:
    def __init__(self, sandbox, *arguments, prefix=(), program=BUILD / "tests/sampler-driver",
                 **options):
        self.process = sandbox.start(*prefix, program, *arguments, stdin=subprocess.PIPE,
                                     stdout=subprocess.PIPE, errors="replace", **options)
        self.first = self.report()

    def report(self, setting=""):
        print(setting, file=self.process.stdin, flush=True)
        return Report(json.loads(self.process.stdout.readline()))

    def until(self, condition):
        return wait_for(lambda: condition(report := self.report()) and report, "the samples")

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(60) == 0
