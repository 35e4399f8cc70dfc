"""Adding nodes to a hidden layer and removing them."""

import dataclasses
from typing import Any

import jax
import numpy as np

from jann.core import checks, creation, genome, randomness
from jann.core.activations import lookup
from jann.core.forward import trace
from jann.core.network import Network, require_network
from jann.core.randomness import Key


def _hidden(net: Network, layer: int) -> int:
    index = require_network("net", net)._position(layer)
    if not 0 < index < len(net) - 1:
        raise ValueError(f"layer {layer} is no hidden layer of a network with sizes {net.sizes}")
    activation = lookup(net[index].activation)
    if not activation.elementwise:
        sums = jax.numpy.linspace(-1, 2, 5, dtype=net.dtype)
        if not np.allclose(activation.function(sums)[:3], activation.function(sums[:3]), equal_nan=True):
            raise ValueError(f"the nodes of a {net[index].activation} layer depend on each other, so its size is fixed")
    return index


def _rewired(net: Network, index: int, incoming: Any, biases: Any, outgoing: Any, following: Any) -> Network:
    incoming, biases, outgoing, following = (
        jax.device_put(a.astype(net.dtype)) for a in (incoming, biases, outgoing, following)
    )
    layers = list(net.layers)
    layers[index - 1] = dataclasses.replace(layers[index - 1], weights=incoming)
    layers[index] = dataclasses.replace(layers[index], biases=biases, weights=outgoing)
    layers[index + 1] = dataclasses.replace(layers[index + 1], biases=following)
    return dataclasses.replace(net, layers=tuple(layers))


def grow(net: Network, layer: int, by: int = 1, *, key: Key = None) -> Network:
    """Add ``by`` nodes to a hidden layer. The outputs stay the same, as the new nodes' outgoing weights are 0.

    Their incoming weights are random and their biases typical of the layer, so they can learn at once.
    """
    index, by = _hidden(net, layer), checks.count("by", by)
    incoming, biases, outgoing = (
        np.asarray(a) for a in (net[index - 1].weights, net[index].biases, net[index].weights)
    )
    seed, shape = randomness.seed_of(key, "grow"), (*incoming.shape[:-1], by)
    noise = np.asarray(creation.uniform_array(seed, shape, 1.0, np.float32))
    # Each input's weights get the size that they have in the other nodes, which carries any input scaling over.
    size = np.sqrt(3 * np.mean(np.square(incoming, dtype=float), -1, keepdims=True))
    if not size.any():
        size += creation.weight_limit(creation.AUTO, net[index].activation, *incoming.shape[-2:])
    weights = np.abs(noise * size) if net.nonnegative else noise * size
    # Likewise, the bias cancels an offset in the inputs, as far as the other nodes show one.
    typical = np.repeat(np.median(biases, -1, keepdims=True), by, -1)
    if not net.fixed_biases:
        offset = biases[..., None, :].astype(float) @ np.linalg.pinv(incoming / np.where(size > 0, size, 1), 1e-4)
        typical = (offset @ (weights / np.where(size > 0, size, 1)))[..., 0, :]
    silent = np.zeros((*outgoing.shape[:-2], by, outgoing.shape[-1]))
    joined = np.append(incoming, weights, -1), np.append(biases, typical, -1), np.append(outgoing, silent, -2)
    return _rewired(net, index, *joined, net[index + 1].biases)


def prune(net: Network, layer: int, by: int = 1, *, x: Any = None) -> Network:
    """Remove the ``by`` least useful nodes of a hidden layer.

    With inputs ``x``, those are the nodes whose loss changes the next layer's sums least, once the other nodes
    and the biases have taken over what they can (unless constraints forbid that). Without, they are the nodes
    with the smallest weights in and out.
    """
    index, by = _hidden(net, layer), checks.count("by", by)
    if by >= net.sizes[index]:
        raise ValueError(f"layer {layer} has {net.sizes[index]} nodes, and at least one must stay; got by={by}")
    if net.population:
        return genome.stack([prune(genome.member(net, i), layer, by, x=x) for i in range(net.population)])
    arrays = net[index - 1].weights, net[index].biases, net[index].weights, net[index + 1].biases
    incoming, biases, outgoing, following = (np.array(array, float) for array in arrays)
    if x is None:
        strength = np.hypot(np.linalg.norm(incoming, axis=0), biases) * np.linalg.norm(outgoing, axis=1)
    else:
        values = np.asarray(trace(net, x)[index], float).reshape(-1, net.sizes[index])
        if not (len(values) and np.isfinite(values).all()):
            raise ValueError("x must have at least one row, and no NaN or infinite values")
        strength = np.linalg.norm(values, axis=0) * np.linalg.norm(outgoing, axis=1)
    kept = np.sort(np.argsort(strength, kind="stable")[by:])
    if x is not None and not (net.fixed_biases or net.nonnegative):
        kept, moved = _compensated(values, outgoing, by)
        outgoing, following = moved, following + values.mean(0) @ (outgoing - moved)
    return _rewired(net, index, incoming[:, kept], biases[kept], outgoing[kept], following)


def _compensated(values: np.ndarray, outgoing: np.ndarray, by: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes to keep and their new weights, by Optimal Brain Surgeon (Hassibi and Stork 1993) on whole nodes."""
    centred = values - values.mean(0)
    covariance = centred.T @ centred / len(values)
    inverse = np.linalg.inv(covariance + (1e-7 * covariance.diagonal().max() + 1e-30) * np.eye(len(covariance)))
    kept, outgoing = np.arange(len(outgoing)), outgoing.copy()
    for _ in range(by):
        node = kept[((outgoing[kept] ** 2).sum(1) / inverse.diagonal()[kept]).argmin()]
        share = inverse[:, node] / inverse[node, node]
        outgoing -= np.outer(share, outgoing[node])
        inverse -= np.outer(share, inverse[node])
        kept = kept[kept != node]
    return kept, outgoing
