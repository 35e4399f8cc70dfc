"""Tasks to choose and to check ``evolve``'s defaults on. Each gives an objective and hidden sizes."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import datasets

import jann
from examples.fashion_mnist import load

Task = Callable[[], tuple[Any, tuple[int, ...]]]


def parity(bits: int, hidden: int) -> Task:
    x = np.array(list(itertools.product([-1, 1], repeat=bits)))
    return lambda: (jann.Supervised(x, x.prod(1) > 0), (hidden,))


def spirals() -> tuple[Any, tuple[int, ...]]:
    turn = np.linspace(0.5, 3.25 * np.pi, 96)
    arm = turn[:, None] * np.stack([np.cos(turn), np.sin(turn)], 1)
    return jann.Supervised(np.vstack([arm, -arm]), np.arange(192) >= 96, standardize=True), (16, 16)


def regression(x: np.ndarray, y: np.ndarray, *hidden: int) -> Task:
    return lambda: (jann.Supervised(x, (y - y.mean()) / y.std(), standardize=True), hidden)


def table(loader: Callable[..., Any], *hidden: int, **options: Any) -> Task:
    return lambda: (jann.Supervised(*loader(return_X_y=True), standardize=True, **options), hidden)


def swing_up(hard: bool, *hidden: int) -> Task:
    return lambda: (jann.Control(jann.envs.SwingUp(hard)), hidden)


def gymnax_task(name: str, *hidden: int) -> Task:
    def task() -> tuple[Any, tuple[int, ...]]:
        import gymnax

        return jann.Control(gymnax.make(name)), hidden

    return task


_LINE = np.linspace(-3, 3, 128)

TUNING: dict[str, Task] = {
    "parity 5": parity(5, 8),
    "two spirals": spirals,
    "sine": regression(_LINE, np.sin(3 * _LINE), 16),
    "Iris accuracy": table(datasets.load_iris, 5, metric="accuracy"),
    "digits, 16": table(datasets.load_digits, 16, batch_size=128),
    "digits, 64": table(datasets.load_digits, 64, batch_size=128),
    "Fashion-MNIST": lambda: (jann.Supervised(*load("t10k"), 128), (64,)),
    "swing-up": swing_up(False, 16),
    "hard swing-up": swing_up(True, 16),
    "Acrobot": gymnax_task("Acrobot-v1", 16),
    "MountainCarContinuous": gymnax_task("MountainCarContinuous-v0", 16),
    "Pendulum": gymnax_task("Pendulum-v1", 16),
}

# These played no part in choosing the rule.
HELD_OUT: dict[str, Task] = {
    "parity 7": parity(7, 12),
    "Friedman": regression(*datasets.make_friedman1(256, random_state=0), 24, 24),
    "wine": table(datasets.load_wine, 8, batch_size=32),
    "breast cancer F1": table(datasets.load_breast_cancer, 16, metric="f1"),
    "digits, deep": table(datasets.load_digits, 48, 48, batch_size=64),
    "MountainCar": gymnax_task("MountainCar-v0", 8),
    "Reacher": gymnax_task("Reacher-misc", 24),
}
