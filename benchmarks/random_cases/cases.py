"""Drawing a case from a seed."""

import itertools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

import jann
from benchmarks.speed import plain
from jann.core.activations import KNOWN

KINDS = CROSS_ENTROPY, ACCURACY, SQUARED_ERROR, USERS = "cross-entropy", "accuracy", "squared error", "user's function"


def users_loss(net: jann.Network, key: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    return jnp.mean((jann.runner(net, x) - y) ** 2)


class Case(NamedTuple):
    """The shapes of some work, its activation and its objective."""

    seed: int
    sizes: tuple[int, ...]
    members: int
    rows: int
    hidden: str
    kind: str

    @classmethod
    def drawn(cls, seed: int, limit: float) -> "Case":
        """Log-uniform shapes, for which ``vmap`` needs at most ``limit`` numbers and 30 times the multiply-adds."""
        generator = np.random.default_rng(seed)

        def between(low: int, high: int) -> int:
            return int(math.exp(generator.uniform(math.log(low), math.log(high + 1))))

        while True:
            sizes = tuple(between(1, 1024) for _ in range(between(1, 8) + 1))
            members, rows = between(2, 100_000), between(1, 100_000)
            weights = sum(a * b for a, b in itertools.pairwise(sizes))
            numbers = members * (weights + rows * max(sizes[1:])) + rows * sizes[0]
            if numbers <= limit and members * rows * weights <= 30 * limit:
                break
        kind, hidden = KINDS[seed % len(KINDS)], list(KNOWN)[seed // len(KINDS) % len(KNOWN)]
        return cls(seed, sizes, members, rows, hidden, SQUARED_ERROR if sizes[-1] == 1 and kind != USERS else kind)

    @property
    def classes(self) -> bool:
        return self.kind in (CROSS_ENTROPY, ACCURACY)

    def network(self, population: int | None, **options: Any) -> jann.Network:
        options = {"output": "softmax" if self.classes else "linear", "init": "lecun"} | options
        if len(self.sizes) == 2:
            return jann.perceptron(*self.sizes, population=population, key=self.seed, **options)
        return jann.create(*self.sizes, hidden=self.hidden, population=population, key=self.seed, **options)

    def table(self) -> tuple[Any, jax.Array, jax.Array]:
        """The objective, and its ``x`` and ``y``."""
        generator, rows, outputs = np.random.default_rng(self.seed), self.rows, self.sizes[-1]
        y = generator.integers(outputs, size=rows) if self.classes else generator.normal(size=(rows, outputs))
        x, y = jax.device_put((generator.normal(size=(rows, self.sizes[0])), y))
        if self.kind == USERS:
            return jann.Loss(users_loss, x, y), x, y
        return jann.Supervised(x, y, metric="accuracy" if self.kind == ACCURACY else None), x, y

    def plain_score(self, layers: Any, x: jax.Array, y: jax.Array) -> jax.Array:
        """The objective as it is written without jann."""
        logits = plain.logits(layers, x, KNOWN[self.hidden].function)
        if self.kind == CROSS_ENTROPY:
            return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean()
        return jnp.mean(logits.argmax(-1) == y if self.kind == ACCURACY else (logits - y) ** 2)

    def plain_training(self, layers: Any, x: jax.Array, y: jax.Array, optimizer: Any, steps: int) -> Any:
        """The layers after steps on all rows, in one ``scan``, and their score."""

        def step(carry: Any, _: None) -> tuple[Any, None]:
            updates, state = optimizer.update(jax.grad(self.plain_score)(carry[0], x, y), carry[1])
            return (optax.apply_updates(carry[0], updates), state), None

        layers = jax.lax.scan(step, (layers, optimizer.init(layers)), length=steps)[0][0]
        return layers, self.plain_score(layers, x, y)
