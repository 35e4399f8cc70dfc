"""Networks as the peers' users write them: a list of ``(weights, biases)``."""

from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import optax

import jann

Work: TypeAlias = Callable[[], Any]


def parameters(net: jann.Network) -> list[tuple[jax.Array, jax.Array]]:
    return [(net[i].weights, net[i + 1].biases) for i in range(len(net) - 1)]


def logits(
    layers: list[tuple[jax.Array, jax.Array]], x: jax.Array, hidden: Callable[..., jax.Array] = jnp.tanh
) -> jax.Array:
    for weights, biases in layers[:-1]:
        x = hidden(x @ weights + biases)
    return x @ layers[-1][0] + layers[-1][1]


def loss(layers: Any, x: jax.Array, y: jax.Array, hidden: Callable[..., jax.Array] = jnp.tanh) -> jax.Array:
    return optax.softmax_cross_entropy_with_integer_labels(logits(layers, x, hidden), y).mean()
