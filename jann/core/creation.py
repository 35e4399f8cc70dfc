"""Making networks."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import jax
import numpy as np

from jann.core import checks, randomness
from jann.core.activations import ActivationLike, lookup, name_of
from jann.core.network import Network, assemble
from jann.core.randomness import Key, Seed

Init: TypeAlias = str | Callable[..., jax.Array]

AUTO = "auto"
MOST_VALUES = 2**31 - 1
_INITS = (AUTO, "glorot", "he", "lecun", "original", "zeros")
_WORTH_COMPILING = 2**22


def create(
    *sizes: int,
    key: Key = None,
    hidden: ActivationLike | Sequence[ActivationLike] = "htan",
    output: ActivationLike = AUTO,
    init: Init = AUTO,
    dtype: Any = np.float32,
    population: int | None = None,
    bounds: Any = None,
) -> Network:
    """Make a network with the given number of nodes in each layer, the inputs first.

    Args:
        sizes: At least three sizes.
        key: An int or a JAX key; None draws fresh weights.
        hidden: The activation of the hidden layers, or one for each.
        output: The last activation. By default softmax, sigmoid for one output, or htan with ``bounds``.
        init: ``"auto"`` (He for rectifiers, LeCun for selu, else Glorot; zero biases), ``"glorot"``,
            ``"he"``, ``"lecun"``, ``"zeros"``, ``"original"`` (weights and biases uniform in ±0.01),
            or a function from ``jax.nn.initializers``.
        dtype: A float type.
        population: Make this many independent members.
        bounds: ``(low, high)`` to scale the outputs to.

    >>> create(4, 5, 3, key=0)
    Network(4-5-3, htan > softmax, 43 genes, float32)
    """
    if len(sizes) < 3:
        raise ValueError(
            f"create needs at least three sizes, as in create(4, 5, 3), got {sizes}; "
            "jann.perceptron(inputs, outputs) makes a network with no hidden layer"
        )
    return build(sizes, key, hidden, output, init, dtype, population, bounds)


def perceptron(
    inputs: int,
    outputs: int,
    *,
    key: Key = None,
    output: ActivationLike = AUTO,
    init: Init = AUTO,
    dtype: Any = np.float32,
    population: int | None = None,
    bounds: Any = None,
) -> Network:
    """Make a network with no hidden layer. The arguments are those of :func:`create`."""
    return build((inputs, outputs), key, (), output, init, dtype, population, bounds)


def build(
    sizes: Sequence[int],
    key: Key = None,
    hidden: Any = "htan",
    output: ActivationLike = AUTO,
    init: Init = AUTO,
    dtype: Any = np.float32,
    population: int | None = None,
    bounds: Any = None,
) -> Network:
    """What ``create`` and ``perceptron`` do, for any number of hidden layers."""
    sizes = [checks.count("each size", size) for size in sizes]
    members = () if population is None else (checks.count("population", population),)
    shapes = list(itertools.pairwise(sizes))
    if (values := math.prod(members) * sum((n + 1) * m for n, m in shapes)) > MOST_VALUES:
        raise ValueError(f"that is {values:,} weights and biases; the limit is {MOST_VALUES:,}")
    dtype = checks.float_type(dtype)
    if not callable(init):
        checks.choice("init", init, _INITS)
    if not isinstance(hidden, list | tuple):
        hidden = [name_of(hidden)] * (len(sizes) - 2)
    if len(hidden) != len(sizes) - 2:
        raise ValueError(f"hidden must be one activation or {len(sizes) - 2}, one per hidden layer, got {len(hidden)}")
    if output == AUTO:
        output = "htan" if bounds is not None else "softmax" if sizes[-1] > 1 else "sigmoid"
    names = [name_of(activation) for activation in (*hidden, output)]

    seed = randomness.seed_of(key, "create")
    weights, biases = [], []
    for index, (shape, name) in enumerate(zip(shapes, names, strict=True)):
        weights.append(_weights(randomness.fold(seed, 2 * index), members, shape, init, name, dtype))
        limit = 0.01 if init == "original" else 0.0
        biases.append(uniform_array(randomness.fold(seed, 2 * index + 1), (*members, shape[1]), limit, dtype))
    return assemble(weights, biases, names).constrain(bounds=bounds)


def weight_limit(init: str, activation: str, fan_in: int, fan_out: int) -> float:
    """Half the width of the uniform range that weights start in."""
    if init == AUTO:
        init = "he" if lookup(activation).rectifier else "lecun" if activation == "selu" else "glorot"
    squares = {"glorot": 6 / (fan_in + fan_out), "he": 6 / fan_in, "lecun": 3 / fan_in, "original": 1e-4, "zeros": 0}
    return math.sqrt(squares[init])


def _weights(seed: Seed, members: tuple[int, ...], shape: tuple[int, int], init: Init, name: str, dtype: Any) -> Any:
    if not callable(init):
        return uniform_array(seed, members + shape, weight_limit(init, name, *shape), dtype)
    keys = randomness.as_key(randomness.fold(seed, np.arange(math.prod(members))))
    return jax.vmap(lambda key: init(key, shape, dtype))(keys).reshape(members + shape).astype(dtype)


def _symmetric(seed: Seed, shape: tuple[int, ...], limit: Any, dtype: Any) -> Any:
    return ((randomness.uniform(seed, math.prod(shape)) - 0.5) * (2 * limit)).reshape(shape).astype(dtype)


_compiled_symmetric = jax.jit(_symmetric, static_argnums=(1, 3))


def uniform_array(seed: Seed, shape: tuple[int, ...], limit: float, dtype: Any) -> jax.Array:
    """An array that is uniform between ``-limit`` and ``limit``."""
    if limit == 0:
        return jax.device_put(np.zeros(shape, dtype))
    draw = _compiled_symmetric if math.prod(shape) > _WORTH_COMPILING else _symmetric
    return jax.device_put(draw(seed, shape, np.float32(limit), np.dtype(dtype)))
