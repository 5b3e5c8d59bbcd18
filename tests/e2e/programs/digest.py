"""A hash of every number in a result, in which all NaNs are alike."""

import hashlib

import numpy as np


def arrays(value):
    if isinstance(value, (tuple, list)):
        return [array for each in value for array in arrays(each)]
    if hasattr(value, "ReadAsArray"):  # GDAL
        return [value.ReadAsArray()]
    if hasattr(value, "save_raw"):  # XGBoost
        return [np.frombuffer(value.save_raw(), np.uint8)]
    return [value.detach() if hasattr(value, "detach") else value]


def digest(result):
    assert result is not None
    numbers = np.concatenate([np.asarray(each, float).ravel() for each in arrays(result)])
    return hashlib.sha256(np.where(np.isnan(numbers), np.nan, numbers).tobytes()).hexdigest()
