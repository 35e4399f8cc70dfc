"""Faster ways to do the forward pass's affine step, for members under ``vmap``.

Each is chosen from static shapes, and agrees with the plain one to rounding.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from jann.core.activations import Activation
from jann.core.forward import PRECISION, Layout
from jann.core.network import Network

PLANES = 64  # a layer with at most this many weights is written out one weight at a time
NARROW = 8  # a layer with at most this many inputs is written out one input at a time
SHARED = 4096  # from this many weights, a deeper low-rank layer shares the centre's product


def on_cpu() -> bool:
    """Whether JAX computes on the CPU, where caches and the cost of small products shape the work."""
    return jax.default_backend() == "cpu"


def nodes_first(values: Any) -> jax.Array:
    """Values as one array, whether or not they came as a list of planes."""
    return jnp.stack(values) if isinstance(values, list) else values


class Columns(Layout):
    """Nodes on the first axis, so that rows lie side by side in vector registers.

    Small layers are unrolled into multiply-adds on whole planes, kept in a list with one plane for each node.
    XLA fuses a run of those, and the loss after them, into a single loop.
    """

    def enter(self, x: jax.Array) -> Any:
        return jnp.moveaxis(x, -1, 0)

    def affine(self, net: Network, index: int, values: Any) -> Any:
        return self.product(net[index - 1].weights, net[index].biases, values)

    def product(self, weights: jax.Array, biases: jax.Array, values: Any) -> Any:
        """``biases + values @ weights``. Any axes after a member's own run along the rows."""
        inputs, outputs = weights.shape[:2]
        rows = (...,) + (None,) * (values[0].ndim - (weights.ndim - 2))
        if on_cpu() and inputs * outputs <= PLANES:
            planes = [values[i] for i in range(inputs)]
            return [sum((v * weights[i, j] for i, v in enumerate(planes)), biases[j]) for j in range(outputs)]
        if weights.ndim > 2 or (on_cpu() and inputs <= NARROW):
            return sum((values[i][None] * weights[i][rows] for i in range(inputs)), biases[rows])
        # Without the barrier, JAX 0.12 hands the whole network to a library that runs it more slowly.
        values = jax.lax.optimization_barrier(nodes_first(values))
        return jnp.tensordot(weights, values, (0, 0), precision=PRECISION) + biases[rows]

    def activate(self, activation: Activation, sums: Any) -> Any:
        if not activation.elementwise:
            return self.enter(activation.function(self.leave(sums)))
        return jax.tree.map(activation.function, sums)

    def leave(self, values: Any) -> jax.Array:
        return jnp.stack(values, -1) if isinstance(values, list) else jnp.moveaxis(values, 0, -1)


COLUMNS = Columns()


@dataclasses.dataclass
class Mirrored(Columns):
    """A member whose weights are ``centre + sign·change``, run as ``x @ centre + sign·(x @ change)``.

    A change is a matrix, or the ``(a, b)`` of ``outer(a, b)``, for which ``x @ change`` is ``(x @ a)·b``.
    In the first layer, ``vmap`` makes one product with the centre serve all members, and one with the change
    serve a pair. The member's own weights are never read.
    """

    centre: Network
    changes: list[Any]
    sign: jax.Array

    def affine(self, net: Network, index: int, values: Any) -> Any:
        weights, change = self.centre[index - 1].weights, self.changes[index - 1]
        low_rank = isinstance(change, tuple)
        if not (len(weights) > NARROW and weights.size > PLANES if index == 1 else low_rank and weights.size > SHARED):
            return super().affine(net, index, values)
        values = nodes_first(values)
        rows = (...,) + (None,) * (values.ndim - 1)
        shared, own = (
            jnp.tensordot(w, values, (0, 0), precision=PRECISION) for w in (weights, change[0] if low_rank else change)
        )
        own = (self.sign * change[1])[rows] * own[None] if low_rank else self.sign * own
        return shared + own + net[index].biases[rows]


def hinted(net: Network, layout: Layout) -> Network:
    """A copy of ``net`` that ``runner`` will run with ``layout``."""
    net = dataclasses.replace(net)
    object.__setattr__(net, "_layout", layout)
    return net
