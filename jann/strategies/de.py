"""Storn and Price 1997, "Differential Evolution: A Simple and Efficient Heuristic for Global Optimization"."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp

from jann.core import checks, randomness
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.strategies.base import State, Strategy, choose
from jann.strategies.ga import filled
from jann.strategies.ranking import Ranking, at_most


class Search(NamedTuple):
    points: jax.Array
    losses: jax.Array
    words: jax.Array  # of the losses
    asked: jax.Array

    def leader(self) -> jax.Array:
        """The member with the lowest loss."""
        return self.points[jnp.lexsort((*self.words[::-1], self.losses))[0]]


class DE(Strategy):
    """Each member is challenged by a trial that has some genes from ``base + weight·(a - b)``.

    Args:
        population: Genomes asked for in a generation.
        sigma: The spread of the first population.
        weight: The factor on the difference of two random members.
        rate: The chance that a trial takes a gene from that mutant; it always takes one.
        base: ``"random"`` (DE/rand/1/bin) or ``"best"`` (DE/best/1/bin).
        noisy: Keep half as many members, and score them again beside their trials. By default ``evolve``
            sets it from the objective.
        bounds: ``(low, high)`` for the genes.
    """

    fewest = 4

    def __init__(
        self,
        population: int = 64,
        sigma: float = 0.5,
        *,
        weight: float = 0.6,
        rate: float = 0.9,
        base: str = "random",
        noisy: bool | None = None,
        bounds: Any = None,
    ) -> None:
        super().__init__(population, sigma, bounds=bounds)
        self.weight = checks.number("weight", weight, 0, 2, above=True)
        self.rate = checks.number("rate", rate, 0, 1)
        self.base = checks.choice("base", base, ("random", "best"))
        self.noisy = noisy

    def suited(self, net: Network, noisy: bool) -> Self:
        return self.replace(noisy=noisy) if self.noisy is None else self

    def check(self, genes: int) -> None:
        if self.noisy and (self.population < 2 * self.fewest or self.population % 2):
            raise ValueError(f"under noise, DE needs a population that is an even number from 8, got {self.population}")

    def start(self, points: jax.Array, seed: Seed) -> Search:
        asked = filled(points, self.population, seed, self.sigma)
        points = asked[: self.population // 2] if self.noisy else asked
        return Search(
            points, jnp.full(len(points), jnp.inf, points.dtype), jnp.zeros((2, len(points)), jnp.uint32), asked
        )

    def sample(self, state: State, members: jax.Array) -> jax.Array:
        return state.search.asked[members]

    def centre(self, search: Search) -> jax.Array:
        return search.leader()

    def update(self, state: State, ranking: Ranking, told: jax.Array | None) -> State:
        asked, size = state.search.asked if told is None else told, len(state.search.points)

        def members(part: slice) -> Search:
            return Search(asked[part], ranking.losses[part], ranking.words[:, part], state.search.asked)

        old, trial = state.search, members(slice(-size, None))
        if self.noisy:
            old = choose(ranking.failures == self.population, old, members(slice(size)))
        wins = at_most(trial.losses, trial.words, old.losses, old.words)
        new = old._replace(
            points=jnp.where(wins[:, None], trial.points, old.points),
            losses=jnp.where(wins, trial.losses, old.losses),
            words=jnp.where(wins[None], trial.words, old.words),
        )
        trials = self._trials(new, state.seed)
        return state._replace(
            search=new._replace(asked=jnp.concatenate([new.points, trials]) if self.noisy else trials)
        )

    def _trials(self, search: Search, seed: Seed) -> jax.Array:
        points = search.points
        size, genes = points.shape
        members = jnp.arange(size)
        seeds = randomness.fold(seed, members)
        # Three other members, all different: each draw steps over those already taken.
        taken = [members]
        for index in range(3):
            other = randomness.integers(randomness.fold(seeds, index), 1, size - len(taken))[:, 0]
            for earlier in jnp.sort(jnp.stack(taken), axis=0):
                other += other >= earlier
            taken.append(other)
        base = points[taken[3]] if self.base == "random" else search.leader()[None]
        mutants = base + self.weight * (points[taken[1]] - points[taken[2]])
        certain = randomness.integers(randomness.fold(seeds, "gene"), 1, genes) == jnp.arange(genes)[None]
        return jnp.where((randomness.uniform(seeds, genes) < self.rate) | certain, mutants, points)
