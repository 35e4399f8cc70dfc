"""What losses and metrics share.

They see logits with the nodes first, as an array or a list of planes (see ``compute.layouts.Columns``),
and targets that are either class numbers ``(rows,)`` or values ``(outputs, rows)``.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from jann.compute.layouts import COLUMNS
from jann.compute.node import Node
from jann.core.forward import activation_of
from jann.core.network import Network


class Measure(Node):
    """A score that follows from weighted means over rows, so that it can be summed block by block."""

    maximize: bool = False

    def rows(self, net: Network, logits: Any, y: jax.Array) -> jax.Array:
        """The values to average, with rows on the last axis."""
        raise NotImplementedError

    def total(self, means: jax.Array) -> jax.Array:
        """The score, given those means."""
        return means


def outputs_of(net: Network, logits: Any) -> Any:
    """The network's outputs, arranged like its logits."""
    return COLUMNS.activate(activation_of(net, -1), logits)


def node_sum(values: Any) -> jax.Array:
    """The sum over nodes."""
    return functools.reduce(jnp.add, values) if isinstance(values, list) else values.sum(0)


def node_max(values: Any) -> jax.Array:
    """The maximum over nodes."""
    return functools.reduce(jnp.maximum, values) if isinstance(values, list) else values.max(0)


def per_node(function: Any, values: Any, *others: jax.Array) -> Any:
    """Apply an elementwise function to values and to arrays that broadcast against ``(nodes, rows)``."""
    if not isinstance(values, list):
        return function(values, *others)
    return [function(v, *(other[j % len(other)] for other in others)) for j, v in enumerate(values)]


def target_values(net: Network, y: jax.Array) -> jax.Array:
    """Targets as ``(outputs, rows)``, with class numbers made one-hot."""
    if y.ndim == 2:
        return y
    off = -1 if net[-1].activation == "bipolar" else 0
    return jnp.where(jnp.arange(net.sizes[-1])[:, None] == y[None], 1, off).astype(net.dtype)
