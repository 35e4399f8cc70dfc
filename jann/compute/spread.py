"""Splitting a population: into shares for devices or host threads, and each share into chunks."""

import concurrent.futures
import functools
import math
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from jann.compute.cost import Cost
from jann.compute.devices import AXIS
from jann.compute.hoist import hoisted_map
from jann.compute.layouts import padded
from jann.compute.parts import CACHE, WHOLE, even_part, trimmed
from jann.compute.programs import Program
from jann.core.hardware import SHORTEST, VECTOR, on_cpu, stored

MEMORY = 2**24  # numbers in a chunk's widest array, when wider chunks make better matrix products
_COPIES = 16  # an accelerator must hold this many of a chunk's widest array, and has no cache to fit
# The operations that repay handing a share to a thread. XLA itself splits large operations over cores, if less well.
_WORTH_A_THREAD, _WORTH_A_THREAD_IN_LOOPS = 5_000_000, 3_000_000
# Longer work goes to the threads in turns. While every core is in a compiled loop, XLA's own queue of tasks only grows.
_LONG_CALL, _MOST_TURNS = 1_000_000_000, 64


class Plan(NamedTuple):
    """How to split ``size`` members. It follows from shapes and devices alone, so that runs repeat."""

    size: int
    chunk: int
    shares: int
    mesh: Mesh | None
    across: bool = False  # each member has a lane: see ``compute.across``

    @classmethod
    def whole(cls, size: int) -> "Plan":
        """All members at once."""
        return cls(size, size, 1, None)

    @property
    def share(self) -> int:
        return -(-self.size // self.shares)

    @property
    def threaded(self) -> bool:
        return self.shares > 1 and self.mesh is None

    @property
    def one_core(self) -> bool:
        """Whether the shares have the cores to themselves, so that a loop that XLA split would only wait for one."""
        return self.threaded and 2 * self.shares > cores()


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _room() -> int:
    """The numbers that a chunk's widest array may have on an accelerator: a power of 2, so that cards plan alike."""
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", 2**33)
    return 2 ** round(math.log2(limit / 4 / _COPIES))


def plan(size: int, cost: Cost, mesh: Mesh | None, *, threads: bool = True, across: bool = False) -> Plan:
    """Split ``size`` members that each have ``cost``, and that run ``across`` or not."""
    if mesh is None and not (cost.looped or across) and size * max(cost.values, cost.total) <= WHOLE:
        return Plan.whole(size)
    shares, parts = 1, -(-size // SHORTEST) if across else size // cost.per_thread
    if mesh is not None:
        shares = mesh.size
    elif threads and on_cpu():
        worth = _WORTH_A_THREAD_IN_LOOPS if cost.looped else _WORTH_A_THREAD
        shares = max(1, min(cores(), parts, size * cost.work // worth))
        if shares == cores() and size == parts < 2 * cores() and not cost.looped:
            shares = size  # a thread each, since some would otherwise take twice as long as others
        elif shares == cores() > 1:
            shares = min(parts, shares * min(-(-size * cost.work // (shares * _LONG_CALL)), _MOST_TURNS))
        shares = even_part(size, shares)  # without those that would only repeat others
    if across:
        most = max(CACHE // 4 // cost.values // VECTOR, 4) * VECTOR
    elif on_cpu():
        cache = CACHE if shares > 1 or cost.looped else 2 * CACHE * cores()
        most = max(cache // cost.values, min(cost.fewest, MEMORY // cost.values))
    else:
        most = _room() // cost.values
    share = -(-size // shares)
    chunk = even_part(share, most)
    return Plan(size, min(padded(chunk), share) if across else chunk, shares, mesh, across)


def one_share(function: Callable[[Any, int], Any], plan: Plan, share: Any) -> Any:
    """Run ``function(start, count)`` over one share's chunks, and join the rows that it returns.

    The last chunk and the last share step back to fit, so there is no padding and one shape to compile.
    """
    first = jnp.minimum(share * plan.share, plan.size - plan.share)
    if plan.chunk == plan.share:
        return function(first, plan.chunk)
    starts = jnp.minimum(jnp.arange(0, plan.share, plan.chunk), plan.share - plan.chunk)
    return trimmed(hoisted_map(lambda start: function(start, plan.chunk), first + starts), plan.share)


def everywhere(function: Callable[[Any, int], Any], plan: Plan) -> Any:
    """Run ``function(start, count)`` over all members, inside compiled code. Devices exchange only its results."""
    if plan.mesh is None:
        return one_share(function, plan, 0)

    def on_device() -> Any:
        return jax.lax.all_gather(one_share(function, plan, jax.lax.axis_index(AXIS)), AXIS)

    gathered = jax.shard_map(on_device, mesh=plan.mesh, in_specs=(), out_specs=PartitionSpec(), check_vma=False)()
    return trimmed(gathered, plan.size)


@functools.partial(jax.jit, static_argnums=1)
def joined(shares: list[Any], plan: Plan) -> Any:
    """Join what :func:`on_threads` gave."""
    whole, left = divmod(plan.size, plan.share)

    def join(*parts: jax.Array) -> jax.Array:
        return jnp.concatenate([*parts[:whole], *([stored(parts[whole][-left:])] if left else [])])

    return jax.tree.map(join, *shares)


@functools.cache
def _pool(process: int, threads: int, name: int = 0) -> concurrent.futures.Executor:
    """Some threads of this process; a forked child has none of its parent's."""
    return concurrent.futures.ThreadPoolExecutor(threads, "jann")


def in_background(task: Callable[[], Any], thread: int = 0) -> concurrent.futures.Future[Any]:
    """Start a task with this thread's precision on any other thread, or on the one with a number from 1."""
    wide = jax.config.jax_enable_x64

    def run() -> Any:
        with jax.enable_x64(wide):
            return task()

    return _pool(os.getpid(), 1 if thread else cores(), thread).submit(run)


def share_program(function: Callable[..., Any]) -> Program:
    """A program for :func:`on_threads`, whose first argument is the plan."""
    return Program(function, one_core=lambda plan, *_: plan.one_core)


def on_threads(compiled: Callable[..., Any], numbers: Sequence[Any], plan: Plan) -> list[Any]:
    """Call a program once for each share, all at once, with the share after its other numbers.

    XLA runs a loop of small operations on one core, and one thread's calls in turn, so this is what uses the others.
    """

    def start(share: int) -> Any:
        return compiled(*numbers, np.int32(share))

    def finish(share: int) -> Any:
        return jax.block_until_ready(start(share))

    if plan.shares < 2 * cores():
        own, others = [0], [in_background(functools.partial(start, share), share) for share in range(1, plan.shares)]
    else:  # whichever thread is free takes the next turn
        own, others = [], [in_background(functools.partial(finish, share)) for share in range(plan.shares)]
    try:
        return [*map(start, own), *(other.result() for other in others)]
    finally:
        for other in others:
            other.cancel()
