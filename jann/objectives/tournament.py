"""Scoring members by games against each other and against past champions."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute.cost import Cost, survey
from jann.compute.members import Chunk, Members
from jann.core import checks, genome, randomness
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.objectives.base import Objective, Round, name_of
from jann.objectives.functions import any_key, as_scores, unwrapped


class Field(NamedTuple):
    """A round's opponents, and a key for the games against each."""

    nets: Network
    places: jax.Array  # in the population, or -1 for a champion
    keys: jax.Array


class Tournament(Objective):
    """A member's mean score against rivals from its own generation and against champions of earlier ones.

    All members meet the same opponents with the same keys, and none meets itself. Such scores only compare
    members of one round, so a ``target`` needs a ``validation`` objective.

    Args:
        play: ``play(a, b, key)`` gives ``a``'s score against ``b``, higher being better. It is JAX code, and
            should let ``a`` take each side of a game that has sides.
        rivals: Members that each one plays; all of them if the population is no larger.
        champions: Past leaders that each one plays: the latest, and a random sample of all before it.
        every: Generations between new champions.
    """

    maximize = noisy = relative = True
    draws = 16

    def __init__(self, play: Callable[..., Any], *, rivals: int = 8, champions: int = 8, every: int = 10) -> None:
        self.play = unwrapped(play, "play(a, b, key)")
        self.rivals, self.champions = checks.count("rivals", rivals, 2), checks.count("champions", champions, 0)
        self.every = checks.count("every", every)

    def cost(self, net: Network, batch: bool) -> Cost:
        cost = survey(_trial, net, any_key(), self.play).cost
        return cost._replace(work=cost.work * (self.rivals + batch * self.champions))

    def draw(self, round_: Round, members: Members | None) -> Field:
        assert members is not None
        seed, count = round_.fresh(), min(self.rivals, members.size)
        index = randomness.shuffle(randomness.fold(seed, "rivals"), jnp.arange(count), members.size)
        nets = jax.vmap(lambda i: jax.tree.map(lambda leaf: leaf[0], members.take(i, 1).nets))(index)
        if members.size == 1:  # there is no one else to meet
            index = index - 1
        if round_.memory is not None:
            nets, index = genome.stack([nets, round_.memory]), jnp.append(index, jnp.full(self.champions, -1))
        return Field(nets, index, randomness.as_key(randomness.fold(seed, np.arange(len(index)))))

    def scores(self, chunk: Chunk, draw: Field) -> jax.Array:
        def against(opponent: tuple[Network, jax.Array]) -> jax.Array:
            return chunk.map(lambda net: as_scores(self.play(net, *opponent), ()))

        return jax.lax.map(against, (draw.nets, draw.keys)).mean(0, where=draw.places[:, None] != chunk.index[None])

    def check_gradient(self, net: Network) -> None:
        raise ValueError("a Tournament ranks a population by play and has no gradient: use jann.evolve")

    def enter(self, net: Network, held: Network | None, rescale: bool, seed: Seed) -> tuple[Network, Any]:
        first = genome.member(net, 0) if net.population else net
        return net, genome.stack([first] * self.champions) if self.champions else None

    def next_lesson(self, step: int, memory: Any) -> float:
        return math.inf if memory is None else step - step % self.every + self.every

    def remember(self, round_: Round, net: Network) -> Network:
        """The leader takes the first place. Whoever had it joins a reservoir sample in the others."""
        past, order = round_.step // self.every, np.arange(self.champions)
        place = past if past < self.champions else 1 + int(randomness.integers(round_.fresh(), 1, past)[0])
        order[place : place + 1] = 0
        order[0] = self.champions
        return genome.member(genome.stack([round_.memory, net]), order)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"function": name_of(self.play), "field": [self.rivals, self.champions, self.every]}


def _trial(net: Network, key: jax.Array, play: Callable[..., Any]) -> jax.Array:
    return as_scores(play(net, net, key), ())
