"""The learning rule: stir the first hidden layer until it is mixed, then correct the output weights."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from jann.core import checks, randomness
from jann.core.forward import forward
from jann.core.network import Network, require_network
from jann.core.randomness import Key, Seed
from jann.threshold.networks import STEP, allowed, in_steps
from jann.threshold.signals import require_signals, signals_of

TRIES = 32
_GROWTH = 1.25  # of the noise from one try to the next, so that small changes come first
_STRONGEST = 256.0


def _with(net: Network, index: int, **arrays: Any) -> Network:
    layers = list(net.layers)
    layers[index] = dataclasses.replace(layers[index], **arrays)
    return dataclasses.replace(net, layers=tuple(layers))


def _stirred(net: Network, x: jax.Array, seed: Seed, tries: Any) -> Network:
    """The first of ``net`` and its random variants with some first hidden nodes on and some off, else ``net``."""
    start = net[0].weights

    def mixed(weights: jax.Array) -> jax.Array:
        values = forward(_with(net, 0, weights=weights), x)[1]
        return values.min() < values.max()

    def attempt(state: tuple[Any, ...]) -> tuple[Any, ...]:
        number = state[0]
        size = jnp.minimum(STEP * _GROWTH**number, _STRONGEST)
        noise = 2 * randomness.uniform(randomness.fold(seed, number), start.size).reshape(start.shape) - 1
        weights = allowed(net, start + in_steps(size * noise).astype(start.dtype))
        return number + 1, weights, mixed(weights)

    _, weights, found = jax.lax.while_loop(lambda s: (s[0] < tries) & ~s[2], attempt, (0, start, mixed(start)))
    return _with(net, 0, weights=jnp.where(found, weights, start))


@jax.jit
def learned(net: Network, x: jax.Array, target: jax.Array, seed: Seed, rate: Any, tries: Any) -> Network:
    """The unchecked core of :func:`learn`."""
    x, target = x.astype(net.dtype), target.astype(net.dtype)
    if len(net) > 2 and net.sizes[1] > 1:
        net = _stirred(net, x, seed, tries)
    *_, before, output = forward(net, x)
    change = jnp.asarray(rate, net.dtype) * jnp.sign(target - output)
    net = _with(net, -2, weights=allowed(net, net[-2].weights + jnp.outer(before, change)))
    return net if net.fixed_biases else _with(net, -1, biases=net[-1].biases + change)


def checked_examples(net: Network, x: Any, target: Any, name: str, rows: tuple[int, ...]) -> tuple[Any, Any]:
    """Inputs and targets as signals of shapes ``(*rows, inputs)`` and ``(*rows, outputs)``."""
    signals = signals_of(require_network("net", net, single=True))
    if signals is None:
        raise ValueError(
            f"the rule needs threshold nodes of one kind, as jann.threshold.create makes, got {net}; "
            "jann.train and jann.evolve improve any network"
        )
    x, target = require_signals("x", x, signals), require_signals(name, target, signals)
    if net.sizes[-1] == 1 and target.shape == rows:
        target = target[..., None]
    for label, values, size in (("x", x, net.sizes[0]), (name, target, net.sizes[-1])):
        if values.shape != (*rows, size):
            hint = "; learn_all takes several examples" if not rows and values.ndim == 2 else ""
            raise ValueError(f"{label} must have shape {(*rows, size)}, got {values.shape}{hint}")
    return x, target


def learn(net: Network, x: Any, target: Any, key: Key = None, *, rate: float = STEP, tries: int = TRIES) -> Network:
    """One press of the Learn button: a network that is nearer to giving ``target`` for the one example ``x``.

    If the first hidden layer is all on or all off, its weights get random changes of growing size until it is
    mixed; after ``tries`` failures they stay as they were. Then each weight into a wrong output moves by
    ``rate`` in the direction that brings that output's sum nearer its target, and so does a bias that is free.

    Args:
        net: A threshold network.
        x: One input, in the network's signals.
        target: The wanted outputs, in the network's signals.
        key: An int or a JAX key for the random changes.
        rate: How far an output weight moves.
        tries: The most random changes to try.
    """
    x, target = checked_examples(net, x, target, "target", ())
    rate, tries = checks.number("rate", rate, 0, above=True), checks.count("tries", tries, 0)
    return learned(net, x, target, randomness.seed_of(key, "learn"), rate, tries)
