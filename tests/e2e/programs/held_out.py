"""held_out.py CASE [SECONDS]: work of many kinds that had no part in shaping the rules."""

import numpy as np

from numeric import run

random = np.random.default_rng(6)


def gappy(share, shape):
    return np.where(random.random(shape) < share, np.nan, random.standard_normal(shape))


def neighbours():
    from sklearn.impute import KNNImputer
    rows = gappy(0.3, (1500, 20))
    return lambda: KNNImputer().fit_transform(rows)


def boosted_trees():
    from sklearn.ensemble import HistGradientBoostingRegressor
    rows, targets = gappy(0.5, (20_000, 20)), random.random(20_000)
    model = HistGradientBoostingRegressor(max_iter=20)
    return lambda: model.fit(rows, targets).predict(rows[:99])


def mixture():
    from sklearn.mixture import GaussianMixture
    rows = random.standard_normal((8000, 8)) + 9 * random.integers(0, 3, (8000, 1))
    return lambda: GaussianMixture(5).fit(rows).means_


def sensors():
    import pandas as pd
    readings = pd.DataFrame(gappy(0.8, (50_000, 8)),
                            pd.date_range("2020", periods=50_000, freq="T"))
    return lambda: (readings.resample("H").mean().interpolate(),
                    (readings - readings.shift()).abs().groupby(readings.index.hour).var())


def conversion_rates():
    import pandas as pd
    visits = pd.DataFrame({"shop": random.integers(0, 500, 200_000),
                           "views": random.poisson(1, 200_000)})
    visits["sales"] = random.binomial(visits.views, 0.3)
    return lambda: (visits.sales / visits.views * 100).groupby(visits.shop).mean()


def ocean():
    field = gappy(0, (12, 180, 360))
    field[:, :, 100:250] = np.nan
    weights = np.cos(np.linspace(-1.5, 1.5, 180))[:, None]
    return lambda: np.nanmean(np.hypot(*np.gradient(field - field.mean(0), axis=(1, 2))) * weights)


def planning():
    from scipy.optimize import linprog
    costs, needs = random.random(300), random.random((150, 300))
    return lambda: linprog(costs, -needs, -np.ones(150), bounds=(0, np.inf)).x


def fitting():
    """Trial steps leave the domain of the logarithm, and are taken back."""
    from scipy.optimize import minimize
    data = random.standard_normal(20_000) * 0.05
    return lambda: minimize(lambda p: (np.log(p[1]) + ((data - p[0]) / p[1]) ** 2 / 2).sum(),
                            [0.3, 1], method="Nelder-Mead").x


def seeded_torch():
    import torch
    torch.set_num_threads(1)
    torch.manual_seed(6)
    return torch


def descent(model, loss, rate):
    steps = seeded_torch().optim.SGD(model.parameters(), rate)

    def step():
        steps.zero_grad()
        loss().backward()
        steps.step()
        return list(model.parameters())
    return step


def speech(rate=0.001):
    torch = seeded_torch()
    model, sound = torch.nn.LSTM(40, 64), torch.randn(80, 16, 40)
    words = torch.randint(1, 64, (16, 20))
    return descent(model, lambda: torch.nn.functional.ctc_loss(
        model(sound)[0].log_softmax(2), words, [80] * 16, [20] * 16), rate)


def embedding(epsilon):
    """The distance of a point from itself is 0, where the root has no slope."""
    torch = seeded_torch()
    model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.GELU(),
                                torch.nn.Linear(512, 8))
    items = torch.randn(128, 256)

    def loss():
        points = model(items)
        return (((points[:, None] - points).square().sum(2) + epsilon).sqrt() - 1).square().mean()
    return descent(model, loss, 0.01)


def factorisation():
    """An empty row makes the multiplicative update divide 0 by 0."""
    counts, left, right = (random.random(shape) for shape in ((600, 400), (600, 40), (40, 400)))
    counts[7] = 0

    def update():
        left[:] *= (counts @ right.T) / (left @ (right @ right.T))
        right[:] *= (left.T @ counts) / ((left.T @ left) @ right)
    return update


def power_iteration():
    """It never normalises."""
    from scipy import sparse
    links, ranks = sparse.random(3000, 3000, 0.01, "csr", random_state=6), np.ones(3000)
    return lambda: np.copyto(ranks, links @ ranks)


def spectral():
    """Burgers' equation, with a time step that is far too long."""
    k, u = np.arange(2049), np.sin(np.linspace(0, 2 * np.pi, 4096, endpoint=False))

    def advance():
        spectrum = np.fft.rfft(u)
        u[:] += 0.1 * (np.fft.irfft(-0.01 * k * k * spectrum) - u * np.fft.irfft(1j * k * spectrum))
    return advance


def tracking():
    """One lost reading goes into the state of a Kalman filter."""
    state, motion = np.ones((200, 200)), np.linalg.qr(random.random((200, 200)))[0]
    state[3, 3] = np.nan
    return lambda: np.copyto(state, motion @ state @ motion.T * 0.9 + 0.1)


def mosaic():
    from osgeo import gdal, gdal_array
    scene = gappy(0, (900, 900)).astype(np.float32)
    scene[np.add.outer(np.arange(900), np.arange(900)) > 600] = np.nan
    image = gdal_array.OpenArray(scene)
    return lambda: gdal.Translate("", image, format="MEM", width=500, height=500,
                                  resampleAlg="lanczos")


run({
    "neighbours": neighbours,
    "boosted-trees": boosted_trees,
    "mixture": mixture,
    "sensors": sensors,
    "conversion-rates": conversion_rates,
    "ocean": ocean,
    "planning": planning,
    "fitting": fitting,
    "speech": speech,
    "embedding": lambda: embedding(1e-6),
    "embedding-no-epsilon": lambda: embedding(0),
    "factorisation": factorisation,
    "power-iteration": power_iteration,
    "spectral": spectral,
    "tracking": tracking,
    "mosaic": mosaic,
})
