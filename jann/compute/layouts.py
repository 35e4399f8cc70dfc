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
        return jnp.tensordot(weights, nodes_first(values), (0, 0), precision=PRECISION) + biases[rows]

    def activate(self, activation: Activation, sums: Any) -> Any:
        if not activation.elementwise:
            return self.enter(activation.function(self.leave(sums)))
        return jax.tree.map(activation.function, sums)

    def leave(self, values: Any) -> jax.Array:
        return jnp.stack(values, -1) if isinstance(values, list) else jnp.moveaxis(values, 0, -1)


COLUMNS = Columns()


@dataclasses.dataclass
class LowRank(Columns):
    """A member whose weights are ``centre + outer(a, b)``, run as ``x @ centre + (x @ a) * b``.

    Under ``vmap`` the first product is one for all members, and the member's own weights are never read.
    """

    centre: Network
    factors: list[tuple[jax.Array, jax.Array]]

    def affine(self, net: Network, index: int, values: Any) -> Any:
        weights, (a, b) = self.centre[index - 1].weights, self.factors[index - 1]
        if weights.size <= (PLANES if index == 1 else SHARED):
            return super().affine(net, index, values)
        values = nodes_first(values)
        rows = (...,) + (None,) * (values.ndim - 1)
        shared, own = (jnp.tensordot(w, values, (0, 0), precision=PRECISION) for w in (weights, a))
        return shared + b[rows] * own[None] + net[index].biases[rows]


def hinted(net: Network, layout: Layout) -> Network:
    """A copy of ``net`` that ``runner`` will run with ``layout``."""
    net = dataclasses.replace(net)
    object.__setattr__(net, "_layout", layout)
    return net
