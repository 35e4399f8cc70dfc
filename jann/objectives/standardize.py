"""Searching in standardised inputs while networks go in and come out on raw ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jann.core import scaling
from jann.core.network import Network
from jann.core.scaling import Scaling

# First-layer sums outside this range of sizes leave a fresh network saturated, or blind to its inputs.
_USABLE = 0.05, 6.0
_ROWS = 4096


class Columns(NamedTuple):
    """The statistics of each input."""

    mean: np.ndarray
    deviation: np.ndarray
    names: list[Any] | None = None

    @classmethod
    def of(cls, given: Any, x: np.ndarray) -> "Columns":
        """Measure the user's own values, whose variation may be lost in ``x``, their float32 copy."""
        values = np.asarray(given).reshape(x.shape)
        origin, sums = values[0].astype(np.float64), np.zeros((2, x.shape[1]))
        for start in range(0, len(values), _ROWS):
            offsets = values[start : start + _ROWS].astype(np.float64) - origin
            sums += offsets.sum(0), np.einsum("ri,ri->i", offsets, offsets)
        mean, square = sums / len(values)
        deviation = np.sqrt(np.maximum(square - mean**2, 0))
        # What is left of a constant after float64 arithmetic is no variation.
        deviation[deviation < 1e-14 * np.abs(origin)] = 0
        return cls(origin + mean, deviation, list(given.columns) if hasattr(given, "columns") else None)

    def scaling(self, net: Network, held: Network | None) -> Scaling:
        """The scaling for ``net``. It centres nothing if folding that in would move a ``held`` bias."""
        shift, size = self.mean, self.deviation
        if held is not None and held[1].biases.any():
            shift, size = np.zeros_like(shift), np.hypot(shift, size)
        else:
            scaling.check_foldable(shift, size, net.dtype, self.names)
        if held is not None:  # a constant column is dropped, unless its weights are held
            kept = (size == 0) & held[0].weights.any(1)
            shift, size = np.where(kept, 0, shift), np.where(kept, np.maximum(np.abs(shift), 1), size)
        factor = np.divide(1, size, out=np.zeros_like(size), where=size > 0)
        return jax.device_put(Scaling(shift.astype(net.dtype), factor.astype(net.dtype)))

    def enter(self, net: Network, held: Network | None, skilled: Callable[[Network], bool]) -> tuple[Network, Scaling]:
        """``net`` for scaled inputs, and the scaling.

        A network fresh from ``create`` has weights meant for inputs of size 1. If the raw inputs are far from
        that, those weights are used for the scaled inputs as they are, unless ``skilled`` shows that they were
        set for the raw ones.
        """
        memory = self.scaling(net, held)
        weights = np.asarray(net[0].weights)
        size = np.sqrt(np.mean((self.mean @ weights) ** 2 + self.deviation**2 @ weights**2))
        fresh = scaling.is_fresh(net) and not (held and held[0].weights.any())
        misfit = fresh and not _USABLE[0] < size < _USABLE[1] and not skilled(net)
        return net if misfit else scaling.unfold(net, memory), memory
