"""Hansen 2016, "The CMA Evolution Strategy: A Tutorial", with restarts after Auger and Hansen 2005.

The covariance is factored by Cholesky and not by eigenvectors (Krause, Arbonès and Igel 2016), which is
an order of magnitude cheaper. The diagonal form is Ros and Hansen's (2008).
"""

import math
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute import fused
from jann.core import checks
from jann.core.hardware import product, stored
from jann.core.randomness import Seed
from jann.strategies.base import State, Stop, member_noise
from jann.strategies.distribution import Distribution
from jann.strategies.ranking import Ranking

MOST_GENES = 10_000
_FLAT_GENERATIONS = 15


class Rates(NamedTuple):
    """The tutorial's default parameters."""

    weights: np.ndarray  # by rank; negative for the worse half
    mass: float  # the effective number of parents
    rank_one: float
    rank_mu: float
    path: float
    sigma_path: float
    damping: float

    @classmethod
    def of(cls, n: int, population: int, speed: float) -> "Rates":
        raw = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
        good, bad = np.maximum(raw, 0), np.minimum(raw, 0)
        mass, bad_mass = (float(w.sum() ** 2 / (w**2).sum()) for w in (good, bad))
        one = speed * min(1, population / 6) * 2 / ((n + 1.3) ** 2 + mass)
        mu = min(1 - one, speed * 2 * (0.25 + mass - 2 + 1 / mass) / ((n + 2) ** 2 + mass))
        against = min(1 + one / mu, 1 + 2 * bad_mass / (mass + 2), (1 - one - mu) / (n * mu))
        sigma_path = (mass + 2) / (n + mass + 3)
        damping = 1 + 2 * max(0, math.sqrt((mass - 1) / (n + 1)) - 1) + sigma_path
        path = (4 + mass / n) / (n + 4 + 2 * mass / n)
        return cls(good / good.sum() - against * bad / bad.sum(), mass, one, mu, path, sigma_path, damping)


class Search(NamedTuple):
    mean: jax.Array
    sigma: jax.Array
    covariance: jax.Array
    factor: jax.Array  # a square root of a recent covariance
    path: jax.Array
    sigma_path: jax.Array
    flat: jax.Array  # generations since the last gain whose losses were all alike
    level: jax.Array  # the median loss, smoothed
    origin: jax.Array  # its first value
    record: jax.Array  # its value when it last made progress
    stale: jax.Array  # generations since then
    steps: Any = None  # this generation's noise, shaped by the factor


class CMAES(Distribution):
    """Covariance matrix adaptation with the active update. It learns how the genes depend on each other.

    Memory and time grow with the square of the number of genes, so it takes at most 10,000.
    When it stops making progress, ``evolve`` starts it again with twice the population.

    Args:
        population: Members in a generation.
        sigma: The first step size, which then adapts.
        max_population: Where restarts stop doubling the population.
        patience: Also stop after so many generations that add less than 1% to the progress of the median loss.
            This suits landscapes where a search soon settles in a poor optimum.
        bounds: ``(low, high)`` for the genes.
    """

    def __init__(
        self,
        population: int = 32,
        sigma: float = 0.3,
        *,
        max_population: int = 512,
        patience: int | None = None,
        bounds: Any = None,
    ) -> None:
        super().__init__(population, sigma, bounds=bounds)
        self.max_population = checks.count("max_population", max_population)
        self.patience = None if patience is None else checks.count("patience", patience)

    def check(self, genes: int) -> None:
        if genes > MOST_GENES:
            raise ValueError(
                f"CMAES takes at most {MOST_GENES:,} genes, and {genes:,} would need {4 * genes**2 / 1e9:.1f} GB "
                "for one covariance matrix: use SepCMAES or LowRankES"
            )

    def restarted(self) -> Self:
        return self.replace(population=max(self.population, min(2 * self.population, self.max_population)))

    def _rates(self, genes: int) -> Rates:
        return Rates.of(genes, self.population, 1)

    def _identity(self, mean: jax.Array) -> jax.Array:
        return jnp.eye(len(mean), dtype=mean.dtype)

    def _shape(self, factor: jax.Array, noise: jax.Array) -> jax.Array:
        return product(noise, factor.T)

    def _unshape(self, factor: jax.Array, steps: jax.Array) -> jax.Array:
        return jax.scipy.linalg.solve_triangular(factor, steps.T, lower=True).T

    def _moments(self, weights: jax.Array, steps: jax.Array, path_weight: float, path: jax.Array) -> jax.Array:
        weights, steps = jnp.append(weights, path_weight), jnp.vstack([steps, path])
        return product(steps.T, weights[:, None] * steps)

    def _refactor(self, search: Search, generation: jax.Array, rates: Rates) -> tuple[jax.Array, jax.Array]:
        """A new factor whenever the covariance has changed enough, and its diagonal."""

        def factorise() -> tuple[jax.Array, jax.Array]:
            factor = jax.lax.linalg.cholesky(search.covariance, symmetrize_input=False)
            return jnp.where(jnp.isfinite(factor[-1, -1]), factor, search.factor), jnp.diagonal(factor)

        gap = max(1, int(0.25 / (len(search.mean) * (rates.rank_one + rates.rank_mu))))
        if gap == 1:
            return factorise()
        return jax.lax.cond(generation % gap == 0, factorise, lambda: (search.factor, jnp.diagonal(search.factor)))

    def start(self, points: jax.Array, seed: Seed) -> Search:
        mean, zero = points[0], jnp.int32(0)
        sigma, unknown = jnp.asarray(self.sigma, mean.dtype), jnp.full((), jnp.inf, mean.dtype)
        identity, still = self._identity(mean), jnp.zeros_like(mean)
        return Search(mean, sigma, identity, identity, still, still, zero, unknown, unknown, unknown, zero)

    def prepare(self, state: State) -> Search:
        return state.search._replace(steps=self._shape(state.search.factor, self._noise(state)))

    def _noise(self, state: State) -> jax.Array:
        return member_noise(state, jnp.arange(self.population), len(state.search.mean))

    def _noise_again(self, state: State) -> jax.Array:
        """The noise that the state's steps were made from."""
        return self._noise(state)

    def sample(self, state: State, members: jax.Array) -> jax.Array:
        return state.search.mean[None] + state.search.sigma * state.search.steps[members]

    def learn(self, state: State, ranking: Ranking, offsets: jax.Array | None) -> State:
        old: Search = state.search
        n, dtype, rates = len(old.mean), old.mean.dtype, self._rates(len(old.mean))
        noise, steps = self._noise_again(state), old.steps
        if offsets is not None:  # changed points count as no further out than a long ordinary step
            longest = jnp.maximum(jnp.linalg.norm(noise, axis=1), math.sqrt(n) + 2 * n / (n + 2))
            noise = self._unshape(old.factor, offsets / old.sigma)
            shrink = jnp.minimum(1, longest / jnp.linalg.norm(noise, axis=1))[:, None]
            noise, steps = shrink * noise, shrink * offsets / old.sigma

        good, bad = (ranking.share(side(rates.weights, 0), dtype) for side in (np.maximum, np.minimum))
        step, plain_step = (fused.weighted(good, rows) for rows in (steps, noise))
        # Ties spread the weights, which shortens a step; without this, sigma would shrink on a plateau.
        mass = 1 / (good**2).sum()
        cs, cc = rates.sigma_path, rates.path
        sigma_path = (1 - cs) * old.sigma_path + jnp.sqrt(cs * (2 - cs) * mass) * plain_step
        length = jnp.linalg.norm(sigma_path) / (math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2)))
        steady = length / jnp.sqrt(1 - (1 - cs) ** (2 * (state.generation + 1)).astype(dtype)) < 1.4 + 2 / (n + 1)
        path = (1 - cc) * old.path + jnp.where(steady, jnp.sqrt(cc * (2 - cc) * mass), 0) * step

        weights = rates.rank_mu * (good + bad * n / jnp.maximum((noise**2).sum(1), 1e-9))
        keep = 1 - rates.rank_one * jnp.where(steady, 1, 1 - cc * (2 - cc)) - rates.rank_mu * float(rates.weights.sum())
        moments = self._moments(weights.astype(dtype), steps, rates.rank_one, path)
        new = old._replace(
            mean=old.mean + old.sigma * step,
            sigma=old.sigma * jnp.exp(jnp.minimum(1, cs / rates.damping * (length - 1))),
            covariance=keep.astype(dtype) * old.covariance + moments,
            path=path,
            sigma_path=sigma_path,
        )
        factor, diagonal = self._refactor(new, state.generation + 1, rates)
        return self._watched(state._replace(search=new._replace(factor=factor)), ranking, diagonal)

    def idle(self, state: State, ranking: Ranking) -> State:
        """Look further out on a plateau."""
        search, scored = state.search, ranking.failures < self.population
        flat = search.flat + scored
        sigma = jnp.where(scored & (flat < _FLAT_GENERATIONS), 1.1 * search.sigma, search.sigma)
        stop = jnp.where(flat >= _FLAT_GENERATIONS, jnp.int32(Stop.FLAT), state.stop)
        return state._replace(search=search._replace(sigma=sigma, flat=flat), stop=stop)

    def _watched(self, state: State, ranking: Ranking, diagonal: jax.Array) -> State:
        """The state with its record of progress and its stop reason."""
        search, tiny = state.search, max(float(jnp.finfo(state.best.dtype).eps), 1e-13)
        median = ranking.losses[ranking.order[self.population // 2]]
        level = jnp.where(jnp.isfinite(search.level), 0.9 * search.level + 0.1 * median, median)
        spread = ranking.losses.max() - ranking.losses.min()
        alike = (spread > 0) & (spread <= 10 * tiny * jnp.abs(median)) & jnp.isfinite(spread)
        flat = jnp.where(alike, search.flat + 1, jnp.where(ranking.losses.min() < state.best_loss, 0, search.flat))
        origin = jnp.where(jnp.isfinite(search.origin), search.origin, level)
        progress = level + (0.01 * (origin - level) if self.patience else 1e-9 * jnp.abs(level)) < search.record
        stale = jnp.where(progress, 0, search.stale + 1)
        reach = search.sigma * stored(fused.largest(jnp.abs(search.steps)))
        reasons = {
            Stop.ILL_CONDITIONED: ~(diagonal.min() > 1e-7 * diagonal.max()),
            Stop.DIVERGED: reach.max() > 1e12 * self.sigma,
            Stop.CONVERGED: (reach <= tiny * jnp.maximum(jnp.abs(search.mean), 1e-3 * self.sigma)).all(),
            Stop.FLAT: flat >= _FLAT_GENERATIONS,
            Stop.STAGNATED: stale > (self.patience or 100 + 100 * len(reach) ** 1.5 / self.population),
        }
        stop = jnp.where(state.stop > 0, state.stop, jnp.select(list(reasons.values()), list(map(int, reasons))))
        sigma = jnp.clip(search.sigma, 1e-18 * self.sigma, 1e13 * self.sigma)
        search = search._replace(
            sigma=sigma,
            flat=flat,
            level=level,
            origin=origin,
            record=jnp.where(progress, level, search.record),
            stale=stale,
        )
        return state._replace(search=search, stop=stop)


class SepCMAES(CMAES):
    """:class:`CMAES` with a diagonal covariance, which learns faster and takes any number of genes."""

    def check(self, genes: int) -> None:
        pass

    def _rates(self, genes: int) -> Rates:
        return Rates.of(genes, self.population, (genes + 2) / 3)

    def _identity(self, mean: jax.Array) -> jax.Array:
        return jnp.ones_like(mean)

    def _shape(self, factor: jax.Array, noise: jax.Array) -> jax.Array:
        return noise * factor[None]

    def _unshape(self, factor: jax.Array, steps: jax.Array) -> jax.Array:
        return steps / factor[None]

    def _noise_again(self, state: State) -> jax.Array:
        return self._unshape(state.search.factor, state.search.steps)

    def _moments(self, weights: jax.Array, steps: jax.Array, path_weight: float, path: jax.Array) -> jax.Array:
        return fused.weighted(weights, steps**2) + path_weight * path**2

    def _refactor(self, search: Search, generation: jax.Array, rates: Rates) -> tuple[jax.Array, jax.Array]:
        factor = jnp.sqrt(search.covariance)
        return jnp.where(factor > 0, factor, search.factor), factor
