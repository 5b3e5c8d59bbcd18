"""Computes with NaNs in code that is compiled at run time: jitted.py CASE"""

import sys

import numpy as np


def smooth(values):
    for i in range(1, len(values)):
        values[i] = 0.5 * values[i - 1] + 0.5 * values[i] * values[i]  # smooth


def with_numba(debug):
    import numba
    compiled, values = numba.njit(debug=debug)(smooth), np.full(100000, np.nan)
    while True:
        compiled(values)  # numba


def with_jax():
    import jax

    @jax.jit
    def step(x):
        for _ in range(8):
            x = jax.numpy.tanh(x) * x + x
        return x

    x = jax.numpy.full(1 << 20, np.nan)
    while True:
        x = step(x).block_until_ready()  # jax


with_jax() if sys.argv[1] == "jax" else with_numba(debug=sys.argv[1] == "debug")
