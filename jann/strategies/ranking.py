"""Ranking a generation, with ties and failures."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

_COMPARE_ALL = 256  # up to here, comparing all pairs is the quickest way to rank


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
        keys = jnp.where(valid, keys, jnp.inf)
        ordered, order = jax.lax.sort_key_val(keys, jnp.arange(len(keys), dtype=jnp.int32))
        first, after = _places(keys, ordered, order)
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


def _places(keys: jax.Array, ordered: jax.Array, order: jax.Array) -> list[jax.Array]:
    """For each key, how many are lower, and how many are no higher."""
    if len(keys) <= _COMPARE_ALL:
        return [jnp.searchsorted(ordered, keys, side, method="compare_all") for side in ("left", "right")]
    place, new = jnp.arange(len(keys), dtype=jnp.int32), ordered != jnp.roll(ordered, 1)
    first = jax.lax.cummax(jnp.where(new, place, 0))
    after = jax.lax.cummin(jnp.where(jnp.roll(new, -1), place + 1, len(keys)), reverse=True)
    return [place.at[order].set(ends, unique_indices=True, mode="promise_in_bounds") for ends in (first, after)]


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
