"""The programs that score a stored network or population, and the plans that they follow."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from jann.compute import devices, spread
from jann.compute.captures import watch
from jann.compute.launcher import Launcher, compile_in_background
from jann.compute.members import Stored
from jann.compute.node import Node
from jann.compute.parts import WHOLE
from jann.compute.programs import Arguments, Program
from jann.compute.spread import Plan
from jann.core import genome, randomness
from jann.core.genome import template
from jann.core.network import Network
from jann.objectives.base import Objective, Round

_ANY_KEY = np.zeros(2, np.uint32)


def _scorer(plan: Plan, pop: Network, objective: Objective, key: Any) -> Callable[[Any, int], jax.Array]:
    members = Stored(pop)
    draw = objective.draw(Round(randomness.seed_of(key, "evaluate")), members)
    return lambda start, count: objective.scores(members.take(start, count).under(plan), draw)


@Program
def score_all(plan: Plan, pop: Network, objective: Objective, key: Any) -> jax.Array:
    scores = spread.everywhere(_scorer(plan, pop, objective, key), plan)
    return scores if pop.population else scores[0]


@spread.share_program
def _score_share(plan: Plan, pop: Network, objective: Objective, key: Any, share: jax.Array) -> jax.Array:
    return spread.one_share(_scorer(plan, pop, objective, key), plan, share)


def plan_for(pop: Network, objective: Objective, mesh: Mesh | None, traced: bool = False) -> Plan:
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
    if heavy and mesh is None and not (cost.looped or across) and size * max(held, copy // 2) <= 2 * WHOLE:
        return Plan.whole(size)
    values = max(cost.values, pop.genes // (1 if across else 4))
    cost = cost._replace(values=values, total=max(cost.total, copy // 3))
    return spread.plan(size, cost, mesh, threads=not traced, across=across)


def needs_no_key(pop: Network, objective: Objective) -> bool:
    """Whether every key gives the same scores."""
    return objective.fitted(template(pop), pop.population or 1).exact


class Scorer(NamedTuple):
    """Compiled scoring on one device, which its objective keeps: a small job takes less time than its set-up."""

    run: Callable[..., jax.Array]  # of the networks, ``numbers`` and a key; other shapes raise ``programs.Misfit``
    numbers: list[Any]  # the objective's
    any_key: jax.Array | None  # one that will do, if none was given and the scores don't depend on it
    holds: Callable[[], bool]  # whether the objective and its functions are as they were
    compile_ahead: Callable[[Network, Any], None]

    @classmethod
    def of(cls, pop: Network, objective: Objective, key: Any) -> "Scorer":
        """The scorer for networks and keys of these shapes. ``key`` is an array or None."""
        known, shape = vars(objective).setdefault("_cache", {}), Arguments((pop, key)).shape()
        if shape not in known or not known[shape].holds():
            known[shape] = _compiled(pop, objective, key)
        return known[shape]


def _compiled(pop: Network, objective: Objective, key: Any) -> Scorer:
    plan, edits, numbers = plan_for(pop, objective, None), Node.edits, Arguments((objective,)).numbers
    program, share = (_score_share, [np.int32(0)]) if plan.threaded else (score_all, [])
    arguments = Arguments((plan, pop, objective, _ANY_KEY if key is None else key, *share))
    compiled = program.resolve(arguments)
    unchanged = watch(tuple(arguments.objects)) if arguments.objects else None

    def threaded(*given: Any) -> jax.Array:
        return spread.joined(spread.on_threads(compiled, given, plan), plan)

    return Scorer(
        threaded if plan.threaded else compiled,
        numbers,
        jax.device_put(_ANY_KEY) if key is None and needs_no_key(pop, objective) else None,
        lambda: Node.edits == edits and (unchanged is None or unchanged()),
        lambda pop, key: compile_in_background(compiled, (pop, *numbers, key, *share)),
    )


def _in_run(pop: Network, objective: Objective, key: Any, launcher: Launcher) -> Any:
    """A run's scorer or, on a mesh, its plan. The objective is kept too, so that no other can get its id."""

    def make() -> tuple[Any, Objective]:
        mesh = launcher.mesh
        return Scorer.of(pop, objective, key) if mesh is None else plan_for(pop, objective, mesh), objective

    return launcher.remembered((id(objective), Arguments((pop, key)).shape()), make)[0]


def score(pop: Network, objective: Objective, key: Any, launcher: Launcher) -> Any:
    """``evaluate`` without its checks. ``key`` is an array."""
    if not objective.compiled:
        round_ = Round(randomness.seed_of(key, "evaluate"))
        scores = objective.host_scores(pop if pop.population else genome.stack([pop]), round_)
        return scores if pop.population else scores[0]
    way = _in_run(pop, objective, key, launcher)
    if launcher.mesh is None:
        return way.run(pop, *way.numbers, key)
    return devices.local(launcher(score_all, way, pop, objective, key), launcher.mesh)


def compile_ahead(pop: Network, objective: Objective, key: Any, launcher: Launcher) -> None:
    """Prepare ``score`` on one device while other work goes on."""
    _in_run(pop, objective, key, launcher).compile_ahead(pop, key)
