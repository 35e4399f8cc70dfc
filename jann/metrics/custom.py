"""A user's own loss or metric."""

import inspect
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jann.compute.cost import survey
from jann.compute.layouts import COLUMNS
from jann.compute.node import Node
from jann.core.network import Network
from jann.metrics.base import Measure


class CustomLoss(Measure):
    """``loss(logits, y)``, called on batches of one row, so that it can't broadcast rows against rows."""

    def __init__(self, function: Callable[..., jax.Array]) -> None:
        self.function = function

    def rows(self, net: Network, logits: Any, y: jax.Array) -> jax.Array:
        return jax.vmap(lambda z, t: jnp.mean(self.function(z[None], t[None])))(COLUMNS.leave(logits), y.T)


class Metric(Node):
    """A metric of a whole batch: ``fn(outputs, y)`` gives one number. It must be JAX code.

    If the objective has ``sample_weight``, ``fn`` gets it as a keyword argument of that name.
    """

    def __init__(self, fn: Callable[..., Any], *, maximize: bool) -> None:
        if not callable(fn):
            raise TypeError(f"Metric takes a function fn(outputs, y), got {fn!r}")
        self.function, self.maximize = fn, bool(maximize)

    def takes_weights(self) -> bool:
        """Whether the function accepts ``sample_weight``."""
        parameters = inspect.signature(self.function).parameters.values()
        return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)

    def _call(self, outputs: jax.Array, y: jax.Array, weights: jax.Array | None) -> jax.Array:
        value = jnp.asarray(self.function(outputs, y, **({} if weights is None else {"sample_weight": weights})))
        if value.size != 1:
            raise ValueError(f"a Metric's function must return one number, got shape {value.shape}")
        return value.reshape(())

    def score(self, outputs: jax.Array, y: jax.Array, weights: jax.Array | None) -> jax.Array:
        """The metric. For one output, ``y`` and the weights are vectors or columns, whichever makes no square."""
        if outputs.shape[-1] > 1:
            return self._call(outputs, y, weights)
        fitting: list[tuple[int, Any]] = []
        failure = None
        forms = ([None] if array is None else [array.reshape(-1), array.reshape(-1, 1)] for array in (y, weights))
        for form in itertools.product(*forms):
            try:
                with jax.numpy_rank_promotion("allow"):
                    fitting.append((survey(self._call, outputs, *form).cost.values, form))
            except (TypeError, ValueError, IndexError, AssertionError) as error:
                failure = failure or error
        if failure is not None and not fitting:
            raise failure
        return self._call(outputs, *min(fitting, key=lambda pair: pair[0])[1])
