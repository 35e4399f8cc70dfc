"""What a picture of a network shows. The plots and the playground share it, so it needs only NumPy."""

from typing import Any, NamedTuple

import numpy as np

from jann.core.forward import activation_of
from jann.core.network import Network

# A pair that stays apart for colour-blind readers, on light and dark backgrounds.
POSITIVE, NEGATIVE = "#2b7bd6", "#e0701a"

MOST_LINES = 300
MOST_CIRCLES = 36


class Lines(NamedTuple):
    """The weights drawn between two layers, the weakest first."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def strongest(weights: Any, most: int = MOST_LINES) -> Lines:
    """The ``most`` weights of a matrix that are furthest from 0."""
    weights = np.asarray(weights, float)
    size = np.abs(weights).ravel()
    chosen = np.argpartition(size, -most)[-most:] if size.size > most else np.arange(size.size)
    sources, targets = np.divmod(chosen[np.argsort(size[chosen], kind="stable")], weights.shape[1])
    return Lines(sources, targets, weights[sources, targets])


def gap(nodes: int, tallest: int) -> float:
    """The distance between a layer's nodes in a picture of height 1 whose largest layer has ``tallest``."""
    return min(1 / nodes, max(1.5 / tallest, 0.14))


def heights(nodes: int, tallest: int) -> np.ndarray:
    """Where a layer's nodes lie, from 0 at the top to 1."""
    return 0.5 + (np.arange(nodes) - (nodes - 1) / 2) * gap(nodes, tallest)


def shades(net: Network, layer: int, values: Any) -> np.ndarray:
    """A layer's values from 0 to 1: within its activation's range if that has ends, else within their own."""
    values = np.nan_to_num(np.asarray(values, np.float32)).astype(float)
    activation = activation_of(net, layer)
    low = activation.low if np.isfinite(activation.low) else min(values.min(), 0)
    high = activation.high if np.isfinite(activation.high) else max(values.max(), 1 if layer == 0 else 1e-30)
    return np.clip((values - low) / ((high - low) or 1), 0, 1)


def classes(net: Network, outputs: np.ndarray) -> np.ndarray:
    """The class that each row of outputs stands for."""
    return outputs.argmax(1) if outputs.shape[1] > 1 else (outputs[:, 0] > middle(net)).astype(int)


def middle(net: Network) -> float:
    """The output value that divides off from on."""
    activation = activation_of(net, -1)
    return (activation.low + activation.high) / 2 if np.isfinite([activation.low, activation.high]).all() else 0.0


def layer_name(net: Network, layer: int) -> str:
    """Input, output, or hidden with its number."""
    if layer in (0, len(net) - 1):
        return "output" if layer else "input"
    return "hidden" if len(net) == 3 else f"hidden {layer}"


def short(value: float) -> str:
    """A number of a few characters, to write inside a node."""
    text = f"{value:.2f}".rstrip("0").rstrip(".") if abs(value) < 10 else f"{value:.3g}"
    return "0" if text == "-0" else text.replace("-", "\N{MINUS SIGN}")
