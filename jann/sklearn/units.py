"""Scaling inputs and targets in float64, and networks that work on the unscaled ones."""

import copy
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.preprocessing import StandardScaler

from jann.core import scaling
from jann.core.network import Network
from jann.objectives.table import finite


def measured(scaler: StandardScaler | None, values: np.ndarray, weights: np.ndarray) -> StandardScaler:
    """A new scaler that has seen ``values`` as well as what ``scaler`` has."""
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return (copy.deepcopy(scaler) or StandardScaler()).partial_fit(values, sample_weight=weights)


def deviation(scaler: StandardScaler) -> np.ndarray:
    """Each column's deviation; 0 for a constant one, to which the scaler gives a scale of 1."""
    return np.where(scaler.scale_ == np.sqrt(scaler.var_), scaler.scale_, 0)


def _inverse(size: np.ndarray) -> np.ndarray:
    return np.divide(1, size, out=np.zeros_like(size), where=size > 0)


def scaled(name: str, scaler: StandardScaler, values: np.ndarray) -> np.ndarray:
    """Standardised values in float32. A column that was constant in training is 0, whatever it holds now."""
    return finite(f"standardised {name}", (values - scaler.mean_) * _inverse(deviation(scaler)), np.float32)


def _check(mean: np.ndarray, size: np.ndarray, dtype: Any, names: Any) -> None:
    scaling.check_foldable(mean, size, dtype, names)
    # The margin is for the weights, which are multiplied or divided by the size.
    limit = float(np.finfo(dtype).max) / 1e8
    beyond = (np.abs(mean) > limit) | (size > limit) | ((size > 0) & (size < 1 / limit))
    if beyond.any():
        index = int(beyond.argmax())
        raise ValueError(
            f"column {index if names is None else repr(names[index])} is about {mean[index]:.3g} ± {size[index]:.3g}, "
            f"beyond the range of a {np.dtype(dtype)} network: change that column's units"
        )


def on_raw_inputs(net: Network, mean: np.ndarray, size: np.ndarray, names: Any = None) -> Network:
    """The network that gives on ``x`` what ``net`` gives on ``(x - mean) / size``."""
    _check(mean, size, net.dtype, names)
    return scaling.fold(net, scaling.Scaling(mean.astype(net.dtype), _inverse(size).astype(net.dtype)))


def in_raw_units(net: Network, mean: np.ndarray, size: np.ndarray) -> Network:
    """The network that gives ``mean + size * outputs`` of a ``net`` with linear outputs."""
    _check(mean, size, net.dtype, [f"y[{index}]" for index in range(len(mean))])
    weights, biases = np.asarray(net[-2].weights), np.asarray(net[-1].biases)
    return net.replace(-2, weights=weights * size).replace(-1, biases=mean + biases * size)
