"""Choosing a layout from static shapes, and telling ``runner`` of it."""

import dataclasses
import itertools
import math
from typing import Any

import jax

from jann.compute.layouts import COLUMNS, IN_PLANES, NARROW, NARROW_IN_ROWS, PLANES, ROWS, VECTOR, Mirrored, Rows
from jann.core.forward import Layout
from jann.core.hardware import on_cpu
from jann.core.network import Network

_TINY = 96  # the most genes of a network that runs in planes
_SHORTEST = 3 * VECTOR  # LLVM unrolls a shorter loop, and then can't vectorise it
# Nanoseconds on one core: for a multiply-add in a product, for moving a number, and for transposing one.
_PRODUCT, _MOVE, _TRANSPOSE = 0.009, 0.1, 0.27
_MARGIN = 1.05  # by which columns must look quicker, since rows are what XLA itself is tuned for


def padded(rows: int) -> int:
    """The number of rows, at least as many as given, that fills vector registers."""
    return -(-rows // VECTOR) * VECTOR if rows <= VECTOR else max(_SHORTEST, -(-rows // VECTOR) * VECTOR)


def _pass_time(length: int) -> float:
    """Nanoseconds for a number in an elementwise loop whose last axis has ``length``."""
    return 0.15 if length >= _SHORTEST and length % VECTOR == 0 else min(0.6, 0.15 + 12 / length)


def _time(sizes: tuple[int, ...], rows: int, columns: bool) -> float:
    """About how many nanoseconds one member takes, with the rows or the nodes on the last axis."""
    total = 0.0
    for inputs, outputs in itertools.pairwise(sizes):
        length = rows if columns else outputs
        waste = -(-length // VECTOR) * VECTOR / length
        total += rows * outputs * (_pass_time(length) + inputs * _PRODUCT * waste)
        total += inputs * outputs * (_MOVE + _TRANSPOSE * (columns and inputs > NARROW))
    return total + rows * sizes[-1] * _pass_time(rows if columns else sizes[-1])  # for what reads the outputs


def layout_for(
    net: Network, rows: int, members: int = 1, *, mirrored: bool = False, leaves: bool = False, padding: bool = False
) -> Rows:
    """The layout for ``members`` like ``net`` on the same ``rows``.

    Args:
        mirrored: They are :class:`Mirrored`.
        leaves: The outputs must end up with the nodes last.
        padding: The caller will fill up the rows for any layout but ``ROWS``.
    """
    inputs, first, *_ = sizes = net.sizes
    small = max(sizes) <= VECTOR and all(a * b <= PLANES for a, b in itertools.pairwise(sizes))
    if small and net.genes <= _TINY and rows >= VECTOR // 2 and not leaves:
        return IN_PLANES
    if not on_cpu():
        return COLUMNS if rows >= VECTOR else ROWS
    in_columns, in_rows = _time(sizes, padded(rows) if padding else rows, True), _time(sizes, rows, False)
    if leaves:
        in_columns += rows * sizes[-1] * (_TRANSPOSE + _pass_time(sizes[-1]) - _pass_time(rows))
    if mirrored:  # the inputs are transposed once for all, and the first weights in both layouts or in neither
        in_columns -= inputs * first * _TRANSPOSE * (inputs > NARROW)
    else:
        in_columns += rows * inputs * _TRANSPOSE / members
        if members > 1 and inputs > NARROW_IN_ROWS:  # see ``layouts.copies_inputs``
            in_rows += min(_MOVE * rows * inputs, _TRANSPOSE * first * (inputs + rows))
    products = rows * sum(a * b for a, b in itertools.pairwise(sizes)) * _PRODUCT  # the same in both
    return COLUMNS if (in_columns - products) * _MARGIN < in_rows - products else ROWS


@dataclasses.dataclass
class Hint(Layout):
    """Picks the layout once the inputs' shape is known.

    Attributes:
        members: How many run side by side.
        mirror: The ``centre``, ``changes`` and ``sign`` of a :class:`Mirrored` member.
    """

    members: int = 1
    mirror: tuple[Any, ...] = ()

    def suited(self, net: Network, x: jax.Array) -> Layout:
        return self.on(layout_for(net, math.prod(x.shape[:-1]), self.members, mirrored=bool(self.mirror), leaves=True))

    def on(self, base: Rows) -> Layout:
        """The layout for this member, given how values are to be arranged."""
        return Mirrored(base, *self.mirror) if self.mirror else base


def hinted(net: Network, hint: Hint) -> Network:
    """A copy of ``net`` that ``runner`` will run as ``hint`` says."""
    net = dataclasses.replace(net)
    object.__setattr__(net, "_layout", hint)
    return net
