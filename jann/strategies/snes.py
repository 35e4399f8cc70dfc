"""Schaul, Glasmachers and Schmidhuber 2011, "High Dimensions and Heavy Tails for Natural Evolution Strategies"."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import optax

from jann.strategies.base import State
from jann.strategies.distribution import GradientStyle
from jann.strategies.ranking import Ranking


class SNES(GradientStyle):
    """Separable natural evolution strategy, with a sigma for each gene.

    With utilities ``u`` by rank, ``mean += sigma·Σ u·noise`` and ``sigma *= exp(η/2·Σ u·(noise² - 1))``,
    where ``η = (3 + ln n) / (5 √n)`` for ``n`` genes. The arguments are those of :class:`OpenES`, but the
    population may be odd and the default optimiser is that plain step.
    """

    paired = False
    per_gene = True
    default_optimizer = optax.identity()

    def natural_rate(self) -> float:
        return 1.0

    def learn(self, state: State, ranking: Ranking, offsets: jax.Array | None) -> State:
        sigma, size = state.search.sigma, self.population
        raw = np.maximum(0, math.log(size / 2 + 1) - np.log(np.arange(1, size + 1)))
        utility = ranking.share(raw / raw.sum() - 1 / size, sigma.dtype)
        rate = (3 + math.log(len(sigma))) / (5 * math.sqrt(len(sigma)))
        first, second = self.weighted_noise(state, utility, offsets)
        change = jnp.clip(rate / 2 * second, -1, 1)
        grown = jnp.maximum(sigma * jnp.exp(change), jnp.finfo(sigma.dtype).tiny ** 0.5)
        return self.descend(state, -sigma * first, ranking, sigma=grown)
