"""numeric.py CASE [SECONDS]: real numpy and scipy work, healthy or with one known fault.
The tests also run its text alone, so it imports its neighbours only where they are needed."""

import ctypes
import math
import os
import sys
import time
import warnings

import numpy as np

random = np.random.default_rng(1)
np.seterr(all="ignore")


def matmul(value=None, dtype=np.float64):
    a = random.random((400, 400)).astype(dtype)
    b = a.copy() if value is None else np.full_like(a, value)
    return lambda: a @ b


def heat(step):
    u = random.random((150, 150))

    def advance():
        u[1:-1, 1:-1] += step * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
                                 - 4 * u[1:-1, 1:-1])
        return u
    return advance


def iir(tail):
    from scipy import signal
    sections = signal.butter(8, 0.01, output="sos")
    samples = np.full(200_000, 1e-310) if tail else random.standard_normal(200_000)
    return lambda: signal.sosfilt(sections, samples)


def ufuncs():
    x = random.random(20_000) + 0.5
    return lambda: np.exp(x) + np.log(x) * np.sin(x)


def fft():
    from scipy import fft as transforms
    x = random.random(1 << 14)
    return lambda: transforms.irfft(transforms.rfft(x))


def svd():
    a = random.random((150, 150))
    return lambda: np.linalg.svd(a)


def sort():
    x = random.random(100_000)
    x[::10] = np.nan
    return lambda: np.sort(x)


def missing(share):
    x = random.random(50_000)
    x[random.random(x.size) < share] = np.nan
    return lambda: np.nanmean(x * 2 + 1)


def masked_softmax():
    logits = random.standard_normal((256, 256)).astype(np.float32)
    mask = np.triu(np.full_like(logits, -np.inf), 1)

    def softmax():
        masked = logits + mask
        weights = np.exp(masked - masked.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)
    return softmax


def shortest_paths():
    from scipy.sparse import csgraph, random as sparse
    graph = sparse(200, 200, density=0.02, random_state=1).tocsr()
    return lambda: csgraph.floyd_warshall(graph)


def elementwise(operation, left, right):
    x, y = np.full(4000, left), np.full(4000, right)
    return lambda: operation(x, y, out=np.empty_like(x))


def interpreted(start):
    def accumulate():
        total = start
        for i in range(10_000):
            total = total * 0.5 + i % 7
        return total
    return accumulate


def loads_library():
    work, at = matmul(), time.process_time() + 1.5
    return lambda: (time.process_time() > at and ctypes.CDLL(os.environ["LIBRARY"]), work())


def stuck_solver():
    """The slope is NaN from the start, so the search for a step size never ends."""
    from scipy.integrate import RK45
    solver = RK45(lambda _, level: -np.sqrt(level - 1), 0, np.full(4, 0.5), 1)
    return solver.step


def overflowed():
    wealth, interest = np.ones(20_000), 1 + random.random(20_000)
    return lambda: np.add(wealth * interest, 1, out=wealth)


def logistic():
    """Negation gives missing values the sign of a NaN that was computed."""
    x = random.standard_normal(50_000)
    x[random.random(x.size) < 0.5] = np.nan
    return lambda: 1 / (1 + np.exp(-x))


def empty_bins():
    counts = random.poisson(0.7, 200_000).astype(float)
    sums = counts * random.random(counts.size)
    return lambda: np.where(counts > 0, sums / counts, 0).sum()


def rays():
    """Half of the rays miss the sphere: their root is NaN, and is dropped a few steps later."""
    b, c = random.random((2, 50_000)) * [[2], [1]]
    return lambda: np.where(b * b > c, (-b - np.sqrt(b * b - c)) * 0.5, 1e9).min()


def entropy():
    p = random.random(50_000) * (random.random(50_000) < 0.4)
    return lambda: -np.nansum(p * np.log(p))


def later(first, second):
    """Changes over when the test makes the file `later`."""
    return lambda: (second if os.path.exists("later") else first)()


def run(cases):
    """Each case returns one step of its work."""
    warnings.simplefilter("ignore")
    np.random.seed(5)
    step = cases[sys.argv[1]]()
    if "BRIEF" in os.environ:
        from digest import digest
        return print(*(digest(step()) for _ in range(3)))
    end = time.monotonic() + (float(sys.argv[2]) if len(sys.argv) > 2 else 300)
    print("ready", flush=True)
    while time.monotonic() < end:
        step()


CASES = {
    "matmul": matmul,
    "matmul-nan": lambda: matmul(np.nan),
    "matmul-subnormal": lambda: matmul(1e-40, np.float32),
    "matmul-overflow": lambda: matmul(1e308),
    "matmul-loads-library": loads_library,
    "heat": lambda: heat(0.2),
    "heat-diverged": lambda: heat(0.6),
    "iir": lambda: iir(False),
    "iir-subnormal": lambda: iir(True),
    "ufuncs": ufuncs,
    "fft": fft,
    "svd": svd,
    "sort-with-nan": sort,
    "missing-5": lambda: missing(0.05),
    "missing-50": lambda: missing(0.5),
    "masked-softmax": masked_softmax,
    "shortest-paths": shortest_paths,
    "add-subnormal": lambda: elementwise(np.add, 1e-310, 1e-310),
    "multiply-subnormal": lambda: elementwise(np.multiply, 1e-310, 0.5),
    "interpreted": lambda: interpreted(1.0),
    "interpreted-nan": lambda: interpreted(math.nan),
    "stuck-solver": stuck_solver,
    "overflowed": overflowed,
    "logistic": logistic,
    "empty-bins": empty_bins,
    "rays": rays,
    "entropy": entropy,
}

if __name__ == "__main__":
    run(CASES)
