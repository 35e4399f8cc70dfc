"""A generational genetic algorithm with tournament selection (Goldberg and Deb 1991) and elitism."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jann.core import checks, randomness, variation
from jann.core.randomness import Seed
from jann.strategies.base import State, Strategy
from jann.strategies.ranking import Ranking


class Search(NamedTuple):
    points: jax.Array  # this generation, the last one's elites first
    sigma: jax.Array


def filled(points: jax.Array, size: int, seed: Seed, sigma: Any) -> jax.Array:
    """The first ``size`` points, with mutated copies to make up for any that are lacking."""
    if len(points) >= size:
        return points[:size]
    copies = points[jnp.arange(size - len(points)) % len(points)]
    return jnp.concatenate([points, variation.mutated(copies, seed, sigma, 1.0)])


class GA(Strategy):
    """Each child has two parents that won tournaments, is crossed from them, and is mutated.

    The elites pass on unchanged and are scored again, so that a lucky score doesn't keep them.

    Args:
        population: Members in a generation.
        sigma: The deviation of a mutation.
        rate: The chance that a gene mutates.
        elites: By default a twentieth of the population, and at least 1.
        tournament: The number of members that a parent is the best of.
        crossover: A method of :func:`jann.crossover`, or None for children of one parent.
        decay: The factor that ``sigma`` shrinks by each generation.
        bounds: ``(low, high)`` for the genes.
    """

    def __init__(
        self,
        population: int = 128,
        sigma: float = 0.1,
        *,
        rate: float = 0.5,
        elites: int | None = None,
        tournament: int = 6,
        crossover: str | None = "uniform",
        decay: float = 1.0,
        bounds: Any = None,
    ) -> None:
        super().__init__(population, sigma, bounds=bounds)
        self.rate = checks.number("rate", rate, 0, 1)
        self.elites = max(1, population // 20) if elites is None else checks.count("elites", elites)
        if self.elites >= population:
            raise ValueError(f"elites must be fewer than the population of {population}, got {elites}")
        self.tournament = checks.count("tournament", tournament)
        self.crossover = checks.choice("crossover", crossover, (*variation.CROSSOVERS, None))
        self.decay = checks.number("decay", decay, 0, 1, above=True)

    def start(self, points: jax.Array, seed: Seed) -> Search:
        return Search(filled(points, self.population, seed, self.sigma), jnp.asarray(self.sigma, points.dtype))

    def sample(self, state: State, members: jax.Array) -> jax.Array:
        return state.search.points[members]

    def centre(self, search: Search) -> jax.Array:
        return search.points[0]

    def update(self, state: State, ranking: Ranking, told: jax.Array | None) -> State:
        points, sigma = state.search.points if told is None else told, state.search.sigma
        members = jnp.arange(self.population)
        # Where all evaluations failed, every member passes on as it is.
        kept = (members < self.elites) | (ranking.failures == self.population)

        def parents(label: str) -> jax.Array:
            seeds = randomness.fold(randomness.fold(state.seed, label), members)
            drawn = randomness.integers(seeds, self.tournament, self.population)
            winners = jnp.take_along_axis(drawn, ranking.first[drawn].argmin(1)[:, None], 1)[:, 0]
            return points[jnp.where(kept, ranking.order, winners)]

        children = first = parents("first")
        if self.crossover is not None:
            children = variation.crossed(first, parents("second"), state.seed, self.crossover)
        children = jnp.where(kept[:, None], first, variation.mutated(children, state.seed, sigma, self.rate))
        return state._replace(search=Search(children, sigma * self.decay))
