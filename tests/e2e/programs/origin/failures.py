"""Numerical programs that fail as real ones do: failures.py CASE.

The line that a user would want to be shown ends with the comment `origin: CASE`.
"""

import multiprocessing
import sys
import time

import numpy as np

random = np.random.default_rng(1)
HEALTHY_SECONDS = 0.4
SICK_SECONDS = 2.5


def until(seconds):
    """Yields for this much CPU time, so that a busy host changes nothing."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield


def warm_up(size=160):
    matrix = random.standard_normal((size, size)) / size
    for _ in until(HEALTHY_SECONDS):
        np.tanh(matrix @ matrix)


def power_iteration(matrix):
    block = np.ones((len(matrix), len(matrix)), matrix.dtype)
    for _ in until(SICK_SECONDS):
        block = matrix @ block
        block /= np.abs(block).max()


def harmless_ratio(hits, tries):
    return np.where(tries > 0, hits / tries, 0)


def constant_feature():
    warm_up()
    data = random.standard_normal((400, 160))
    data[:, 7] = 3
    data = (data - data.mean(0)) / data.std(0)  # origin: constant_feature
    power_iteration(data.T @ data)


def log_of_a_negative_price():
    harmless_ratio(np.zeros(50), np.zeros(50))
    warm_up()
    prices = random.uniform(1, 2, (400, 160))
    prices[31, 5] = -0.5
    returns = np.diff(np.log(prices), axis=0)  # origin: log_of_a_negative_price
    power_iteration(returns.T @ returns)


def empty_cluster():
    points = random.standard_normal((600, 160))
    centres = points[:40].copy()
    for seconds, outlier in ((HEALTHY_SECONDS, 0), (SICK_SECONDS, 1e3)):
        centres[3] += outlier
        for _ in until(seconds):
            harmless_ratio(np.zeros(8), np.zeros(8))
            scores = points @ centres.T - (centres ** 2).sum(1) / 2
            weights = np.exp(scores - scores.max(1, keepdims=True))
            weights /= weights.sum(1, keepdims=True)
            centres = weights.T @ points / weights.sum(0)[:, None]  # origin: empty_cluster


def unstable_heat_equation():
    warm_up()
    field = random.random((200, 200))
    for _ in until(SICK_SECONDS):
        inner = field[1:-1, 1:-1]
        around = field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2]
        inner += 0.9 * (around - 4 * inner)  # origin: unstable_heat_equation


def softmax_without_a_shift():
    np.log(np.zeros(4, np.float32))
    warm_up()
    logits = random.standard_normal((160, 160))
    logits[9, 9] = 800
    weights = np.exp(logits)  # origin: softmax_without_a_shift
    weights /= weights.sum(1, keepdims=True)
    power_iteration(weights)


def distance_by_cancellation():
    warm_up()
    points = random.standard_normal((160, 30)).astype(np.float32) + 100
    squares = (points ** 2).sum(1)
    gaps = squares[:, None] + squares - 2 * points @ points.T
    power_iteration(np.sqrt(gaps))  # origin: distance_by_cancellation


def isolated_node():
    from scipy import sparse

    warm_up()
    links = sparse.random(3000, 3000, 0.01, "lil", random_state=1)
    links[17] = 0
    links = links.tocsr()
    rank = np.ones((3000, 16))
    for _ in until(SICK_SECONDS):
        rank = links @ rank / (links @ np.ones((3000, 1)))  # origin: isolated_node


def unstable_filter():
    from scipy import signal

    warm_up()
    noise, state = random.standard_normal(50_000), np.zeros(2)
    for _ in until(SICK_SECONDS):
        _, state = signal.lfilter([1], [1, -1.9, 1.01], noise, zi=state)  # origin: unstable_filter


def conjugate_gradient_on_a_singular_matrix():
    from scipy import linalg

    linalg.eigh(np.eye(50), driver="evr")  # LAPACK tests the arithmetic of NaNs first.
    warm_up()
    matrix = np.diag(np.r_[np.ones(299), 0.0])
    rest = np.zeros((300, 40))
    rest[-1] = 1
    way = rest.copy()
    for _ in until(SICK_SECONDS):
        image, old = linalg.blas.dgemm(1, matrix, way), (rest * rest).sum(0)
        step = old / (way * image).sum(0)  # origin: conjugate_gradient_on_a_singular_matrix
        rest -= step * image
        way = rest + (rest * rest).sum(0) / old * way


def train(forward, rate=lambda sick: 0.01):
    import torch

    for seconds, sick in ((HEALTHY_SECONDS, False), (SICK_SECONDS, True)):
        # A new model, so that the first line to overflow does not depend on the CPU's speed.
        torch.manual_seed(1)
        model = torch.nn.Sequential(torch.nn.Linear(128, 128), torch.nn.Linear(128, 128))
        batch = torch.randn(256, 128)
        optimiser = torch.optim.SGD(model.parameters(), rate(sick))
        for _ in until(seconds):
            optimiser.zero_grad()
            values = model(batch)
            forward(torch, values, sick).backward()
            optimiser.step()


def fully_masked_softmax():
    def attend(torch, values, sick):
        torch.where(torch.zeros(4) > 0, torch.ones(4) / torch.zeros(4), torch.zeros(4))
        padding = torch.zeros(256, 256, dtype=torch.bool)
        padding[200] = sick
        scores = (values @ values.T).masked_fill(padding, float("-inf"))
        weights = torch.softmax(scores, -1)  # origin: fully_masked_softmax
        return (weights @ values).square().mean()

    train(attend)


def diverging_rate():
    def loss(torch, values, sick):
        return values.square().mean()  # origin: diverging_rate

    train(loss, lambda sick: 300 if sick else 0.01)


def zero_norm():
    def similarity(torch, values, sick):
        values = values * (torch.arange(256) >= sick)[:, None]
        units = values / values.norm(dim=1, keepdim=True)  # origin: zero_norm
        return (units @ units.T).mean()

    train(similarity)


def fit_shard(shard):
    warm_up()
    counts = random.integers(0, 9, (160, 160)) * 1.0
    counts[4] *= shard
    power_iteration(counts / counts.sum(1, keepdims=True))  # origin: process_pool


def process_pool():
    harmless_ratio(np.zeros(50), np.zeros(50))
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(fit_shard, [1, 0])


def nan_in_the_input():
    harmless_ratio(np.zeros(50), np.zeros(50))
    warm_up()
    power_iteration(np.full((160, 160), float("nan")))


def after_a_flood():
    warm_up()
    harmless_ratio(np.zeros(1_000_000), np.zeros(1_000_000))
    power_iteration(np.eye(160) + np.zeros(1) / np.zeros(1))  # origin: after_a_flood


if __name__ == "__main__":
    np.seterr(all="ignore")
    globals()[sys.argv[1]]()
