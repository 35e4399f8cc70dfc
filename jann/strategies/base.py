"""The ask and tell protocol, with what all strategies share: checks, ranking, best-so-far, genes."""

import enum
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute.layouts import padded
from jann.compute.node import Node
from jann.compute.programs import Program
from jann.core import checks, genome, randomness
from jann.core.hardware import VECTOR, on_cpu, stored
from jann.core.network import Network
from jann.core.randomness import Key, Seed
from jann.strategies.genes import Genes, checked_bounds
from jann.strategies.ranking import Exact, Ranking, at_most, host_losses

_LONG = 2048  # genes, from which a remainder outside the vector registers costs less than a copy to drop padding


class Stop(enum.IntEnum):
    """Why a search has nothing more to gain. Its state stays finite if it goes on regardless."""

    NONE = 0
    CONVERGED = 1
    FLAT = 2
    STAGNATED = 3
    ILL_CONDITIONED = 4
    DIVERGED = 5


class State(NamedTuple):
    """A search, as a pytree of arrays."""

    search: Any  # the strategy's own part
    seed: Seed  # of the generation that is out
    genes: Genes
    best: jax.Array
    best_loss: jax.Array
    best_words: jax.Array  # the same loss unrounded, if it came from the host
    generation: jax.Array
    failures: jax.Array  # NaN or infinite losses told so far
    stop: jax.Array

    @property
    def reason(self) -> str | None:
        """Why the search should stop, or None."""
        return Stop(int(self.stop)).name.lower().replace("_", "-") if self.stop else None


class Strategy(Node):
    """The base of all strategies. A new one writes ``start``, ``sample``, ``update`` and ``centre``.

    Those work on points, which are genomes without the frozen genes and without bounds.

    Args:
        population: Members in a generation.
        sigma: The size of the first steps.
        bounds: ``(low, high)`` for every gene: numbers, arrays or None.
    """

    fewest = 2  # the smallest population
    paired = False  # the population must be even
    bounds: Any = None

    def __init__(self, population: int = 64, sigma: float = 0.1, *, bounds: Any = None) -> None:
        self.population = checks.count("population", population)
        if self.population < self.fewest or (self.paired and self.population % 2):
            sizes = f"an even number from {self.fewest}" if self.paired else f"at least {self.fewest}"
            raise ValueError(f"{type(self).__name__} needs a population that is {sizes}, got {population}")
        self.sigma = checks.number("sigma", sigma, 0, above=True)
        self.bounds = checked_bounds(bounds)

    def start(self, points: jax.Array, seed: Seed) -> Any:
        """The first search state, from ``(count, genes)`` points with the most promising first."""
        raise NotImplementedError

    def sample(self, state: State, members: jax.Array) -> jax.Array:
        """The points of the given members of this generation; the same ones whenever it is asked."""
        raise NotImplementedError

    def update(self, state: State, ranking: Ranking, told: jax.Array | None) -> State:
        """Learn from a generation. ``told`` holds its points if they were changed after sampling."""
        raise NotImplementedError

    def centre(self, search: Any) -> jax.Array:
        """The point that the search is around."""
        raise NotImplementedError

    def prepare(self, state: State) -> Any:
        """The search state with anything that ``sample`` needs for a new generation's seed."""
        return state.search

    def check(self, genes: int) -> None:
        """Refuse a number of free genes that the strategy can't handle."""

    def suited(self, net: Network, noisy: bool) -> Self:
        """The strategy that ``evolve`` runs, once it knows the network and the objective."""
        return self

    def restarted(self) -> Self | None:
        """The strategy to start again with after a stop, or None to end the run."""
        return None

    def init(self, genome: Any, key: Key = None, *, frozen: Any = None) -> State:
        """Begin a search from a genome, a network, or several of either. ``frozen`` masks genes to keep."""
        return self.begin(genome, randomness.seed_of(key, "strategy"), frozen)

    def begin(self, start: Any, seed: Seed, frozen: Any) -> State:
        """``init`` with a seed."""
        read = genome.reader if randomness.under_trace() else genome.flat
        genomes = read(start) if isinstance(start, Network) else checks.floats("genome", start)
        if genomes.ndim not in (1, 2) or genomes.size == 0:
            raise ValueError(f"genome must have shape (genes,) or (members, genes), got {genomes.shape}")
        dtype = jax.dtypes.canonicalize_dtype(jnp.promote_types(genomes.dtype, jnp.float32))
        if not isinstance(genomes, jax.core.Tracer):
            genomes = np.asarray(genomes)
            if not np.isfinite(genomes).all():
                raise ValueError("the genome to start from holds NaN or infinite genes")
        genomes = genomes.astype(dtype).reshape(-1, genomes.shape[-1])
        genes = Genes.of(genomes[0], frozen, self.bounds)
        self.check(genomes.shape[1] if genes.free is None else len(genes.free))
        return _begin(self, genomes, genes, seed)

    def ask(self, state: State) -> tuple[jax.Array, State]:
        """This generation's genomes, ``(population, genes)``. They stay the same until ``tell``."""
        return _ask(self, state), state

    def tell(self, state: State, losses: Any, genomes: Any = None) -> State:
        """Give each genome's loss; NaN and infinite ones rank last. ``genomes`` hands back changed ones."""
        losses, exact = checks.floats("losses", losses), None
        if losses.shape != (self.population,):
            raise ValueError(f"losses must have shape ({self.population},), one for each genome, got {losses.shape}")
        if isinstance(losses, np.ndarray):
            losses, exact = host_losses(losses, state.best_loss.dtype)
        if genomes is not None:
            genomes = checks.floats("genomes", genomes)
            if genomes.shape != (shape := (self.population, len(state.best))):
                raise ValueError(f"genomes must have shape {shape}, got {genomes.shape}")
        return tell(self, state, losses, exact, genomes)

    def best(self, state: State) -> jax.Array:
        """The genome with the lowest loss told so far."""
        return state.best

    def mean(self, state: State) -> jax.Array:
        """The genome at the centre of the search."""
        return state.genes.express(self.centre(state.search))

    def __repr__(self) -> str:
        plain = (f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v!r}" for k, v in self.settings().items())
        given = ["optimizer=..."] if getattr(self, "optimizer", None) else []
        return f"{type(self).__name__}({', '.join([*plain, *given])})"

    def settings(self) -> dict[str, Any]:
        """The settings that are plain numbers and names."""
        return {k: v for k, v in vars(self).items() if isinstance(v, int | float | str) and k[0] != "_"}


@Program
def _begin(strategy: Strategy, genomes: jax.Array, genes: Genes, seed: Seed) -> State:
    points = genes.inside(genes.pick(jnp.asarray(genomes)))
    search, zero = strategy.start(points, randomness.fold(seed, "start")), jnp.int32(0)
    state = State(
        search,
        jnp.asarray(seed),
        genes,
        genes.express(points[0]),
        jnp.full((), jnp.inf, points.dtype),
        jnp.zeros(2, jnp.uint32),
        zero,
        zero,
        zero,
    )
    return _firm(state._replace(search=strategy.prepare(state)))


def _firm(state: State) -> State:
    """The state without weak types, which would change at the first step."""
    return jax.tree.map(lambda leaf: jnp.asarray(leaf).astype(jnp.asarray(leaf).dtype), state)


@Program
def _ask(strategy: Strategy, state: State) -> jax.Array:
    return state.genes.express(strategy.sample(state, jnp.arange(strategy.population)))


@Program
def tell(strategy: Strategy, state: State, losses: jax.Array, exact: Exact | None, genomes: Any) -> State:
    """``Strategy.tell`` without its checks. ``exact``, if given, settles what the rounded losses can't."""
    ranking = Ranking.of(jnp.asarray(losses, state.best_loss.dtype), exact)
    winner = jnp.argmin(ranking.first)  # the first of ``order``, whose sort most strategies then do without
    genes, told = state.genes, None
    if genomes is None:
        point = strategy.sample(state, winner[None])[0]
    else:
        asked = strategy.sample(state, jnp.arange(strategy.population))
        given = genes.pick(jnp.asarray(genomes, asked.dtype))
        unchanged = (given == genes.pick(genes.express(asked))) | ~jnp.isfinite(given)
        told = jnp.where(unchanged, asked, genes.inside(given))
        point = told[winner]
    improved = at_most(ranking.losses[winner], ranking.words[:, winner], state.best_loss, state.best_words)
    new = strategy.update(state, ranking, told)._replace(
        best_words=jnp.where(improved, ranking.words[:, winner], state.best_words),
        seed=randomness.fold(state.seed, "next"),
        best=jnp.where(improved, genes.express(point), state.best),
        best_loss=jnp.where(improved, ranking.losses[winner], state.best_loss),
        generation=state.generation + 1,
        failures=state.failures + ranking.failures,
    )
    return jax.tree.map(lambda a, old: jnp.asarray(a, old.dtype), new._replace(search=strategy.prepare(new)), state)


def choose(condition: jax.Array, yes: Any, no: Any) -> Any:
    """``jnp.where`` on two pytrees."""
    return jax.tree.map(lambda a, b: b if a is b else jnp.where(condition, a, b), yes, no)


def member_noise(state: State, rows: jax.Array, genes: int) -> jax.Array:
    """Standard normal noise for this generation; a row depends on its number alone."""
    seeds = randomness.fold(state.seed, rows)
    if not on_cpu() or len(rows) == 1:
        return randomness.normal(seeds, genes, state.best.dtype)
    size = padded(genes) if VECTOR < genes < _LONG else genes
    # Stored, so that it is drawn once for all that read it.
    return stored(randomness.normal(seeds, size, state.best.dtype))[:, :genes]
