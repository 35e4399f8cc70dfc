"""Running a network on many rows a block at a time, so that its hidden values stay in a CPU's caches."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp

from jann.core.activations import KNOWN
from jann.core.hardware import apart, on_cpu
from jann.core.network import Network

FEWEST_ROWS = 256  # in a block, to repay reading the weights
_AT_ONCE, _IN_A_BLOCK = 3 * 2**21, 2**19  # numbers in the widest layer; more at once need fresh pages in each call


def spared(net: Network, x: jax.Array) -> int:
    """The numbers of one row in one member that blocks keep out of memory; 0 if ``x`` must be taken whole."""
    inputs, *hidden, outputs = net.sizes
    own = any(layer.activation not in KNOWN for layer in net)  # a user's function may look across the rows
    widest = max(hidden, default=0)
    return widest if on_cpu() and widest > outputs and x.shape[-1:] == (inputs,) and not own else 0


def plain_block(net: Network, x: jax.Array) -> int | None:
    """The rows that plain ``runner`` should take at once, or None for all."""
    rows = math.prod(x.shape[:-1])
    if rows < 2 * FEWEST_ROWS:
        return None
    width = (net.population or 1) * spared(net, x)
    block = max(FEWEST_ROWS, _IN_A_BLOCK // max(width, 1))
    # Blocks copy the inputs, and would gather those that lie on several devices.
    pays = rows * width > _AT_ONCE and x.shape[-1] <= width and jax.device_count() == 1
    return block if pays else None


def in_blocks(run: Callable[[jax.Array], jax.Array], x: jax.Array, most: int) -> jax.Array:
    """``run(x)``, which gives a network's outputs, on ``most`` rows at a time. The last block steps back to fit."""
    table = jnp.reshape(x, (-1, x.shape[-1]))
    # The way back runs each block again, which takes less time than storing the values of all.
    part = jax.checkpoint(lambda start: run(jax.lax.dynamic_slice_in_dim(table, start, most)), prevent_cse=False)

    def one(index: jax.Array, outputs: jax.Array) -> jax.Array:
        start = apart(index) * most
        return jax.lax.dynamic_update_slice_in_dim(outputs, part(start), start, -2)

    like = part(0)  # for its type alone, so XLA drops the work
    *members, _, nodes = like.shape
    empty = jax.lax.full_like(like, 0, shape=(*members, len(table), nodes))
    return jax.lax.fori_loop(0, -(-len(table) // most), one, empty).reshape(*members, *x.shape[:-1], nodes)
