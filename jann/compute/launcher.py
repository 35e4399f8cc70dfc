"""Calling compiled programs on the chosen devices."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from jax.sharding import Mesh

from jann.compute import devices, spread
from jann.compute.programs import Arguments, Program
from jann.compute.spread import Plan


class Launcher:
    """Runs programs for one call of ``evaluate``, ``train`` or ``evolve``.

    It looks at what a user's function captures once, so those values hold for the whole run.
    """

    def __init__(self, mesh: Mesh | None = None) -> None:
        self.mesh = mesh
        self._resolved: dict[Hashable, Callable[..., Any]] = {}

    def _prepare(self, program: Program, args: tuple[Any, ...]) -> tuple[Callable[..., Any], Arguments]:
        arguments = Arguments(devices.placed(args, self.mesh))
        key = program, arguments.shape(), tuple(map(id, arguments.objects))
        if key not in self._resolved:
            self._resolved[key] = program.resolve(arguments)
        return self._resolved[key], arguments

    def __call__(self, program: Program, *args: Any) -> Any:
        """``program(*args)``."""
        compiled, arguments = self._prepare(program, args)
        return compiled(*arguments.numbers)

    def on_threads(self, program: Program, plan: Plan, *args: Any) -> list[Any]:
        """``program(plan, *args, share)`` for each share of the plan."""
        return spread.on_threads(*self._prepare(program, (plan, *args, np.int32(0))), plan)
