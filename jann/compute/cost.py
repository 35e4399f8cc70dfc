"""Estimates, from shapes alone, of what scoring one member takes."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
from jax.extend.core import Jaxpr, Var, jaxprs_in_params

from jann.compute.programs import Arguments, Memo
from jann.core.network import Network

# A multiply-add inside a matrix product, against an elementwise operation.
PRODUCT = 1 / 16
_UNKNOWN_TRIPS = 100
_READING = 48  # the work that a chunk should have for each input that it reads


class Cost(NamedTuple):
    """What one member needs."""

    values: int  # numbers held at once
    work: int  # elementwise operations, about ten to a nanosecond on a CPU core
    fewest: int = 1  # members that a chunk should have, even if they outgrow the cache
    looped: bool = False  # the work is a loop of small operations, which XLA runs on one core
    total: int = 0  # the numbers held if rows are not taken in blocks, where that is more

    def sharing_inputs(self, net: Network) -> "Cost":
        """With chunks wide enough that reading the inputs again for each is a small part of the work."""
        return self._replace(fewest=math.ceil(_READING * net.sizes[0] / row_work(net)))


def row_work(net: Network, factored: bool = False) -> float:
    """The work of one row in one member. A ``factored`` member shares its first layer's product."""
    inputs, first, *_ = sizes = net.sizes
    return (net.genes - factored * inputs * (first - 1)) * PRODUCT + 4 * sum(sizes[1:])


class Survey(NamedTuple):
    """What a function's trace shows."""

    cost: Cost  # of all that depends on its first argument
    uses_key: bool  # whether it reads its second argument


def _operations(equation: Any, trips: int = 1) -> Iterator[tuple[int, float, bool]]:
    """The size and the work of each operation in an equation, and whether it is in a loop."""
    size = sum(math.prod(getattr(var.aval, "shape", ())) for var in equation.outvars)
    name, inner = equation.primitive.name, list(jaxprs_in_params(equation.params))
    if name == "dot_general":
        depth = math.prod(equation.invars[0].aval.shape[axis] for axis in equation.params["dimension_numbers"][0][0])
        yield size, trips * size * (1 + depth * PRODUCT), trips > 1
    else:
        yield size, 0 if inner else trips * size, trips > 1
    trips *= _UNKNOWN_TRIPS if name == "while" else equation.params.get("length", 1)
    for jaxpr in inner:
        for nested in jaxpr.eqns:
            yield from _operations(nested, trips)


def dependents(jaxpr: Jaxpr, sources: list[Var]) -> Iterator[Any]:
    """The equations that read ``sources``, directly or not, or that have a side effect."""
    reached = set(sources)
    for equation in jaxpr.eqns:
        if any(isinstance(var, Var) and var in reached for var in equation.invars) or equation.effects:
            reached.update(equation.outvars)
            yield equation


def _apply(first: Any, second: Any, function: Callable[..., Any], *rest: Any) -> Any:
    return function(first, second, *rest)


def _survey(arguments: Arguments) -> Survey:
    children: Any = jax.tree_util.treedef_children(arguments.tree)
    first, second, *_ = children
    jaxpr = jax.make_jaxpr(arguments.bind(_apply))(*arguments.numbers).jaxpr
    split = first.num_leaves
    operations = [pair for equation in dependents(jaxpr, jaxpr.invars[:split]) for pair in _operations(equation)]
    sizes, work, looped = zip((1, 0, False), *operations, strict=True)
    cost = Cost(max(sizes), int(sum(work)), looped=any(looped))
    return Survey(cost, any(True for _ in dependents(jaxpr, jaxpr.invars[split : split + second.num_leaves])))


_surveys = Memo(_survey)


def survey(function: Callable[..., Any], first: Any, second: Any, *rest: Any) -> Survey:
    """Trace ``function(first, second, *rest)``, where the first two hold only arrays, unless that is known."""
    return _surveys(Arguments((first, second, function, *rest)))
