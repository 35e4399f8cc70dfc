"""Input scaling, and folding it into a network's first layer."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jann.core.hardware import product
from jann.core.network import Network

# The share of a column's deviation that rounding may take before a fold is refused.
_MOST_ROUNDING = 0.01


class Scaling(NamedTuple):
    """The map ``(x - shift) * factor``. A factor of 0 drops a constant column."""

    shift: Any
    factor: Any

    def apply(self, x: jax.Array) -> jax.Array:
        """Scale inputs of shape ``(..., inputs)``."""
        shift, factor = (jax.lax.broadcast_to_rank(part, x.ndim) for part in self)
        return (x - shift) * factor


def _first_layer(net: Network, shift: jax.Array, factor: jax.Array, scale_first: bool) -> Network:
    old = net[0].weights
    new = old * jax.lax.broadcast_to_rank(factor[:, None].astype(net.dtype), old.ndim)
    moved = product(jnp.swapaxes(new if scale_first else old, -1, -2), shift.astype(net.dtype))
    first = dataclasses.replace(net[0], weights=new)
    second = dataclasses.replace(net[1], biases=net[1].biases + moved)
    return dataclasses.replace(net, layers=(first, second, *net.layers[2:]))


@jax.jit
def fold(net: Network, scaling: Scaling) -> Network:
    """The network that gives on raw inputs what ``net`` gives on scaled ones."""
    return _first_layer(net, -scaling.shift, scaling.factor, scale_first=True)


@jax.jit
def unfold(net: Network, scaling: Scaling) -> Network:
    """The network that gives on scaled inputs what ``net`` gives on raw ones."""
    inverse = jnp.where(scaling.factor == 0, 0, 1 / scaling.factor)
    return _first_layer(net, scaling.shift, inverse, scale_first=False)


def is_fresh(net: Network) -> bool:
    """Whether a network is as ``create`` made it, with no biases that training or a fold would have given it."""
    return not any(np.asarray(layer.biases).any() for layer in net.layers[1:])


def check_foldable(mean: np.ndarray, deviation: np.ndarray, dtype: Any, columns: Any = None) -> None:
    """Refuse columns whose variation would drown in ``dtype``'s rounding once the scaling is folded in."""
    lost = (deviation > 0) & (np.abs(mean) * float(jnp.finfo(dtype).eps) > _MOST_ROUNDING * deviation)
    if lost.any():
        index = int(lost.argmax())
        raise ValueError(
            f"column {index if columns is None else repr(columns[index])} is about "
            f"{mean[index]:.9g} ± {deviation[index]:.3g}, which a {np.dtype(dtype)} network can't resolve "
            f"on raw inputs: subtract {mean[index]:.9g} from that column, or use float64"
        )
