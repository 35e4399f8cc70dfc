"""Salimans et al. 2017, "Evolution Strategies as a Scalable Alternative to Reinforcement Learning"."""

import jax

from jann.strategies.base import State
from jann.strategies.distribution import GradientStyle
from jann.strategies.ranking import Ranking


class OpenES(GradientStyle):
    """Mirrored normal noise and centred ranks: ``gradient = Σ rank·noise / (population·sigma)``.

    Args:
        population: An even number.
        sigma: The deviation of the noise.
        optimizer: Any optax optimiser. By default Adam.
        learning_rate: Of the default optimiser; a quarter of ``sigma`` unless given.
        weight_decay: The share by which the mean shrinks each generation.
        bounds: ``(low, high)`` for the genes.
    """

    def learn(self, state: State, ranking: Ranking, offsets: jax.Array | None) -> State:
        (total,) = self.weighted_noise(state, ranking.centred(state.best.dtype), offsets)
        return self.descend(state, total / (self.population * state.search.sigma), ranking)
