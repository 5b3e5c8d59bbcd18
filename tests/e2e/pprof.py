"""Reads a pprof profile, and holds it to the rules of the programs that scrape them."""

import re
import time
from collections import defaultdict, namedtuple

Sample = namedtuple("Sample", "functions count seconds labels")


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def packed(data):
    values, at = [], 0
    while at < len(data):
        value, at = varint(data, at)
        values.append(value)
    return values


def message(data):
    """The values of each field, as numbers or bytes."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        assert tag & 7 in (0, 2)
        if tag & 7:
            value, at = data[at:at + value], at + value
        fields[tag >> 3].append(value)
    assert at == len(data)
    return fields


def one(fields, number):
    return fields[number][-1] if fields[number] else 0


class Profile:
    def __init__(self, data):
        self.size = len(data)
        top = message(data)
        self.strings = [each.decode() for each in top[6]]
        self.mappings, self.locations, self.functions = (
            [message(each) for each in top[number]] for number in (3, 4, 5))
        self.types = [self.pair(each) for each in top[1]]
        self.period_type, self.period = self.pair(one(top, 11)), one(top, 12)
        self.start, self.duration = one(top, 9) / 1e9, one(top, 10) / 1e9
        names = {one(each, 1): self.strings[one(each, 2)] for each in self.functions}
        called = {one(each, 1): names[one(message(one(each, 4)), 1)] for each in self.locations}
        self.samples = []
        for each in map(message, top[2]):
            count, nanoseconds = packed(one(each, 2))
            self.samples.append(Sample([called[place] for place in packed(one(each, 1))], count,
                                       nanoseconds / 1e9, dict(map(self.pair, each[3]))))
        self.check_for_parca()
        self.check_for_pyroscope()

    def pair(self, data):
        fields = message(data)
        assert set(fields) == {1, 2}, "Pyroscope drops a label that is a number"
        return self.strings[one(fields, 1)], self.strings[one(fields, 2)]

    def check_for_parca(self):
        assert self.strings[0] == "" and self.duration > 0
        assert self.types == [("samples", "count"), ("cpu", "nanoseconds")]
        assert self.period_type == ("cpu", "nanoseconds") and self.period > 0
        for table in self.mappings, self.locations, self.functions:
            assert [one(each, 1) for each in table] == list(range(1, len(table) + 1))
        assert all(one(each, 2) <= len(self.mappings) for each in self.locations)
        assert all(one(each, 7) and not one(each, 2) for each in self.mappings)
        assert all(one(each, 3) < 1 << 32 for each in self.locations), "an absolute address"

    def check_for_pyroscope(self):
        assert self.size <= 4 << 20 and len(self.samples) <= 16000
        assert time.time() - 3600 < self.start <= time.time()
        assert not any("-" in name for name, _ in self.types)
        for sample in self.samples:
            assert set(sample.labels) == {"workload", "class", "width"}
            assert all(re.fullmatch(r".{1,2048}", value) for value in sample.labels.values())
            assert sample.functions and all(sample.functions)

    def seconds(self, function=None, **labels):
        """Of the samples that have these labels, and this function anywhere in their stack."""
        return sum(each.seconds for each in self.samples
                   if labels.items() <= each.labels.items()
                   and (function is None or function in each.functions))
