"""Named arrays and a JSON header in a safetensors file: what networks and checkpoints are stored in."""

import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from typing import Any

import jax.numpy as jnp
import numpy as np
import safetensors
import safetensors.numpy

from jann.files.atomic import PathLike, as_path, write_bytes

VERSION = 1

# safetensors' own NumPy reader knows neither bfloat16 nor the 8-bit floats.
_DTYPES: dict[str, np.dtype] = {
    "BOOL": np.dtype(bool),
    **{f"{kind.upper()}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    "BF16": np.dtype(jnp.bfloat16),
    "F8_E4M3": np.dtype(jnp.float8_e4m3fn),
    "F8_E5M2": np.dtype(jnp.float8_e5m2),
    "C64": np.dtype(np.complex64),
}
_LENGTH_BYTES = 8


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Put the file's name in front of whatever is found wrong with it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"can't load {name}: {error}") from None
    except RecursionError:
        raise ValueError(f"can't load {name}: its JSON is nested too deeply") from None


def encode(kind: str, arrays: dict[str, np.ndarray], header: dict[str, Any]) -> bytes:
    """The bytes of a file of this ``kind``, "network" or "checkpoint"."""
    arrays = {name: _storable(name, array) for name, array in arrays.items()}
    text = json.dumps(header)
    metadata = {"format": "jann", "kind": kind, "version": str(VERSION), "header": text}
    return _in_fixed_order(safetensors.numpy.save(arrays, {**metadata, "crc32": _checksum(arrays, text)}))


def decode(data: bytes, kind: str, name: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and header in ``data``. Anything wrong is a ValueError that mentions ``name``."""
    with reading(name):
        tensors = _tensors(data)
        metadata = json.loads(data[_LENGTH_BYTES : _data_start(data)]).get("__metadata__") or {}
        _check_metadata(metadata, kind)
        arrays = {key: _array(key, tensor) for key, tensor in sorted(tensors, key=lambda item: item[0])}
        if metadata.get("crc32") != _checksum(arrays, metadata.get("header", "")):
            raise ValueError("it is damaged or was edited: its contents don't match its checksum")
        header = json.loads(metadata.get("header", ""))
        if not isinstance(header, dict):
            raise ValueError("its header is not a JSON object")
        return arrays, header


def write(path: PathLike, kind: str, arrays: dict[str, np.ndarray], header: dict[str, Any]) -> None:
    """Write a file atomically."""
    write_bytes(path, encode(kind, arrays, header))


def read(path: PathLike, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and header of a file."""
    return decode(as_path(path).read_bytes(), kind, os.fspath(path))


def _storable(name: str, value: Any) -> np.ndarray:
    array = np.asarray(value)
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    if dtype not in _DTYPES.values():
        raise TypeError(f"{name} holds {dtype}, which safetensors can't store")
    return np.asarray(array, dtype, order="C")  # safetensors ignores strides


def _checksum(arrays: dict[str, np.ndarray], header: str) -> str:
    crc = zlib.crc32(header.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype.name} {list(array.shape)}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"


def _data_start(data: bytes) -> int:
    return _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")


def _in_fixed_order(data: bytes) -> bytes:
    """safetensors shuffles the metadata, but the same contents should always give the same file."""
    start = _data_start(data)
    index = json.loads(data[_LENGTH_BYTES:start])
    text = json.dumps(index, sort_keys=True, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)  # keeps the arrays aligned
    return b"".join([len(text).to_bytes(_LENGTH_BYTES, "little"), text, memoryview(data)[start:]])


def _tensors(data: bytes) -> list[tuple[str, dict[str, Any]]]:
    """safetensors checks every size that the header claims against the data before it allocates."""
    if len(data) <= _LENGTH_BYTES:
        raise ValueError(f"it is truncated: it has only {len(data)} bytes" if data else "it is empty")
    if data[_LENGTH_BYTES] != ord("{"):
        raise ValueError(f"it is not a safetensors file: it starts with {data[:24]!r}")
    try:
        return safetensors.deserialize(data)
    except safetensors.SafetensorError as error:
        raise ValueError(f"it is truncated or damaged ({error})") from None


def _check_metadata(metadata: dict[str, str], kind: str) -> None:
    if metadata.get("format") != "jann":
        raise ValueError("it is a safetensors file, but jann did not write it")
    version = metadata.get("version", "")
    if version.isdecimal() and int(version) > VERSION:
        raise ValueError(f"it has the newer format version {version}, and this jann reads {VERSION}: upgrade jann")
    if version != str(VERSION):
        raise ValueError(f"it is damaged: its format version is {version!r}")
    if metadata.get("kind") != kind:
        raise ValueError(f"it holds a {metadata.get('kind')}, not a {kind}")


def _array(name: str, tensor: dict[str, Any]) -> np.ndarray:
    if tensor["dtype"] not in _DTYPES:
        raise ValueError(f"{name} has the unsupported type {tensor['dtype']}")
    return np.frombuffer(tensor["data"], _DTYPES[tensor["dtype"]]).reshape(tensor["shape"])
