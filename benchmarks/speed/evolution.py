"""jann's strategies."""

from typing import Any

import numpy as np
import optax

import jann
from benchmarks.speed.plain import Work
from benchmarks.speed.rows import CMA_GENERATIONS, GENERATIONS
from examples.fashion_mnist import load

MEMBERS, BATCH, SIGMA, RATE, GA_SIGMA = 256, 128, 0.02, 5e-3, 0.01
CHECK_EVERY = 50


def start(seed: int = 0) -> jann.Network:
    return jann.create(784, 64, 10, key=seed)


def _generations(strategy: Any) -> Work:
    """A whole call of ``evolve``. The data is the test set, so that the closing choice on all rows stays small."""
    net, objective = start(), jann.Supervised(*(part[:2000] for part in load("t10k")), BATCH)
    return lambda: jann.evolve(net, objective, strategy, generations=GENERATIONS, key=0).score


def low_rank() -> Work:
    return _generations(jann.strategies.LowRankES(MEMBERS, SIGMA, optax.adam(RATE)))


def open_es() -> Work:
    return _generations(jann.strategies.OpenES(MEMBERS, SIGMA, optax.adam(RATE)))


def ga() -> Work:
    return _generations(jann.strategies.GA(MEMBERS, GA_SIGMA))


def to_80(seed: int) -> Work:
    data, test = jann.Supervised(*load("train"), BATCH), jann.Supervised(*load("t10k"), metric="accuracy")
    strategy = jann.strategies.LowRankES(MEMBERS, SIGMA, optax.adam(RATE))
    options = {"validation": test, "validate_every": CHECK_EVERY, "target": 0.8, "generations": 5000, "key": seed}
    return lambda: jann.evolve(start(seed), data, strategy, **options).score


def cma(genes: int) -> Work:
    strategy = jann.strategies.CMAES(32, 0.5)

    def work() -> float:
        state = strategy.init(np.ones(genes), key=0)
        for _ in range(CMA_GENERATIONS):
            genomes, state = strategy.ask(state)
            state = strategy.tell(state, np.square(genomes).sum(1))
        return np.square(strategy.mean(state)).sum()

    return work
