"""Populations that are built one chunk at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jann.compute.layouts import COLUMNS, LowRank, hinted
from jann.compute.node import Node
from jann.core.network import Network


class Chunk(NamedTuple):
    """Some members of a population. XLA drops whatever of it is not read.

    Attributes:
        nets: The members, with their true weights.
        index: Their places in the population.
        centre: With ``factors``, the network that they are rank-1 changes of.
        factors: For each weight matrix, the members' ``(a, b)``.
    """

    nets: Network
    index: jax.Array
    centre: Network | None = None
    factors: list[tuple[jax.Array, jax.Array]] | None = None

    def map(self, function: Callable[..., Any], *per_member: Any) -> Any:
        """``vmap`` a function of one member over the chunk; ``runner`` takes the fast way inside it."""

        def one(net: Network, factors: Any, *rest: Any) -> Any:
            return function(hinted(net, COLUMNS if self.centre is None else LowRank(self.centre, factors)), *rest)

        return jax.vmap(one)(self.nets, self.factors, *per_member)


def rows(tree: Any, start: Any, count: int) -> Any:
    """``count`` rows of every array in ``tree``."""
    return jax.tree.map(lambda leaf: jax.lax.dynamic_slice_in_dim(leaf, start, count), tree)


class Members(Node):
    """A population of ``size`` networks that may exist only as a recipe."""

    size: int

    def take(self, start: Any, count: int) -> Chunk:
        """Build ``count`` members from ``start``, which may be traced."""
        raise NotImplementedError


class Stored(Members):
    """A population that is in memory. A single network counts as one member."""

    def __init__(self, nets: Network) -> None:
        self.nets, self.size = nets, nets.population or 1

    def take(self, start: Any, count: int) -> Chunk:
        nets = self.nets if self.nets.population else jax.tree.map(lambda leaf: leaf[None], self.nets)
        return Chunk(rows(nets, start, count), start + jnp.arange(count))
