"""A network that reaches nothing else, for tests that need fixed ports or several addresses."""

import subprocess
from contextlib import contextmanager

from harness import libc

CLONE_NEWNET = 0x40000000


@contextmanager
def private_network(*addresses):
    """Moves this thread, and so all that it starts, to a network namespace whose only device is
    loopback. That gets these addresses too."""
    with open("/proc/thread-self/ns/net", "rb") as outside:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            for address in addresses:
                subprocess.run(["ip", "address", "add", address, "dev", "lo"], check=True)
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0
