"""Scoring a network or a population."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from jann.compute import devices as placing
from jann.compute import spread
from jann.compute.captures import watch
from jann.compute.devices import Devices
from jann.compute.launcher import Launcher
from jann.compute.members import Stored
from jann.compute.node import Node
from jann.compute.programs import Arguments, Program
from jann.compute.spread import Plan
from jann.core import genome, randomness
from jann.core.genome import template
from jann.core.network import Network, require_network
from jann.core.randomness import Key
from jann.objectives.base import Objective, Round, require_objective

_ANY_KEY = np.zeros(2, np.uint32)
_flatten = jax.tree_util.default_registry.flatten
_SHAPE, _KIND = operator.attrgetter("shape"), operator.attrgetter("shape", "dtype")


def _scorer(plan: Plan, pop: Network, objective: Objective, key: Any) -> Callable[[Any, int], jax.Array]:
    members = Stored(pop)
    draw = objective.draw(Round(randomness.seed_of(key, "evaluate")), members)
    return lambda start, count: objective.scores(members.take(start, count)._replace(across=plan.across), draw)


@Program
def _score_all(plan: Plan, pop: Network, objective: Objective, key: Any) -> jax.Array:
    scores = spread.everywhere(_scorer(plan, pop, objective, key), plan)
    return scores if pop.population else scores[0]


@spread.share_program
def _score_share(plan: Plan, pop: Network, objective: Objective, key: Any, share: jax.Array) -> jax.Array:
    return spread.one_share(_scorer(plan, pop, objective, key), plan, share)


def _plan(pop: Network, objective: Objective, mesh: Mesh | None, traced: bool = False) -> Plan:
    """Inside a user's ``jit`` or ``grad``, there are no threads, and members have no lanes."""
    size, cost = pop.population or 1, objective.cost(template(pop), batch=False)
    if objective.batched:
        return Plan.whole(size)
    held = max(cost.values, cost.total)
    across = not traced and cost.runs_across(size, mesh)
    # A chunk is a copy of its members' weights. If those far outnumber their values, copying is most of the work.
    # The first layer's count only on few rows. On more, most layouts copy them anyway, into one matrix.
    inputs, first, *_ = pop.sizes
    few_rows = any(rows < first for rows, *_ in cost.products[:1])
    heavy, copy = pop.genes - (0 if few_rows else inputs * first) > 2 * held, cost.copied()
    # Products make copies too, and one that is large needs fresh pages in each call.
    if heavy and mesh is None and not (cost.looped or across) and size * max(held, copy // 2) <= 2 * spread.WHOLE:
        return Plan.whole(size)
    values = max(cost.values, pop.genes // (1 if across else 4))
    cost = cost._replace(values=values, total=max(cost.total, copy // 3))
    return spread.plan(size, cost, mesh, threads=not traced, across=across)


def _plan_in_run(pop: Network, objective: Objective, launcher: Launcher) -> Plan:
    """The objective is kept with its plan, so that no other can get its id."""
    key = id(objective), pop.population
    return launcher.remembered(key, lambda: (_plan(pop, objective, launcher.mesh), objective))[0]


def _call(plan: Plan, *args: Any) -> tuple[Any, ...]:
    """The program for a plan, and then its arguments."""
    return (_score_share, plan, *args, np.int32(0)) if plan.threaded else (_score_all, plan, *args)


def score(pop: Network, objective: Objective, key: Any, launcher: Launcher) -> Any:
    """``evaluate`` without its checks. ``key`` is an array."""
    if not objective.compiled:
        round_ = Round(randomness.seed_of(key, "evaluate"))
        scores = objective.host_scores(pop if pop.population else genome.stack([pop]), round_)
        return scores if pop.population else scores[0]
    plan = _plan_in_run(pop, objective, launcher)
    if plan.threaded:
        return spread.joined(launcher.on_threads(_score_share, plan, pop, objective, key), plan)
    return placing.local(launcher(_score_all, plan, pop, objective, key), launcher.mesh)


def compile_ahead(pop: Network, objective: Objective, key: Any, launcher: Launcher) -> None:
    """Prepare ``score`` while other work goes on."""
    launcher.compile_ahead(*_call(_plan_in_run(pop, objective, launcher), pop, objective, key))


class _Shortcut(NamedTuple):
    """A compiled ``evaluate`` for one objective and one shape, since a small one takes less time than its set-up."""

    run: Callable[..., jax.Array]  # of the population's leaves, the objective's numbers and a key
    numbers: list[Any]
    any_key: jax.Array | None  # one that will do, if the scores don't depend on it
    edits: int
    unchanged: Callable[[], bool]  # whether the objective's functions still do the same


def _shortcut(pop: Network, objective: Objective, key: Any) -> _Shortcut:
    plan = _plan(pop, objective, None)
    program, *args = _call(plan, pop, objective, key)
    arguments = Arguments(tuple(args))
    compiled = program.resolve(arguments)

    def threaded(*numbers: Any) -> jax.Array:
        return spread.joined(spread.on_threads(compiled, numbers, plan), plan)

    exact = objective.fitted(template(pop), plan.size).exact
    return _Shortcut(
        threaded if plan.threaded else compiled,
        Arguments((objective,)).numbers,
        jax.device_put(_ANY_KEY) if exact else None,
        Node.edits,
        watch(tuple(arguments.objects)),
    )


def evaluate(pop: Network, objective: Objective, *, key: Key = None, devices: Devices = None) -> jax.Array:
    """Score each member of a population, ``(members,)``, or one network, in the objective's own sign.

    All members get the same key, rows and starts.

    Args:
        pop: A population or a network.
        objective: What to score it on.
        key: An int or a JAX key, for an objective that uses one.
        devices: The devices to split a population over; by default all.
    """
    if type(pop) is not Network or not isinstance(objective, Objective):
        require_objective("objective", objective)
        require_network("pop", pop)
    if randomness.under_trace():
        return _traced(pop, objective, key)
    if devices is not None or not objective.compiled:
        return _launched(pop, objective, key, devices)
    given = None if key is None else randomness.key_array(key, "evaluate")
    leaves, structure = _flatten(pop)
    shape = structure, *map(_SHAPE, leaves), leaves[0].dtype, key is None or _KIND(given), jax.config.jax_enable_x64
    known = objective.__dict__.setdefault("_cache", {})
    short = known.get(shape)
    if short is None or short.edits != Node.edits or not short.unchanged():
        if pop.population and jax.device_count() > 1:
            return _launched(pop, objective, key, devices)
        objective.check(pop)
        short = known[shape] = _shortcut(pop, objective, _ANY_KEY if given is None else given)
    if given is None:
        given = randomness.key_array(None, "evaluate") if short.any_key is None else short.any_key
    return short.run(*leaves, *short.numbers, given)


def _traced(pop: Network, objective: Objective, key: Key) -> jax.Array:
    objective.check(pop)
    if not objective.compiled:
        raise ValueError("this objective runs outside JAX, so evaluate can't be traced: call it outside jit")
    if key is None and objective.fitted(template(pop), pop.population or 1).exact:
        key = 0
    plan = _plan(pop, objective, None, traced=True)
    return _score_all(plan, pop, objective, randomness.key_array(key, "evaluate"))


def _launched(pop: Network, objective: Objective, key: Key, devices: Devices) -> jax.Array:
    array = randomness.key_array(key, "evaluate")
    mesh = placing.mesh_of(devices) if pop.population or devices is not None else None
    objective.check(pop)
    return score(pop, objective, placing.from_leader(array, mesh) if key is None else array, Launcher(mesh))
