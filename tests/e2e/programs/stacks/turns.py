"""Calls libraries from one line after another, and prints for each call when it began and ended
and its line. With a second argument it repeats each call until it reads a line."""

import random
import select
import sys
import time

if sys.argv[1] == "torch":
    import torch
    rows, images = torch.rand(400, 400), torch.rand(8, 16, 48, 48)
    convolution, layer = torch.nn.Conv2d(16, 32, 3), torch.nn.TransformerEncoderLayer(400, 4, 512)
    calls = [lambda: rows @ rows,
             lambda: convolution(images),
             lambda: layer(rows[:128, None]),
             lambda: torch.linalg.solve(rows, rows),
             lambda: rows.sort()]
else:
    import numpy as np
    rows = np.random.rand(500, 500)
    calls = [lambda: rows @ rows,
             lambda: np.linalg.solve(rows, rows),
             lambda: np.exp(rows),
             lambda: np.fft.fft2(rows),
             lambda: np.sort(rows)]

random.seed(1)
while True:
    call = random.choice(calls)
    start = time.monotonic_ns()
    call()
    if len(sys.argv) > 2:
        print(flush=True)
        while not select.select([sys.stdin], [], [], 0)[0]:
            call()
        sys.stdin.readline()
    else:
        print(start, time.monotonic_ns(), call.__code__.co_firstlineno, flush=True)
