"""stalling_mount.py FOLDER FLAG: mounts a script, `train`, which stalls while FLAG exists."""

import errno
import stat
import sys
import time
from pathlib import Path

import fusepy

FOLDER, FLAG = sys.argv[1:]


class Stalling(fusepy.Operations):
    def getattr(self, path, fh=None):
        while Path(FLAG).exists():
            time.sleep(0.05)
        if path == "/":
            return {"st_mode": stat.S_IFDIR | 0o755}
        if path == "/train":
            return {"st_mode": stat.S_IFREG | 0o644, "st_size": len(self.text)}
        raise fusepy.FuseOSError(errno.ENOENT)

    def read(self, path, size, offset, fh):
        return self.text[offset:offset + size]

    text = (b"import numpy, sys\nx = numpy.full(9999, numpy.nan)\nprint(flush=True)\n"
            b"sys.stdin.readline()\nwhile True: x *= x\n")


fusepy.FUSE(Stalling(), FOLDER, foreground=True, allow_other=True, attr_timeout=0, entry_timeout=0)
