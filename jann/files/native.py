"""The native format: a network's exact arrays and static facts in a container. docs/files.md specifies it."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from jann.core.activations import ActivationLike, Custom, Function
from jann.core.network import Network, assemble
from jann.files import arrays, container

KIND = "network"

_FIELDS: dict[str, Any] = {
    "sizes": list,
    "population": int | None,
    "activations": list,
    "bounds": list | None,
    "fixed_biases": bool,
    "nonnegative": bool,
}


def encode(net: Network) -> bytes:
    """The file for a network of NumPy arrays."""
    names = [layer.activation for layer in net.layers[1:]]
    functions: dict[str, Custom] = {}
    for name in names:
        if isinstance(name, Custom) and functions.setdefault(str(name), name) != name:
            raise ValueError(f"two different activation functions are named {str(name)!r}: give each its own name")
    header = {
        "sizes": net.sizes,
        "population": net.population,
        "activations": [{"custom": str(name)} if isinstance(name, Custom) else name for name in names],
        "bounds": net.bounds,
        "fixed_biases": net.fixed_biases,
        "nonnegative": net.nonnegative,
    }
    weights, biases = _names(len(net))
    stored = dict(zip(weights, (layer.weights for layer in net.layers[:-1]), strict=True))
    stored |= zip(biases, (layer.biases for layer in net.layers[1:]), strict=True)
    return container.encode(KIND, stored, header)


def decode(stored: dict[str, np.ndarray], header: dict[str, Any], functions: Mapping[str, Function]) -> Network:
    """The network of NumPy arrays that a container held."""
    for field, kind in _FIELDS.items():
        if field not in header or not isinstance(header[field], kind):
            raise ValueError(f"its header has no valid {field!r}")
    sizes, names = header["sizes"], header["activations"]
    if len(sizes) < 2 or len(names) != len(sizes) - 1:
        raise ValueError(f"its header has {len(sizes)} sizes and {len(names)} activations")
    weights, biases = _names(len(sizes))
    if odd := stored.keys() ^ {*weights, *biases}:
        name = min(odd)
        raise ValueError(f"the array {name!r} is {'unexpected' if name in stored else 'missing'}")
    activations = [_activation(name, functions) for name in names]
    net = arrays.consistent(assemble([stored[w] for w in weights], [stored[b] for b in biases], activations))
    for field, found in (("sizes", list(net.sizes)), ("population", net.population)):
        if header[field] != found:
            raise ValueError(f"its header claims {field} {reprlib.repr(header[field])}, but its arrays give {found}")
    try:
        return net.constrain(**{field: header[field] for field in ("bounds", "fixed_biases", "nonnegative")})
    except OverflowError:
        raise ValueError("its bounds are too large for a float") from None


def _names(layers: int) -> tuple[list[str], list[str]]:
    return [f"layers.{i}.weights" for i in range(layers - 1)], [f"layers.{i}.biases" for i in range(1, layers)]


def _activation(entry: Any, functions: Mapping[str, Function]) -> ActivationLike:
    if isinstance(entry, str):
        return entry
    if not (isinstance(entry, dict) and isinstance(name := entry.get("custom"), str)):
        raise ValueError(f"its header has the invalid activation {reprlib.repr(entry)}")
    if name not in functions:
        raise ValueError(
            f"it uses a function that a file can't hold: write jann.load(path, activations={{{name!r}: function}})"
        )
    return functions[name]
