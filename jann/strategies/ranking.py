"""Ranking a generation, with ties and failures."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jann.core.hardware import on_cpu

_COMPARE_ALL, _COMPARE_ALL_ON_ACCELERATOR = 128, 1024  # up to here, comparing all pairs is the quickest way to rank


class Exact(NamedTuple):
    """What rounding would lose of a generation's float64 losses."""

    keys: Any  # to rank them by
    values: Any  # moved and scaled to run from 0 to 1
    words: Any  # two unsigned words for each, which compare as the losses do, also across generations


class Ranking(NamedTuple):
    """The members' places. Tied members hold places ``first`` to ``after - 1`` together."""

    losses: jax.Array  # +inf for a failed evaluation
    order: jax.Array  # members from best to worst
    first: jax.Array
    after: jax.Array
    values: jax.Array  # the valid losses, up to a shift and a scale
    words: jax.Array  # for ``at_most``

    @classmethod
    def of(cls, losses: jax.Array, exact: Exact | None = None) -> "Ranking":
        """Rank losses, with NaN and infinite ones last."""
        keys, values, words = exact or (losses, losses, jnp.zeros((2, len(losses)), jnp.uint32))
        valid = jnp.isfinite(losses)
        order, first, after = _places(jnp.where(valid, keys, jnp.inf))
        return cls(jnp.where(valid, losses, jnp.inf), order, first, after, jnp.asarray(values), jnp.asarray(words))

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


def _places(keys: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The stable order of the keys, and for each, how many are lower and how many are no higher.

    XLA sorts plain integers up to fifteen times as fast as floats, or as anything with indices beside it.
    """
    size, whole = len(keys), np.dtype(f"i{keys.dtype.itemsize}")
    bits = jax.lax.bitcast_convert_type(jnp.abs(keys), whole) * jnp.sign(keys).astype(whole)
    few = size <= (_COMPARE_ALL if on_cpu() else _COMPARE_ALL_ON_ACCELERATOR)
    ordered, method = (bits, "compare_all") if few else (jnp.sort(bits), "scan" if on_cpu() else "scan_unrolled")
    first = jnp.searchsorted(ordered, bits, "left", method=method)
    if method == "scan":  # counting the ties takes one pass, and a search many
        after = first + jnp.zeros_like(first).at[first].add(1)[first]
    else:
        after = jnp.searchsorted(ordered, bits, "right", method=method)
    if size > 2**16:
        return jnp.argsort(first).astype(jnp.int32), first, after
    both = jnp.sort(first.astype(jnp.uint32) << 16 | jnp.arange(size, dtype=jnp.uint32))
    return (both & 0xFFFF).astype(jnp.int32), first, after


def at_most(losses: jax.Array, words: jax.Array, others: jax.Array, other_words: jax.Array) -> jax.Array:
    """Whether losses are valid and no higher than others, going by their words where they round to the same."""
    exactly = jnp.where(words[0] == other_words[0], words[1] <= other_words[1], words[0] < other_words[0])
    return jnp.isfinite(losses) & jnp.where(losses == others, exactly, losses < others)


def host_losses(losses: Any, dtype: Any) -> tuple[np.ndarray, Exact]:
    """Float64 losses as ``dtype``, with what that rounding loses."""
    wide, limit = np.asarray(losses, np.float64) + 0.0, np.finfo(dtype).max  # adding 0 turns -0 into 0
    valid, bits = np.isfinite(wide), wide.view(np.uint64)
    bits = np.where(wide < 0, ~bits, bits | np.uint64(2**63))
    halves = np.where(valid, wide / 2, 0)  # so that differences can't overflow
    above = np.where(valid, halves - halves.min(where=valid, initial=np.inf), 0)
    exact = Exact(
        np.unique(wide, return_inverse=True)[1].astype(dtype),
        (above / (above.max() or 1)).astype(dtype),
        np.stack([bits >> 32, bits]).astype(np.uint32),
    )
    return np.where(valid, np.clip(wide, -limit, limit), np.nan).astype(dtype), exact
