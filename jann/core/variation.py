"""Mutation and crossover of genomes."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp

from jann.core import checks, randomness
from jann.core.network import Network
from jann.core.randomness import Key, Seed

CROSSOVERS = ("uniform", "point", "blend")


def _row_seeds(seed: Seed, label: str, genomes: jax.Array) -> Seed:
    rows = jnp.arange(math.prod(genomes.shape[:-1])).reshape(genomes.shape[:-1])
    return randomness.fold(randomness.fold(seed, label), rows)


@jax.jit
def mutated(genomes: jax.Array, seed: Seed, sigma: Any, rate: Any) -> jax.Array:
    """The unchecked core of :func:`mutate`."""
    genes = genomes.shape[-1]
    draw = randomness.uniform(_row_seeds(seed, "mutation", genomes), genes)
    noise = randomness.normal(_row_seeds(seed, "noise", genomes), genes, genomes.dtype)
    return jnp.where(draw < rate, genomes + jnp.asarray(sigma, genomes.dtype) * noise, genomes)


@functools.partial(jax.jit, static_argnames="method")
def crossed(a: jax.Array, b: jax.Array, seed: Seed, method: str) -> jax.Array:
    """The unchecked core of :func:`crossover`."""
    seeds, genes = _row_seeds(seed, "crossover", a), a.shape[-1]
    if method == "blend":
        return a + randomness.uniform(seeds, 1).astype(a.dtype) * (b - a)
    if method == "point":
        position = jax.lax.broadcasted_iota(jnp.int32, a.shape, a.ndim - 1)
        return jnp.where(position <= randomness.integers(seeds, 1, max(genes - 1, 1)), a, b)
    return jnp.where(randomness.uniform(seeds, genes) < 0.5, a, b)


def _genomes(name: str, value: Any) -> jax.Array:
    if isinstance(value, Network):
        raise TypeError(f"{name} must be genomes, not a network: pass jann.reader(net), and use jann.writer after")
    genomes = jnp.asarray(checks.floats(name, value))
    if genomes.ndim == 0:
        raise ValueError(f"{name} must have shape (genes,) or (members, genes), got ()")
    return genomes if jnp.issubdtype(genomes.dtype, jnp.floating) else genomes.astype(float)


def _required(key: Key, purpose: str) -> Seed:
    if key is None:
        raise TypeError(f"{purpose} needs a key: pass key= an int or a JAX key, a new one each time")
    return randomness.seed_of(key, purpose)


def mutate(genomes: Any, key: Key = None, *, sigma: float = 0.1, rate: float = 1.0) -> jax.Array:
    """Add normal noise of deviation ``sigma`` to each gene with probability ``rate``. ``key`` is required."""
    sigma, rate = checks.number("sigma", sigma, 0), checks.number("rate", rate, 0, 1)
    return mutated(_genomes("genomes", genomes), _required(key, "mutate"), sigma, rate)


def crossover(a: Any, b: Any, key: Key = None, *, method: str = "uniform") -> jax.Array:
    """One child for each pair of parents. ``key`` is required.

    ``"uniform"`` takes each gene from either parent, ``"point"`` takes the genes up to a random cut
    from ``a`` and the rest from ``b``, and ``"blend"`` takes a random point on the line between them.
    """
    a, b = _genomes("a", a), _genomes("b", b)
    if a.shape != b.shape:
        raise ValueError(f"b must have the shape of a, {a.shape}, got {b.shape}")
    return crossed(a, b.astype(a.dtype), _required(key, "crossover"), checks.choice("method", method, CROSSOVERS))
