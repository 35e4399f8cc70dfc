"""Arranging rows so that equal tables give equal fits, and similar lengths share compiled code."""

from typing import NamedTuple

import numpy as np

from jann.core.forward import runner
from jann.core.network import Network

_FEWEST = 128
_BLOCK = 512


class Table(NamedTuple):
    """Inputs ``(rows, inputs)``, targets ``(rows,)`` or ``(rows, outputs)``, and a weight for each row."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def merged(self) -> "Table":
        """Each distinct row that has weight, once, with its total weight, in an order that its values decide."""
        x, y, weights = self if self.weights.all() else (part[self.weights > 0] for part in self)
        joined = np.ascontiguousarray(np.column_stack([x, y]))
        as_bytes = joined.view(np.dtype((np.void, joined[0].nbytes)))[:, 0]
        _, first, group = np.unique(as_bytes, return_index=True, return_inverse=True)
        return Table(x[first], y[first], np.bincount(group, weights))


def padded_length(rows: int) -> int:
    """The next of a few lengths, four to each doubling."""
    step = max(_FEWEST, 2 ** rows.bit_length() // 8)
    return -(-rows // step) * step


def run(net: Network, x: np.ndarray) -> np.ndarray:
    """``runner`` in blocks of one length: it compiles once, and a row's outputs don't depend on its company."""
    blocks = np.pad(x, ((0, -len(x) % _BLOCK), (0, 0))).reshape(-1, _BLOCK, x.shape[1])
    return np.concatenate([runner(net, block) for block in blocks], dtype=np.float64)[: len(x)]
