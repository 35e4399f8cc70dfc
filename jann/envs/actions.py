"""Action spaces, and how a network's outputs become an action."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from jann.core import checks
from jann.core.forward import activation_of
from jann.core.network import Network


@jax.tree_util.register_static
@dataclass(frozen=True)
class Actions:
    """A choice of ``size`` actions numbered from ``first``, or ``size`` numbers within bounds."""

    size: int
    first: int = 0
    bounds: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    shape: tuple[int, ...] = ()

    @classmethod
    def of(cls, actions: Any) -> "Actions":
        """From a number of choices, ``(low, high)``, or a Discrete or Box space of Gymnasium or gymnax."""
        kinds = {kind.__name__ for kind in type(actions).__mro__}
        if isinstance(actions, numbers.Integral) or "Discrete" in kinds:
            return cls(checks.count("actions", getattr(actions, "n", actions), 2), int(getattr(actions, "start", 0)))
        if "Box" in kinds:
            low, high = (
                np.broadcast_to(np.asarray(side, float), actions.shape) for side in (actions.low, actions.high)
            )
        elif isinstance(actions, tuple | list) and len(actions) == 2:
            low, high = np.broadcast_arrays(*(np.atleast_1d(np.asarray(side, float)) for side in actions))
        else:
            raise TypeError(
                f"actions must be a number of choices, (low, high), or a Discrete or Box space, got {actions!r}"
            )
        if not (low <= high).all():
            raise ValueError(f"the actions' low must be at most their high, got {low} and {high}")
        return cls(low.size, 0, (tuple(low.ravel().tolist()), tuple(high.ravel().tolist())), low.shape)

    @property
    def discrete(self) -> bool:
        return self.bounds is None

    def output(self) -> dict[str, Any]:
        """The options of ``create`` for an output that suits these actions."""
        if self.bounds is None:
            return {"output": "softmax"}
        return {"output": "htan", "bounds": self.bounds} if np.isfinite(self.bounds).all() else {"output": "linear"}

    def bounded(self, net: Network) -> Network:
        """``net`` with its htan output scaled to these actions, unless it has bounds of its own."""
        suits = net[-1].activation == "htan" and net.bounds is None and net.sizes[-1] == self.size
        return net.constrain(bounds=self.output().get("bounds")) if suits else net

    def check(self, net: Network, inputs: int) -> None:
        """Refuse a network that can't read the observations or can't give every action."""
        sizes, name = net.sizes, net[-1].activation
        options = [f"{option}={value!r}" for option, value in self.output().items()]
        fix = ", ".join([*map(str, (inputs, *(sizes[1:-1] or (16,)), self.size)), *options])
        fix = f"use objective.create(...) or jann.create({fix})"
        if (sizes[0], sizes[-1]) != (inputs, self.size):
            needs = f"one output for each of {self.size} actions" if self.discrete else f"{self.size} outputs"
            raise ValueError(f"the environment needs {inputs} inputs and {needs}, got sizes {sizes}: {fix}")
        if self.bounds is None:
            return
        reach = np.array(net.bounds or [[side] for side in activation_of(net, -1)[1:3]])
        low, high = np.array(self.bounds)
        if name == "softmax" or (reach[0] > low + _slack(low)).any() or (reach[1] < high - _slack(high)).any():
            raise ValueError(f"a {name} output can't cover actions from {low.min():g} to {high.max():g}: {fix}")

    def chosen(self, outputs: Any) -> Any:
        """The actions for outputs of shape ``(..., size)``."""
        return outputs.argmax(-1) + self.first if self.discrete else outputs.reshape(*outputs.shape[:-1], *self.shape)


def _slack(limit: np.ndarray) -> np.ndarray:
    """What a float32 limit may differ by from the same one typed in."""
    return np.where(np.abs(limit) < math.inf, 1e-6 * np.abs(limit), 0)
