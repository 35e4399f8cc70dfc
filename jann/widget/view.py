"""What the page draws: a state as plain JSON values, with every number already worked out."""

from typing import Any

import numpy as np

from jann import threshold
from jann.core.forward import activation_of, runner, trace
from jann.plot import drawing
from jann.widget import actions
from jann.widget.state import State, hits, input_off, output_kind, output_off

_MOST_THUMBNAILS = 60
_MOST_FIELDS = 12


def view(state: State) -> dict[str, Any]:
    """The whole picture."""
    net = state.net
    values = [np.asarray(layer, float) for layer in trace(net, state.x)]
    reached = len(net) - 1 if state.reached is None else state.reached
    return {
        "settings": actions.settings(state) | {"nonnegative": net.nonnegative, "fixed_biases": net.fixed_biases},
        "layers": [_layer(state, index, values[index] if index <= reached else None) for index in range(len(net))],
        "fields": _plain(state.x) if not threshold.signals_of(net) and len(state.x) <= _MOST_FIELDS else [],
        "wanted": {"kind": output_kind(net), "values": _plain(state.wanted), "shades": _outputs(state, state.wanted)},
        "stepping": state.reached is not None,
        "selected": _selected(state, values, reached),
        "examples": _examples(state),
        "curve": _curve(state),
        "message": state.message,
    }


def _plain(values: Any, digits: int = 6) -> Any:
    """Numbers as JSON can carry them."""
    return np.nan_to_num(np.asarray(values, np.float32)).astype(float).round(digits).tolist()


def _number(value: float) -> str:
    return f"{value + 0.0:.5g}".replace("-", "\N{MINUS SIGN}")


def _inputs(state: State, x: np.ndarray) -> np.ndarray:
    low, high = min(input_off(state.net), x.min(initial=0)), x.max(initial=1)
    return (x - low) / (high - low)


def _outputs(state: State, y: np.ndarray) -> Any:
    if output_kind(state.net) == "number":
        return _plain(drawing.shades(state.net, -1, y), 2)
    off = output_off(state.net)
    return _plain(np.clip((y - off) / (1 - off), 0, 1), 2)


def _layer(state: State, index: int, values: np.ndarray | None) -> dict[str, Any]:
    net, size = state.net, state.net.sizes[index]
    layer: dict[str, Any] = {
        "name": drawing.layer_name(net, index),
        "size": size,
        "gap": drawing.gap(size, max(net.sizes)),
        "circles": size <= drawing.MOST_CIRCLES,
        "shades": None,
        "labels": None,
        "lines": [],
        "note": "",
    }
    if values is not None:
        layer["shades"] = _plain(drawing.shades(net, index, values) if index else _inputs(state, state.x), 2)
        layer["labels"] = [drawing.short(value) for value in values.tolist()]
    if index < len(net) - 1:
        sources, targets, weights = drawing.strongest(np.nan_to_num(np.asarray(net[index].weights, np.float32)))
        strengths = _plain(weights / _scale(state, weights), 3)
        layer["lines"] = [list(line) for line in zip(sources.tolist(), targets.tolist(), strengths, strict=True)]
        if (total := net[index].weights.size) > len(weights):
            layer["note"] = f"strongest {len(weights)} of {total:,}"
    return layer


def _scale(state: State, weights: np.ndarray) -> float:
    """The weight that is drawn thickest. The floor lets even the largest weight be seen to grow."""
    return max(np.abs(weights).max(), 3.0 if threshold.signals_of(state.net) else 1e-30)


def _selected(state: State, values: list[np.ndarray], reached: int) -> dict[str, Any]:
    net, (layer, source, target) = state.net, state.selected
    weights = np.asarray(net[layer].weights)[:, target].astype(float)
    total, bias = weights @ values[layer], float(np.asarray(net[layer + 1].biases)[target])
    value, activation = values[layer + 1][target], net[layer + 1].activation
    if not activation_of(net, layer + 1).step:
        facts = [("Weighted sum", _number(total)), ("Bias", _number(bias)), (f"After {activation}", _number(value))]
    else:
        verdict = "Fires, and sends" if value > 0 else "Rests, and sends"
        facts = [("Weighted sum", _number(total)), ("Threshold", _number(-bias)), (verdict, _number(value))]
    if layer >= reached:
        facts = [(facts[0][0], "?"), facts[1], ("Waits for its turn", "")]
    start, end = drawing.layer_name(net, layer), drawing.layer_name(net, layer + 1)
    return {
        "at": list(state.selected),
        "route": f"{start} [{source}] \N{RIGHTWARDS ARROW} {end} [{target}]",
        "node": f"{end} [{target}]",
        "weight": _number(weights[source]),
        "facts": [list(fact) for fact in facts],
        "incoming": _plain(weights / _scale(state, weights), 2),
        "columns": state.grid[1] if layer == 0 else max(min(len(weights), 8), round(len(weights) ** 0.5)),
    }


def _examples(state: State) -> dict[str, Any]:
    net, count = state.net, len(state.inputs)
    if not count:
        return {"count": 0, "summary": "none yet", "shown": []}
    outputs = np.asarray(runner(net, state.inputs), float)
    if output_kind(net) == "number":
        right, summary = [None] * count, f"{count}, mean squared error {np.mean((outputs - state.targets) ** 2):.3g}"
    else:
        right = hits(net, outputs, state.targets).tolist()
        summary = f"{sum(right)} of {count} right"
    if count > _MOST_THUMBNAILS:
        summary += f" (the first {_MOST_THUMBNAILS} are shown)"
    x, y = state.inputs[:_MOST_THUMBNAILS], state.targets[:_MOST_THUMBNAILS]
    pictures = zip(_digits(_inputs(state, x)), _digits(_outputs(state, y)), right, (x == state.x).all(1), strict=False)
    shown = [{"input": a, "wanted": b, "right": hit, "current": bool(current)} for a, b, hit, current in pictures]
    return {"count": count, "summary": summary, "shown": shown}


def _digits(shades: Any) -> list[str]:
    """Each row of shades as a string of 0 to 9, which is far quicker to send than a list."""
    return [row.tobytes().decode() for row in (np.round(np.multiply(shades, 9)) + ord("0")).astype(np.uint8)]


def _curve(state: State) -> dict[str, Any] | None:
    if (curve := state.curve) is None:
        return None
    errors = output_kind(state.net) == "number"
    grades, last = np.nan_to_num(curve.grades), max(curve.steps[-1], 1)
    top = (grades.max() or 1) if errors else len(state.inputs)
    return {
        "title": f"{'Mean squared error' if errors else 'Examples right'}, by {curve.method}",
        "points": _plain(np.stack([np.divide(curve.steps, last), grades / top], 1), 3),
        "top": f"{top:.3g}" if errors else str(top),
        "end": curve.taken,
    }
