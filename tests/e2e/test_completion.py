"""Bash completion, driven as readline drives it."""

import os
import re
import subprocess

from harness import BUILD, SOURCE, VECMOND

DRIVER = """
    . /usr/share/bash-completion/bash_completion
    . "$0"
    COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
    _vecmond
    printf '%s\\n' "${COMPREPLY[@]}"
"""


def complete(line, cwd=None):
    words = [word for word in re.split(r" |(=)", line) if word] + [""] * line.endswith(" ")
    done = subprocess.run(["bash", "-c", DRIVER, SOURCE / "packaging/vecmond.bash", line, *words],
                          capture_output=True, text=True, check=True, cwd=cwd,
                          env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})
    return set(done.stdout.split())


def test_commands_are_offered_first():
    assert complete("vecmond ") == {"check", "doctor", "job", "jobs", "list", "stat", "top"}


def test_each_command_has_its_own_options():
    assert {"--config", "--listen", "--set"} <= complete("vecmond --")
    assert complete("vecmond stat --fa") == {"--fail-on"}
    assert complete("vecmond jobs --pro") == complete("vecmond job --pro") == {"--prometheus"}
    assert complete("vecmond list --fa") == set()
    assert complete("vecmond list --mi") == {"--microarch", "--microarchs"}


def test_values_follow_a_space_or_an_equals_sign():
    assert complete("vecmond stat --fail-on w") == {"warning"}
    assert complete("vecmond stat --fail-on=c") == {"critical"}


def test_settings_are_offered_with_their_sections():
    assert complete("vecmond --set counters.int") == {"counters.interval="}
    assert {"http.listen=", "sampler.backend="} <= complete("vecmond --set ")


def test_files_are_offered_for_a_configuration():
    assert complete("vecmond check --config vecmond.c", SOURCE / "config") == {"vecmond.conf"}


def test_every_offered_microarchitecture_can_be_listed():
    names = complete("vecmond list --microarch ")
    assert {"skylakex", "amdzen3"} <= names
    for name in names:
        subprocess.run([VECMOND, "list", "--microarch", name], check=True, capture_output=True)


def test_events_are_offered():
    assert {"cycles", "cpu-cycles"} <= complete("vecmond stat -e c")
    assert "cpu" not in complete("vecmond stat -e c")


def test_the_wrapped_command_is_completed_as_itself():
    assert "sha256sum" in complete("vecmond stat --duration=5s -- sha256s")
