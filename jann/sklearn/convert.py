"""Networks from scikit-learn's multi-layer perceptrons."""

from typing import Any

import jax
import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from jann.core import checks
from jann.core.network import Network, assemble
from jann.objectives.table import finite
from jann.sklearn import units


def from_mlp(model: Any, *, dtype: Any = np.float32) -> Network:
    """The network that gives a fitted ``MLPClassifier``'s ``predict_proba`` or an ``MLPRegressor``'s ``predict``.

    For two classes the MLP has one output, the probability of ``classes_[1]``, and so has the network.

    Args:
        model: The MLP, or a ``Pipeline`` of a ``StandardScaler`` and the MLP, whose scaling is folded in.
        dtype: A float type.
    """
    *scalers, mlp = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    if not isinstance(mlp, MLPClassifier | MLPRegressor) or [type(s) for s in scalers] not in ([], [StandardScaler]):
        raise TypeError(
            f"model must be an MLPClassifier or MLPRegressor, alone or in a Pipeline after StandardScaler, got {model}"
        )
    check_is_fitted(mlp)
    dtype = checks.float_type(dtype)
    weights, biases = (
        [jax.device_put(finite(f"{name}[{index}]", array, dtype)) for index, array in enumerate(getattr(mlp, name))]
        for name in ("coefs_", "intercepts_")
    )
    net = assemble(weights, biases, [mlp.activation] * (len(weights) - 1) + [mlp.out_activation_])
    for scaler in scalers:
        mean = scaler.mean_ if scaler.with_mean else np.zeros(net.sizes[0])
        size = scaler.scale_ if scaler.with_std else np.ones(net.sizes[0])
        net = units.on_raw_inputs(net, mean, size, getattr(scaler, "feature_names_in_", None))
    return net
