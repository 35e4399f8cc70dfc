"""A network's nodes, weights and values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jann.core import checks
from jann.core.forward import trace
from jann.core.network import Network, require_network
from jann.plot import drawing
from jann.plot.axes import axes_or_new, matplotlib

_INK = "#28303b"
_STRIP = 0.05  # half the width of a layer that has too many nodes for circles


def network(
    net: Network,
    x: Any = None,
    *,
    ax: Any = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    lines: int = drawing.MOST_LINES,
) -> Any:
    """Draw a network: positive weights blue, negative ones orange, and thicker the larger they are in their layer.

    Args:
        net: One network.
        x: One input. The nodes are then darker the higher their values are.
        ax: The axes to draw on.
        inputs: A name for each input.
        outputs: A name for each output.
        lines: The most weights to draw between two layers; the strongest are chosen.
    """
    sizes, lines = require_network("net", net, single=True).sizes, checks.count("lines", lines)
    if x is not None and (x := checks.floats("x", x)).shape != sizes[:1]:
        raise ValueError(f"x must be one input of shape {sizes[:1]}, got {x.shape}")
    for label, names, size in (("inputs", inputs, sizes[0]), ("outputs", outputs, sizes[-1])):
        if names is not None and len(names) != size:
            raise ValueError(f"{label} must be {size} names, one for each node, got {len(names)}")
    for index, layer in enumerate(net.layers[:-1]):
        if not np.isfinite(np.asarray(layer.weights, float)).all():
            raise ValueError(f"the weights of layer {index} are not all finite, so they can't be drawn")
    values = [None] * len(net) if x is None else trace(net, x)
    tallest = min(max(sizes), drawing.MOST_CIRCLES)
    ax = axes_or_new(ax, (min(2.2 * len(net), 12), min(2.4 + 0.22 * tallest, 5.6)))
    heights = [drawing.heights(size, tallest) for size in sizes]
    box = ax.get_window_extent()
    room = np.array([box.width / len(net) / 2.5, box.height * 0.85]) * 72 / ax.figure.dpi  # in points
    diameters = [min(26, room[0], room[1] * drawing.gap(size, tallest) * 0.9) for size in sizes]

    for index, size in enumerate(sizes):
        if index < len(net) - 1:
            _weights(ax, net, index, heights, lines)
        shade = np.zeros(size) if x is None else drawing.shades(net, index, values[index])
        _nodes(ax, index, heights[index], shade, values[index], diameters[index])
    for index, names, side in ((0, inputs, -1), (len(net) - 1, outputs, 1)):
        for name, height in zip(() if names is None else names, heights[index], strict=False):
            offset, align = (side * (diameters[index] / 2 + 5), 0), "right" if side < 0 else "left"
            style = {"textcoords": "offset points", "ha": align, "va": "center", "fontsize": 9, "parse_math": False}
            ax.annotate(str(name), (index, height), offset, **style)

    captions = [f"{size} {net[i].activation if i else 'input' + 's' * (size > 1)}" for i, size in enumerate(sizes)]
    ax.set_xticks(range(len(net)), captions, fontsize=9, rotation=45 if len(net) > 8 else 0)
    ax.set(xlim=(-0.25, len(net) - 0.75), ylim=(1.02, -0.1), yticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    return ax


def _weights(ax: Any, net: Network, index: int, heights: list[np.ndarray], most: int) -> None:
    sources, targets, weights = drawing.strongest(net[index].weights, most)
    largest, total = np.abs(weights).max(), net[index].weights.size
    strength = np.abs(weights) / (largest or 1)
    crowd = np.clip(7 / np.sqrt(len(weights)), 0.22, 1)  # many lines need to be finer
    colours = matplotlib("colors").to_rgba_array([drawing.POSITIVE, drawing.NEGATIVE])[(weights < 0).astype(int)]
    colours[:, 3] = (0.2 + 0.7 * strength) * np.sqrt(crowd)
    ends = np.broadcast_arrays(index, heights[index][sources], index + 1, heights[index + 1][targets])
    segments = np.stack(ends, axis=1).reshape(-1, 2, 2)
    widths = (0.3 + 2.9 * strength) * crowd
    ax.add_collection(matplotlib("collections").LineCollection(segments, colors=colours, linewidths=widths, zorder=1))
    note = f"|w| ≤ {largest:.3g}" + (f"\nstrongest {most:,} of {total:,}" if total > most else "")
    ax.text(index + 0.5, -0.1, note, ha="center", va="top", fontsize=8, alpha=0.7)


def _nodes(ax: Any, index: int, heights: np.ndarray, shade: np.ndarray, values: Any, diameter: float) -> None:
    colours = matplotlib("colors").LinearSegmentedColormap.from_list("values", ["white", _INK])
    style = {"cmap": colours, "vmin": 0, "vmax": 1, "zorder": 2}
    if len(heights) > drawing.MOST_CIRCLES:
        ax.imshow(shade[:, None], extent=(index - _STRIP, index + _STRIP, 1, 0), aspect="auto", **style)
        ax.add_patch(
            matplotlib("patches").Rectangle((index - _STRIP, 0), 2 * _STRIP, 1, fill=False, ec="grey", zorder=3)
        )
        return
    ax.scatter(np.full(len(heights), index), heights, diameter**2, shade, edgecolors="grey", clip_on=False, **style)
    if values is not None and diameter >= 18:
        for height, value, dark in zip(heights, np.asarray(values, float), shade > 0.55, strict=True):
            text = {"ha": "center", "va": "center_baseline", "fontsize": diameter * 0.29}
            ax.text(index, height, drawing.short(value), color="white" if dark else _INK, **text)
