"""Everything that a playground holds, as one immutable value."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from jann import threshold
from jann.core import checks
from jann.core.forward import activation_of, runner
from jann.core.network import Network, require_network
from jann.core.randomness import Key
from jann.plot import drawing
from jann.threshold.networks import grid_shape
from jann.threshold.signals import OFF, require_signals

MOST_LAYERS, MOST_NODES, MOST_GENES, MOST_EXAMPLES = 12, 4096, 1_000_000, 2000


@dataclass(frozen=True)
class Curve:
    """The progress of learning all examples: a :func:`grade` at each of some steps."""

    method: str
    unit: str
    steps: tuple[int, ...]
    grades: tuple[float, ...]

    @property
    def taken(self) -> str:
        """How far it has come, as in "12 epochs"."""
        return f"{self.steps[-1]:,} {self.unit}{'s' * (self.steps[-1] != 1)}"


@dataclass(frozen=True, eq=False)
class State:
    """A network, the input that it is shown, the examples, and what the page points at."""

    net: Network
    grid: tuple[int, int]
    x: np.ndarray
    wanted: np.ndarray
    inputs: np.ndarray  # of the examples
    targets: np.ndarray
    selected: tuple[int, int, int] = (0, 0, 0)  # a weight's layer, source and target
    reached: int | None = None  # the last layer that has its values, while stepping
    curve: Curve | None = None
    message: str = ""


def output_kind(net: Network) -> str:
    """Whether the outputs are one ``"choice"``, each a ``"switch"``, or each a ``"number"``."""
    if net[-1].activation == "softmax":
        return "choice"
    return "switch" if activation_of(net, -1).step or net[-1].activation == "sigmoid" else "number"


def input_off(net: Network) -> float:
    """The value of an empty input box."""
    return OFF[threshold.signals_of(net) or "binary"]


def output_off(net: Network) -> float:
    """The value of an output that is not wanted."""
    activation = activation_of(net, -1)
    return activation.low if output_kind(net) == "switch" else float(np.clip(0, activation.low, activation.high))


def hits(net: Network, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Which rows of choices or switches are right."""
    if output_kind(net) == "choice":
        return outputs.argmax(-1) == targets.argmax(-1)
    return ((outputs > drawing.middle(net)) == (targets > drawing.middle(net))).all(-1)


def grade(net: Network, inputs: np.ndarray, targets: np.ndarray) -> float:
    """How many examples are right or, if the outputs are numbers, the mean squared error."""
    outputs = np.asarray(runner(net, inputs), float)
    return float(
        np.mean((outputs - targets) ** 2) if output_kind(net) == "number" else hits(net, outputs, targets).sum()
    )


def check_size(sizes: tuple[int, ...]) -> None:
    """Refuse a network that a page can't show quickly."""
    genes = sum((nodes + 1) * following for nodes, following in itertools.pairwise(sizes))
    limits = ("layers", len(sizes), MOST_LAYERS), ("nodes in a layer", max(sizes), MOST_NODES)
    for name, amount, most in (*limits, ("weights and biases", genes, MOST_GENES)):
        if amount > most:
            raise ValueError(f"the playground shows at most {most:,} {name}, and that is {amount:,}")


def sizes_for(grid: Any, depth: int, width: int, outputs: int) -> tuple[int, ...]:
    """The layer sizes that the playground's settings describe."""
    if checks.count("depth", depth, 0) > MOST_LAYERS - 2:
        raise ValueError(f"the playground shows at most {MOST_LAYERS - 2} hidden layers, and that is {depth:,}")
    sizes = (math.prod(grid_shape(grid)), *[checks.count("width", width)] * depth, checks.count("outputs", outputs))
    check_size(sizes)
    return sizes


def blank(net: Network, grid: tuple[int, int] | None = None) -> State:
    """A playground for ``net`` with empty boxes and no examples."""
    check_size(require_network("net", net, single=True).sizes)
    inputs, outputs = net.sizes[0], net.sizes[-1]
    grid = _fitting_grid(inputs) if grid is None else grid_shape(grid)
    if math.prod(grid) != inputs:
        raise ValueError(f"grid {grid} has {math.prod(grid)} boxes, but the network has {inputs} inputs")
    wanted = np.full(outputs, output_off(net), float)
    if output_kind(net) == "choice":
        wanted[0] = 1
    return State(net, grid, np.full(inputs, input_off(net)), wanted, np.empty((0, inputs)), np.empty((0, outputs)))


def _fitting_grid(inputs: int) -> tuple[int, int]:
    columns = max(n for n in range(1, math.isqrt(inputs) + 1) if inputs % n == 0)
    return (1, inputs) if inputs <= 4 else (inputs // columns, columns)


def opening(net: Network | None, key: Key, grid: Any = None, examples: Any = None, **design: Any) -> State:
    """The first state, from the arguments of :func:`jann.playground`."""
    if unknown := set(design) - {"outputs", "depth", "width", "signals"}:
        raise TypeError(f"unknown option {min(unknown)}; use grid, outputs, depth, width, signals, examples or key")
    if net is not None and design:
        raise ValueError(f"{min(design)}= describes a new network, so it can't go with net")
    x = y = None
    if examples is not None:
        if not isinstance(examples, tuple | list) or len(examples) != 2:
            raise TypeError("examples must be a pair, (x, y)")
        x, y = (np.array(checks.floats(name, part), float) for name, part in zip("xy", examples, strict=True))
        if x.ndim != 2 or y.ndim not in (1, 2) or len(x) != len(y) or not x.size:
            raise ValueError(f"examples must be (x, y) with one row each for every example, got {x.shape}, {y.shape}")
        y = y.reshape(len(y), -1)
    if net is None:
        grid = grid or ((5, 5) if x is None else _fitting_grid(x.shape[1]))
        outputs = design.get("outputs", 3 if y is None else y.shape[1])
        sizes = sizes_for(grid, design.get("depth", 1), design.get("width", 8), outputs)
        net = threshold.create(*sizes, signals=design.get("signals", "bipolar"), key=key)
    state = blank(net, grid)
    return state if x is None or y is None else _with_examples(state, x, y)


def _with_examples(state: State, x: np.ndarray, y: np.ndarray) -> State:
    net, outputs = state.net, state.net.sizes[-1]
    if len(x) > MOST_EXAMPLES:
        raise ValueError(f"the playground holds at most {MOST_EXAMPLES:,} examples, got {len(x):,}")
    if not (finite := np.isfinite(np.hstack([x, y])).all(1)).all():
        raise ValueError(f"example {finite.argmin()} is not finite")
    if y.shape[1] == 1 < outputs and output_kind(net) != "number" and np.isin(y, range(outputs)).all():
        y = np.where(y == np.arange(outputs), 1.0, output_off(net))
    if (x.shape[1], y.shape[1]) != (net.sizes[0], outputs):
        raise ValueError(
            f"each example needs {net.sizes[0]} inputs, and {outputs} outputs or a class from 0 to {outputs - 1}; "
            f"x has {x.shape[1]} columns and y has {y.shape[1]}"
        )
    if signals := threshold.signals_of(net):
        require_signals("y", y, signals)
    return State(net, state.grid, x[0], y[0], x, y)
