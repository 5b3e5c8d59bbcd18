"""Debian roots that start with nothing installed, in which build.sh runs as on a new machine.

They share with the host only what makes a job quicker and cannot make it pass: apt's downloads,
ccache's objects, clang-tidy's passes and the guests' images."""

import os
import shutil
from pathlib import Path

import debian_images
from cache import CACHE, cached, run
from harness import SOURCE

ENTER = Path(__file__).parent / "inside/enter.sh"
# Whatever a command starts ends with it. Bash stays as PID 1, to reap.
NAMESPACES = ("setpriv", "--pdeathsig=KILL", "unshare", "-pf", "--mount-proc", "--kill-child",
              "bash", "-c", '"$@"; exit', "init")
SHARED_CACHES = ("clang-tidy-passed", "tests")


def unpack(folder, suite):
    folder.mkdir(exist_ok=True)
    run("tar", "-xpf", debian_images.minimal_root(suite) / "root.tar", "-C", folder)
    (folder / "etc/dpkg/dpkg.cfg.d/quick").write_text(
        "force-unsafe-io\npath-exclude=/usr/share/doc/*\npath-exclude=/usr/share/locale/*\n")


class Root:
    """An unpacked root. Commands start in `checkout`."""

    def __init__(self, folder, suite):
        self.folder = folder
        self.suite = suite
        self.checkout = folder / "root/vecmond"

    def clone(self):
        """Gives it the last commit."""
        run("git", "-c", "safe.directory=*", "clone", "--no-hardlinks", SOURCE, self.checkout)

    def copy_work_tree(self):
        """Gives it the files as they are now, and nothing that was built."""
        shutil.rmtree(self.checkout, ignore_errors=True)
        names = run("git", "-c", "safe.directory=*", "ls-files", "-z", "--cached", "--others",
                    "--exclude-standard", cwd=SOURCE)
        present = [name for name in names.split("\0") if (SOURCE / name).is_file()]
        run("cpio", "-pdm0", self.checkout, input="\0".join(present), cwd=SOURCE)

    def command(self, *words):
        """What to run, in a mount namespace of its own, to run a command inside."""
        folders = {CACHE / "archives" / self.suite: "/var/cache/apt/archives",
                   Path(run("ccache", "--get-config", "cache_dir").strip()): "/root/.cache/ccache",
                   **{CACHE / name: f"/root/.cache/vecmond/{name}" for name in SHARED_CACHES}}
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        # .ci/run looks for them beside the checkout.
        if facts := os.environ.get("VECMOND_EVENT_FACTS"):
            folders[facts] = "/root/shared/facts"
            words = ("VECMOND_EVENT_FACTS=/root/shared/facts", *words)
        return [ENTER, self.folder, *(f"{ours}:{its}" for ours, its in folders.items()), "--",
                *words]


@cached
def kept(folder, suite):
    """A root that keeps what build.sh installs in it from one run to the next."""
    unpack(folder, suite)
