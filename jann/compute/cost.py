"""Estimates, from shapes alone, of what scoring one member takes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax.sharding import Mesh

from jann.compute.hints import STREAMED, STREAMED_FOR, pass_time
from jann.compute.layouts import NARROW_IN_ROWS, padded
from jann.compute.parts import WHOLE
from jann.compute.programs import Arguments, Memo
from jann.compute.work import PRODUCT, Operation, dependents, operations
from jann.core.hardware import SHORTEST, VECTOR, on_cpu
from jann.core.network import Network

_MOST_IN_A_LANE, _CACHED_IN_A_LANE = 2**16, 2**12  # numbers in one array
_FEW_VALUES = 2**20  # in a chunk's widest array
_PACKED_FIRST, _PACKED = 8, 24  # rows from which the first product, and any other, repacks its weights
_FEWEST_PAIRS, _MOST_WIDENING = 8, 8  # in a low-rank chunk, and the factor by which that may grow
_READING = 72  # the work that a chunk should have for each input that it reads


class Cost(NamedTuple):
    """What one member needs."""

    values: int  # numbers held at once
    work: int  # as ``compute.work`` counts it
    fewest: int = 1  # members that a chunk should have, even if they outgrow the cache
    looped: bool = False  # the work is a loop of small operations, which XLA runs on one core
    total: int = 0  # the numbers held if rows are not taken in blocks, where that is more
    products: tuple[tuple[int, int, int], ...] = ()  # rows, terms and columns; none if members must not have lanes
    arranged: bool = False  # the objective arranges its values itself, and ``runner`` needn't put the nodes last
    in_planes: bool = False  # it does so in full planes, which only a gradient is slow in
    per_thread: int = 1  # members that a thread should have, where each would read large inputs for itself

    def for_network(self, net: Network) -> "Cost":
        """With chunks wide enough that reading the inputs again for each is a small part of the work."""
        fewest = math.ceil(_READING * net.sizes[0] / row_work(net))
        inputs = sum(rows * terms for rows, terms, _ in self.products[:1] if terms == net.sizes[0])
        if inputs:  # but not so wide that its own values are more to move than the inputs
            fewest = min(fewest, max(1, max(inputs, _FEW_VALUES) // self.values))
        per_thread = min(fewest, STREAMED_FOR) if inputs > STREAMED else 1
        return self._replace(fewest=fewest, per_thread=per_thread, products=self.products * (net.dtype.itemsize >= 4))

    def factored(self, net: Network) -> "Cost":
        """For a low-rank member, in chunks that are counted in pairs.

        If a chunk takes its rows in blocks, it repeats the centre's first product, and must be wide enough to repay it.
        """
        own, whole = row_work(net, factored=True), row_work(net)
        blocked = 2 * _FEWEST_PAIRS * max(self.values, self.total) > WHOLE
        pairs = int(_FEWEST_PAIRS * min(max((whole - own) / own * blocked, 1), _MOST_WIDENING))
        return self._replace(work=int(self.work * own / whole), fewest=pairs, total=0, per_thread=1)

    def copied(self) -> int:
        """The numbers in the largest copy that a product makes: of its weights, or on few rows of the shared inputs."""
        first = [terms * (columns if rows >= _PACKED_FIRST else rows) for rows, terms, columns in self.products[:1]]
        return max([0, *first, *(terms * columns for rows, terms, columns in self.products if rows >= _PACKED)])

    def runs_across(self, size: int, mesh: Mesh | None, gradients: bool = False, threads: int = 1) -> bool:
        """Whether ``compute.across`` is quicker than ``vmap`` for ``size`` members, on a mesh or on threads."""
        if max(self.values, self.total) > _MOST_IN_A_LANE or (self.in_planes and not gradients) or not on_cpu():
            return False
        times = self._descent_times if gradients else self._scoring_times
        layers = [times(*product) for product in self.products if all(product)]
        across, apart = sum(in_lane for in_lane, _ in layers), sum(mapped for _, mapped in layers)
        members = -(-size // (mesh.size if mesh else threads))
        return across * max(padded(members), 2 * VECTOR) < apart * members

    def _scoring_times(self, rows: int, terms: int, columns: int) -> tuple[float, float]:
        """A member's nanoseconds for one layer, in a lane and under ``vmap``. The numbers are fitted to timings."""
        in_lane = 0.08 if self.values <= _CACHED_IN_A_LANE else 0.28
        value = min(pass_time(columns), pass_time(padded(rows)) * padded(rows) / rows)
        value = value if self.arranged else pass_time(columns) + 0.25
        start = 30 * (columns > 1 and (rows > 1 or terms > NARROW_IN_ROWS))
        across = terms * columns * 2 + rows * columns * (in_lane + terms * 0.026)
        return across, start + terms * columns * 0.2 + rows * columns * (value + terms * 0.005)

    def _descent_times(self, rows: int, terms: int, columns: int) -> tuple[float, float]:
        """The same for a step of descent. Its weights are transposed only once in many steps."""
        value = (0.4 if rows < SHORTEST else 0.25) * (1 if self.arranged else 1.3)
        across = terms * columns * 0.4 + rows * columns * (0.2 + terms * 0.03)
        return across, 200 + terms * columns * 0.35 + rows * columns * (value + terms * 0.012)


def row_work(net: Network, factored: bool = False) -> float:
    """The work of one row in one member. A ``factored`` member shares its first layer's product."""
    inputs, first, *_ = sizes = net.sizes
    return (net.genes - factored * inputs * (first - 1)) * PRODUCT + 4 * sum(sizes[1:])


class Survey(NamedTuple):
    """What a function's trace shows."""

    cost: Cost  # of all that depends on its first argument
    uses_key: bool  # whether it reads its second argument


def _apply(first: Any, second: Any, function: Callable[..., Any], *rest: Any) -> Any:
    return function(first, second, *rest)


def _survey(arguments: Arguments) -> Survey:
    children: Any = jax.tree_util.treedef_children(arguments.tree)
    first, second, *_ = children
    jaxpr = jax.make_jaxpr(arguments.bind(_apply))(*arguments.numbers).jaxpr
    split = first.num_leaves
    found = [each for equation in dependents(jaxpr, jaxpr.invars[:split]) for each in operations(equation)]
    sizes, work, looped, products = zip(Operation(1, 0, False), *found, strict=True)
    plain = not (any(looped) or jaxpr.effects)
    cost = Cost(max(sizes), int(sum(work)), looped=any(looped), products=tuple(filter(None, products)) * plain)
    return Survey(cost, any(True for _ in dependents(jaxpr, jaxpr.invars[split : split + second.num_leaves])))


_surveys = Memo(_survey)


def survey(function: Callable[..., Any], first: Any, second: Any, *rest: Any) -> Survey:
    """Trace ``function(first, second, *rest)``, where the first two hold only arrays, unless that is known."""
    return _surveys(Arguments((first, second, function, *rest)))
