"""Counting the work in a trace, in elementwise operations: a CPU core does about ten in a nanosecond."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from jax.extend.core import Jaxpr, Var, jaxprs_in_params

# A multiply-add inside a matrix product, against an elementwise operation.
PRODUCT = 1 / 16
_UNKNOWN_TRIPS = 100
# These cost nothing when XLA fuses them into their consumers, and much if they are stored.
VIEWS = frozenset({"broadcast_in_dim", "iota", "reshape", "slice", "squeeze"})


class Operation(NamedTuple):
    size: int  # of its results
    work: float
    looped: bool
    product: tuple[int, int, int] | None = None  # rows, terms and columns, if it is a matrix product


def operations(equation: Any, trips: int = 1) -> Iterator[Operation]:
    """The operations in an equation, and in those inside it."""
    size = sum(math.prod(getattr(var.aval, "shape", ())) for var in equation.outvars)
    name, inner = equation.primitive.name, list(jaxprs_in_params(equation.params))
    if name == "dot_general":
        (_, summed), (_, batch) = equation.params["dimension_numbers"]
        right = equation.invars[1].aval.shape
        terms = math.prod(right[axis] for axis in summed)
        columns = math.prod(length for axis, length in enumerate(right) if axis not in (*summed, *batch))
        yield Operation(size, trips * size * (1 + terms * PRODUCT), trips > 1, (size // (columns or 1), terms, columns))
    else:
        yield Operation(size, 0 if inner else trips * size, trips > 1)
    trips *= _UNKNOWN_TRIPS if name == "while" else equation.params.get("length", 1)
    for jaxpr in inner:
        for nested in jaxpr.eqns:
            yield from operations(nested, trips)


def work_of(jaxpr: Jaxpr) -> float:
    """The work of a whole trace."""
    return sum(operation.work for equation in jaxpr.eqns for operation in operations(equation))


def dependents(jaxpr: Jaxpr, sources: list[Var]) -> Iterator[Any]:
    """The equations that read ``sources``, directly or not, or that have a side effect."""
    reached = set(sources)
    for equation in jaxpr.eqns:
        if any(isinstance(var, Var) and var in reached for var in equation.invars) or equation.effects:
            reached.update(equation.outvars)
            yield equation
