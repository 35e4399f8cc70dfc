"""Scoring a network or a population."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from jann.compute import devices as placing
from jann.compute import spread
from jann.compute.devices import Devices
from jann.compute.launcher import Launcher
from jann.compute.members import Stored
from jann.compute.node import Node
from jann.compute.programs import Arguments, Program, prints_of
from jann.compute.spread import Plan
from jann.core import genome, randomness
from jann.core.genome import template
from jann.core.network import Network, require_network
from jann.core.randomness import Key
from jann.objectives.base import Objective, Round, require_objective


def _scorer(pop: Network, objective: Objective, key: Any) -> Callable[[Any, int], jax.Array]:
    members = Stored(pop)
    draw = objective.draw(Round(randomness.seed_of(key, "evaluate")), members)
    return lambda start, count: objective.scores(members.take(start, count), draw)


@Program
def _score_all(plan: Plan, pop: Network, objective: Objective, key: Any) -> jax.Array:
    scores = spread.everywhere(_scorer(pop, objective, key), plan)
    return scores if pop.population else scores[0]


@Program
def _score_share(plan: Plan, pop: Network, objective: Objective, key: Any, share: jax.Array) -> jax.Array:
    return spread.one_share(_scorer(pop, objective, key), plan, share)


def _plan(pop: Network, objective: Objective, mesh: Mesh | None, threads: bool = True) -> Plan:
    cost = objective.cost(template(pop), batch=False)
    held, (inputs, first, *_) = max(cost.values, cost.total), pop.sizes
    # A chunk is a copy of its members' weights. If those far outnumber their values, copying is most of the work.
    size, heavy = pop.population or 1, pop.genes - inputs * first > 2 * held
    if heavy and mesh is None and not cost.looped and size * held <= spread.MEMORY:
        return Plan(size, size, 1, None)
    cost = cost._replace(values=max(cost.values, pop.genes // 4))
    return spread.plan(size, cost, mesh, threads=threads, whole=objective.batched)


def score(pop: Network, objective: Objective, key: Any, launcher: Launcher) -> Any:
    """``evaluate`` without its checks. ``key`` is an array."""
    if not objective.compiled:
        round_ = Round(randomness.seed_of(key, "evaluate"))
        scores = objective.host_scores(pop if pop.population else genome.stack([pop]), round_)
        return scores if pop.population else scores[0]
    plan = launcher.remembered((id(objective), pop.population), lambda: _plan(pop, objective, launcher.mesh))
    if plan.threaded:
        return jax.device_put(spread.joined(launcher.on_threads(_score_share, plan, pop, objective, key), plan, np))
    return placing.local(launcher(_score_all, plan, pop, objective, key), launcher.mesh)


def compile_ahead(net: Network, objective: Objective, key: Any, launcher: Launcher) -> None:
    """Prepare ``score`` for one network while other work goes on."""
    launcher.compile_ahead(_score_all, _plan(net, objective, None), net, objective, key)


class _Shortcut(NamedTuple):
    """A compiled ``evaluate`` for one objective and one shape, since a small one takes less time than its set-up."""

    objects: list[Any]  # the objective's functions
    prints: Any
    run: Callable[..., jax.Array]
    numbers: list[Any]  # its arrays
    edits: int

    def stale(self) -> bool:
        return self.edits != Node.edits or bool(
            self.objects and (None in self.prints or prints_of(self.objects) != self.prints)
        )


def _shortcut(pop: Network, objective: Objective, key: Any) -> _Shortcut | None:
    plan = _plan(pop, objective, None)
    if plan.threaded:
        return None
    arguments = Arguments((plan, pop, objective, key))
    run, numbers = _score_all.resolve(arguments), arguments.numbers[2 * len(pop) - 2 : -1]
    return _Shortcut(arguments.objects, prints_of(arguments.objects), run, numbers, Node.edits)


def evaluate(pop: Network, objective: Objective, *, key: Key = None, devices: Devices = None) -> jax.Array:
    """Score each member of a population, ``(members,)``, or one network, in the objective's own sign.

    All members get the same key, rows and starts.

    Args:
        pop: A population or a network.
        objective: What to score it on.
        key: An int or a JAX key, for an objective that uses one.
        devices: The devices to split a population over; by default all.
    """
    require_objective("objective", objective)
    require_network("pop", pop)
    if randomness.under_trace():
        objective.check(pop)
        if not objective.compiled:
            raise ValueError("this objective runs outside JAX, so evaluate can't be traced: call it outside jit")
        if key is None and objective.fitted(template(pop), pop.population or 1).exact:
            key = 0
        return _score_all(
            _plan(pop, objective, None, threads=False), pop, objective, randomness.key_array(key, "evaluate")
        )
    array = randomness.key_array(key, "evaluate")
    mesh = placing.mesh_of(devices) if pop.population or devices is not None else None
    if mesh is None and objective.compiled:
        leaves, structure = jax.tree_util.tree_flatten(pop)
        shape = (
            structure,
            *[leaf.shape for leaf in leaves],
            leaves[0].dtype,
            array.dtype,
            array.shape,
            jax.config.jax_enable_x64,
        )
        known = vars(objective).setdefault("_cache", {})
        short = known.get(shape)
        if short is None or short.stale():
            objective.check(pop)
            short = known[shape] = _shortcut(pop, objective, array)
        if short is not None:
            return short.run(*leaves, *short.numbers, array)
    objective.check(pop)
    return score(pop, objective, placing.from_leader(array, mesh) if key is None else array, Launcher(mesh))
