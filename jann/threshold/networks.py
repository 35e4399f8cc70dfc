"""Making threshold networks, and changing their weights by hand."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jann.core import checks
from jann.core.creation import build
from jann.core.network import Network, assemble, require_network
from jann.core.randomness import Key
from jann.threshold.signals import OFF

# Eighths add up without rounding, so a sum that equals its threshold does so on every device.
STEP = 0.125

_MOST_DEPTH = 1000


def grid_shape(grid: Any) -> tuple[int, int]:
    """Check a ``(rows, columns)`` pair."""
    if not isinstance(grid, tuple | list) or len(grid) != 2:
        raise TypeError(f"grid must be (rows, columns), got {grid!r}")
    return checks.count("the grid's rows", grid[0]), checks.count("the grid's columns", grid[1])


def create(
    inputs: int | tuple[int, int],
    *sizes: int,
    depth: int | None = None,
    width: int | None = None,
    signals: str = "bipolar",
    nonnegative: bool = False,
    fixed_biases: bool = True,
    key: Key = None,
    population: int | None = None,
) -> Network:
    """Make a network whose nodes fire when their weighted sum is strictly above half their number of inputs.

    Args:
        inputs: The number of inputs, or the ``(rows, columns)`` of a grid, which is read row by row.
        sizes: The nodes in each later layer, the outputs last. There need not be a hidden layer.
        depth: With only the outputs in ``sizes``, the number of hidden layers (default 1).
        width: The common size of those layers (default 8).
        signals: ``"bipolar"`` nodes send -1 or +1, ``"binary"`` ones 0 or 1.
        nonnegative: Hold the weights at or above 0.
        fixed_biases: False lets learning move the thresholds, which are stored as negative biases.
        key: An int or a JAX key; None draws fresh weights.
        population: Make this many independent members.

    >>> create((5, 5), 3, depth=2, width=8, key=0)
    Network(25-8-8-3, bipolar > bipolar > bipolar, 307 genes, float32, fixed_biases=True)
    """
    name = "bipolar" if checks.choice("signals", signals, OFF) == "bipolar" else "threshold"
    if not sizes:
        raise ValueError("create needs at least the inputs and the outputs, as in create(2, 1) or create(2, 2, 1)")
    if depth is not None or width is not None:
        if len(sizes) > 1:
            raise ValueError("give the hidden layers either as sizes or as depth= and width=, not both")
        hidden = checks.count("width", 8 if width is None else width)
        if (depth := checks.count("depth", 1 if depth is None else depth, 0)) > _MOST_DEPTH:
            raise ValueError(f"depth must be at most {_MOST_DEPTH}, got {depth}")
        sizes = (hidden,) * depth + sizes
    first = math.prod(grid_shape(inputs)) if isinstance(inputs, tuple | list) else inputs
    drawn = build((first, *sizes), key, name, name, "lecun", population=population)
    weights = [_spread(layer.weights, signals, nonnegative) for layer in drawn.layers[:-1]]
    biases = [np.full(w.shape[:-2] + w.shape[-1:], -w.shape[-2] / 2, np.float32) for w in weights]
    net = assemble(jax.device_put(weights), jax.device_put(biases), [name] * len(sizes))
    return net.constrain(fixed_biases=fixed_biases, nonnegative=nonnegative)


def _spread(lecun: Any, signals: str, nonnegative: bool) -> Any:
    """Stretch weights that are uniform in ±sqrt(3 / inputs) until the sums lie on both sides of the threshold."""
    inputs = lecun.shape[-2]
    unit: Any = (lecun if isinstance(lecun, jax.core.Tracer) else np.asarray(lecun)) * math.sqrt(inputs / 3)
    if signals == "binary":  # half the inputs are on, so a mean weight of 1 meets the threshold
        weights = 1 + unit * (1 if nonnegative else 2)
    else:  # the inputs cancel, so only the spread of the sum, which grows as sqrt(inputs), can reach it
        weights = (abs(unit) if nonnegative else unit) * 0.75 * (math.sqrt(inputs) + 1)
    return in_steps(weights)


def in_steps(values: Any) -> Any:
    """Round to whole steps."""
    return (values / STEP).round() * STEP + 0.0  # adding 0 turns -0 into 0


def allowed(net: Network, weights: jax.Array) -> jax.Array:
    """The nearest weights that ``net``'s constraint permits."""
    return jnp.maximum(weights, 0) if net.nonnegative else weights


@jax.jit
def _moved(weights: jax.Array, source: int, target: int, by: float, lowest: float) -> jax.Array:
    weight = jnp.maximum(weights[..., source, target] + by, lowest)
    return weights.at[..., source, target].set(weight)


def nudge(net: Network, layer: int, source: int, target: int, by: float = STEP) -> Network:
    """A copy of any network with ``by`` added to ``net[layer].weights[source, target]``.

    That weight leads from node ``source`` of ``layer`` to node ``target`` of the next layer; all count from 0.
    In a ``nonnegative`` network it stops at 0. In a population it changes in every member.
    """
    sizes = require_network("net", net).sizes
    layer = position("layer", layer, len(sizes) - 1, "weights leave layers")
    source = position("source", source, sizes[layer], f"layer {layer} has nodes")
    target = position("target", target, sizes[layer + 1], f"layer {layer + 1} has nodes")
    lowest = 0.0 if net.nonnegative else -math.inf
    return net.replace(layer, weights=_moved(net[layer].weights, source, target, checks.number("by", by), lowest))


def position(name: str, value: int, size: int, owner: str) -> int:
    """Return ``value`` if it is from 0 to ``size - 1``."""
    if not 0 <= checks.count(name, value, minimum=-math.inf) < size:  # type: ignore[arg-type]
        raise IndexError(f"{name} {value} is out of range: {owner} 0 to {size - 1}")
    return int(value)
