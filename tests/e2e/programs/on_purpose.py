"""on_purpose.py CASE [SECONDS]: numpy and numba that make NaNs or infinities on purpose, and a few
faults that look much like that."""

import itertools

import numpy as np

from numeric import later, run

random = np.random.default_rng(9)


def compiled(function):
    import numba
    return numba.njit(error_model="numpy")(function)


def numba_guarded():
    @compiled
    def margins(profit, sales, weight, out):
        for _ in range(200):
            for i in range(out.size):
                out[i] = 0 if sales[i] == 0 else profit[i] / sales[i] * weight[i] * 0.8 + weight[i]

    sales = random.random(3000) * (random.random(3000) < 0.15)
    arrays = sales * 0.2, sales, random.random(3000), np.empty(3000)
    margins(*arrays)
    return lambda: margins(*arrays)


def calibration(cells, steps):
    """One candidate in six makes the model blow up. It scores Inf, and is dropped."""
    start, best = random.random(cells), [np.inf]

    def try_one():
        growth, stock = 9 if random.random() < 1 / 6 else random.random(), start
        for _ in range(steps):
            stock = stock + growth * stock * (1 - stock) - 0.01 * stock
        best[0] = min(best[0], np.nan_to_num(((stock - 0.9) ** 2).sum(), nan=np.inf))
    return try_one


def shares(empty_rows):
    """A fault, if there are empty rows: their 0/0 goes on through two matrix products."""
    counts, first, second = random.random((3, 256, 256))
    counts[5::16] *= not empty_rows
    return lambda: (counts / counts.sum(axis=1, keepdims=True)) @ first @ second


def guarded_means(empty_share):
    counts = 1.0 * (random.random(20_000) >= empty_share)
    sums, weights = counts * random.random(counts.size), random.random(counts.size)
    return lambda: np.where(counts > 0, sums / counts * weights + 0.5, 0)


def fill_value():
    """A fault: a file's fill value is taken for data, and every variance overflows."""
    heights = random.normal(10, 2, (100, 15_000)).astype(np.float32)
    heights[90:] = 9.97e36

    def statistics():
        departures = heights - np.nanmean(heights, axis=0)
        return departures / np.sqrt(np.nanmean(departures * departures, axis=0))
    return statistics


def metropolis(variance):
    """A proposal with a negative variance gives NaN and is rejected. A chain that starts far inside
    that region never leaves it, which is a fault."""
    x = random.random(20_000)
    y, chain = 3 * x + random.normal(0, 0.1, x.size), {"at": np.array([3, variance]), "log": -1e99}

    def step():
        slope, extra = proposal = chain["at"] + random.normal(0, [1e-3, 1e-5])
        width = np.sqrt(extra * (2 + x)) + 0.1
        log = -(((y - slope * x) / width) ** 2).sum() / 2 - np.log(width).sum()
        if log - chain["log"] > np.log(random.random()):
            chain.update(at=proposal, log=log)
    return step


def negated_gaps():
    """The gaps were negated once, long ago, and have had the bits of a computed NaN since."""
    depths = -np.where(random.random(30_000) < 0.4, np.nan, random.random(30_000))
    return lambda: (depths * 9.81 * 1025 + 101_325) * depths


def stored_ratios():
    """Land has no observations, so its mean is 0/0, and stands for a missing value from then on."""
    counts = np.ones((150, 200))
    counts[:60] = 0
    means = random.random(counts.shape) * counts / counts
    return lambda: np.nanmean((means * 1.8 + 32) * means)


def scenes(cloudy_share):
    """Cloudy scenes have no data at all."""
    bands = itertools.cycle([random.random((2, 300, 300)) + (np.nan if cloudy else 0.1)
                             for cloudy in np.arange(10) < 10 * cloudy_share])

    def brightness():
        red, blue = next(bands)
        return 0.7 * red * red + 0.3 * blue
    return brightness


def numba_annealing():
    """A move that makes a weight negative has no entropy, and is refused."""
    @compiled
    def anneal(weights, moves):
        best = -1e9
        for move in moves:
            entropy = 0.0
            for weight in weights:
                entropy -= (weight + move) * np.log(weight + move)
            if entropy > best:
                best = entropy
        return best

    weights = random.random(2000) * 0.1
    anneal(weights, np.zeros(1))
    return lambda: anneal(weights, random.normal(0, 0.1, 50))


def numba_ensemble():
    """Members whose parameter is too large diverge, and are left out of the mean."""
    @compiled
    def forecast(rates):
        x, y = np.full(rates.size, 0.1), np.zeros(rates.size)
        for _ in range(2000):
            for i in range(rates.size):
                x[i], y[i] = 1 - rates[i] * x[i] * x[i] + y[i], 0.3 * x[i]
        return x[np.isfinite(x)].mean()

    forecast(np.ones(2))
    return lambda: forecast(random.uniform(1, 1.55, 1000))


def network_search():
    """A search for a learning rate. A third of the trials diverge, and are dropped."""
    inputs, targets = random.standard_normal((2, 128, 128))

    def trial():
        rate, weights = 10 if random.random() < 1 / 3 else 1e-3, np.zeros((128, 128))
        for _ in range(400):
            weights -= rate * inputs.T @ (inputs @ weights - targets)
        return np.isfinite(weights).all()
    return trial


def constant_columns():
    """Columns that never vary have no correlation. Their 0/0 is replaced at the end."""
    table = random.random((2000, 64))
    table[:, ::4] = 1

    def correlations():
        scores = (table - table.mean(axis=0)) / table.std(axis=0)
        return np.nan_to_num(scores.T @ scores / len(table))
    return correlations


def forward_algorithm():
    """A hidden Markov model in logarithms, in which most moves are impossible."""
    moves = np.log(np.triu(np.tril(random.random((200, 200)), 3)))
    belief = np.log(random.random(200))

    def advance():
        paths = 0.9 * (belief[:, None] + moves)
        return np.log(np.exp(paths - paths.max(axis=0)).sum(axis=0))
    return advance


def growth_rates():
    """Products that sold nothing have a growth of Inf or NaN, which a mask takes out."""
    before, after = 1.0 * random.poisson(0.5, (2, 40_000))

    def typical():
        percent = (after / before - 1) * 100
        return np.ma.masked_invalid(percent * 0.25).mean()
    return typical


run({
    "numba-guarded": numba_guarded,
    "calibration": lambda: calibration(2000, 300),
    "slow-calibration": lambda: calibration(20_000, 1500),
    "empty-rows-later": lambda: later(shares(False), shares(True)),
    "guarded-later": lambda: later(guarded_means(0), guarded_means(0.5)),
    "fill-value": fill_value,
    "metropolis": lambda: metropolis(1e-6),
    "stuck-metropolis": lambda: metropolis(-1),
    "negated-gaps": negated_gaps,
    "stored-ratios": stored_ratios,
    "clouds-later": lambda: later(scenes(0.3), scenes(1)),
    "numba-annealing": numba_annealing,
    "numba-ensemble": numba_ensemble,
    "network-search": network_search,
    "constant-columns": constant_columns,
    "forward-algorithm": forward_algorithm,
    "growth-rates": growth_rates,
})
