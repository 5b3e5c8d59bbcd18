#!/usr/bin/python3
"""Checks the #include lines of C files against a table of what each folder may include.

Usage, from the top of the source tree: lint-includes.py TABLE FILE...
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/vecmond"
Rows = dict[str, list[str]]


def read_table(table: str) -> Rows:
    rows: Rows = {}
    text = re.sub(r"#.*", "", Path(table).read_text())
    for row in re.split(r"\n(?=\S)", text.strip()):
        folder, _, rest = row.partition(":")
        if folder in rows:
            sys.exit(f"{table}: {folder} has two rows")
        for name in rest.split():
            if (os.path.dirname(name) if name.endswith(".h") else name) not in rows:
                sys.exit(f"{table}: {folder} names {name}, which is not of a row above it")
        rows[folder] = rest.split()
    return rows


def included(path: str) -> Iterator[tuple[int, str]]:
    """The source tree's files that a file includes, however it spells them."""
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*["<](.+?)[">]', line):
            places = [os.path.normpath(os.path.join(folder, match[1]))
                      for folder in (os.path.dirname(path), "include", ".")]
            if header := next(filter(os.path.isfile, places), None):
                yield number, header


def faults(path: str, table: str, rows: Rows) -> Iterator[str]:
    folder = os.path.dirname(path)
    if folder not in rows:
        yield f"{path}: {folder} has no row in {table}"
        return
    allowed = {folder, PUBLIC, *rows[folder]}
    for number, header in included(path):
        if not {header, os.path.dirname(header)} & allowed:
            yield f"{path}:{number}: {table} does not let {folder} include {header}"


def main() -> None:
    table, *paths = sys.argv[1:]
    rows = read_table(table)
    found = [fault for path in map(os.path.relpath, paths) if not path.startswith("tests/")
             for fault in faults(path, table, rows)]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
