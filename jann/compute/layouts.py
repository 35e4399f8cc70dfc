"""Faster ways to do the forward pass's affine step, for members under ``vmap``.

Each is chosen from static shapes, and agrees with the plain one to rounding. XLA vectorises along the last
axis alone, so the choice is mostly about what to put there: the nodes, the rows or the members.
"""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp

from jann.compute.devices import on_cpu
from jann.core.activations import Activation
from jann.core.forward import PRECISION, Layout
from jann.core.network import Network

PLANES = 64  # a layer with at most this many weights is written out one weight at a time
NARROW = 8  # a layer with at most this many inputs is written out one input at a time
SHARED = 4096  # from this many weights, a deeper low-rank layer shares the centre's product
VECTOR = 16  # numbers in the widest vector register


def nodes_first(values: Any) -> jax.Array:
    """Values as one array, whether or not they came as a list of planes."""
    return jnp.stack(values) if isinstance(values, list) else values


def _stored(values: jax.Array) -> jax.Array:
    """Values that XLA must compute once, and not inside each loop that reads them."""
    return jax.lax.optimization_barrier(values) if on_cpu() else values


class Rows(Layout):
    """Nodes on the last axis, as in the plain layout, with narrow layers unrolled."""

    def affine(self, net: Network, index: int, values: Any) -> Any:
        weights, biases = net[index - 1].weights, self.along(net[index].biases, values)
        if on_cpu() and len(weights) <= NARROW // 2:
            return sum((values[..., i, None] * self.along(row, values) for i, row in enumerate(weights)), biases)
        if on_cpu() and index == 1 and values.size < weights.size:
            # For inputs that all members share, XLA would transpose every member's weights to make one product.
            # Few inputs are cheaper to copy for each member, and a choice that depends on the member does that.
            values = jnp.where(net[1].biases[0] > 0, values, values)
        return self.dot(weights, values) + biases

    def dot(self, weights: jax.Array, values: Any) -> jax.Array:
        """The product of values with a matrix."""
        return jnp.matmul(values, weights, precision=None if on_cpu() else PRECISION)

    def along(self, per_node: jax.Array, values: Any) -> jax.Array:
        """One number for each node, shaped to broadcast over the rows."""
        return jax.lax.broadcast_to_rank(per_node, values.ndim)


class Columns(Rows):
    """Nodes on the first axis, so that rows lie side by side in vector registers.

    Small layers are unrolled into multiply-adds on whole planes, kept in a list with one plane for each node.
    XLA fuses a run of those, and the loss after them, into a single loop.
    Weights and biases may have one more axis at the end, which gives each row its own.
    """

    def enter(self, x: jax.Array) -> Any:
        return jnp.moveaxis(x, -1, 0)

    def affine(self, net: Network, index: int, values: Any) -> Any:
        weights, biases = net[index - 1].weights, net[index].biases
        inputs, outputs = weights.shape[:2]
        planes = on_cpu() and inputs * outputs <= PLANES and outputs <= VECTOR and (index > 1 or inputs <= VECTOR)
        if not (planes or weights.ndim > 2 or (on_cpu() and inputs <= NARROW)):
            return self.dot(weights, values) + self.along(biases, values)
        values = _stored(values) if index == 1 and not isinstance(values, list) else values
        if planes:
            columns = [values[i] for i in range(inputs)]
            return [sum((v * weights[i, j] for i, v in enumerate(columns)), biases[j]) for j in range(outputs)]
        if index > 1 and weights.ndim == 2:  # or the layer before is computed again for every node of this one
            values = _stored(values)
        return sum(
            (values[i][None] * self.along(weights[i], values) for i in range(inputs)), self.along(biases, values)
        )

    def dot(self, weights: jax.Array, values: Any) -> jax.Array:
        # Unless they are stored, JAX 0.12 hands the whole network to a library that runs it more slowly.
        return jnp.tensordot(weights, _stored(nodes_first(values)), (0, 0), precision=PRECISION)

    def along(self, per_node: jax.Array, values: Any) -> jax.Array:
        return per_node[(...,) + (None,) * (1 + values[0].ndim - per_node.ndim)]

    def activate(self, activation: Activation, sums: Any) -> Any:
        if activation.function is jax.nn.softmax:
            return jax.nn.softmax(nodes_first(sums), axis=0)
        if not activation.elementwise:
            return self.enter(activation.function(self.leave(sums)))
        return jax.tree.map(activation.function, sums)

    def leave(self, values: Any) -> jax.Array:
        return jnp.stack(values, -1) if isinstance(values, list) else jnp.moveaxis(values, 0, -1)


@jax.custom_vjp
def _small_product(weights: jax.Array, values: jax.Array) -> jax.Array:
    return values @ weights


_small_product.defvjp(
    lambda weights, values: (values @ weights, (weights, values)),
    lambda saved, slope: (_stored(saved[1].T) @ slope, slope @ saved[0].T),
)


class RowsForGradients(Rows):
    """Transposes small batches on the way back, for JAX before 0.12, whose own way costs half the step."""

    def dot(self, weights: jax.Array, values: Any) -> jax.Array:
        return (
            _small_product(weights, values) if on_cpu() and values.size <= SHARED * 4 else super().dot(weights, values)
        )


ROWS, COLUMNS, ROWS_FOR_GRADIENTS = Rows(), Columns(), RowsForGradients() if jax.__version_info__ < (0, 12) else Rows()


def layout_for(net: Network, rows: int, members: int, leaves: bool) -> Rows:
    """The layout for ``members`` like ``net``. With ``leaves``, the outputs must end up with the nodes last."""
    inputs, *widths = net.sizes
    if not on_cpu() or rows < (VECTOR / 2 if inputs <= VECTOR else 4 * VECTOR):  # too few to repay the transposes
        return ROWS
    if inputs > max(VECTOR, members * sum(widths)):  # transposing the inputs would be most of the work
        return ROWS
    tiny = inputs <= VECTOR and max(widths) < VECTOR
    return COLUMNS if tiny or 1 < widths[-1] < VECTOR or (inputs <= NARROW and not leaves) else ROWS


@dataclasses.dataclass
class Mirrored(Layout):
    """A member whose weights are ``centre + sign·change``, run as ``x @ centre + sign·(x @ change)``.

    A change is a matrix, or the ``(a, b)`` of ``outer(a, b)``, for which ``x @ change`` is ``(x @ a)·b``.
    In the first layer, ``vmap`` makes one product with the centre serve all members, and one with the change
    serve a pair. The member's own weights are never read.
    """

    base: Rows
    centre: Network
    changes: list[Any]
    sign: jax.Array

    def __post_init__(self) -> None:
        self.enter, self.activate, self.leave = self.base.enter, self.base.activate, self.base.leave  # type: ignore[method-assign]

    def affine(self, net: Network, index: int, values: Any) -> Any:
        base, weights, change = self.base, self.centre[index - 1].weights, self.changes[index - 1]
        low_rank = isinstance(change, tuple)
        if not (len(weights) > NARROW and weights.size > PLANES if index == 1 else low_rank and weights.size > SHARED):
            return base.affine(net, index, values)
        if low_rank:
            own = base.along(self.sign * change[1], values) * base.dot(change[0][:, None], values)
        else:
            own = self.sign * base.dot(change, values)
        return base.dot(weights, values) + own + base.along(net[index].biases, values)


@dataclasses.dataclass
class Hint(Layout):
    """Picks the layout once the inputs' shape is known.

    Attributes:
        members: How many run side by side.
        mirror: The ``centre``, ``changes`` and ``sign`` of a :class:`Mirrored` member.
    """

    members: int = 1
    mirror: tuple[Any, ...] = ()

    def suited(self, net: Network, x: jax.Array, leaves: bool = True) -> Layout:
        base = layout_for(net, math.prod(x.shape[:-1]), self.members, leaves)
        return Mirrored(base, *self.mirror) if self.mirror else base


def hinted(net: Network, hint: Hint) -> Network:
    """A copy of ``net`` that ``runner`` will run as ``hint`` says."""
    net = dataclasses.replace(net)
    object.__setattr__(net, "_layout", hint)
    return net
