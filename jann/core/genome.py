"""Networks to genomes and back, and members to populations and back."""

import functools
import operator
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from jann.core import checks
from jann.core.hardware import fetched
from jann.core.network import Network, require_network


@jax.jit
def _read(net: Network) -> jax.Array:
    return ravel_pytree(net)[0] if net.population is None else jax.vmap(_read)(net)


@jax.jit
def _write(net: Network, genome: jax.Array) -> Network:
    _, unravel = ravel_pytree(net if net.population is None else _pick(net, 0))
    return (unravel if genome.ndim == 1 else jax.vmap(unravel))(genome.astype(net.dtype))


@jax.jit
def _pick(pop: Network, index: Any) -> Network:
    return jax.tree.map(lambda leaf: leaf[index], pop)


def reader(net: Network) -> jax.Array:
    """A network's genome, ``(genes,)``, or a population's genomes, ``(members, genes)``.

    Each layer gives its outgoing weights row by row, then its own biases: ``W0, W1, b1, W2, b2, ..., bL``.
    """
    return _read(require_network("net", net))


def flat(net: Network) -> np.ndarray:
    """:func:`reader` in NumPy, which needs no compiling. It also takes a mask."""
    members = (net.population,) if net.population else ()
    return np.concatenate([leaf.reshape(*members, -1) for leaf in fetched(*jax.tree.leaves(net))], -1)


def writer(net: Network, genome: Any) -> Network:
    """A new network shaped like ``net`` that holds ``genome``; a matrix of genomes gives a population."""
    genes = require_network("net", net).genes
    genome = checks.floats("genome", genome)
    if genome.ndim not in (1, 2) or genome.shape[-1] != genes or genome.size == 0:
        raise ValueError(
            f"genome must have shape ({genes},) or (members, {genes}) for a "
            f"{'-'.join(map(str, net.sizes))} network, got {genome.shape}"
        )
    return _write(net, genome)


def member(pop: Network, index: Any) -> Network:
    """One member of a population. A slice, a mask or an array of indices gives a smaller population."""
    size = require_network("pop", pop).population
    if size is None:
        raise ValueError("member picks from a population, but pop is a single network")
    if isinstance(index, int | np.integer) and -size <= index < size:
        return _pick(pop, operator.index(index))
    if not isinstance(index, jax.core.Tracer):
        try:
            index = np.arange(size)[index]
        except IndexError as error:
            raise IndexError(f"no such member in a population of {size}: {error}") from None
    if index.ndim > 1 or index.size == 0:
        raise IndexError(f"index must pick one member or a list of them, got shape {index.shape}")
    return _pick(pop, index)


def stack(nets: Iterable[Network]) -> Network:
    """Join networks or populations of one structure into a population."""
    if isinstance(nets, Network):
        raise TypeError("stack takes a list of networks: write jann.stack([a, b])")
    nets = [require_network("each item", net) for net in nets]
    if not nets:
        raise ValueError("stack needs at least one network")
    first = jax.tree.structure(nets[0]), nets[0].sizes, nets[0].dtype
    for index, net in enumerate(nets):
        if (jax.tree.structure(net), net.sizes, net.dtype) != first:
            raise ValueError(f"networks to stack must be alike, but item 0 is {nets[0]} and item {index} is {net}")
    # NumPy needs no compiling, which for a thousand operands takes seconds.
    xp = jnp if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(nets)) else np

    def join(*leaves: Any) -> jax.Array:
        parts = (xp.asarray(leaf) for leaf in leaves)
        return jax.device_put(
            xp.concatenate([a if n.population else a[None] for a, n in zip(parts, nets, strict=True)])
        )

    return jax.tree.map(join, *nets)


@functools.lru_cache(1024)
def _zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return np.broadcast_to(np.zeros((), dtype), shape)


def template(net: Network) -> Network:
    """A single network of zeros with the shapes of ``net``'s members. It takes no memory and no device."""
    skip = 1 if net.population else 0
    return jax.tree.map(lambda leaf: _zeros(leaf.shape[skip:], leaf.dtype), net)
