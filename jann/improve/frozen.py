"""Which of a network's values a run may change, and how far."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jann.core.network import Layer, Network

_HOW = (
    "frozen must pick whole arrays or layers, as in lambda net: (net[0].weights, net[1].biases), "
    "or be a network-shaped mask"
)


def held_values(net: Network, frozen: Any) -> Network | None:
    """A boolean mask of the values that ``frozen`` and the network's constraints hold still; None if none are.

    ``net`` is a single network.
    """
    if frozen is None and not net.fixed_biases:
        return None
    leaves, structure = jax.tree.flatten(net)
    if frozen is None:
        masks: list[Any] = [False] * len(leaves)
    elif callable(frozen):
        markers = [np.zeros(leaf.shape, bool) for leaf in leaves]
        picked = jax.tree.leaves(frozen(jax.tree.unflatten(structure, markers)))
        if not {id(leaf) for leaf in picked} <= {id(marker) for marker in markers}:
            raise ValueError(_HOW)
        masks = [any(marker is leaf for leaf in picked) for marker in markers]
    elif isinstance(frozen, Network) and len(frozen) == len(net):
        masks = [np.asarray(mask) for mask in jax.tree.leaves(frozen)]
        for mask, leaf in zip(masks, leaves, strict=True):
            if mask.shape not in ((), leaf.shape) or not np.isin(mask, (0, 1)).all():
                raise ValueError(
                    f"the frozen mask must hold booleans of shape {leaf.shape}, got {mask.dtype} {mask.shape}"
                )
    else:
        raise TypeError(f"{_HOW}; got {frozen!r}")
    held = [
        np.full(leaf.shape, mask, bool) | (net.fixed_biases and leaf.ndim == 1)
        for mask, leaf in zip(masks, leaves, strict=True)
    ]
    if all(mask.all() for mask in held):
        raise ValueError("every weight and bias is frozen, so there is nothing to improve")
    return jax.tree.unflatten(structure, held) if any(mask.any() for mask in held) else None


def compact(held: Network | None) -> Any:
    """The mask for compiled code, with a plain bool for an array that is all free or all held."""
    return jax.tree.map(lambda mask: bool(mask.all()) if mask.all() == mask.any() else mask, held)


def keep(held: Any, old: Network, new: Network) -> Network:
    """``new``, with the bits of ``old`` wherever the mask holds."""

    def pick(mask: Any, a: jax.Array, b: jax.Array) -> jax.Array:
        return (a if mask else b) if isinstance(mask, bool) else jnp.where(jnp.broadcast_to(mask, b.shape), a, b)

    return new if held is None else jax.tree.map(pick, held, old, new)


def feasible(held: Any, old: Network, new: Network) -> Network:
    """``new`` within its constraints, with the held values of ``old``."""
    if new.nonnegative:
        layers = [Layer(jnp.maximum(layer.weights, 0), layer.biases, layer.activation) for layer in new.layers[:-1]]
        new = Network((*layers, new[-1]), new.bounds, new.fixed_biases, True)
    return keep(held, old, new)
