"""Scoring members on the rows of a table, in blocks that fit the cache."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jann.compute.backward import RowsForGradients, RowsForTables
from jann.compute.cost import Cost, row_work
from jann.compute.hints import STREAMED, Hint, interleaves, is_tiny, layout_for
from jann.compute.hoist import hoisted_map
from jann.compute.layouts import (
    INTERLEAVED,
    ROWS,
    Columns,
    ProductsInColumns,
    Rows,
    copies_inputs,
    filled,
    nodes_first,
    padded,
    transposed,
)
from jann.compute.members import Chunk, rows
from jann.compute.parts import CACHE, WHOLE, even_part, sum_of_parts, trimmed
from jann.core.blocks import FEWEST_ROWS
from jann.core.forward import forward
from jann.core.hardware import SHORTEST, VECTOR, on_cpu, product, stored
from jann.core.network import Network
from jann.metrics.base import Measure, outputs_of
from jann.metrics.custom import Metric

_BLOCK = 2**14  # numbers in a member's widest layer, for one block of rows on a CPU
_ACCELERATOR_BLOCK = 2**22
_LONG_SUMS = 400  # weights for each node, from which products take the time, and are slower in blocks
_FEW_NODES = 8  # up to here, sums over the outputs are written out

Table = tuple[jax.Array, jax.Array, jax.Array]  # inputs, targets and weights
_Take = Callable[[jax.Array, Any], jax.Array]


class Batch(NamedTuple):
    """Rows to score on. ``weights`` is 0 for padding, and its mean is 1 over the ``real`` rows."""

    x: jax.Array
    y: jax.Array  # class numbers (rows,), or values (rows, outputs)
    weights: jax.Array
    real: jax.Array


def _block(net: Network, size: int, members: int | None = None) -> int:
    """The rows to score at once; more if the chunk is known to have few ``members``."""
    if members and members * size * max(net.sizes[1:]) <= WHOLE:
        return size
    numbers = max(_BLOCK, CACHE // (members or CACHE)) if on_cpu() else _ACCELERATOR_BLOCK
    return even_part(size, max(FEWEST_ROWS, numbers // max(net.sizes[1:])))


def _gradient_block(net: Network, size: int, members: int) -> int:
    """The rows to take a gradient on at once. XLA spreads a lone network's work over cores, so it gets more."""
    numbers = CACHE * (2 if members == 1 else 1) // members if on_cpu() else _ACCELERATOR_BLOCK
    most = max(FEWEST_ROWS, numbers // max(net.sizes[1:]))
    if size <= max(2 * most, 4 * numbers // max(net.sizes[1:])) or net.genes > _LONG_SUMS * sum(net.sizes[1:]):
        return size
    return padded(even_part(size, most))


def cost(net: Network, size: int, measure: Measure | Metric) -> Cost:
    """What one member takes on ``size`` rows."""
    values = _block(net, size) * max(net.sizes[1:])
    if isinstance(measure, Metric):
        values = max(values, size * net.sizes[-1])
    copied = size * net.sizes[0] * copies_inputs(size, *net.sizes[:2])
    side_by_side = layout_for(net, size, 2, padding=True) is not ROWS
    total = max((padded(size) if side_by_side else size) * max(net.sizes[1:]), copied)
    work = int(size * row_work(net)) + 3 * net.genes
    products = tuple((size, *layer) for layer in itertools.pairwise(net.sizes))
    planes = size >= VECTOR and is_tiny(net)
    return Cost(values, work, total=total, products=products, arranged=True, in_planes=planes).for_network(net)


def _widened(values: Any) -> Any:
    return jax.tree.map(lambda z: z.astype(jnp.promote_types(z.dtype, jnp.float32)), values)


def _row_values(measure: Measure | Metric, base: Rows, net: Network, x: jax.Array, y: jax.Array) -> jax.Array:
    """What one network's measure needs of each row, with the rows last. For a ``Metric``, that is the outputs."""
    layout = (net._layout or Hint()).on(base)
    logits = _widened(forward(net, layout.enter(x.astype(net.dtype)), layout, logits=True)[-1])
    if not isinstance(base, Columns):
        return jax.vmap(lambda z, t: _measured(measure, net, z[:, None], t[..., None])[..., 0], 0, -1)(logits, y)
    if net[-1].activation == "softmax" and not isinstance(logits, list):  # they are read more than once
        # The way back would have to join the planes again, in a loop that doesn't vectorise.
        few = len(logits) <= (_FEW_NODES if on_cpu() else VECTOR) and not isinstance(base, ProductsInColumns)
        # The planes' loop can add the biases itself, unless XLA splits it unevenly: it then doesn't vectorise.
        logits = list(logits if base.one_core else stored(logits)) if few else stored(logits)
    return _measured(measure, net, logits, y)


def _targets(layout: Rows, y: jax.Array, block: int) -> tuple[jax.Array, _Take]:
    """The targets to keep, and how to take a block of them that is arranged like the outputs."""
    part = functools.partial(jax.lax.dynamic_slice_in_dim, slice_size=block)
    if not isinstance(layout, Columns):
        return y, lambda y, start: stored(part(y, start))
    # Wide targets are ten times slower to transpose outside the cache, so each chunk does it a block at a time.
    if on_cpu() and block < len(y) and y.size > max(CACHE, SHORTEST * len(y)):
        return y, lambda y, start: transposed(part(y, start))
    return transposed(y), lambda y, start: stored(part(y, start, axis=y.ndim - 1))


def _cut(table: Table, take: _Take, first: Any, block: int) -> Table:
    """A block of rows. The last one steps back to fit, and gives no weight to the rows that it repeats."""
    x, y, weights = table
    start = jnp.minimum(first, len(x) - block)
    inputs, counts = rows((x, weights), start, block)
    return inputs, take(y, start), jnp.where(start + jnp.arange(block) < first, 0, counts)


def loss(measure: Measure, net: Network, batch: Batch) -> jax.Array:
    """One network's mean loss, in the layout and the blocks that suit a step of descent."""
    hint, size = net._layout or Hint(gradients=True), len(batch.x)
    adds_up = type(measure).total is Measure.total  # so the gradient is the sum of the blocks' gradients
    block = size if hint.across or not adds_up else _gradient_block(net, size, hint.members)
    layout = hint.base(net, block)
    layout = RowsForTables(layout.flipped) if isinstance(layout, RowsForGradients) else layout
    y, take = _targets(layout, batch.y, block)

    def total(net: Network, table: Table) -> jax.Array:
        values = _row_values(measure, layout, net, *table[:2])
        return product(values, table[2].astype(values.dtype))

    def on_block(net: Network, table: Table, index: jax.Array) -> jax.Array:
        return total(net, _cut(table, take, index * block, block))

    table = batch.x, y, batch.weights
    sums = total(net, table) if block == size else sum_of_parts(on_block, -(-size // block), net, table)
    return measure.total(sums / batch.real)


def _measured(measure: Measure | Metric, net: Network, logits: Any, y: jax.Array) -> jax.Array:
    return nodes_first(outputs_of(net, logits)) if isinstance(measure, Metric) else measure.rows(net, logits, y)


def _summed(values: jax.Array, weights: jax.Array) -> jax.Array:
    """Weighted sums over rows. A CPU needs a product for that: XLA would not vectorise a sum fused with the network."""
    weights = weights.astype(values.dtype)
    if not on_cpu():
        return (values * jax.lax.broadcast_to_rank(weights, values.ndim)).sum(-1)
    return product(*stored((values.reshape(-1, len(weights)), weights))).reshape(values.shape[:-1])


def scores(measure: Measure | Metric, chunk: Chunk, batch: Batch, weighted_rows: bool) -> jax.Array:
    """Each member's score on all of a batch."""
    nets, members, given = chunk.nets, len(chunk.index), len(batch.x)
    block = _block(nets, given, members)
    # A remainder would run one row at a time, but padding copies the inputs, which a few small members don't repay.
    repaid = given < 1024 and nets.sizes[0] <= 2 * members * sum(nets.sizes[1:])
    pads = on_cpu() and not chunk.across and (block < given or repaid)
    layout = chunk.hint().base(nets, block, padding=pads, targets=batch.y.ndim == 2)
    if layout is ROWS and chunk.centre is None and interleaves(nets, block, members):
        layout = INTERLEAVED
    if on_cpu() and isinstance(layout, Columns) and block * nets.sizes[0] > STREAMED:  # too many to transpose at once
        block, pads = even_part(given, max(FEWEST_ROWS, STREAMED // 8 // nets.sizes[0])), True
    block = padded(block) if pads and isinstance(layout, Columns) else block
    size, (x, y, weights) = max(given, block), batch[:3]
    if size > given:
        x, y, weights = filled(x, size), filled(y, size), jnp.pad(weights, (0, size - given))
    y, take = _targets(layout, y, block)

    def on_block(first: Any) -> jax.Array:
        inputs, targets, counts = _cut((x, y, weights), take, first, block)

        def values(net: Network) -> jax.Array:
            return _row_values(measure, layout, net, inputs, targets)

        if isinstance(measure, Metric):
            return chunk.map(values)
        if chunk.across:  # so that only the sums have to leave their lanes
            return chunk.map(lambda net: _summed(values(net), counts))
        return _summed(chunk.map(values), counts)

    parts = on_block(0)[None] if block == size else hoisted_map(on_block, jnp.arange(0, size, block))
    if not isinstance(measure, Metric):
        return jax.vmap(measure.total)(parts.sum(0) / batch.real)
    outputs = trimmed(jnp.moveaxis(parts, -1, 1), size)[:given]
    score = jax.vmap(lambda out: measure.score(out, batch.y, batch.weights if weighted_rows else None), 1)
    return score(outputs).astype(parts.dtype)
