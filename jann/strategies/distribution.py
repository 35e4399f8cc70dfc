"""What the strategies that move a normal distribution share."""

import itertools
from typing import Any, NamedTuple, NoReturn, Self

import jax
import jax.numpy as jnp
import optax

from jann.compute import fused
from jann.compute.parts import CACHE, even_part
from jann.core import checks, genome
from jann.core.hardware import on_cpu, product
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.strategies.base import State, Stop, Strategy, choose, member_noise
from jann.strategies.ranking import Ranking

_LEAP = 1e5  # the growth of a gene in one generation that counts as divergence
_MOST_HELD = 2**21  # numbers of noise
_FEWEST = 4  # rows of noise that are drawn and summed at once


class Distribution(Strategy):
    """A strategy whose search state has a ``mean`` and a ``sigma``. A subclass writes ``learn``."""

    def learn(self, state: State, ranking: Ranking, offsets: jax.Array | None) -> State:
        """Move the distribution. ``offsets`` are the points less the mean, if they were changed."""
        raise NotImplementedError

    def centre(self, search: Any) -> jax.Array:
        return search.mean

    def update(self, state: State, ranking: Ranking, told: jax.Array | None) -> State:
        moved, offsets = state, None
        if told is not None:
            # What was changed in all members is inherited outright; ranks could not show it.
            shift = (told - self.sample(state, jnp.arange(self.population))).mean(0)
            mean = state.search.mean + jnp.where(ranking.failures < self.population, shift, 0)
            moved, offsets = state._replace(search=state.search._replace(mean=mean)), told - mean[None]
        new = choose(ranking.tied, self.idle(moved, ranking), self.learn(moved, ranking, offsets))
        scale = 1 + jnp.abs(moved.search.mean) + state.search.sigma
        sound = (jnp.abs(new.search.mean) / _LEAP < scale).all() & jnp.isfinite(new.search.sigma).all()
        return choose(sound, new, state._replace(stop=jnp.int32(Stop.DIVERGED)))

    def idle(self, state: State, ranking: Ranking) -> State:
        """The state after a generation in which all members tied."""
        return state


class Gaussian(NamedTuple):
    """The search state of a gradient-style strategy."""

    mean: jax.Array
    sigma: jax.Array  # one number, or one for each gene
    optimizer: optax.OptState
    noise: Any = None  # this generation's, if the strategy keeps it


class GradientStyle(Distribution):
    """Estimates a gradient from noise around the mean, and gives it to an optimiser.

    Members ``2k`` and ``2k + 1`` get the same noise with opposite signs, if ``paired``.
    """

    paired = True
    per_gene = False  # whether each gene has a sigma of its own
    default_optimizer = optax.scale_by_adam()
    default_rate = 0.25  # in sigmas
    _drawn: jax.Array | None = None

    def __init__(
        self,
        population: int = 128,
        sigma: float = 0.05,
        optimizer: optax.GradientTransformation | None = None,
        *,
        learning_rate: float | None = None,
        weight_decay: float = 0.0,
        bounds: Any = None,
    ) -> None:
        super().__init__(population, sigma, bounds=bounds)
        if optimizer is not None and learning_rate is not None:
            raise ValueError("give an optimizer or a learning_rate for the default one, not both")
        self.optimizer = None if optimizer is None else checks.optimizer(optimizer)
        self.learning_rate = None
        if optimizer is None:
            rate = self.natural_rate() if learning_rate is None else learning_rate
            self.learning_rate = checks.number("learning_rate", rate, 0)
        self.weight_decay = checks.number("weight_decay", weight_decay, 0, 1)

    def natural_rate(self) -> float:
        """The default learning rate."""
        return self.default_rate * self.sigma

    def start(self, points: jax.Array, seed: Seed) -> Gaussian:
        mean = points[0]
        sigma = jnp.full(mean.shape if self.per_gene else (), self.sigma, mean.dtype)
        return Gaussian(mean, sigma, (self.optimizer or self.default_optimizer).init(mean))

    def noise(self, state: State, rows: jax.Array) -> jax.Array:
        """The noise of some pairs, or of some members if they are not paired."""
        return member_noise(state, rows, len(state.search.mean)) if self._drawn is None else self._drawn[rows]

    def drawn(self, state: State) -> Self:
        """A copy for this generation alone, which holds its noise if that is small, and so draws it only once."""
        rows, genes = self.population // (1 + self.paired), len(state.search.mean)
        if not on_cpu() or rows * genes > _MOST_HELD:
            return self
        return self.replace(_drawn=member_noise(state, jnp.arange(rows), genes))

    def sample(self, state: State, members: jax.Array) -> jax.Array:
        mean, sigma = state.search.mean, state.search.sigma
        noise = self.noise(state, members // 2 if self.paired else members)
        noise = noise * signs(members, mean.dtype) if self.paired else noise
        return mean[None] + sigma.reshape(1, -1) * noise

    def changes(self, state: State, first: Any, count: int, net: Network) -> list[tuple[Any, jax.Array]]:
        """What ``count`` pairs add to and take from each layer's weights and biases, if no gene is frozen."""
        change = genome.writer(net, state.search.sigma.reshape(1, -1) * self.noise(state, first + jnp.arange(count)))
        return [(before.weights, layer.biases) for before, layer in itertools.pairwise(change)]

    def weighted_noise(self, state: State, weights: jax.Array, offsets: jax.Array | None) -> list[jax.Array]:
        """The sums over members of ``weights * noise`` and, with a sigma for each gene, ``weights * noise**2``.

        The noise is drawn again, unless it is held.
        """
        if offsets is not None:
            noise = offsets / state.search.sigma.reshape(1, -1)
            return [product(weights, noise**power) for power in range(1, 2 + self.per_gene)]
        by_power = {
            power: weights[0::2] + (-1) ** power * weights[1::2] if self.paired else weights
            for power in range(1, 2 + self.per_gene)
        }
        count, mean = len(by_power[1]), state.search.mean

        def sums(rows: jax.Array) -> list[jax.Array]:
            noise, counted = self.noise(state, rows), rows < count
            return [fused.weighted(jnp.where(counted, own[rows], 0), noise**power) for power, own in by_power.items()]

        group = even_part(count, max(CACHE // len(mean), _FEWEST)) if on_cpu() and self._drawn is None else count
        if group == count:
            return sums(jnp.arange(count))

        def add(number: jax.Array, totals: list[jax.Array]) -> list[jax.Array]:
            return jax.tree.map(jnp.add, totals, sums(number * group + jnp.arange(group)))

        return jax.lax.fori_loop(0, -(-count // group), add, [jnp.zeros_like(mean)] * len(by_power))

    def descend(self, state: State, gradient: jax.Array, ranking: Ranking, **changes: Any) -> State:
        """One step of the optimiser."""
        mean, optimizer = state.search.mean, optax.with_extra_args_support(self.optimizer or self.default_optimizer)
        value = jnp.mean(ranking.losses, where=jnp.isfinite(ranking.losses))
        step, memory = optimizer.update(
            gradient, state.search.optimizer, mean, value=value, grad=gradient, value_fn=_no_line_search
        )
        if self.learning_rate is not None:
            step = -self.learning_rate * step
        mean = mean * (1 - self.weight_decay) + step
        return state._replace(search=state.search._replace(mean=mean, optimizer=memory, **changes))


def _no_line_search(*args: Any, **options: Any) -> NoReturn:
    raise ValueError("a strategy has no loss function for a line search: use optax.lbfgs(rate, linesearch=None)")


def signs(members: jax.Array, dtype: Any) -> jax.Array:
    """A column with +1 for the first member of each pair and -1 for the second."""
    return (1 - 2 * (members % 2)).astype(dtype)[:, None]
