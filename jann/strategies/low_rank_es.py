"""Sarkar et al. 2025, "Evolution Strategies at the Hyperscale"."""

import itertools
from typing import Any, Self

import jax
import jax.numpy as jnp

from jann.compute.members import rows
from jann.core import genome, randomness
from jann.core.hardware import product
from jann.core.network import Network, assemble
from jann.core.randomness import Seed
from jann.strategies.base import State
from jann.strategies.distribution import Gaussian
from jann.strategies.open_es import OpenES


@jax.tree_util.register_static
class _Sizes(tuple[int, ...]):
    """Layer sizes, as a part of a state's structure."""


class LowRankES(OpenES):
    """:class:`OpenES` whose noise on each weight matrix is ``outer(a, b)`` for normal vectors ``a`` and ``b``.

    A pair of members then takes ``rows + columns`` random numbers a matrix, the update is one small product,
    and ``evolve`` runs the members from those factors without building their weights.
    Its ``init`` takes a network, for the shapes. The arguments are those of :class:`OpenES`.
    """

    def __init__(self, population: int = 256, sigma: float = 0.02, *args: Any, **options: Any) -> None:
        super().__init__(population, sigma, *args, **options)
        self.sizes: _Sizes | None = None

    def suited(self, net: Network, noisy: bool) -> Self:
        return self.replace(sizes=_Sizes(net.sizes))

    def begin(self, start: Any, seed: Seed, frozen: Any) -> State:
        if not isinstance(start, Network):
            raise TypeError("LowRankES needs the layers' shapes: pass the network to init, not its genome")
        return OpenES.begin(self.suited(start, False), start, seed, frozen)

    def start(self, points: jax.Array, seed: Seed) -> Gaussian:
        return super().start(points, seed)._replace(noise=(self.sizes, None))

    def prepare(self, state: State) -> Gaussian:
        sizes, labels = state.search.noise[0], itertools.count()

        def draw(size: int) -> jax.Array:
            seeds = randomness.fold(randomness.fold(state.seed, next(labels)), jnp.arange(self.population // 2))
            return randomness.normal(seeds, size, state.best.dtype)

        layers = [(draw(inputs), draw(outputs), draw(outputs)) for inputs, outputs in itertools.pairwise(sizes)]
        return state.search._replace(noise=(sizes, layers))

    def drawn(self, state: State) -> Self:
        return self  # its state holds the factors

    def changes(self, state: State, first: Any, count: int, net: Network) -> list[tuple[Any, jax.Array]]:
        sigma, layers = state.search.sigma, rows(state.search.noise[1], first, count)
        return [((a, sigma * b), sigma * bias) for a, b, bias in layers]

    def noise(self, state: State, pairs: jax.Array) -> jax.Array:
        layers = [(a[pairs][:, :, None] * b[pairs][:, None], bias[pairs]) for a, b, bias in state.search.noise[1]]
        return _points(state, layers)

    def weighted_noise(self, state: State, weights: jax.Array, offsets: jax.Array | None) -> list[jax.Array]:
        if offsets is not None:
            return super().weighted_noise(state, weights, offsets)
        # XLA's GPU compiler aborts if it fuses these slices into a product.
        pairs = jax.lax.optimization_barrier(weights[0::2] - weights[1::2])[:, None]
        sums = [(product(a.T, pairs * b), (pairs * bias).sum(0)) for a, b, bias in state.search.noise[1]]
        return [_points(state, jax.lax.optimization_barrier(sums))]  # or a GPU sums the biases in a single thread


def _points(state: State, layers: list[tuple[jax.Array, jax.Array]]) -> jax.Array:
    """Each layer's ``(weights, biases)`` in the order of the genome, less the frozen genes."""
    weights, biases = zip(*layers, strict=True)
    return state.genes.pick(genome.reader(assemble(weights, biases, [None] * len(layers))))
