"""Devices and processes: which to use, and moving values to them and back."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

AXIS = "members"
Devices: TypeAlias = Sequence[Any] | None


def mesh_of(devices: Devices) -> Mesh | None:
    """A mesh of the given devices, or of all of them; None if that is just the default one."""
    if devices is None:
        return None if jax.device_count() == 1 else Mesh(np.array(jax.devices()), (AXIS,))
    chosen = [devices] if isinstance(devices, jax.Device) else devices
    if not (isinstance(chosen, Sequence) and chosen and all(isinstance(device, jax.Device) for device in chosen)):
        raise TypeError(f"devices must be a list of devices, such as jax.devices()[:2], got {devices!r}")
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"devices names a device twice: {devices}")
    owners = {device.process_index for device in chosen}
    if owners != {jax.process_index()} and len(owners) != jax.process_count():
        raise ValueError("devices must all be this process's own, or include some of every process")
    return None if list(chosen) == jax.local_devices()[:1] else Mesh(np.array(chosen), (AXIS,))


def placed(tree: Any, mesh: Mesh | None) -> Any:
    """``tree`` with a copy of each array on every device of the mesh."""
    if mesh is None:
        return tree
    everywhere = NamedSharding(mesh, PartitionSpec())

    def place(leaf: Any) -> Any:
        if not isinstance(leaf, jax.Array | np.ndarray) or getattr(leaf, "sharding", None) == everywhere:
            return leaf
        copies = [jax.device_put(leaf, device) for device in mesh.local_devices]
        return jax.make_array_from_single_device_arrays(leaf.shape, everywhere, copies)

    return jax.tree.map(place, tree)


def local(tree: Any, mesh: Mesh | None) -> Any:
    """``tree`` with ordinary arrays in place of those on the mesh."""
    return tree if mesh is None else jax.device_put(jax.device_get(tree))


def leads(mesh: Mesh | None) -> bool:
    """Whether this is the process that writes checkpoints and shows progress."""
    return mesh is None or not mesh.is_multi_process or jax.process_index() == 0


def from_leader(tree: Any, mesh: Mesh | None) -> Any:
    """The leading process's version of a tree of arrays, in every process."""
    if mesh is None or not mesh.is_multi_process:
        return tree
    from jax.experimental import multihost_utils

    leaves, structure = jax.tree.flatten(jax.tree.map(np.asarray, tree))
    # As bytes, since the broadcast is a sum, which would round 64-bit numbers and lose the sign of a zero.
    sent = multihost_utils.broadcast_one_to_all([np.frombuffer(leaf.tobytes(), np.uint8) for leaf in leaves])
    pairs = zip(sent, leaves, strict=True)
    received = [data.astype(np.uint8).view(leaf.dtype).reshape(leaf.shape) for data, leaf in pairs]
    return jax.tree.unflatten(structure, received)


def bytes_from_leader(data: bytes, mesh: Mesh | None) -> bytes:
    """The leading process's ``data``, in every process."""
    size = int(from_leader(np.int64(len(data)), mesh))
    if size == 0:
        return b""
    return from_leader(np.frombuffer(data if leads(mesh) else bytes(size), np.uint8), mesh).tobytes()
