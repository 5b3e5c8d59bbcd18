"""`vecmond check`, and that the daemon agrees with it."""

import pytest

from harness import SOURCE, VECMOND


def check(sandbox, text, *arguments):
    (sandbox.folder / "v.conf").write_bytes(text.encode())
    return sandbox.run(VECMOND, "check", "--config", "v.conf", *arguments)


def test_shipped_file_changes_nothing_and_the_output_loads_again(sandbox):
    defaults = check(sandbox, "").stdout
    assert "interval = 1s\n" in defaults
    assert check(sandbox, (SOURCE / "config/vecmond.conf").read_text()).stdout == defaults
    assert check(sandbox, defaults).stdout == defaults


def test_listen_options_replace_the_list_of_the_file(sandbox):
    result = check(sandbox, "[http]\nlisten = :1\n", "--listen", ":2", "--web.listen-address=:3")
    assert "listen = :2, :3\n" in result.stdout


@pytest.mark.parametrize("text, message", [
    ("\ufeff[Counters]\r\n  intervl: 1 s\r\n",
     'v.conf:2: unknown key "intervl" in [counters]; the nearest is "interval"'),
    ("#" * 2**20 + "\n", "v.conf: larger than 1 MiB"),
    ("[counters]\nevents = no-such-event\n", "no-such-event"),
    ("[http]\npassword_file = absent\n", "password_file"),
], ids=["misspelt", "too-large", "event", "password-file"])
def test_check_and_the_daemon_refuse_the_same_with_status_2(sandbox, text, message):
    checked = check(sandbox, text)
    started = sandbox.run(VECMOND, "--config", "v.conf", "--listen", "127.0.0.1:0")
    assert (checked.returncode, started.returncode, checked.stdout) == (2, 2, "")
    assert message in checked.stderr and message in started.stderr


def test_file_as_an_operand_is_not_silently_ignored(sandbox):
    result = check(sandbox, "", "other.conf")
    assert result.returncode == 2 and "--config other.conf" in result.stderr
