"""Populations that are built one chunk at a time."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute.across import in_lanes, vmap_last
from jann.compute.hints import Hint, hinted
from jann.compute.layouts import CHUNK
from jann.compute.node import Node
from jann.compute.spread import Plan
from jann.core.hardware import stored
from jann.core.network import Layer, Network

_SIGNS = np.array([1, -1])


def built(nets: Network) -> Network:
    """Members whose weights are computed once, and not in each loop that reads them. XLA still drops unread ones."""
    layers = tuple(dataclasses.replace(layer, weights=stored(layer.weights)) for layer in nets.layers[:-1])
    return dataclasses.replace(nets, layers=(*layers, nets[-1]))


class Chunk(NamedTuple):
    """Some members of a population. XLA drops whatever of it is not read.

    Attributes:
        nets: The members, with their true weights.
        index: Their places in the population.
        centre: If they are mirrored pairs, the network that they are changes of.
        changes: Then, for each weight matrix, each pair's change: see ``layouts.Mirrored``.
        across: Whether each member is to have a lane: see ``compute.across``.
        one_core: Whether XLA leaves their loops on one core.
    """

    nets: Network
    index: jax.Array  # type: ignore[assignment]
    centre: Network | None = None
    changes: Any = None
    across: bool = False
    one_core: bool = False

    @classmethod
    def mirrored(cls, centre: Network, changes: list[tuple[Any, jax.Array]], first: Any) -> "Chunk":
        """The members ``centre ± change`` from member ``first`` on, given each layer's weights' and biases' changes."""
        changes = jax.tree.map(lambda change: change.astype(centre.dtype), changes)

        def both(leaf: jax.Array, change: Any) -> jax.Array:
            change = change[0][:, :, None] * change[1][:, None] if isinstance(change, tuple) else change
            signs = _SIGNS.astype(leaf.dtype).reshape(1, 2, *(1,) * leaf.ndim)
            return (leaf[None, None] + signs * change[:, None]).reshape(-1, *leaf.shape)

        weights, biases = map(list, zip(*changes, strict=True))
        parts = zip(centre, [*weights, None], [None, *biases], strict=True)
        layers = [
            Layer(w if w is None else both(old.weights, w), b if b is None else both(old.biases, b), old.activation)
            for old, w, b in parts
        ]
        nets = dataclasses.replace(centre, layers=tuple(layers))
        return cls(built(nets), first + jnp.arange(2 * len(biases[0])), centre, weights)

    def under(self, plan: Plan) -> "Chunk":
        """The same members, to be run as a plan says."""
        return self._replace(across=plan.across, one_core=plan.one_core)

    def hint(self, changes: Any = None, sign: Any = None) -> Hint:
        """How a member is to be run."""
        mirror = () if self.centre is None or self.across else (self.centre, changes, sign)
        return Hint(len(self.index), mirror, self.across, one_core=self.one_core)

    def map(self, function: Callable[[Network], jax.Array]) -> jax.Array:
        """``vmap`` a function of one member over the chunk; ``runner`` takes the fast way inside it."""
        centre = self.centre

        def member(net: Network, *mirror: Any) -> jax.Array:
            return function(hinted(net, self.hint(*mirror)))

        if self.across:
            return in_lanes(functools.partial(vmap_last, member), self.nets)
        if centre is None:
            return jax.vmap(member, axis_name=CHUNK)(self.nets)

        def pair(nets: Network, changes: Any) -> jax.Array:
            return jax.vmap(member, (0, None, 0))(nets, changes, _SIGNS.astype(centre.dtype))

        results = jax.vmap(pair)(
            jax.tree.map(lambda leaf: leaf.reshape(-1, 2, *leaf.shape[1:]), self.nets), self.changes
        )
        return results.reshape(-1, *results.shape[2:])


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
