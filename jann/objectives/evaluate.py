"""Scoring a network or a population."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jann.compute import devices as placing
from jann.compute import spread
from jann.compute.devices import Devices
from jann.compute.launcher import Launcher
from jann.compute.members import Members, Stored
from jann.compute.programs import Program
from jann.compute.spread import Plan
from jann.core import genome, randomness
from jann.core.genome import template
from jann.core.network import Network, require_network
from jann.core.randomness import Key, Seed
from jann.objectives.base import Objective, Round, require_objective


def scorer(objective: Objective, members: Members, round_: Round) -> Callable[[Any, int], jax.Array]:
    """The function that scores a chunk of members, for ``spread`` to run."""
    draw = objective.draw(round_, members)
    return lambda start, count: objective.scores(members.take(start, count), draw)


@Program
def _score_all(plan: Plan, pop: Network, objective: Objective, seed: Seed) -> jax.Array:
    scores = spread.everywhere(scorer(objective, Stored(pop), Round(seed)), plan)
    return scores if pop.population else scores[0]


@Program
def _score_share(plan: Plan, pop: Network, objective: Objective, seed: Seed, share: jax.Array) -> jax.Array:
    return spread.one_share(scorer(objective, Stored(pop), Round(seed)), plan, share)


def score(pop: Network, objective: Objective, seed: Seed, launcher: Launcher) -> Any:
    """``evaluate`` without its checks."""
    if not objective.compiled:
        scores = objective.host_scores(pop if pop.population else genome.stack([pop]), Round(seed))
        return scores if pop.population else scores[0]
    traced = randomness.under_trace()
    cost = objective.cost(template(pop), batch=False)
    cost = cost._replace(values=max(cost.values, pop.genes))
    plan = spread.plan(pop.population or 1, cost, launcher.mesh, threads=not traced, whole=objective.batched)
    if traced:
        return _score_all.function(plan, pop, objective, seed)
    if plan.threaded:
        return jax.device_put(spread.joined(launcher.on_threads(_score_share, plan, pop, objective, seed), plan, np))
    return placing.local(launcher(_score_all, plan, pop, objective, seed), launcher.mesh)


def evaluate(pop: Network, objective: Objective, *, key: Key = None, devices: Devices = None) -> jax.Array:
    """Score each member of a population, ``(members,)``, or one network, in the objective's own sign.

    All members get the same key, rows and starts.

    Args:
        pop: A population or a network.
        objective: What to score it on.
        key: An int or a JAX key, for an objective that uses one.
        devices: The devices to split a population over; by default all.
    """
    require_objective("objective", objective).check(require_network("pop", pop))
    if key is None and randomness.under_trace() and objective.fitted(template(pop), pop.population or 1).exact:
        key = 0
    mesh = placing.mesh_of(devices) if pop.population or devices is not None else None
    seed = randomness.seed_of(key, "evaluate")
    return score(pop, objective, placing.from_leader(seed, mesh) if key is None else seed, Launcher(mesh))
