"""The scikit-learn regressor."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array

from jann.core.network import Network
from jann.metrics.custom import Metric
from jann.sklearn import units
from jann.sklearn.base import Estimator
from jann.sklearn.rows import Table


class _InRawUnits(Metric):
    """A user's metric that sees outputs and targets in the user's own units."""

    def __init__(self, metric: Metric, mean: np.ndarray, size: np.ndarray) -> None:
        super().__init__(metric.function, maximize=metric.maximize)
        self.mean, self.size = mean.astype(np.float32), size.astype(np.float32)

    def score(self, outputs: jax.Array, y: jax.Array, weights: jax.Array | None) -> jax.Array:
        mean, size = jnp.asarray(self.mean)[None], jnp.asarray(self.size)[None]
        return super().score(mean + size * outputs, mean + size * y, weights)


class Regressor(MultiOutputMixin, RegressorMixin, Estimator):
    """A network that predicts one or several numbers. It standardises its inputs and targets itself.

    The arguments and attributes are those of :class:`Classifier`, except for these.

    Args:
        metric: What evolution improves: a :class:`jann.Metric`, which sees ``y``'s own units. By default the loss.
        alpha: The strength of the penalty that is added to the standardised targets' root mean squared error.

    Attributes:
        network_: The network that gives ``predict`` from raw inputs, with a column for each target.
        target_scaler_: How the outputs of ``scaled_network_`` are standardised.
    """

    target_scaler_: Any
    _target_shape: tuple[int, ...]

    def __init__(
        self,
        hidden: Any = (32,),
        method: str = "gradient",
        *,
        metric: Any = None,
        activation: Any = "htan",
        alpha: float = 4.0,
        learning_rate: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        generations: int | None = None,
        strategy: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.hidden, self.method, self.metric, self.activation = hidden, method, metric, activation
        self.alpha, self.learning_rate, self.epochs, self.batch_size = alpha, learning_rate, epochs, batch_size
        self.generations, self.strategy, self.random_state, self.verbose = generations, strategy, random_state, verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a new network. ``y`` is ``(rows,)`` or ``(rows, targets)``."""
        return self._learn(X, y, sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Go on for one pass over these rows."""
        return self._learn(X, y, sample_weight, partial=True)

    def _encoded(self, y: np.ndarray, weights: np.ndarray, fitted: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        columns = check_array(y.reshape(len(y), -1), dtype=np.float64, input_name="y")
        wanted = int(np.prod(fitted.setdefault("_target_shape", y.shape[1:])))
        if columns.shape[1] != wanted:
            raise ValueError(f"y must have {wanted} columns, as in the first call, got {columns.shape[1]}")
        return columns, weights

    def _task(self, table: Table, fitted: dict[str, Any]) -> tuple[np.ndarray, Any, int, str]:
        if not (self.metric is None or isinstance(self.metric, Metric)):
            raise TypeError(f"a Regressor's metric must be jann.Metric(fn, maximize=) or None, got {self.metric!r}")
        scaler = fitted["target_scaler_"] = units.measured(fitted.get("target_scaler_"), table.y, table.weights)
        metric = self.metric and _InRawUnits(self.metric, scaler.mean_, units.deviation(scaler))
        return units.scaled("y", scaler, table.y), metric, table.y.shape[1], "linear"

    def _with_raw_outputs(self) -> Network:
        return units.in_raw_units(self.scaled_network_, self.target_scaler_.mean_, units.deviation(self.target_scaler_))

    def predict(self, X: Any) -> np.ndarray:
        """The targets, shaped as they were in ``fit``."""
        outputs, scaler = self._outputs(X), self.target_scaler_
        return (scaler.mean_ + units.deviation(scaler) * outputs).reshape(len(outputs), *self._target_shape)
