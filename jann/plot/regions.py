"""What a network answers across a plane of inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jann.core import checks
from jann.core.forward import runner
from jann.core.network import Network, assemble, require_network
from jann.plot import drawing
from jann.plot.axes import axes_or_new, matplotlib

_MOST_POINTS = 2000
_MOST_RESOLUTION = 2000
_VALUES_AT_ONCE = 2**22
_MORE_COLOURS = ("#2f9e62", "#c9419a", "#8a63d2", "#8c564b", "#17becf", "#bcbd22", "#d62728", "#7f7f7f")


def boundary(
    net: Network,
    x: Any = None,
    y: Any = None,
    *,
    ax: Any = None,
    features: tuple[int, int] = (0, 1),
    classes: Sequence[str] | None = None,
    resolution: int = 200,
) -> Any:
    """Colour the plane of two inputs by the class that the network picks, and draw the data on top.

    The class is the highest output. A single output picks class 1 above the middle of its range
    (above 0 if the range has no ends).

    Args:
        net: One network.
        x: Inputs ``(rows, inputs)``. They set the limits, and inputs outside the plane are held at their means.
        y: Class numbers, one-hot rows or, for a single output, its targets.
        ax: The axes to draw on.
        features: The two inputs that span the plane.
        classes: A name for each class.
        resolution: The number of samples along each side.
    """
    inputs, outputs = require_network("net", net, single=True).sizes[0], net.sizes[-1]
    if len(features) != 2 or len(set(features) & set(range(inputs))) != 2:
        raise ValueError(f"features must be two different inputs of the network's {inputs}, got {features}")
    if checks.count("resolution", resolution, 2) > _MOST_RESOLUTION:
        raise ValueError(f"resolution must be at most {_MOST_RESOLUTION}, got {resolution}")
    count = max(outputs, 2)
    if classes is not None and len(classes) != count:
        raise ValueError(f"classes must be {count} names, got {len(classes)}")
    if x is None and y is not None:
        raise ValueError("y needs the x that it belongs to")
    data = np.repeat([[-1.0], [1.0]], inputs, 1) if x is None else np.asarray(checks.floats("x", x), float)
    if data.ndim != 2 or data.shape[1] != inputs or not len(data):
        raise ValueError(f"x must have shape (rows, {inputs}), got {data.shape}")
    if not (finite := np.isfinite(data).all(1)).all():
        raise ValueError(f"row {finite.argmin()} of x is not finite")
    labels = None if y is None else _labels(net, y, len(data))

    points = data[:, list(features)]
    margin = np.where(np.ptp(points, axis=0) > 0, 0.15 * np.ptp(points, axis=0), 1)
    across, up = np.linspace(points.min(0) - margin, points.max(0) + margin, resolution).T
    plane = np.stack(np.meshgrid(across, up), -1).reshape(-1, 2)
    picked = drawing.classes(net, _outputs(net, plane, data.mean(0), features)).reshape(resolution, resolution)

    ax = axes_or_new(ax, (4.8, 4.2))
    palette = matplotlib("colors").to_rgba_array([drawing.NEGATIVE, drawing.POSITIVE, *_MORE_COLOURS])
    if count > len(palette):
        palette = matplotlib("cm").turbo(np.linspace(0, 1, count))
    extent = (across[0], across[-1], up[0], up[-1])
    ax.imshow(palette[picked], origin="lower", extent=extent, aspect="auto", alpha=0.25, interpolation="bilinear")
    if x is not None:
        shown = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
        colours = "grey" if labels is None else palette[labels[shown]]
        size = np.clip(3000 / len(shown), 8, 90)
        ax.scatter(*points[shown].T, size, colours, edgecolors="white", linewidths=size**0.5 / 8)
    if count <= 10:
        names = [str(name) for name in (range(count) if classes is None else classes)]
        marks = [matplotlib("lines").Line2D([], [], marker="o", ls="", color=colour) for colour in palette[:count]]
        legend = ax.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0)
        for text in legend.get_texts():
            text.set_parse_math(False)
    ax.set(xlabel=f"input {features[0]}", ylabel=f"input {features[1]}")
    return ax


def _outputs(net: Network, plane: np.ndarray, mean: np.ndarray, features: tuple[int, int]) -> np.ndarray:
    """Run the plane through a network of two inputs, with the others' constant share moved into its biases."""
    weights, rest = np.asarray(net[0].weights, float), mean.copy()
    rest[list(features)] = 0
    biases = np.asarray(net[1].biases, float) + rest @ weights
    flat = assemble(
        [weights[list(features)].astype(net.dtype), *(layer.weights for layer in net.layers[1:-1])],
        [biases.astype(net.dtype), *(layer.biases for layer in net.layers[2:])],
        [layer.activation for layer in net.layers[1:]],
    ).constrain(bounds=net.bounds)
    rows = max(_VALUES_AT_ONCE // max(flat.sizes), 1)
    chunks = -(-len(plane) // rows)
    padded = np.resize(plane, (chunks, -(-len(plane) // chunks), 2))  # equal chunks compile once
    return np.concatenate([runner(flat, chunk) for chunk in padded])[: len(plane)]


def _labels(net: Network, y: Any, rows: int) -> np.ndarray:
    y, outputs = np.asarray(checks.floats("y", y), float), net.sizes[-1]
    if y.shape not in ((rows,), (rows, 1), (rows, outputs)):
        raise ValueError(f"y must have shape ({rows},) or ({rows}, {outputs}), got {y.shape}")
    y = y.reshape(rows, -1)
    if y.shape[1] > 1:
        return y.argmax(1)
    known = range(outputs) if outputs > 1 else (-1, 0, 1)
    if not (valid := np.isin(y[:, 0], known)).all():
        raise ValueError(f"row {valid.argmin()} of y is {y[valid.argmin(), 0]:g}, not a class from 0 to {known[-1]}")
    return y[:, 0].clip(0).astype(int)
