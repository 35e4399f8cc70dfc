"""Running a user's strategy that has the ask and tell methods but is no ``Strategy``."""

from typing import Any, NamedTuple, Self

import jax

from jann.core import randomness
from jann.core.randomness import Seed
from jann.strategies.base import State, Strategy, choose
from jann.strategies.ranking import Ranking

_METHODS = ("init", "ask", "tell", "mean")


class Search(NamedTuple):
    inner: Any
    asked: Any = None


class Foreign(Strategy):
    """Gives any pure ``init``, ``ask``, ``tell`` and ``mean`` the frozen genes and best-so-far of the others."""

    def __init__(self, inner: Any) -> None:
        self.inner, self.bounds, self.population = inner, None, 0

    def sized(self, start: Any, frozen: Any) -> Self:
        """With the population that its ``ask`` turns out to give."""
        return self.replace(population=len(self.init(start, 0, frozen=frozen).search.asked))

    def start(self, points: jax.Array, seed: Seed) -> Search:
        return Search(self.inner.init(points[0], key=randomness.as_key(seed)))

    def prepare(self, state: State) -> Search:
        asked, inner = self.inner.ask(state.search.inner)
        return Search(inner, asked)

    def sample(self, state: State, members: jax.Array) -> jax.Array:
        return state.search.asked[members]

    def update(self, state: State, ranking: Ranking, told: jax.Array | None) -> State:
        inner = self.inner.tell(state.search.inner, ranking.losses, **({} if told is None else {"genomes": told}))
        inner = choose(ranking.failures == len(ranking.losses), state.search.inner, inner)
        return state._replace(search=state.search._replace(inner=inner))

    def centre(self, search: Search) -> jax.Array:
        return self.inner.mean(search.inner)

    def settings(self) -> dict[str, Any]:
        own = Strategy.settings(self.inner) if hasattr(self.inner, "__dict__") else {}
        return {"kind": type(self.inner).__name__} | own


def as_strategy(strategy: Any) -> Strategy:
    """``strategy`` as a :class:`Strategy`."""
    if isinstance(strategy, Strategy):
        return strategy
    if isinstance(strategy, type) or not all(callable(getattr(strategy, name, None)) for name in _METHODS):
        raise TypeError(
            f"strategy must be an object such as jann.strategies.CMAES(), or have the methods {', '.join(_METHODS)}; "
            f"got {strategy!r}"
        )
    return Foreign(strategy)
