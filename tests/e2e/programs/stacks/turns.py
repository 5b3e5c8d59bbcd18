"""Calls libraries from one line after another, and prints for each call when it began and ended
and its line. With a second argument it repeats each call until it reads a line."""

import random
import select
import sys
import time

# With id(), a result is freed on the line that made it.
if sys.argv[1] == "torch":
    import torch
    rows, images = torch.rand(400, 400), torch.rand(8, 16, 48, 48)
    convolution, layer = torch.nn.Conv2d(16, 32, 3), torch.nn.TransformerEncoderLayer(400, 4, 512)
    calls = [lambda: id(rows @ rows),
             lambda: id(convolution(images)),
             lambda: id(layer(rows[:128, None])),
             lambda: id(torch.linalg.solve(rows, rows)),
             lambda: id(rows.sort())]
else:
    import numpy as np
    rows = np.random.rand(500, 500)
    calls = [lambda: id(rows @ rows),
             lambda: id(np.linalg.solve(rows, rows)),
             lambda: id(np.exp(rows)),
             lambda: id(np.fft.fft2(rows)),
             lambda: id(np.sort(rows))]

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
