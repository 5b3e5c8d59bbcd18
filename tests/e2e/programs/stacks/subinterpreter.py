"""Makes a second interpreter, and computes NaNs in the first or in that one."""

import ctypes
import sys

try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters

second = interpreters.create()
if sys.argv[2] == "first":
    ctypes.CDLL(sys.argv[1]).compute(None)  # first
else:
    interpreters.run_string(second, "x = float('nan')\n\nwhile True: x = x * x * x * x + x / x")
