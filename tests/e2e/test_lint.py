"""The rule on what each folder may include."""

import subprocess

import pytest

from harness import PYTHON, SOURCE

TABLE = "include/vecmond:\nlow:\nmiddle: low/open.h # One header.\nhigh: low\n\tmiddle\n"
HEADERS = ("include/vecmond/base.h", "low/open.h", "low/inner.h", "low/nested/deep.h",
           "middle/middle.h", "high/high.h", "tests/fake.h")


def lint(folder, path, line, table=TABLE):
    for name, text in {**dict.fromkeys(HEADERS, ""), "table": table, path: line}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    done = subprocess.run([PYTHON, SOURCE / "build-aux/lint-includes.py", "table", path],
                          cwd=folder, capture_output=True, text=True)
    assert done.returncode == (1 if done.stderr else 0)
    return done.stderr


@pytest.mark.parametrize("path, header", [
    ("low/a.c", "<stdio.h>"), ("low/a.c", "<vecmond/base.h>"), ("low/a.c", '"inner.h"'),
    ("middle/a.c", '"low/open.h"'), ("high/a.c", '"middle/middle.h"'),
    ("tests/a.c", '"high/high.h"')])
def test_allowed_include_passes(tmp_path, path, header):
    assert lint(tmp_path, path, f"#include {header}") == ""


@pytest.mark.parametrize("path, header", [
    ("low/a.c", '"high/high.h"'), ("low/a.c", "<high/high.h>"), ("low/a.c", '"../high/high.h"'),
    ("middle/a.c", '"low/inner.h"'), ("high/a.c", '"low/nested/deep.h"'),
    ("high/a.c", '"tests/fake.h"'), ("include/vecmond/a.h", '"low/open.h"')])
def test_other_include_is_named_with_its_line(tmp_path, path, header):
    assert lint(tmp_path, path, f"\n# include {header}").startswith(f"{path}:2: ")


def test_new_folder_needs_a_row(tmp_path):
    assert "low/nested has no row" in lint(tmp_path, "low/nested/a.c", "")


@pytest.mark.parametrize("table, fault", [
    ("low: high\nhigh: low", "not of a row above"), ("low: high/high.h\nhigh:", "not of a row"),
    ("low:\nhigh: low\nlow: high", "two rows")])
def test_table_cannot_allow_a_circle(tmp_path, table, fault):
    assert fault in lint(tmp_path, "low/a.c", "", table)
