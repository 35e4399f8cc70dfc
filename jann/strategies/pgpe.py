"""Sehnke et al. 2010, "Parameter-exploring Policy Gradients"."""

from typing import Any

import jax
import jax.numpy as jnp

from jann.core import checks
from jann.strategies.base import State
from jann.strategies.distribution import GradientStyle
from jann.strategies.ranking import Ranking

_MOST_CHANGE = 0.2


class PGPE(GradientStyle):
    """Mirrored noise with a learned sigma for each gene, on centred ranks.

    The difference within a pair moves the mean, along ``sigma·noise``; the pair's sum moves sigma, along
    ``sigma·(noise² - 1)``, by at most a fifth a generation.

    Args:
        sigma_rate: The learning rate of the sigmas. The other arguments are those of :class:`OpenES`.
    """

    per_gene = True

    def __init__(self, *args: Any, sigma_rate: float = 0.1, **options: Any) -> None:
        super().__init__(*args, **options)
        self.sigma_rate = checks.number("sigma_rate", sigma_rate, 0)

    def learn(self, state: State, ranking: Ranking, offsets: jax.Array | None) -> State:
        sigma, weights = state.search.sigma, ranking.centred(state.best.dtype) / self.population
        first, second = self.weighted_noise(state, weights, offsets)
        # Centred ranks sum to 0, so the 1 in noise² - 1 drops out.
        change = jnp.clip(-self.sigma_rate * second, -_MOST_CHANGE, _MOST_CHANGE)
        return self.descend(state, sigma * first, ranking, sigma=sigma * (1 + change))
