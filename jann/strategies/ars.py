"""Mania, Guy and Recht 2018, "Simple random search provides a competitive approach to reinforcement learning"."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from jann.core import checks
from jann.strategies.base import State
from jann.strategies.distribution import GradientStyle
from jann.strategies.ranking import Ranking


class ARS(GradientStyle):
    """Augmented random search: ``gradient = Σ (loss⁺ - loss⁻)·noise / (pairs·deviation)`` over the best pairs.

    ``deviation`` is that of the losses used. The default optimiser is plain gradient descent.

    Args:
        top: The share of pairs to use. The other arguments are those of :class:`OpenES`.
    """

    default_optimizer = optax.identity()
    default_rate = 0.5

    def __init__(self, *args: Any, top: float = 0.5, **options: Any) -> None:
        super().__init__(*args, **options)
        self.top = checks.number("top", top, 0, 1, above=True)

    def learn(self, state: State, ranking: Ranking, offsets: jax.Array | None) -> State:
        valid = jnp.isfinite(ranking.losses)
        low, high = ranking.values.min(where=valid, initial=jnp.inf), ranking.values.max(where=valid, initial=-jnp.inf)
        # Scaled to 0..1, which changes nothing but keeps squares in range; a failure counts as worse than all.
        losses = jnp.where(valid, (ranking.values - low) / jnp.where(high > low, high - low, 1), 1.5)
        pairs = Ranking.of(losses.reshape(-1, 2).min(1))
        used = jnp.repeat(pairs.first < jnp.maximum(1, jnp.round(self.top * (self.population // 2))), 2)
        centred = jnp.where(used, losses - losses.mean(where=used), 0)
        scale = losses.std(where=used) * used.sum() / 2
        weights = jnp.where(scale > 0, centred / scale, 0).astype(state.best.dtype)
        return self.descend(state, self.weighted_noise(state, weights, offsets)[0], ranking)
