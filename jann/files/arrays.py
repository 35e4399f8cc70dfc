"""Checking a network's arrays on their way to and from a file."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jann.core import checks
from jann.core.network import Network


def labelled(net: Network) -> Iterator[tuple[str, Any]]:
    """Each array, with words for it in a message."""
    for index, layer in enumerate(net):
        for part in ("weights", "biases"):
            if (array := getattr(layer, part)) is not None:
                yield f"the {part} of layer {index}", array


def consistent(net: Network) -> Network:
    """Return ``net`` if its arrays have one float type, and shapes that fit each other."""
    first = net[0].weights
    if first.ndim not in (2, 3):
        raise ValueError(f"the weights of layer 0 must have 2 axes, or 3 in a population, but have shape {first.shape}")
    if not jnp.issubdtype(first.dtype, jnp.floating):
        raise ValueError(f"the weights must be floats, but are {first.dtype}")
    for label, array in labelled(net):
        if array.dtype != first.dtype:
            raise ValueError(f"{label} are {array.dtype}, but the weights of layer 0 are {first.dtype}")
        if array.size == 0 or array.ndim == 0:
            raise ValueError(f"{label} must be an array that is not empty, but have shape {array.shape}")
    members, sizes = first.shape[:-2], net.sizes
    for index in range(1, len(net)):
        shapes = net[index - 1].weights.shape, net[index].biases.shape
        if shapes != ((*members, *sizes[index - 1 : index + 1]), (*members, sizes[index])):
            raise ValueError(
                f"the weights of layer {index - 1} have shape {shapes[0]} and the biases of layer {index} {shapes[1]}, "
                f"but the weights must be [nodes][next nodes], here {(*members, *sizes[index - 1 : index + 1])}, "
                "and the biases [next nodes]"
            )
    return net


def require_finite(net: Network) -> None:
    """Refuse NaN and infinity, naming the first."""
    for label, array in labelled(net):
        if not (finite := np.isfinite(array)).all():
            place = np.unravel_index(finite.argmin(), array.shape)
            raise ValueError(f"{label} must be finite, but hold {array[place]} at {list(map(int, place))}")


def on_host(net: Network) -> Network:
    """``net``, checked, with NumPy arrays."""
    return consistent(jax.tree.map(np.asarray, net))


def on_device(net: Network, dtype: Any) -> Network:
    """``net`` with JAX arrays of ``dtype``."""
    dtype = checks.float_type(dtype)
    if dtype == net.dtype:
        return jax.device_put(net)
    with np.errstate(over="ignore"):
        converted = jax.tree.map(lambda array: array.astype(dtype), net)
    for (label, old), (_, new) in zip(labelled(net), labelled(converted), strict=True):
        if (lost := np.isfinite(old) & ~np.isfinite(new)).any():
            raise ValueError(f"{label} hold {old[lost][0]}, which is too large for {dtype}: pass a wider dtype=")
    return jax.device_put(converted)
