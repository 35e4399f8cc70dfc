"""Scoring members on the rows of a table, in blocks that fit the cache."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jann.compute import spread
from jann.compute.cost import Cost, row_work
from jann.compute.devices import on_cpu
from jann.compute.layouts import (
    COLUMNS,
    ROWS,
    ROWS_FOR_GRADIENTS,
    VECTOR,
    Columns,
    Hint,
    Mirrored,
    layout_for,
    nodes_first,
)
from jann.compute.members import Chunk, rows
from jann.core.forward import PRECISION, forward
from jann.core.network import Network
from jann.metrics.base import Measure, outputs_of
from jann.metrics.custom import Metric

_BLOCK = 2**15  # numbers in a member's widest layer, for one block of rows on a CPU
_ACCELERATOR_BLOCK = 2**22
_FEWEST_ROWS = 256


class Batch(NamedTuple):
    """Rows to score on. ``weights`` is 0 for padding, and its mean is 1 over the ``real`` rows."""

    x: jax.Array
    y: jax.Array  # class numbers (rows,), or values (rows, outputs)
    weights: jax.Array
    real: jax.Array


def _block(net: Network, size: int, members: int | None = None) -> int:
    """The rows to score at once; more if the chunk is known to have few ``members``."""
    if members and members * size * max(net.sizes[1:]) <= spread.WHOLE:
        return size
    numbers = max(_BLOCK, spread.CACHE // (members or spread.CACHE)) if on_cpu() else _ACCELERATOR_BLOCK
    return spread.even_part(size, max(_FEWEST_ROWS, numbers // max(net.sizes[1:])))


def cost(net: Network, size: int, measure: Measure | Metric) -> Cost:
    """What one member takes on ``size`` rows."""
    values = _block(net, size) * max(net.sizes[1:])
    if isinstance(measure, Metric):
        values = max(values, size * net.sizes[-1])
    return Cost(values, int(size * row_work(net)) + net.genes, total=size * max(net.sizes[1:])).sharing_inputs(net)


def _widened(values: Any) -> Any:
    return jax.tree.map(lambda z: z.astype(jnp.promote_types(z.dtype, jnp.float32)), values)


def row_values(measure: Measure | Metric, net: Network, x: jax.Array, y: jax.Array) -> jax.Array:
    """What one network's measure needs of each row, with the rows last. For a ``Metric``, that is the outputs."""
    layout = (net._layout or Hint()).suited(net, x, leaves=False)
    if net._layout is None and layout is ROWS:  # only a step of descent has no hint
        layout = ROWS_FOR_GRADIENTS
    logits = _widened(forward(net, layout.enter(x.astype(net.dtype)), layout, logits=True)[-1])
    if isinstance(layout.base if isinstance(layout, Mirrored) else layout, Columns):
        return _measured(
            measure, net, logits if isinstance(logits, list) else jax.lax.optimization_barrier(logits), y.T
        )
    return jax.vmap(lambda z, t: _measured(measure, net, z[:, None], t[..., None])[..., 0], 0, -1)(logits, y)


def _measured(measure: Measure | Metric, net: Network, logits: Any, y: jax.Array) -> jax.Array:
    return nodes_first(outputs_of(net, logits)) if isinstance(measure, Metric) else measure.rows(net, logits, y)


def _across_members(measure: Measure | Metric, nets: Network, x: jax.Array, y: jax.Array) -> jax.Array:
    """``row_values`` of each member, computed with the members side by side: for small networks on few rows."""
    members = nets.population
    lanes = jax.lax.optimization_barrier(jax.tree.map(lambda leaf: jnp.moveaxis(leaf, 0, -1), nets))
    like = jax.tree.map(lambda leaf: leaf[0], nets)

    def one(row: jax.Array, target: jax.Array) -> jax.Array:
        inputs = [jnp.broadcast_to(value, members) for value in row.astype(nets.dtype)]
        logits = _widened(forward(lanes, inputs, COLUMNS, logits=True)[-1])
        return _measured(measure, like, logits, jnp.broadcast_to(target[..., None], (*target.shape, members)))

    return jnp.swapaxes(jax.lax.optimization_barrier(jax.vmap(one)(x, y)), 0, -1)


def weighted(values: jax.Array, weights: jax.Array) -> jax.Array:
    """Sums over rows, as one plain product: XLA would not vectorise a sum that is fused with the network."""
    flat = jax.lax.optimization_barrier(values.reshape(-1, len(weights)))
    return jnp.matmul(flat, weights.astype(values.dtype), precision=PRECISION).reshape(values.shape[:-1])


def scores(measure: Measure | Metric, chunk: Chunk, batch: Batch, weighted_rows: bool) -> jax.Array:
    """Each member's score on all of a batch."""
    nets, members, given = chunk.nets, len(chunk.index), len(batch.x)
    block = _block(nets, given, members)
    across = on_cpu() and block < VECTOR and members >= 4 * VECTOR and nets.genes <= 32 * block and chunk.centre is None
    if (
        not across
        and isinstance(layout_for(nets, block, members, leaves=False), Columns)
        and (block < given or given < 1024)
    ):
        block = -(-block // VECTOR) * VECTOR  # a remainder would run one row at a time
    size, table = max(given, block), batch[:3]
    if size > given:
        x, y = (jnp.concatenate([a, jnp.repeat(a[:1], size - given, 0)]) for a in table[:2])
        table = x, y, jnp.pad(batch.weights, (0, size - given))

    def on_block(first: Any) -> jax.Array:
        start = jnp.minimum(first, size - block)
        x, y, weights = rows(table, start, block)
        values = (
            _across_members(measure, nets, x, y) if across else chunk.map(lambda net: row_values(measure, net, x, y))
        )
        return (
            values
            if isinstance(measure, Metric)
            else weighted(values, jnp.where(start + jnp.arange(block) < first, 0, weights))
        )

    parts = on_block(0)[None] if block == size else jax.lax.map(on_block, jnp.arange(0, size, block))
    if not isinstance(measure, Metric):
        return jax.vmap(measure.total)(parts.sum(0) / batch.real)
    outputs = spread.trimmed(jnp.moveaxis(parts, -1, 1), size)[:given]
    return jax.vmap(lambda out: measure.score(out, batch.y, batch.weights if weighted_rows else None), 1)(
        outputs
    ).astype(parts.dtype)
