"""What losses and metrics share.

They see logits with the nodes first, as an array or a list of planes (see ``compute.layouts.Planes``),
and targets that are either class numbers ``(rows,)`` or values ``(outputs, rows)``.
"""

from typing import Any

import jax
import jax.numpy as jnp

from jann.compute.layouts import COLUMNS, node_sum
from jann.compute.node import Node
from jann.core.forward import activation_of
from jann.core.hardware import stored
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


def per_node(function: Any, values: Any, *others: Any) -> Any:
    """Apply an elementwise function to values and to arrays that broadcast against ``(nodes, rows)``."""
    if not isinstance(values, list):
        return function(values, *others)
    return [function(v, *(other[j % len(other)] for other in others)) for j, v in enumerate(values)]


def at_class(values: Any, y: jax.Array) -> jax.Array:
    """Each row's value at the node that its class number names."""
    if isinstance(values, list):
        return node_sum([jnp.where(y == node, value, 0) for node, value in enumerate(values)])
    return stored(_gathered(values, y))


@jax.custom_jvp
def _gathered(values: jax.Array, y: jax.Array) -> jax.Array:
    return jnp.take_along_axis(values, y[None], 0, mode="clip")[0]


# The gradient of a gather is a scatter, which is slow.
_gathered.defjvps(
    lambda change, _, values, y: jnp.where(jnp.arange(len(values))[:, None] == y[None], change, 0).sum(0), None
)


def target_values(net: Network, y: jax.Array) -> jax.Array:
    """Targets as ``(outputs, rows)``, with class numbers made one-hot."""
    if y.ndim == 2:
        return y
    off = -1 if net[-1].activation == "bipolar" else 0
    return jnp.where(jnp.arange(net.sizes[-1])[:, None] == y[None], 1, off).astype(net.dtype)
