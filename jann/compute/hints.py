"""Choosing a layout from static shapes, and telling ``runner`` of it."""

import dataclasses
import itertools
import math
from typing import Any

import jax
from jax.experimental.jet import JetTracer

from jann.compute.backward import ColumnsForGradients, RowsForGradients
from jann.compute.layouts import (
    COLUMNS,
    IN_PLANES,
    NARROW,
    NARROW_IN_ROWS,
    NARROWING,
    ONE_CORE_COLUMNS,
    PLANES,
    PRODUCTS,
    PRODUCTS_IN_COLUMNS,
    ROWS,
    Mirrored,
    Rows,
    copies_inputs,
    padded,
)
from jann.compute.packed import Packing
from jann.compute.parts import CACHE, WHOLE, even_part
from jann.compute.work import PRODUCT
from jann.core.blocks import FEWEST_ROWS, plain_block, spared
from jann.core.forward import PLAIN, Layout
from jann.core.hardware import SHORTEST, VECTOR, on_cpu
from jann.core.network import Network

STREAMED = 2**23  # inputs that outgrow a CPU's caches, and whose copy would need fresh pages in each call
STREAMED_FOR = 24  # members that repay a pass over such inputs
_FRESH = 8  # how much longer it takes to fill fresh pages
_CHEAP = 48  # weights for each hidden node, up to which a gradient runs a block again sooner than it stores it
_MOST_HELD = 2**26  # numbers, beyond which it does so anyway, to save memory
_TINY, _TINY_IN_DESCENT = 96, 32  # the most genes of a network that runs in planes
# Nanoseconds on one core: for a multiply-add in a product, for moving a number, and for transposing one.
_PRODUCT, _MOVE, _TRANSPOSE = 0.009, 0.1, 0.27
_TRANSPOSE_WIDE = 1.1  # the same, in a table that outgrows the cache
_IN_LANE = 0.05  # the same, for a multiply-add with a weight that is a lane's own
_MOST_IN_LANES = 5000  # genes, beyond which a group of lanes outgrows the cache
_NARROWING = 8  # inputs for each first node of a chunk, beyond which the sums are transposed in their place
_MARGIN = 1.05  # by which columns must look quicker, since rows are what XLA itself is tuned for


def pass_time(length: int) -> float:
    """Nanoseconds for a number in an elementwise loop whose last axis has ``length``."""
    return 0.15 if length >= SHORTEST and length % VECTOR == 0 else min(0.6, 0.15 + 12 / length)


def _waste(length: int) -> float:
    """The factor by which part-filled registers slow a product whose last axis has ``length``."""
    return -(-length // VECTOR) * VECTOR / length


def _time(sizes: tuple[int, ...], rows: int, columns: bool) -> float:
    """About how many nanoseconds one member takes, with the rows or the nodes on the last axis."""
    total = 0.0
    for inputs, outputs in itertools.pairwise(sizes):
        length = rows if columns else outputs
        total += rows * outputs * (pass_time(length) + inputs * _PRODUCT * _waste(length))
        total += inputs * outputs * (_MOVE + _TRANSPOSE * (columns and inputs > NARROW))
    return total + rows * sizes[-1] * pass_time(rows if columns else sizes[-1])  # for what reads the outputs


def is_tiny(net: Network) -> bool:
    """Whether every layer can be written out in planes."""
    sizes = net.sizes
    return net.genes <= _TINY and max(sizes) <= VECTOR and all(a * b <= PLANES for a, b in itertools.pairwise(sizes))


def layout_for(
    net: Network,
    rows: int,
    members: int = 1,
    *,
    mirrored: bool = False,
    leaves: bool = False,
    padding: bool = False,
    targets: bool = False,
) -> Rows:
    """The layout for ``members`` like ``net`` on the same ``rows``.

    Args:
        mirrored: They are :class:`Mirrored`.
        leaves: The outputs must end up with the nodes last.
        padding: The caller will fill up the rows if they are to lie side by side.
        targets: Each output has a target, which is to be arranged like it.
    """
    inputs, first, *_ = sizes = net.sizes
    if is_tiny(net) and rows >= VECTOR // 2 and not leaves:
        return IN_PLANES
    if not on_cpu():
        return COLUMNS if rows >= VECTOR else ROWS
    if leaves and rows * inputs > STREAMED and members < STREAMED_FOR:
        return ROWS
    in_columns, in_rows = _time(sizes, padded(rows) if padding else rows, True), _time(sizes, rows, False)
    if leaves:
        in_columns += rows * sizes[-1] * (_TRANSPOSE + pass_time(sizes[-1]) - pass_time(rows))
    if targets and sizes[-1] > VECTOR:
        in_columns += rows * sizes[-1] * _TRANSPOSE_WIDE / members
    if mirrored:  # the inputs are transposed once for all, and the first weights in both layouts or in neither
        in_columns -= inputs * first * _TRANSPOSE * (inputs > NARROW)
    else:
        in_columns += rows * inputs * (_TRANSPOSE if members == 1 else _MOVE / members)
        if members > 1 and inputs > NARROW_IN_ROWS:  # see ``layouts.copies_inputs``
            turning = _TRANSPOSE * first * (inputs + rows)
            if rows == 1 or copies_inputs(rows, inputs, first) or interleaves(net, rows, members):
                in_rows += min(_MOVE * rows * inputs, turning)
            else:  # across the members, which takes twice as long as within each
                in_rows += 2 * turning
            if rows >= first:  # the members' first layers are one product, which fills the registers
                in_rows -= rows * inputs * first * _PRODUCT * (_waste(first) - _waste(first * members))
    products = rows * sum(a * b for a, b in itertools.pairwise(sizes)) * _PRODUCT  # the same in both
    return COLUMNS if (in_columns - products) * _MARGIN < in_rows - products else ROWS


def interleaves(net: Network, rows: int, members: int) -> bool:
    """Whether members that suit ``ROWS``, and share their inputs, are quicker in ``INTERLEAVED``."""
    inputs, first, *_ = net.sizes
    return on_cpu() and inputs > VECTOR and 1 < first <= NARROW and rows * first <= min(SHORTEST, members // 8)


def shares_products(net: Network, members: int, rows: int) -> bool:
    """Whether each member's own rows, such as its episodes, should stay together, or each have a lane of weights."""
    sizes = net.sizes
    if not on_cpu():
        return net.genes > 256 or rows > 8
    if net.genes > _MOST_IN_LANES or any(min(layer) >= 2 * VECTOR for layer in itertools.pairwise(sizes)):
        return True
    in_lane = (net.genes - sum(sizes[1:])) * _IN_LANE + sum(sizes[1:]) * pass_time(SHORTEST)
    together = min(_time(sizes, rows, False), _time(sizes, padded(rows), True))
    return members * together < 0.7 * padded(members * rows) * in_lane


def _in_series(net: Network, x: jax.Array) -> bool:
    """Whether Taylor-mode derivatives are taken, which have rules for ordinary operations alone."""
    return any(isinstance(array, JetTracer) for array in jax.tree.leaves((net, x)))


@dataclasses.dataclass
class Hint(Layout):
    """Picks the layout once the inputs' shape is known.

    Attributes:
        members: How many run side by side.
        mirror: The ``centre``, ``changes`` and ``sign`` of a :class:`Mirrored` member.
        across: Whether they run under ``compute.across``.
        gradients: Whether a gradient is taken.
        one_core: Whether XLA leaves the loops on one core.
    """

    members: int = 1
    mirror: tuple[Any, ...] = ()
    across: bool = False
    gradients: bool = False
    one_core: bool = False

    def block(self, net: Network, x: jax.Array) -> int | None:
        inputs, *hidden, _ = net.sizes
        rows, width = math.prod(x.shape[:-1]), self.members * spared(net, x)
        if self.gradients:  # every layer's sums, values and slopes are held
            held, in_block = 3 * rows * self.members * sum(hidden), 2 * CACHE
            most = STREAMED if net.genes <= _CHEAP * sum(hidden) else _MOST_HELD
        else:
            held, most, in_block = rows * width, WHOLE, CACHE // 2
        if self.across or not width or held <= most or _in_series(net, x):
            return None
        # In blocks, each chunk copies the inputs, and repeats the product that mirrored members share.
        repeated = inputs * max(1, hidden[0] * PRODUCT if self.mirror else 1)
        block = padded(even_part(rows, max(FEWEST_ROWS, in_block // width)))
        return block if 2 * block <= rows and repeated <= width * (_FRESH if held > STREAMED else 1) else None

    def suited(self, net: Network, x: jax.Array) -> Layout:
        if _in_series(net, x):
            return PLAIN
        return self.on(self.base(net, max(1, math.prod(x.shape[:-1])), leaves=True))

    def base(self, net: Network, rows: int, **options: bool) -> Rows:
        """How values are to be arranged; the options are those of :func:`layout_for`."""
        if self.across and not options.get("leaves"):
            return PRODUCTS_IN_COLUMNS
        if self.across or (self.gradients and not on_cpu()):
            return PRODUCTS
        layout = layout_for(net, rows, self.members, mirrored=bool(self.mirror), **options)
        if layout is COLUMNS and on_cpu() and not self.gradients:
            inputs, first, *_ = net.sizes
            if inputs > _NARROWING * self.members * first and not self.mirror:
                return NARROWING
            return ONE_CORE_COLUMNS if self.one_core else COLUMNS
        # In planes, each weight's gradient is a sum of its own, which is slow on many rows unless there are few sums.
        few = rows < SHORTEST or (self.members == 1 and net.genes <= _TINY_IN_DESCENT)
        if not self.gradients or (layout is IN_PLANES and few):
            return layout
        return RowsForGradients(self.packing(net).flipped is not None) if layout is ROWS else ColumnsForGradients()

    def packing(self, net: Network) -> Packing:
        """How steps of descent keep their arrays. With the first weights transposed, all members' are one matrix."""
        if self.across or not on_cpu():
            return Packing()
        return Packing(True, net.sizes[:2] if self.members > 1 and net.sizes[0] >= VECTOR else None)

    def on(self, base: Rows) -> Layout:
        """The layout for this member, given how values are to be arranged."""
        return Mirrored(base, *self.mirror) if self.mirror else base


class Whole(Layout):
    """For a population that a user's function gets whole: the plain layout, with very many rows in blocks."""

    def block(self, net: Network, x: jax.Array) -> int | None:
        return None if _in_series(net, x) else plain_block(net, x)


def hinted(net: Network, hint: Layout) -> Network:
    """A copy of ``net`` that ``runner`` will run as ``hint`` says."""
    net = dataclasses.replace(net)
    object.__setattr__(net, "_layout", hint)
    return net
