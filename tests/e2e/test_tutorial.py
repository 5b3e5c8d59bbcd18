"""The tutorial and the README's first result work as they are written."""

import subprocess

import tutorial
from harness import BUILD, SOURCE, Sandbox, only_loopback, wait_for


class Terminal:
    """Keeps what `cd` and `export` have done, as one shell would."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.settings = ['sudo() { "$@"; }']
        self.env = {"STATE_DIRECTORY": str(sandbox.folder / "state")}

    def type(self, command):
        script = "\n".join(["exec 2>&1", *self.settings, command])
        if command.startswith(("cd ", "export ")):
            self.settings.append(command)
        elif tutorial.KEEPS_RUNNING in command:
            self.sandbox.start("bash", "-ec", script, env=self.env, stdout=subprocess.DEVNULL)
        elif command.startswith(tutorial.REPEATED):
            wait_for(lambda: not tutorial.missing(command, self.run(script).stdout), command,
                     step=0.5)
        else:
            done = self.run(script)
            assert (done.returncode, tutorial.missing(command, done.stdout)) == (0, []), done.stdout

    def run(self, script):
        return self.sandbox.run("bash", "-ec", script, env=self.env, timeout=600)


def test_every_step_of_the_tutorial_works(tmp_path):
    commands = tutorial.commands(tutorial.TUTORIAL, skipped=tutorial.FOR_THE_PACKAGE)
    assert all(any(part in command for command in commands) for part in tutorial.EXPECTED)
    for name, folder in ("build", BUILD), ("docs", SOURCE / "docs"), ("packaging",
                                                                      SOURCE / "packaging"):
        (tmp_path / name).symlink_to(folder)
    with only_loopback(), Sandbox(tmp_path) as sandbox:
        terminal = Terminal(sandbox)
        for command in commands:
            if command != "./build.sh":  # It has run, and needs the network.
                terminal.type(command)


def test_the_readmes_first_command_gives_a_result(sandbox):
    [command] = tutorial.commands(SOURCE / "README.md")
    done = sandbox.run("bash", "-ec", f"cd '{SOURCE}'; {command} 2>&1", timeout=600)
    assert (done.returncode, tutorial.missing("--save before.json", done.stdout)) == (0, []), \
        done.stdout
