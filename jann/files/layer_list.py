"""The original JavaScript library's format: a JSON list of layers. A population is a list of such lists."""

import difflib
import json
import reprlib
from typing import Any

import jax
import numpy as np

from jann.core.activations import name_of
from jann.core.network import Network, assemble
from jann.files import arrays

# All that the library's code knows, as it spells them. It runs any other name as linear.
_SPELLINGS = {"htan": "htan", "softmax": "softmax", "sigmoid": "sigmoid", "heaviside": "heaviside", "linear": ""}
_ACTIVATION_KEYS = ("activate", "activation")  # its code reads the first, its documentation gives the second
_INSTEAD = "save it as .safetensors"


def encode(net: Network) -> bytes:
    """The file for a network of NumPy arrays, one layer to a line."""
    for index, layer in enumerate(net):
        if layer.activation not in _SPELLINGS:
            raise ValueError(f"the original library would run layer {index}'s {layer.activation} as linear; {_INSTEAD}")
    if net.bounds is not None:
        raise ValueError(f"the original library has no output bounds, so it would give other outputs; {_INSTEAD}")
    if net.fixed_biases or net.nonnegative:
        raise ValueError(
            f"JSON would lose the constraints; {_INSTEAD}, or drop them with "
            "net.constrain(fixed_biases=False, nonnegative=False)"
        )
    arrays.require_finite(net)
    if net.population is None:
        return f"{_text(net, ...)}\n".encode()
    members = ",\n".join(_text(net, member) for member in range(net.population))
    return f"[{members}]\n".encode()


def _text(net: Network, member: Any) -> str:
    lines = []
    for layer, size in zip(net, net.sizes, strict=True):
        entry: dict[str, Any] = {"values": [0] * size}
        if layer.biases is not None:
            entry |= {"biases": layer.biases[member].astype(float).tolist(), "activate": _SPELLINGS[layer.activation]}
        if layer.weights is not None:
            entry["weights"] = layer.weights[member].astype(float).tolist()
        lines.append(f"  {json.dumps(entry)}")
    return "[\n" + ",\n".join(lines) + "\n]"


def decode(data: bytes) -> Network:
    """The network of float64 NumPy arrays in a file."""
    document = _parse(data)
    if not (isinstance(document, list) and document and all(isinstance(item, list) for item in document)):
        return _network(document)
    members: list[Network] = []
    for index, layers in enumerate(document):
        try:
            members.append(net := _network(layers))
        except ValueError as error:
            raise ValueError(f"in member {index}, {error}") from None
        if (net.sizes, jax.tree.structure(net)) != (members[0].sizes, jax.tree.structure(members[0])):
            raise ValueError(f"members must be alike, but member 0 is {members[0]} and member {index} is {net}")
    return jax.tree.map(lambda *leaves: np.stack(leaves), *members)


def _parse(data: bytes) -> Any:
    try:
        return json.loads(data, parse_int=float, object_pairs_hook=_object)
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not UTF-8 text ({error.reason} at byte {error.start}): save it as UTF-8") from None
    except json.JSONDecodeError as error:
        if not error.doc[error.pos :].strip():
            raise ValueError(
                f"it is truncated at line {error.lineno}" if error.doc.strip() else "it is empty"
            ) from None
        raise ValueError(
            f"it is truncated or not JSON at line {error.lineno}, column {error.colno}, near "
            f"{error.doc[error.pos : error.pos + 20]!r} ({error.msg}). JSON needs straight double quotes "
            "around keys and names and a digit before a decimal point, and has no comments or trailing commas"
        ) from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if (first := entries.setdefault(key.strip().lower(), value)) is not value and first != value:
            raise ValueError(f"a layer gives {key!r} twice, with different values")
    return entries


def _network(layers: Any) -> Network:
    if not (isinstance(layers, list) and len(layers) >= 2 and all(isinstance(layer, dict) for layer in layers)):
        raise ValueError(
            'it must be a list of two or more layers, as in [{"weights": [[1]]}, {"biases": [0], "activate": "htan"}], '
            f"but is {reprlib.repr(layers)}"
        )
    # As in the library, the first layer's biases and activation and the last one's weights are not used.
    weights = [_matrix(layer.get("weights"), f"the weights of layer {i}") for i, layer in enumerate(layers[:-1])]
    biases = [np.array(_row(layer.get("biases"), f"the biases of layer {i}")) for i, layer in enumerate(layers) if i]
    net = arrays.consistent(assemble(weights, biases, [_activation(layer, i) for i, layer in enumerate(layers) if i]))
    arrays.require_finite(net)
    for index, (layer, size) in enumerate(zip(layers, net.sizes, strict=True)):
        if isinstance(values := layer.get("values"), list) and len(values) not in (0, size):
            raise ValueError(f"layer {index} has {len(values)} values, but weights or biases for {size} nodes")
    return net


def _list(value: Any, label: str, items: str) -> list[Any]:
    if not isinstance(value, list) or not value:
        found = "nothing" if value is None else reprlib.repr(value)
        raise ValueError(f"{label} must be a list of {items}, got {found}")
    return value


def _row(value: Any, label: str) -> list[float]:
    if set(map(type, _list(value, label, "numbers"))) != {float}:
        index, item = next(pair for pair in enumerate(value) if type(pair[1]) is not float)
        hint = ", which is text" if isinstance(item, str) else ""
        raise ValueError(f"{label} must be numbers, but item {index} is {json.dumps(item)[:40]}{hint}")
    return value


def _matrix(value: Any, label: str) -> np.ndarray:
    for index, row in enumerate(_list(value, label, "rows, one for each node")):
        if len(_row(row, f"row {index} of {label}")) != len(value[0]):
            raise ValueError(f"row {index} of {label} has {len(row)} numbers, but row 0 has {len(value[0])}")
    return np.array(value)


def _activation(layer: dict[str, Any], index: int) -> str:
    names = {_name(layer[key], index) for key in _ACTIVATION_KEYS if key in layer}
    if len(names) > 1:
        raise ValueError(
            f"layer {index} has activate {layer['activate']!r} but activation {layer['activation']!r}: remove one "
            "(the original library runs activate)"
        )
    if not names and (near := difflib.get_close_matches("activation", layer, 1)):
        raise ValueError(f"layer {index} has the key {near[0]!r} and no activation: call it 'activate'")
    return names.pop() if names else "linear"


def _name(value: Any, index: int) -> str:
    try:
        if (name := name_of(value)) in _SPELLINGS:
            return name
        hint = f". For {name}, load it with one of those and write net.replace({index}, activation={name!r})"
    except ValueError:
        hint = ""
    raise ValueError(
        f"layer {index} has the activation {reprlib.repr(value)}, which the original library doesn't know and runs as "
        f"linear; it knows {', '.join(map(json.dumps, _SPELLINGS.values()))}{hint}"
    )
