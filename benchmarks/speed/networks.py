"""Running one network, and scoring a population."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jann
from benchmarks.speed import plain
from benchmarks.speed.plain import Work
from benchmarks.speed.rows import CALLS


def _calls(function: Callable[..., jax.Array], model: Any) -> Work:
    x = jnp.array([3.4, 0.1, 1, 0.333])

    def work() -> float:
        for _ in range(CALLS):
            out = function(model, x).block_until_ready()
        return np.asarray(out)[0]

    return work


def _small() -> list[tuple[jax.Array, jax.Array]]:
    return plain.parameters(jann.create(4, 5, 3, key=0))


def runner() -> Work:
    return _calls(jann.runner, jann.create(4, 5, 3, key=0))


def bare() -> Work:
    return _calls(jax.jit(lambda layers, x: jax.nn.softmax(plain.logits(layers, x))), _small())


def linen() -> Work:
    from flax import linen as nn

    model = nn.Sequential([nn.Dense(5), nn.tanh, nn.Dense(3), nn.softmax])
    weights = {f"layers_{2 * i}": {"kernel": w, "bias": b} for i, (w, b) in enumerate(_small())}
    return _calls(jax.jit(model.apply), {"params": weights})


def equinox() -> Work:
    import equinox as eqx

    model = eqx.nn.MLP(4, 3, 5, 1, jnp.tanh, key=jax.random.key(0))
    model = eqx.tree_at(
        lambda m: [a for layer in m.layers for a in (layer.weight, layer.bias)],
        model,
        [a for w, b in _small() for a in (w.T, b)],
    )
    return _calls(eqx.filter_jit(lambda model, x: jax.nn.softmax(model(x))), model)


def problem(sizes: tuple[int, ...], members: int | None, rows: int) -> tuple[jann.Network, jax.Array, jax.Array]:
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(rows, sizes[0])), generator.integers(sizes[-1], size=rows)
    return jann.create(*sizes, population=members, key=0), *jax.device_put((x, y))


def evaluate(*shape: Any) -> Work:
    pop, x, y = problem(*shape)
    objective = jann.Supervised(x, y)
    return lambda: np.asarray(jann.evaluate(pop, objective)).mean()


def vmapped(*shape: Any) -> Work:
    pop, x, y = problem(*shape)
    losses, layers = jax.jit(jax.vmap(plain.loss, (0, None, None))), plain.parameters(pop)
    return lambda: np.asarray(losses(layers, x, y)).mean()


def product(sizes: tuple[int, ...], members: int, rows: int) -> Work:
    """One square product with as many multiply-adds as the population's, for XLA's best rate."""
    side = round((members * rows * (jann.create(*sizes).genes - sum(sizes[1:]))) ** (1 / 3))
    square, multiply = jnp.full((side, side), side**-0.5), jax.jit(lambda a: a @ a)
    return lambda: np.asarray(multiply(square))[0, 0]
