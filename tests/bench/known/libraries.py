"""libraries.py CASE SECONDS: repeats a library's routine for that much CPU time, and prints how
many floating-point operations that is by the textbook formula."""

import sys
import time

import numpy as np

random = np.random.default_rng(1)


def product(n, dtype=np.float64):
    a, b, c = (random.random((n, n), dtype) for _ in range(3))
    return lambda: np.matmul(a, b, out=c), 2 * n ** 3


def matrix_vector(n):
    a, x = random.random((n, n)), random.random(n)
    return lambda: a @ x, 2 * n * n


def lu(n):
    from scipy.linalg import lapack
    a = np.asfortranarray(random.random((n, n)))
    return lambda: lapack.dgetrf(a), 2 * n ** 3 / 3


def cholesky(n):
    from scipy.linalg import lapack
    a = np.asfortranarray(random.random((n, n)) + n * np.eye(n))
    return lambda: lapack.dpotrf(a, clean=False), n ** 3 / 3


def triangular_solve(n):
    from scipy.linalg import blas
    a = np.asfortranarray(random.random((n, n)) + n * np.eye(n))
    return lambda: blas.dtrsm(1.0, a, a), n ** 3


def conjugate_gradients(n, steps=30):
    from scipy import sparse
    a = sparse.diags([-1, -1, 4, -1, -1], [-500, -1, 0, 1, 500], (n, n), format="csr")
    b = random.random(n)

    def solve():
        x, rest, way = np.zeros(n), b.copy(), b.copy()
        square = rest @ rest
        for _ in range(steps):
            image = a @ way
            length = square / (way @ image)
            x += length * way
            rest -= length * image
            square, last = rest @ rest, square
            way *= square / last
            way += rest
    return solve, steps * (2 * a.nnz + 10 * n) + 2 * n


def arrays(n):
    a, b, c = random.random(n), random.random(n), np.empty(n)

    def combine():
        np.multiply(a, b, out=c)
        np.add(c, a, out=c)
    return combine, 2 * n


def numba_jacobi(n):
    import numba

    @numba.njit
    def sweep(a, b):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                b[i, j] = 0.25 * (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])
    a, b = random.random((n, n)), np.zeros((n, n))
    return lambda: sweep(a, b), 4 * (n - 2) ** 2


def equaliser(n, sections=4):
    from scipy import signal
    filters, sound = signal.butter(2 * sections, 0.2, output="sos"), random.random(n)
    return lambda: signal.sosfilt(filters, sound), 9 * sections * n


def distances(n, dimensions=64):
    from scipy.spatial import distance
    points = random.random((n, dimensions))
    return lambda: distance.cdist(points, points, "sqeuclidean"), 3 * dimensions * n * n


def torch_layers(n):
    import torch
    torch.set_grad_enabled(False)
    network = torch.nn.Sequential(torch.nn.Linear(n, n), torch.nn.ReLU(), torch.nn.Linear(n, n))
    batch = torch.rand(512, n)
    return lambda: network(batch), 2 * 2 * 512 * n * n


def rank_update(n):
    from scipy.linalg import blas
    a = np.asfortranarray(random.random((n, n)))
    return lambda: blas.dsyrk(1.0, a), n * n * (n + 1)


def complex_product(n):
    a, c = random.random((n, n)) + 1j * random.random((n, n)), np.empty((n, n), complex)
    b = a.T.copy()
    return lambda: np.matmul(a, b, out=c), 8 * n ** 3


def qr(n):
    from scipy.linalg import lapack
    a = np.asfortranarray(random.random((n, n)))
    return lambda: lapack.dgeqrf(a, lwork=64 * n), 4 * n ** 3 / 3


def recursive_filter(n, order=8):
    from scipy import signal
    (b, a), sound = signal.butter(order, 0.3), random.random(n)
    return lambda: signal.lfilter(b, a, sound), (4 * order + 1) * n


def convolution(n, taps=2000):
    sound, response = random.random(n), random.random(taps)
    return lambda: np.convolve(sound, response, "valid"), 2 * taps * (n - taps + 1)


def row_products(n):
    a, b = random.random((n, n)), random.random((n, n))
    return lambda: np.einsum("ij,ij->i", a, b), 2 * n * n


def sparse_times_columns(n, columns=32):
    from scipy import sparse
    a = sparse.diags([1.0] * 9, [-900, -30, -2, -1, 0, 1, 2, 30, 900], (n, n), format="csr")
    x = random.random((n, columns))
    return lambda: a @ x, 2 * a.nnz * columns


def numba_nearest(n, centres=32, dimensions=16):
    import numba

    @numba.njit
    def assign(points, means, nearest):
        for i in range(n):
            best = np.inf
            for k in range(centres):
                square = 0.0
                for d in range(points.shape[1]):
                    square += (points[i, d] - means[k, d]) ** 2
                if square < best:
                    best, nearest[i] = square, k
    points, means = random.random((n, dimensions)), random.random((centres, dimensions))
    nearest = np.zeros(n, int)
    return lambda: assign(points, means, nearest), 3 * dimensions * centres * n


def torch_convolution(side, channels=64):
    import torch
    torch.set_grad_enabled(False)
    layer, images = torch.nn.Conv2d(channels, channels, 3), torch.rand(8, channels, side, side)
    return lambda: layer(images), 2 * 9 * channels ** 2 * 8 * (side - 2) ** 2


CASES = {
    "dgemm": lambda: product(1000), "sgemm": lambda: product(1000, np.float32),
    "small-dgemm": lambda: product(48), "dgemv": lambda: matrix_vector(2000),
    "lu": lambda: lu(2000), "cholesky": lambda: cholesky(2000),
    "dtrsm": lambda: triangular_solve(1200), "cg": lambda: conjugate_gradients(500_000),
    "arrays": lambda: arrays(2_000_000), "medium-arrays": lambda: arrays(900_000),
    "small-arrays": lambda: arrays(2000),
    "numba": lambda: numba_jacobi(1000), "sosfilt": lambda: equaliser(480_000),
    "cdist": lambda: distances(600), "torch": lambda: torch_layers(1024),
    "dsyrk": lambda: rank_update(1500), "zgemm": lambda: complex_product(700),
    "qr": lambda: qr(2000), "lfilter": lambda: recursive_filter(480_000),
    "convolve": lambda: convolution(100_000), "einsum": lambda: row_products(1500),
    "spmm": lambda: sparse_times_columns(20_000), "kmeans": lambda: numba_nearest(20_000),
    "conv2d": lambda: torch_convolution(58),
}

if __name__ == "__main__":
    routine, flops = CASES[sys.argv[1]]()
    routine()
    calls, end = 1, time.process_time() + float(sys.argv[2])
    while time.process_time() < end:
        for _ in range(batch := max(1, int(1e7 / flops))):
            routine()
        calls += batch
    print(round(calls * flops))
