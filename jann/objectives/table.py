"""Checking a table of inputs and targets, alone and against a network."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jann.core import checks
from jann.core.activations import lookup
from jann.core.forward import activation_of
from jann.core.network import Network

_MOST_CLASSES = 10_000


def finite(name: str, value: Any, dtype: Any = None) -> np.ndarray:
    """A private copy of ``value`` in the widest float type that JAX is set to, with at least one row and no NaN."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biu":
        given = value  # converting straight to float32 saves a float64 copy of, say, every pixel
    else:
        given = np.asarray(checks.floats(name, value))
    if given.ndim == 0 or given.size == 0:
        raise ValueError(f"{name} has no rows: its shape is {given.shape}")
    with np.errstate(over="ignore", invalid="ignore"):
        array = _aligned(given, dtype or jax.dtypes.canonicalize_dtype(np.promote_types(given.dtype, np.float32)))
    if given.dtype.kind not in "biu" and not np.isfinite([array.min(), array.max()]).all():
        place = np.unravel_index(np.isfinite(array).argmin(), array.shape)
        column = f", column {place[1]}" if array.ndim > 1 else ""
        raise ValueError(f"{name} must be finite as {array.dtype}, but row {place[0]}{column} is {given[place]}")
    return array


def _aligned(array: np.ndarray, dtype: Any) -> np.ndarray:
    """A copy that starts on a 64-byte boundary, which JAX can use on the CPU without another."""
    size = array.size * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + size].view(dtype).reshape(array.shape)
    copy[...] = array
    return copy


class Targets(NamedTuple):
    """What the targets are like, worked out once."""

    values: np.ndarray  # (rows,) or (rows, columns), with at least two columns
    low: float
    high: float
    whole: bool  # all are whole numbers
    levels: bool  # all are 0 or 1, or all are -1 or 1
    shares: bool  # each row is a one-hot or sums to 1

    @classmethod
    def of(cls, y: np.ndarray) -> "Targets":
        low, high, whole = float(y.min()), float(y.max()), bool((y == np.round(y)).all())
        levels = whole and high <= 1 and (low >= 0 or bool((np.abs(y) == 1).all()))
        shares = y.ndim == 2 and (low >= 0 or levels) and np.allclose(np.maximum(y, 0).sum(1), 1, atol=1e-3)
        return cls(y, low, high, whole, levels, shares)

    def _first(self, bad: np.ndarray) -> str:
        place = np.unravel_index(bad.argmax(), bad.shape)
        return f"row {place[0]} of y holds {self.values[place]:g}"

    def natural_output(self, classify: bool) -> tuple[int, str]:
        """The number of outputs and the activation that suit these targets."""
        y = self.values
        if y.ndim == 2:
            if self.low >= 0 and (self.shares or self.levels):
                return y.shape[1], "softmax" if self.shares else "sigmoid"
            return y.shape[1], "htan" if self.levels else "linear"
        if self.levels and self.low < 0:
            return 1, "htan"
        numbered = self.whole and self.low >= 0 and self.high < _MOST_CLASSES
        if numbered and (
            classify or (self.low <= 1 and 2 * len(np.unique(y)) > self.high and self.high < len(y) / 2 + 2)
        ):
            return max(int(self.high) + 1, 2), "softmax"
        return 1, "linear"

    def check(self, net: Network, natural_loss: bool, classes: bool) -> None:
        """Refuse targets that the network's outputs can't reach, if it is they that the loss compares.

        With ``classes``, whole numbers are class numbers whatever the loss.
        """
        y, outputs, name = self.values, net.sizes[-1], net[-1].activation
        if y.ndim == 1 and outputs > 1:
            if (natural_loss or (classes and self.whole)) and not (
                self.whole and self.low >= 0 and self.high < outputs
            ):
                raise ValueError(
                    f"with {outputs} outputs, y must hold class numbers from 0 to {outputs - 1}, but "
                    f"{self._first((y < 0) | (y >= outputs) | (y != np.round(y)))}: number the classes from 0 and "
                    'give the network an output for each, or for real targets use one output and output="linear"'
                )
            return
        if not natural_loss:
            return
        if y.ndim == 2 and y.shape[1] != outputs:
            wanted = f"({len(y)},) or ({len(y)}, {outputs})"
            raise ValueError(f"y must have shape {wanted} for a network with {outputs} outputs, got {y.shape}")
        if name == "softmax" and outputs == 1:
            raise ValueError('softmax of one output is always 1: use output="sigmoid" or "linear"')
        _, low, high, *_ = activation_of(net, -1)
        if self.low < low or self.high > high:
            raise ValueError(
                f"a {name} output lies between {low:g} and {high:g}, but {self._first((y < low) | (y > high))}: "
                'use output="linear" for real targets, or one output for each class'
            )
        if lookup(name).step and (between := (y != low) & (y != high)).any():
            raise ValueError(f"a {name} output is {low:g} or {high:g}, but {self._first(between)}: convert y")
        if name == "softmax" and not self.shares:
            row = int(np.abs(y.sum(1) - 1).argmax())
            raise ValueError(
                f"softmax outputs sum to 1, but row {row} of y sums to {y[row].sum():g}: "
                'use output="sigmoid" for independent labels, or "linear" for real targets'
            )
