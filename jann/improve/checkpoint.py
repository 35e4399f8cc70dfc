"""Checkpoints: what one holds, and telling whether it is of this run."""

import json
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from jann.compute import devices
from jann.files import atomic, container

_KIND = "checkpoint"
_ROUNDING = 1e-4


class Behaviour(list[float]):
    """Numbers that show what some code does. Two are the same if they agree to rounding."""


class Checkpoint:
    """One checkpoint file. The leading process reads and writes it, and tells the others.

    Attributes:
        header: The saved counters, or None if there is no file yet.
    """

    def __init__(self, path: Any, mesh: Mesh | None) -> None:
        self.path, self.mesh = atomic.as_path(path), mesh
        there = devices.leads(mesh) and self.path.exists()
        self.header: dict[str, Any] | None = None
        if devices.from_leader(np.bool_(there), mesh):
            data = devices.bytes_from_leader(self.path.read_bytes() if there else b"", mesh)
            self._arrays, self.header = container.decode(data, _KIND, str(self.path))

    def group(self, name: str) -> list[np.ndarray]:
        """A list of arrays, as it was given to ``write``."""
        count = sum(key.startswith(f"{name}/") for key in self._arrays)
        return [self._arrays[f"{name}/{index}"] for index in range(count)]

    def write(self, groups: dict[str, list[np.ndarray]], header: dict[str, Any]) -> None:
        """Replace the file, or leave it whole."""
        if devices.leads(self.mesh):
            arrays = {f"{name}/{index}": array for name, group in groups.items() for index, array in enumerate(group)}
            container.write(self.path, _KIND, arrays, header)

    def refusal(self, difference: str) -> ValueError:
        """The error for a checkpoint of another run."""
        return ValueError(
            f"{self.path} is the checkpoint of a different run: {difference}. "
            "It was left as it is; give this run another path, or delete the file to start again"
        )

    def require(self, identity: dict[str, Any]) -> None:
        """Refuse a file whose run differs in any of these settings."""
        assert self.header is not None
        for name, value in identity.items():
            saved = self.header["run"].get(name)
            if not isinstance(value, Behaviour):
                if saved != json.loads(json.dumps(value)):
                    raise self.refusal(f"its {name} is {saved}, and this run's is {value}")
            elif saved is not None and not _alike(np.array(saved, float), np.array(value)):
                raise self.refusal(f"its {name} does something else")


def _alike(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and np.allclose(a, b, rtol=_ROUNDING, atol=1e-30, equal_nan=True)


def behaviour(values: Any) -> Behaviour:
    """Arrays as numbers that JSON can hold."""
    flat = np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(values)]).astype(float)
    return Behaviour(np.nan_to_num(flat, nan=1e300, posinf=1e300, neginf=-1e300).tolist())
