"""tables.py CASE [SECONDS]: pandas, scikit-learn, XGBoost and GDAL."""

import itertools

import numpy as np

from numeric import later, run

random = np.random.default_rng(2)


def with_holes(share, shape=(20_000, 30)):
    values = random.standard_normal(shape)
    values[random.random(shape) < share] = np.nan
    return values


def scores(share):
    import pandas as pd
    table = pd.DataFrame(with_holes(share))
    return lambda: (((table - table.mean()) / table.std()) ** 2).mean()


def returns():
    """Half of the stocks were listed late, and some have days with no trade."""
    import pandas as pd
    prices = pd.DataFrame(np.exp(random.standard_normal((4000, 60)).cumsum(axis=0) / 100))
    prices.iloc[:3000, ::2] = np.nan
    volumes = pd.DataFrame(random.poisson(2, prices.shape).astype(float))
    return lambda: ((prices.pct_change().rolling(20).std() * 16).mean(),
                    ((prices * volumes) / volumes).ewm(span=10).mean())


def fit(model, share):
    from sklearn import impute, pipeline, preprocessing
    rows, labels = with_holes(share), random.random(20_000) < 0.5
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), impute.SimpleImputer(), model)
    return lambda: steps.fit(rows, labels).score(rows, labels)


def regression(share):
    from sklearn.linear_model import LogisticRegression
    return fit(LogisticRegression(), share)


def clusters():
    from sklearn.cluster import KMeans
    return fit(KMeans(8, n_init=1), 0)


def boosting():
    import xgboost
    rows = xgboost.DMatrix(with_holes(0.4), label=random.random(20_000) < 0.5)
    return lambda: xgboost.train({"tree_method": "hist", "nthread": 1}, rows, 10)


def raster(values):
    from osgeo import gdal_array
    image = gdal_array.OpenArray(values.astype(np.float32))
    image.SetGeoTransform((0, 1, 0, 0, 0, -1))
    image.GetRasterBand(1).SetNoDataValue(np.nan)
    return image


def island():
    from osgeo import gdal
    heights = random.random((600, 600)) * 100
    heights[:, 200:] = np.nan
    image = raster(heights)
    return lambda: (gdal.Warp("", image, format="MEM", width=800, resampleAlg="cubic"),
                    gdal.DEMProcessing("", image, "hillshade", format="MEM"))


def tiles():
    """Seven tiles in ten are sea, and have no data at all."""
    bands = [random.random((2, 400, 400), np.float32) + (0.1 if land else np.nan)
             for land in random.permutation(30) < 9]
    turns = itertools.cycle(bands)

    def index():
        green, infrared = next(turns)
        return (green - infrared) / (green + infrared)
    return index


run({
    "scores-90": lambda: scores(0.9),
    "returns": returns,
    "regression-10": lambda: regression(0.1),
    "regression-70": lambda: regression(0.7),
    "regression-holes-later": lambda: later(regression(0), regression(0.7)),
    "clusters": clusters,
    "boosting": boosting,
    "island": island,
    "tiles": tiles,
})
