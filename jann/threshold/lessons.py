"""Automated learning: the rule, repeated over a set of examples."""

import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jann.core import checks, randomness
from jann.core.forward import runner
from jann.core.network import Network
from jann.core.randomness import Key, Seed
from jann.improve.driver import asks_to_stop
from jann.improve.result import History, Result
from jann.threshold.networks import STEP
from jann.threshold.rule import TRIES, checked_examples, learned

_BLOCK = 64  # the most epochs in one compiled call
_BLOCK_WORK = 10**8  # weights visited in one, which bounds the wait for Ctrl-C


def _right(net: Network, x: jax.Array, y: jax.Array) -> jax.Array:
    return (runner(net, x) == y).all(1).sum(dtype=np.int32)


@jax.jit
def _epochs(net: Network, best: Network, x: Any, y: Any, seed: Seed, span: Any, rate: Any, tries: Any) -> Any:
    """Run the epochs of ``span``, or until every example is right. After each, count the best and the current hits."""

    def epoch(state: tuple[Any, ...]) -> tuple[Any, ...]:
        net, best, most, number, counts = state
        own = randomness.fold(seed, number)

        def press(net: Network, row: jax.Array) -> tuple[Network, None]:
            return learned(net, x[row], y[row], randomness.fold(own, row), rate, tries), None

        net, _ = jax.lax.scan(press, net, jnp.argsort(randomness.bits(own, len(x))))
        count = _right(net, x, y)
        best = jax.tree.map(lambda new, old: jnp.where(count >= most, new, old), net, best)
        most = jnp.maximum(count, most)
        return net, best, most, number + 1, counts.at[number - span[0]].set(jnp.stack([most, count]))

    start = net, best, _right(best, x, y), span[0], jnp.zeros((_BLOCK, 2), np.int32)
    return jax.lax.while_loop(lambda state: (state[3] < span[1]) & (state[2] < len(x)), epoch, start)


def learn_all(
    net: Network,
    x: Any,
    y: Any,
    *,
    epochs: int = 200,
    key: Key = None,
    rate: float = STEP,
    tries: int = TRIES,
    callback: Callable[[Result], Any] | None = None,
    callback_every: int = 1,
) -> Result:
    """Repeat :func:`learn` over the examples, in a new order each epoch, until all of them are right.

    The result holds the best network seen. Its score is the share of examples whose whole output is right.

    Args:
        net: A threshold network.
        x: ``(rows, inputs)``, in the network's signals.
        y: ``(rows, outputs)``, in the network's signals.
        epochs: The most passes over the examples.
        key: An int or a JAX key.
        rate: How far an output weight moves.
        tries: The most random changes to try for one example.
        callback: Gets the result so far, and stops the run by returning True.
        callback_every: Epochs between its calls.
    """
    if (x := checks.floats("x", x)).ndim != 2 or not len(x):
        raise ValueError(f"x must have a row for each example, and at least one, got shape {x.shape}")
    x, y = jax.device_put(checked_examples(net, x, y, "y", (len(x),)))
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of a Result, got {callback!r}")
    epochs, every = checks.count("epochs", epochs, 0), checks.count("callback_every", callback_every)
    rate, tries = checks.number("rate", rate, 0, above=True), checks.count("tries", tries, 0)
    seed, began, history = randomness.seed_of(key, "learn_all"), time.perf_counter(), History()
    block = int(np.clip(_BLOCK_WORK // (len(x) * net.genes), 1, _BLOCK))
    best, done, score, seconds = net, 0, 0.0, 0.0

    def result(stop: str | None) -> Result:
        return Result(best, score, 0.0, True, history.columns(done), stop, done, done, 0, seconds)

    while True:
        until = min(epochs, done + block, (done // every + 1) * every if callback else epochs)
        net, best, *numbers = _epochs(net, best, x, y, seed, np.int32([done, until]), rate, tries)
        most, reached, counts = jax.device_get(numbers)
        steps, (record, shares) = np.arange(done, reached) + 1, counts[: reached - done].T / len(x)
        before, seconds = seconds, time.perf_counter() - began
        times = np.linspace(before, seconds, len(steps) + 1)[1:]
        history.write(done, np.stack([steps, steps, times, record, shares, 0 * shares, np.nan * shares], 1))
        done, score = int(reached), int(most) / len(x)
        enough = callback and len(steps) and done % every == 0 and asks_to_stop(callback(result(None)))
        if score == 1:
            return result("target")
        if done == epochs:
            return result("limit")
        if enough:
            return result("callback")
