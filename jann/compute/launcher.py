"""Calling compiled programs on the chosen devices."""

import copy
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from jann.compute import devices, spread
from jann.compute.programs import Arguments, Program
from jann.compute.spread import Plan


def compile_in_background(compiled: Any, numbers: Sequence[Any]) -> None:
    """Compile what a program resolved to on another core, unless that was begun before."""
    if not getattr(compiled, "ahead", False):
        compiled.ahead = True
        spread.in_background(lambda: compiled.func.lower(*compiled.args, *numbers).compile())


class Launcher:
    """Runs programs for one call of ``evaluate``, ``train`` or ``evolve``.

    It looks at what a user's function captures once, so those values hold for the whole run.
    """

    def __init__(self, mesh: Mesh | None = None) -> None:
        self.mesh = mesh
        self._known: dict[Hashable, Any] = {}

    def remembered(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """What ``make`` gave the first time that this run asked for ``key``."""
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def _prepare(self, program: Program, args: tuple[Any, ...]) -> tuple[Any, Arguments]:
        arguments = Arguments(devices.placed(args, self.mesh))
        key = program, arguments.shape(), tuple(map(id, arguments.objects))
        compiled, _ = self.remembered(key, lambda: (program.resolve(self._unplaced(arguments)), arguments.objects))
        return compiled, arguments

    def _unplaced(self, arguments: Arguments) -> Arguments:
        """Arguments to trace with. An array's type names its mesh, and ``shard_map`` can't capture such arrays."""
        if self.mesh is None:
            return arguments
        plain = copy.copy(arguments)
        types = map(jax.typeof, arguments.numbers)
        plain.numbers = [jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in types]
        return plain

    def __call__(self, program: Program, *args: Any) -> Any:
        """``program(*args)``."""
        compiled, arguments = self._prepare(program, args)
        return compiled(*arguments.numbers)

    def compile_ahead(self, program: Program, *args: Any) -> None:
        """Trace a program now and compile it on another core, for a call that comes later."""
        compiled, arguments = self._prepare(program, args)
        compile_in_background(compiled, arguments.numbers)

    def on_threads(self, program: Program, plan: Plan, *args: Any) -> list[Any]:
        """``program(plan, *args, share)`` for each share of the plan."""
        compiled, arguments = self._prepare(program, (plan, *args, np.int32(0)))
        return spread.on_threads(compiled, arguments.numbers[:-1], plan)
