"""``evaluate`` against ``jit(vmap(...))`` on random shapes: ``python -m benchmarks.random_cases``.

Widths are 1 to 1,024, depths 1 to 8, populations 2 to 100,000 and rows 1 to 100,000, all log-uniform. A case is
drawn again if plain ``vmap`` would need more than ``--limit`` numbers in memory or 30 times as many multiply-adds.
"""

import argparse
import itertools
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

import jann
from jann.core.activations import KNOWN

KINDS = ("cross-entropy", "accuracy", "squared error", "user's function")


def draw(generator: np.random.Generator, limit: float) -> tuple[list[int], int, int]:
    def between(low: int, high: int) -> int:
        return int(math.exp(generator.uniform(math.log(low), math.log(high + 1))))

    while True:
        sizes, members, rows = (
            [between(1, 1024) for _ in range(between(1, 8) + 1)],
            between(2, 100_000),
            between(1, 100_000),
        )
        weights = sum(a * b for a, b in itertools.pairwise(sizes))
        if (
            members * (weights + rows * max(sizes[1:])) + rows * sizes[0] <= limit
            and members * rows * weights <= 30 * limit
        ):
            return sizes, members, rows


def plain_score(kind: str, hidden: str, net: jann.Network, x: jax.Array, y: jax.Array) -> jax.Array:
    for index in range(1, len(net)):
        x = x @ net[index - 1].weights + net[index].biases
        x = x if index == len(net) - 1 else KNOWN[hidden].function(x)
    if kind == "cross-entropy":
        return optax.softmax_cross_entropy_with_integer_labels(x, y).mean()
    return jnp.mean(x.argmax(-1) == y if kind == "accuracy" else (x - y) ** 2)


def users_loss(net: jann.Network, key: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    return jnp.mean((jann.runner(net, x) - y) ** 2)


def timed(*functions: Callable[[], Any]) -> list[tuple[float, float]]:
    """Each function's first time and its median later time, taking turns."""
    times: list[list[float]] = [[] for _ in functions]
    while len(times[0]) < 4 or (len(times[0]) < 200 and sum(sum(own[1:]) for own in times) < 0.25):
        for function, own in zip(functions, times, strict=True):
            began = time.perf_counter()
            jax.block_until_ready(function())
            own.append(time.perf_counter() - began)
    return [(own[0], statistics.median(own[1:])) for own in times]


def case(seed: int, limit: float) -> tuple[str, float]:
    generator = np.random.default_rng(seed)
    sizes, members, rows = draw(generator, limit)
    kind, hidden = KINDS[seed % len(KINDS)], list(KNOWN)[seed // len(KINDS) % len(KNOWN)]
    kind = "squared error" if sizes[-1] == 1 and kind in KINDS[:2] else kind
    classes = kind in KINDS[:2]
    options = {"output": "softmax" if classes else "linear", "population": members, "key": seed, "init": "lecun"}
    pop = jann.create(*sizes, hidden=hidden, **options) if len(sizes) > 2 else jann.perceptron(*sizes, **options)
    x = jax.device_put(generator.normal(size=(rows, sizes[0])))
    y = jax.device_put(
        generator.integers(sizes[-1], size=rows) if classes else generator.normal(size=(rows, sizes[-1]))
    )
    objective = (
        jann.Loss(users_loss, x, y)
        if kind == KINDS[3]
        else jann.Supervised(x, y, metric="accuracy" if kind == "accuracy" else None)
    )
    plain = jax.jit(jax.vmap(lambda *args: plain_score(kind, hidden, *args), (0, None, None)))
    (first, warm), (plain_first, plain_warm) = timed(lambda: jann.evaluate(pop, objective), lambda: plain(pop, x, y))
    same = np.isclose(jann.evaluate(pop, objective), plain(pop, x, y), rtol=1e-3, atol=1e-3, equal_nan=True).mean()
    cells = [
        seed,
        "-".join(map(str, sizes)),
        members,
        rows,
        hidden,
        kind,
        f"{warm * 1e3:.3g}",
        f"{plain_warm / warm:.2f}x",
    ]
    print("|", " | ".join(map(str, [*cells, f"{first:.2f} / {plain_first:.2f}", f"{same:.0%}"])), "|", flush=True)
    return kind, plain_warm / warm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="single cases; by default --count of them from --first")
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--count", type=int, default=80)
    parser.add_argument("--limit", type=float, default=1e8)
    options = parser.parse_args()
    print(
        "| Seed | Sizes | Members | Rows | Hidden | Objective | ms | Faster by | First call, s: jann / vmap | Equal |"
    )
    print("|--:|---|--:|--:|---|---|--:|--:|--:|--:|")
    results = [
        case(seed, options.limit) for seed in options.seeds or range(options.first, options.first + options.count)
    ]
    for name, own in (("built-in objectives", False), ("users' functions", True)):
        if ratios := [ratio for kind, ratio in results if (kind == KINDS[3]) == own]:
            slower = sum(ratio < 0.9 for ratio in ratios)
            mean = statistics.geometric_mean(ratios)
            print(
                f"\n{name}: geometric mean {mean:.2f}x, worst {min(ratios):.2f}x, {slower} of {len(ratios)} below 0.9x"
            )


if __name__ == "__main__":
    main()
