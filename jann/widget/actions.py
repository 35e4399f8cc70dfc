"""What the controls do. Each is a pure function from a state, and the control's arguments, to the next state."""

from dataclasses import replace
from typing import Any

import numpy as np

from jann import threshold
from jann.core import checks
from jann.core.creation import build
from jann.core.randomness import Key
from jann.plot import drawing
from jann.threshold.networks import STEP, position
from jann.threshold.signals import encode
from jann.widget.state import MOST_EXAMPLES, State, blank, input_off, output_kind, output_off, sizes_for


def _changed(values: np.ndarray, index: int, value: float | None, off: float) -> np.ndarray:
    """A copy with one value set or, without ``value``, toggled."""
    index, values = position("box", index, len(values), "there are boxes"), values.copy()
    values[index] = (off if values[index] > (off + 1) / 2 else 1) if value is None else checks.number("value", value)
    return values


def _shown(state: State, x: np.ndarray) -> State:
    return replace(state, x=x, reached=None if state.reached is None else 0)


def set_input(state: State, index: int, value: float | None = None) -> State:
    """Toggle an input box, or give it a value."""
    return _shown(state, _changed(state.x, index, value, input_off(state.net)))


def clear(state: State) -> State:
    """Empty the input boxes."""
    return _shown(state, np.full_like(state.x, input_off(state.net)))


def set_wanted(state: State, index: int, value: float | None = None) -> State:
    """Toggle a wanted output, or give it a value."""
    others = np.zeros_like(state.wanted) if output_kind(state.net) == "choice" else state.wanted
    return replace(state, wanted=_changed(others, index, value, output_off(state.net)))


def select(state: State, layer: int, source: int, target: int) -> State:
    """Point at the weight nearest to the one named."""
    sizes = state.net.sizes
    layer = min(max(int(layer), 0), len(sizes) - 2)
    source, target = np.clip([source, target], 0, np.subtract(sizes[layer : layer + 2], 1)).astype(int).tolist()
    return replace(state, selected=(layer, source, target))


def move(state: State, layer: int = 0, source: int = 0, target: int = 0) -> State:
    """Point at a neighbouring weight."""
    return select(state, *np.add(state.selected, (layer, source, target)))


def step(state: State) -> State:
    """Let one more layer give its output; from a finished pass, start again at the input."""
    reached = 0 if state.reached is None else state.reached + 1
    name = drawing.layer_name(state.net, reached)
    message = f"The {name} layer has given its values." if reached else "Only the input is known so far."
    return replace(state, reached=None if reached == len(state.net) - 1 else reached, message=message)


def finish(state: State) -> State:
    """Stop stepping."""
    return replace(state, reached=None)


def show_example(state: State, index: int) -> State:
    """Put an example into the boxes."""
    index = position("example", index, len(state.inputs), "there are examples")
    return replace(_shown(state, state.inputs[index]), wanted=state.targets[index])


def nudge(state: State, sign: int) -> State:
    """Press + or - on the selected weight."""
    net = threshold.nudge(state.net, *state.selected, by=STEP * np.sign(sign))
    layer, source, target = state.selected
    held = net.nonnegative and sign < 0 and np.asarray(net[layer].weights)[source, target] == 0
    return replace(state, net=net, message="Weights are held at or above 0." if held else "")


def add_example(state: State) -> State:
    """Keep the input and the wanted output; an example with the same input is updated."""
    same = (state.inputs == state.x).all(1)
    if same.any():
        targets = np.where(same[:, None], state.wanted, state.targets)
        return replace(state, targets=targets, curve=None, message="That input was in the list: its output is updated.")
    if len(same) == MOST_EXAMPLES:
        raise ValueError(f"the playground holds at most {MOST_EXAMPLES:,} examples")
    inputs, targets = np.vstack([state.inputs, state.x]), np.vstack([state.targets, state.wanted])
    return replace(state, inputs=inputs, targets=targets, curve=None)


def remove_example(state: State, index: int) -> State:
    """Drop one example."""
    keep = np.arange(len(state.inputs)) != position("example", index, len(state.inputs), "there are examples")
    return replace(state, inputs=state.inputs[keep], targets=state.targets[keep], curve=None)


def constrain(state: State, nonnegative: bool, fixed_biases: bool) -> State:
    """Change what learning may do. Holding the weights non-negative sets the negative ones to 0."""
    net = state.net.constrain(nonnegative=nonnegative, fixed_biases=fixed_biases)
    if nonnegative:
        for index in range(len(net) - 1):
            net = net.replace(index, weights=np.maximum(np.asarray(net[index].weights), 0))
    return replace(state, net=net)


def settings(state: State) -> dict[str, Any]:
    """The design of the network, as the controls show it."""
    sizes = state.net.sizes
    shape = {"depth": len(sizes) - 2, "width": max(sizes[1:-1], default=8), "outputs": sizes[-1]}
    return {"rows": state.grid[0], "columns": state.grid[1], **shape, "signals": threshold.signals_of(state.net)}


def rebuild(state: State, key: Key, **changes: Any) -> State:
    """Draw new weights for a changed design. The boxes and examples stay if they still fit."""
    old, design = state.net, settings(state) | changes
    grid, signals = (design["rows"], design["columns"]), design["signals"]
    sizes = sizes_for(grid, design["depth"], design["width"], design["outputs"])
    if not {"depth", "width"} & set(changes):
        sizes = (sizes[0], *old.sizes[1:-1], sizes[-1])
    if signals is None:
        hidden = [layer.activation for layer in old.layers[1:-1]] or ["htan"]
        hidden = (hidden + hidden[-1:] * len(sizes))[: len(sizes) - 2]
        bounds = old.bounds if sizes[-1] == old.sizes[-1] else None
        # The softmax of one value is always 1.
        output = "sigmoid" if sizes[-1] == 1 and old[-1].activation == "softmax" else old[-1].activation
        net = build(sizes, key, hidden, output, dtype=old.dtype, bounds=bounds)
    else:
        net = threshold.create(*sizes, signals=signals, nonnegative=old.nonnegative, key=key)
    fixed = old.fixed_biases or signals != threshold.signals_of(old)
    new = select(constrain(blank(net, grid), old.nonnegative, fixed), *state.selected)
    if grid != state.grid or sizes[-1] != old.sizes[-1]:
        lost = " The examples no longer fit: Undo brings them back." if len(state.inputs) else ""
        return replace(new, message=f"New weights.{lost}")
    kept = {name: getattr(state, name) for name in ("x", "wanted", "inputs", "targets")}
    if signals != threshold.signals_of(old):
        for name, part in kept.items():
            middle = (input_off(old) + 1) / 2 if name in ("x", "inputs") else drawing.middle(old)
            kept[name] = encode(part > middle, signals)
    return replace(new, message="New weights.", **kept)


def load_task(state: State, key: Key, name: str) -> State:
    """Replace the examples by a ready-made set, with a new threshold network that fits them."""
    signals = threshold.signals_of(state.net) or "bipolar"
    if name == "letters":
        grid, (x, y) = (5, 5), threshold.letters("TLX", signals, copies=4, flips=2, key=key)
    else:
        grid, (x, y) = (1, 2), threshold.truth_table(name, signals)
    new = rebuild(state, key, rows=grid[0], columns=grid[1], outputs=y.shape[1], signals=signals)
    return replace(
        new, x=x[0], wanted=y[0], inputs=x, targets=y, message=f"Loaded {len(x)} examples, with new weights."
    )
