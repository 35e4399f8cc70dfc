"""What the classifier and the regressor share."""

from typing import Any, Self

import jax
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from jann.core import creation, randomness
from jann.core.network import Network
from jann.metrics.custom import Metric
from jann.objectives.supervised import checked_weights
from jann.sklearn import rows, units
from jann.sklearn.descent import Adam
from jann.sklearn.plan import Plan
from jann.sklearn.rows import Table

_INPUTS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}


class Estimator(BaseEstimator):
    """A network on standardised inputs. A subclass says how its targets become the network's."""

    hidden: Any
    activation: Any
    metric: Any
    random_state: Any
    scaled_network_: Network
    input_scaler_: Any
    _state: Any
    _seen: float
    _key: int

    def _encoded(self, y: np.ndarray, weights: np.ndarray, fitted: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """The targets as numbers, and the rows' weights. What it learns goes into ``fitted``."""
        raise NotImplementedError

    def _task(self, table: Table, fitted: dict[str, Any]) -> tuple[np.ndarray, Any, int, str]:
        """The network's targets, the metric on them, and the number and activation of its outputs."""
        raise NotImplementedError

    def _learn(self, x: Any, y: Any, sample_weight: Any, partial: bool, **given: Any) -> Self:
        """Fit. A call that fails leaves the estimator as it was."""
        before = dict(vars(self))
        going_on = partial and self.__sklearn_is_fitted__()
        try:
            plan = Plan.of(self, partial)
            x, y = validate_data(self, x, y, reset=not going_on, multi_output=True, **_INPUTS)
            fitted = (before if going_on else {}) | given
            self.__dict__.update(self._fitted(plan, _dense(x), _dense(y), sample_weight, fitted))
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fitted(self, plan: Plan, x: np.ndarray, y: np.ndarray, weights: Any, fitted: dict[str, Any]) -> dict[str, Any]:
        if weights is not None:
            weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
            checked_weights(weights, len(x))
        table = Table(x, *self._encoded(y, np.ones(len(x)) if weights is None else weights, fitted))
        if not isinstance(self.metric, Metric) or self.metric.takes_weights():
            table = table.merged()
        scaler = units.measured(fitted.get("input_scaler_"), table.x, table.weights)
        targets, metric, outputs, output = self._task(table, fitted)
        if "scaled_network_" in fitted:
            net, state, key = self.scaled_network_, self._state, self._key + 1
        else:
            key = int(check_random_state(self.random_state).randint(2**31 - 1)) << 32
            hidden = self.hidden if np.iterable(self.hidden) else [self.hidden]
            net = _start((x.shape[1], *hidden, outputs), key, self.activation, output)
            state = Adam.fresh(net)
        # A weight counts as that many rows, but weights that are shares of 1 don't make a table small.
        seen = fitted.get("_seen", 0.0) + max(float(table.weights.sum()), len(table.x))
        table = Table(units.scaled("X", scaler, table.x), targets, table.weights / table.weights.mean())
        net, state, results = plan.improve(net, state, table, metric, seen, key)
        net, state = jax.device_get((net, state))
        return fitted | {
            "scaled_network_": net,
            "input_scaler_": scaler,
            "history_": {"evolve" if result.strategy else "train": result.history for result in results},
            "n_iter_": fitted.get("n_iter_", 0) + sum(result.steps for result in results),
            "_state": state,
            "_seen": seen,
            "_key": key,
        }

    def _outputs(self, x: Any) -> np.ndarray:
        check_is_fitted(self)
        x = _dense(validate_data(self, x, reset=False, **_INPUTS))
        return rows.run(self.scaled_network_, units.scaled("X", self.input_scaler_, x))

    @property
    def network_(self) -> Network:
        """The fitted network, on raw inputs and in the targets' units.

        Raises:
            ValueError: If float32 can't carry a column's scaling. The estimator's own methods still work.
        """
        check_is_fitted(self)
        scaler, names = self.input_scaler_, getattr(self, "feature_names_in_", None)
        return units.on_raw_inputs(self._with_raw_outputs(), scaler.mean_, units.deviation(scaler), names)

    def _with_raw_outputs(self) -> Network:
        return self.scaled_network_

    def __sklearn_is_fitted__(self) -> bool:
        return "scaled_network_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _start(sizes: tuple[int, ...], key: int, activation: Any, output: str) -> Network:
    """A new network whose first hidden nodes bend at places spread over the data, and not all at its mean."""
    net = creation.build(sizes, key, activation, output)
    if len(sizes) == 2:
        return net
    places = 3 * (randomness.uniform(randomness.seed_of(key, "bends"), sizes[1]) - 0.5)
    return net.replace(1, biases=places * np.linalg.norm(np.asarray(net[0].weights), axis=0))


def _dense(array: Any) -> np.ndarray:
    return array.toarray() if sparse.issparse(array) else array
