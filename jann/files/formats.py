"""``save`` and ``load``, which choose a format by the file's extension."""

import os
from collections.abc import Mapping
from typing import Any

from jann.core.activations import Function
from jann.core.network import Network, require_network
from jann.files import arrays, container, layer_list, native
from jann.files.atomic import PathLike, as_path, write_bytes

_ENCODERS = {".safetensors": native.encode, ".json": layer_list.encode}


def save(net: Network, path: PathLike) -> None:
    """Save a network or a population. If that fails, a file already at ``path`` is unharmed.

    Args:
        net: What to save.
        path: A ``.safetensors`` file keeps everything, bit for bit. A ``.json`` file is the original JavaScript
            library's list of layers; what that library would run differently is refused.
    """
    require_network("the first argument of save", net)
    encode = _ENCODERS.get(as_path(path).suffix.lower())
    if encode is None:
        raise ValueError(f"path must end in .safetensors or .json, got {os.fspath(path)!r}")
    try:
        data = encode(arrays.on_host(net))
    except ValueError as error:
        raise ValueError(f"can't save {os.fspath(path)}: {error}") from None
    write_bytes(path, data)


def load(path: PathLike, *, activations: Mapping[str, Function] | None = None, dtype: Any = None) -> Network:
    """Load a network or a population. No code in the file is run.

    Args:
        path: A ``.json`` file, or a safetensors file that :func:`save` wrote.
        activations: Your own activation functions by name, as in ``{"wave": wave}``, if the network has any.
        dtype: A float type to convert to. By default a safetensors file keeps its type, and JSON gives float32.
    """
    activations = {} if activations is None else activations
    if not isinstance(activations, Mapping) or not all(map(callable, activations.values())):
        raise TypeError(f'activations must map names to functions, as in {{"wave": wave}}, got {activations!r}')
    name, is_json = os.fspath(path), as_path(path).suffix.lower() == ".json"
    if is_json:
        with container.reading(name):
            net = layer_list.decode(as_path(path).read_bytes())
            return arrays.on_device(net, "float32" if dtype is None else dtype)
    stored, header = container.read(path, native.KIND)
    with container.reading(name):
        net = native.decode(stored, header, activations)
        return arrays.on_device(net, net.dtype if dtype is None else dtype)
