"""Ranking a generation, with ties and failures."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

_COMPARE_ALL = 512  # up to here, comparing all pairs is faster than a binary search


class Ranking(NamedTuple):
    """The members' places. Tied members hold places ``first`` to ``after - 1`` together."""

    losses: jax.Array  # +inf for a failed evaluation
    order: jax.Array  # members from best to worst
    first: jax.Array
    after: jax.Array

    @classmethod
    def of(cls, losses: jax.Array, keys: jax.Array | None = None) -> "Ranking":
        """Rank by ``keys``, or by the losses themselves. NaN and infinite losses rank last."""
        valid = jnp.isfinite(losses)
        keys = jnp.where(valid, losses if keys is None else keys, jnp.inf)
        ordered, order = jax.lax.sort_key_val(keys, jnp.arange(len(keys), dtype=jnp.int32))
        method = "compare_all" if len(keys) <= _COMPARE_ALL else "scan"
        first, after = (jnp.searchsorted(ordered, keys, side, method=method) for side in ("left", "right"))
        return cls(jnp.where(valid, losses, jnp.inf), order, first, after)

    @property
    def tied(self) -> jax.Array:
        """Whether all members share one rank, so that there is nothing to learn."""
        return self.after[0] - self.first[0] == len(self.order)

    @property
    def failures(self) -> jax.Array:
        return jnp.isinf(self.losses).sum(dtype=jnp.int32)

    def centred(self, dtype: Any) -> jax.Array:
        """Ranks scaled to run from -0.5 for the best to 0.5 for the worst."""
        return (self.first + self.after - 1).astype(dtype) / (2 * (len(self.order) - 1)) - 0.5

    def share(self, weights: np.ndarray, dtype: Any) -> jax.Array:
        """Each member's weight, given one for each place. Tied members get the mean of their places'."""
        sums = jnp.asarray(np.concatenate([[0], np.cumsum(weights)]), dtype)
        places = (self.after - self.first).astype(dtype)
        return jnp.where(
            places == 1, jnp.asarray(weights, dtype)[self.first], (sums[self.after] - sums[self.first]) / places
        )


class Exact(NamedTuple):
    """The order of float64 losses, which rounding them would lose."""

    keys: Any  # to rank a generation by
    lowest: Any  # its lowest valid loss, as two unsigned words that compare as the number does

    def beats(self, other: jax.Array) -> jax.Array:
        """Whether this generation's lowest loss is at most another's."""
        return jnp.where(self.lowest[0] == other[0], self.lowest[1] <= other[1], self.lowest[0] < other[0])


def host_losses(losses: Any, dtype: Any) -> tuple[np.ndarray, Exact]:
    """Float64 losses as ``dtype``, with their exact order."""
    wide, limit = np.asarray(losses, np.float64), np.finfo(dtype).max
    keys = np.unique(wide, return_inverse=True)[1].astype(dtype)
    lowest = wide.min(where=np.isfinite(wide), initial=np.inf)
    bits = int(lowest.view(np.uint64))
    words = np.array(divmod(2**64 - 1 - bits if lowest < 0 else bits | 2**63, 2**32), np.uint32)
    return np.where(np.isfinite(wide), np.clip(wide, -limit, limit), np.nan).astype(dtype), Exact(keys, words)
