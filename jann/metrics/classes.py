"""Metrics of decisions: accuracy, F1 and a cost matrix."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute.layouts import node_max, node_sum, nodes_first
from jann.core import checks
from jann.core.activations import lookup
from jann.core.network import Network
from jann.metrics.base import Measure, at_class, outputs_of, per_node, target_values


def first_max(values: Any) -> jax.Array:
    """The arg-max over nodes. As two plain reductions it vectorises, which XLA's own does not."""
    place = jnp.arange(len(values), dtype=jnp.float32)[:, None]
    at_top = per_node(lambda v, top, i: jnp.where(v == top, -i, 1 - len(values)), values, node_max(values)[None], place)
    return (-node_max(at_top)).astype(jnp.int32)


def _unless_broken(logits: Any, values: jax.Array) -> jax.Array:
    """NaN in the rows whose logits are NaN, which a comparison would hide."""
    broken = jnp.isnan(node_sum(per_node(jnp.abs, logits)))
    return jnp.where(jax.lax.broadcast_to_rank(broken, values.ndim), jnp.nan, values.astype(jnp.float32))


class Decisions(Measure):
    """A metric of the decisions that outputs stand for. ``Supervised`` fills in what its targets are like."""

    single: bool = True  # each row has one class, as opposed to any number of labels
    signed: bool = False  # "no" is written -1, not 0

    def _flags(self, net: Network, logits: Any, y: jax.Array) -> tuple[Any, jax.Array]:
        """Each output read as yes or no, and the same for the targets."""
        middle = 0 if self.signed else 0.5
        values, level = (logits, 0) if net[-1].activation == "sigmoid" else (outputs_of(net, logits), middle)
        return per_node(lambda v: v > level, values), target_values(net, y) > middle

    def _classes(self, net: Network, logits: Any, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The predicted and the true class."""
        if len(logits) == 1:
            predicted, actual = self._flags(net, logits, y)
            return predicted[0].astype(jnp.int32), actual[0].astype(jnp.int32)
        values = logits if net[-1].activation == "softmax" else outputs_of(net, logits)
        return first_max(values), y if y.ndim == 1 else first_max(y)


class Accuracy(Decisions):
    """The share of rows with the right class. For labels and for step outputs, the whole pattern must match."""

    maximize = True
    name = "accuracy"

    def rows(self, net: Network, logits: Any, y: jax.Array) -> jax.Array:
        if self.single and net[-1].activation == "softmax" and y.ndim == 1 and len(logits) > 1:
            # Counting the nodes that beat the true one takes a third of the passes that finding the first does.
            def beats(z: jax.Array, node: jax.Array, own: jax.Array, y: jax.Array) -> jax.Array:
                tie = jnp.where(z == own, jnp.clip(y - node, 0, 1), 0)
                return jnp.where(jnp.isnan(z), z, jnp.where(z > own, 1, tie))

            nodes = np.arange(len(logits), dtype=logits[0].dtype)[:, None]
            better = per_node(beats, logits, nodes, at_class(logits, y)[None], y.astype(nodes.dtype)[None])
            return jnp.maximum(1 - node_sum(better), 0).astype(jnp.float32)
        if self.single and not lookup(net[-1].activation).step:
            return _unless_broken(logits, jnp.equal(*self._classes(net, logits, y)))
        wrong = per_node(lambda a, b: (a != b).astype(jnp.float32), *self._flags(net, logits, y))
        return _unless_broken(logits, node_max(wrong) == 0)


class F1(Decisions):
    """F1 of class 1 if there are two classes, else the mean over the classes that occur or are predicted."""

    maximize = True
    name = "f1"

    def rows(self, net: Network, logits: Any, y: jax.Array) -> jax.Array:
        if self.single:
            classes = (jnp.arange(len(logits)) if len(logits) > 2 else jnp.ones(1, int))[:, None]
            predicted, actual = (side[None] == classes for side in self._classes(net, logits, y))
        else:
            predicted, actual = map(nodes_first, self._flags(net, logits, y))
        return _unless_broken(logits, jnp.stack([predicted & actual, predicted ^ actual]))

    def total(self, means: jax.Array) -> jax.Array:
        hits, misses = means
        seen = hits + misses != 0
        return jnp.where(seen, 2 * hits / (2 * hits + misses), 0).sum() / jnp.maximum(seen.sum(), 1)


class Costs(Decisions):
    """The mean cost of the decisions."""

    name = "cost"

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix

    def rows(self, net: Network, logits: Any, y: jax.Array) -> jax.Array:
        predicted, actual = self._classes(net, logits, y)
        options = jnp.asarray(self.matrix).T[:, actual]  # the same for every member
        chosen = jnp.arange(len(options))[:, None] == predicted[None]
        return _unless_broken(logits, jnp.where(chosen, options, 0).sum(0))


def cost(matrix: Any) -> Costs:
    """A metric to lower: the mean of ``matrix[true class][predicted class]``."""
    matrix = np.array(checks.floats("matrix", matrix), np.float32)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < 2:
        raise ValueError(f"a cost matrix must have shape (classes, classes), got {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError("a cost matrix must hold finite numbers")
    return Costs(matrix)


NAMED: dict[str, type[Decisions]] = {"accuracy": Accuracy, "f1": F1}
