"""Faster ways to do the forward pass's affine step, for members under ``vmap``.

Each agrees with the plain one to rounding; ``hints`` chooses among them. On a CPU, XLA vectorises along the last
axis alone, so they differ mostly in what they put there: the nodes, the rows or the members.
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp

from jann.compute import fused, quick
from jann.core.activations import Activation
from jann.core.forward import Layout
from jann.core.hardware import VECTOR, on_cpu, product, stored
from jann.core.network import Network

CHUNK = "jann's chunk"  # the name of the axis that a chunk's members are mapped over
PLANES = 64  # a layer with at most this many weights can be written out one weight at a time
NARROW, NARROW_IN_ROWS = 8, 4  # a layer with at most this many inputs is written out one input at a time
_FUSED_INPUTS, _FUSED_ROWS = 32, 16  # up to here, a layer in rows is one loop and no library call
_FUSED_WEIGHTS = 256  # the same, for a deeper layer in columns
_RUN = 16  # terms that one loop adds up, if each lane has its own weights
SHARED = 4096  # from this many weights, a deeper low-rank layer shares the centre's product


def padded(length: int) -> int:
    """The least length from this one on that fills vector registers."""
    return -(-length // VECTOR) * VECTOR


def filled(array: jax.Array, length: int, axis: int = 0) -> jax.Array:
    """With copies of its last entry along ``axis``, up to ``length``."""
    last, missing = jax.lax.index_in_dim(array, -1, axis), length - array.shape[axis]
    return jnp.concatenate([array, jnp.repeat(last, missing, axis)], axis) if missing else array


def nodes_first(values: Any) -> jax.Array:
    """Values as one array, whether or not they came as a list of planes."""
    return jnp.stack(values) if isinstance(values, list) else values


def transposed(values: jax.Array, source: int = -1, to: int = 0) -> jax.Array:
    """``jnp.moveaxis``, in memory too: XLA would otherwise only change how it reads the values."""
    values = jnp.moveaxis(values, source, to)
    return stored(values.ravel()).reshape(values.shape) if on_cpu() else values


def node_sum(values: Any) -> jax.Array:
    """The sum over the first axis, or over planes. Rows side by side must be stored for that to vectorise."""
    if isinstance(values, list):
        return functools.reduce(jnp.add, values)
    if on_cpu() and values.shape[-1] == 1:
        return fused.side_by_side(values[..., 0])[..., None]
    values = stored(values)
    return stored(fused.total(values) if values.shape[-1] >= VECTOR else values.sum(0))


def node_max(values: Any) -> jax.Array:
    """The maximum over the first axis, or over planes, with no gradient."""
    values = jax.lax.stop_gradient(values)
    if isinstance(values, list):
        return functools.reduce(jnp.maximum, values)
    if values.shape[-1] == 1:  # before JAX 0.12, an axis of 1 after the reduced one doubles the time
        return stored(values[..., 0]).max(0)[..., None]
    values = stored(values)
    return stored(fused.largest(values) if values.shape[-1] >= VECTOR else values.max(0))


def _layer_inputs(index: int, values: Any) -> Any:
    """Stored values for an unrolled layer. The network's inputs have not yet been moved into columns."""
    return transposed(jnp.moveaxis(values, 0, -1)) if index == 1 and not isinstance(values, list) else stored(values)


def _fits_planes(net: Network, index: int) -> bool:
    inputs, outputs = net[index - 1].weights.shape[:2]
    return inputs * outputs <= PLANES and outputs <= VECTOR and (index > 1 or inputs <= VECTOR)


def copies_inputs(rows: int, inputs: int, nodes: int) -> bool:
    """Whether, on a CPU, each member should get a copy of the inputs that all share.

    XLA otherwise makes one product, for which it transposes every member's weights and sums. That costs more, unless
    the nodes are few beside both the rows and the inputs.
    """
    if rows == 1:
        return on_cpu() and nodes > 2 and jax.__version_info__ >= (0, 12)
    return on_cpu() and (rows < nodes or nodes > max(VECTOR, 1.5 * inputs))


def copied(net: Network, x: jax.Array) -> jax.Array:
    """The inputs, as a choice that depends on the member if :func:`copies_inputs` says so."""
    inputs, nodes = net[0].weights.shape
    return jnp.where(net[1].biases[0] > 0, x, x) if copies_inputs(x.size // inputs, inputs, nodes) else x


class Rows(Layout):
    """Nodes on the last axis, as in the plain layout, with narrow layers unrolled."""

    def affine(self, net: Network, index: int, values: Any) -> Any:
        weights, biases = net[index - 1].weights, self.along(net[index].biases, values)
        (terms, nodes), rows = weights.shape, values.size // len(weights)
        if on_cpu() and terms <= NARROW_IN_ROWS:
            values, weights, biases = stored((values, weights, biases))
            return sum((values[..., i, None] * self.along(row, values) for i, row in enumerate(weights)), biases)
        if on_cpu() and (rows <= _FUSED_ROWS if terms <= _FUSED_INPUTS else rows == 1 < nodes):
            return fused.few_rows(stored(values), weights) + stored(biases)
        return self.dot(weights, copied(net, values) if index == 1 else values) + stored(biases)

    def dot(self, weights: jax.Array, values: Any) -> jax.Array:
        """The product of values with a matrix, stored for the reason that ``hardware.unchained`` gives."""
        if on_cpu() and weights.shape[1] == 1 and values.size <= VECTOR * len(weights):
            # Under vmap, this way round needs no transposed copy of all members' weights.
            return product(weights[:, 0], jnp.moveaxis(values, -1, 0))[..., None]
        return stored(product(values, weights))

    def along(self, per_node: jax.Array, values: Any) -> jax.Array:
        """One number for each node, shaped to broadcast over the rows."""
        return jax.lax.broadcast_to_rank(per_node, values.ndim)

    def activate(self, activation: Activation, sums: Any) -> Any:
        return quick.apply(activation.function, sums)


class Interleaved(Rows):
    """For many members with few first nodes, on a few rows that they share: the first weights are read as they lie.

    Each input is spread along a diagonal, so that one product takes a member's whole matrix as a vector. Multiplying
    by the zeros takes less time than transposing the weights would. A weight that is not finite would so spoil all
    of its member's sums, and its chunk then takes the usual way.
    """

    def affine(self, net: Network, index: int, values: Any) -> Any:
        if index > 1:
            return super().affine(net, index, values)
        weights, biases = net[0].weights, stored(net[1].biases)
        diagonals = stored(jnp.kron(values.T, jnp.eye(len(biases), dtype=values.dtype)))
        sums = product(weights.ravel(), diagonals).reshape(len(values), -1) + biases[None]
        spoiled = jax.lax.psum(jnp.isnan(sums[0, :2]).sum(), CHUNK) > 0  # any such weight reaches one of two nodes
        return jax.lax.cond(spoiled, lambda: ROWS.affine(net, 1, values), lambda: sums)


class Columns(Rows):
    """Nodes on the first axis, so that rows lie side by side in vector registers however few the nodes are."""

    def __init__(self, one_core: bool = False) -> None:
        self.one_core = one_core  # XLA does not split the loops

    def enter(self, x: jax.Array) -> Any:
        return jnp.moveaxis(x, -1, 0)

    def affine(self, net: Network, index: int, values: Any) -> Any:
        weights, biases = net[index - 1].weights, self.along(stored(net[index].biases), values)
        small = weights.size <= _FUSED_WEIGHTS or weights.shape[1] == 1
        if on_cpu() and index > 1 and len(weights) > NARROW and small:
            values = stored(nodes_first(values))
            return fused.total(weights.reshape(*weights.shape, *(1,) * (values.ndim - 1)) * values[:, None]) + biases
        if not (on_cpu() and len(weights) <= NARROW):
            # A product can read the inputs as they came, so those are never stored transposed.
            return self.dot(weights, stored(nodes_first(values)) if index > 1 else nodes_first(values)) + biases
        values = _layer_inputs(index, values)
        return sum((values[i][None] * self.along(row, values) for i, row in enumerate(weights)), biases)

    def dot(self, weights: jax.Array, values: Any) -> jax.Array:
        # Storing the transpose takes two copies, but before JAX 0.12 XLA can't otherwise share members among cores.
        turned = weights.T if self.one_core or jax.__version_info__ >= (0, 12) else stored(weights.T)
        return stored(product(turned, nodes_first(values), large=True))

    def along(self, per_node: jax.Array, values: Any) -> jax.Array:
        return per_node[(...,) + (None,) * (1 + values[0].ndim - per_node.ndim)]

    def activate(self, activation: Activation, sums: Any) -> Any:
        if activation.function is jax.nn.softmax:
            sums = stored(nodes_first(sums))
            grown = stored(quick.apply(jnp.exp, sums - node_max(sums)[None]))
            return grown / stored(node_sum(grown))[None]
        if not activation.elementwise:
            return self.enter(activation.function(self.leave(sums)))
        return jax.tree.map(functools.partial(quick.apply, activation.function), sums)

    def leave(self, values: Any) -> jax.Array:
        return jnp.stack(values, -1) if isinstance(values, list) else jnp.moveaxis(values, 0, -1)


class Narrowing(Columns):
    """For inputs that outnumber all members' first nodes together: it transposes the first sums, and not the inputs."""

    def affine(self, net: Network, index: int, values: Any) -> Any:
        if index > 1:
            return super().affine(net, index, values)
        sums = transposed(stored(product(jnp.moveaxis(values, 0, -1), net[0].weights)))
        return sums + self.along(stored(net[1].biases), sums)


class Planes(Columns):
    """Small layers as multiply-adds on whole planes, kept in a list with one plane for each node.

    XLA fuses a run of those, and the loss after them, into a single loop.
    """

    def affine(self, net: Network, index: int, values: Any) -> Any:
        weights, biases = net[index - 1].weights, net[index].biases
        if not _fits_planes(net, index):
            return super().affine(net, index, values)
        values = _layer_inputs(index, values) if index == 1 and not isinstance(values, list) else values
        columns = [values[i] for i in range(len(weights))]
        return [sum((v * weights[i, j] for i, v in enumerate(columns)), biases[j]) for j in range(len(biases))]


class OwnWeights(Planes):
    """For weights and biases with one more axis at the end, which gives each row its own.

    A CPU takes one loop for each layer. In planes, each loop that reads the outputs would run the layers again.
    """

    def affine(self, net: Network, index: int, values: Any) -> Any:
        weights, biases = net[index - 1].weights, net[index].biases
        inputs = len(weights)
        if not on_cpu() and _fits_planes(net, index):
            return super().affine(net, index, values)
        if not on_cpu() or inputs <= NARROW:
            values = stored(values)
            return sum((values[i][None] * weights[i] for i in range(inputs)), biases)
        # A loop with many more terms than these is slow to compile, and may not vectorise.
        values, runs = stored(nodes_first(values))[:, None], -(-inputs // _RUN)
        values = values.astype(jnp.promote_types(values.dtype, jnp.float32))  # so many terms need that precision
        left = inputs % runs
        in_runs, by = (a[left:].reshape(runs, -1, *a.shape[1:]) for a in (values, weights))
        parts = stored(sum(in_runs[:, i] * by[:, i] for i in range(inputs // runs)))
        return stored(sum([*parts, *(values[i] * weights[i] for i in range(left))], biases).astype(biases.dtype))


class Products(Rows):
    """No layer is unrolled: for gradients on an accelerator, and for ``compute.across``, which unrolls for itself."""

    def affine(self, net: Network, index: int, values: Any) -> Any:
        return product(values, net[index - 1].weights) + self.along(net[index].biases, values)


class ProductsInColumns(Columns):
    """The same with the nodes first, for a loss that ``compute.across`` sums over them."""

    def affine(self, net: Network, index: int, values: Any) -> Any:
        return product(net[index - 1].weights.T, values) + self.along(net[index].biases, values)


ROWS, INTERLEAVED, COLUMNS, IN_PLANES, PRODUCTS = Rows(), Interleaved(), Columns(), Planes(), Products()
ONE_CORE_COLUMNS = Columns(one_core=True)
NARROWING, OWN_WEIGHTS, PRODUCTS_IN_COLUMNS = Narrowing(), OwnWeights(), ProductsInColumns()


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
