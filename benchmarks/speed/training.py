"""Gradient descent with Adam at 0.001 on a relu network. The result is the held-out accuracy."""

import warnings
from typing import Any

import jax
import numpy as np
import optax

import jann
from benchmarks.speed import plain
from benchmarks.speed.plain import Work
from examples.fashion_mnist import load


def _data(name: str) -> tuple[np.ndarray, ...]:
    if name == "fashion":
        return *load("train"), *load("t10k")
    from sklearn.datasets import load_digits

    x, y = load_digits(return_X_y=True)
    x, held_out = (x / 16).astype(np.float32), np.arange(len(x)) % 10 == 0
    return x[~held_out], y[~held_out], x[held_out], y[held_out]


def train(name: str, hidden: int, batch: int, epochs: int) -> Work:
    x, y, test_x, test_y = _data(name)

    def work() -> float:
        net = jann.create(x.shape[1], hidden, 10, hidden="relu", key=0)
        net = jann.train(net, jann.Supervised(x, y, batch), optax.adam(1e-3), epochs=epochs, key=0).network
        return np.mean(np.asarray(jann.runner(net, test_x)).argmax(1) == test_y)

    return work


def sklearn(name: str, hidden: int, batch: int, epochs: int) -> Work:
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")  # that a fixed number of epochs has not converged
    x, y, test_x, test_y = _data(name)
    model = MLPClassifier(
        (hidden,), batch_size=batch, max_iter=epochs, n_iter_no_change=epochs, alpha=0, random_state=0
    )
    return lambda: model.fit(x, y).score(test_x, test_y)


def scan(name: str, hidden: int, batch: int, epochs: int) -> Work:
    """Epochs and batches as nested ``scan``s. It drops the rows of each epoch's last, partial batch."""
    x, y, test_x, test_y = _data(name)
    optimizer = optax.adam(1e-3)

    @jax.jit
    def fit(layers: Any, x: jax.Array, y: jax.Array) -> Any:
        def step(carry: Any, rows: jax.Array) -> tuple[Any, None]:
            updates, state = optimizer.update(jax.grad(plain.loss)(carry[0], x[rows], y[rows], jax.nn.relu), carry[1])
            return (optax.apply_updates(carry[0], updates), state), None

        def epoch(carry: Any, key: jax.Array) -> tuple[Any, None]:
            return jax.lax.scan(
                step, carry, jax.random.permutation(key, len(x))[: len(x) // batch * batch].reshape(-1, batch)
            )

        return jax.lax.scan(epoch, (layers, optimizer.init(layers)), jax.random.split(jax.random.key(0), epochs))[0][0]

    def work() -> float:
        layers = fit(plain.parameters(jann.create(x.shape[1], hidden, 10, hidden="relu", key=0)), x, y)
        return np.mean(np.asarray(plain.logits(layers, test_x, jax.nn.relu)).argmax(1) == test_y)

    return work
