"""Scoring a network or a population."""

import jax

from jann.compute import devices as placing
from jann.compute.devices import Devices
from jann.compute.launcher import Launcher
from jann.compute.programs import Misfit
from jann.core import randomness
from jann.core.network import Network, require_network
from jann.core.randomness import Key, under_trace
from jann.objectives.base import Objective, require_objective
from jann.objectives.scoring import Scorer, needs_no_key, plan_for, score, score_all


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
    if under_trace():
        return _traced(pop, objective, key)
    if devices is not None or not objective.compiled:
        return _launched(pop, objective, key, devices)
    given = None if key is None else randomness.key_array(key, "evaluate")
    # Telling shapes apart in Python takes as long as a small job, so one shape picks a scorer, which checks the rest.
    known, glance = objective.__dict__.setdefault("_cache", {}), (pop.layers[0].weights.shape, type(key))
    scorer = known.get(glance)
    if not (scorer and scorer.holds()):
        if pop.population and jax.device_count() > 1:
            return _launched(pop, objective, key, devices)
        objective.check(pop)
        scorer = Scorer.of(pop, objective, given)
        known[glance] = scorer if known.get(glance, True) else None
    if given is None:
        given = randomness.key_array(None, "evaluate") if scorer.any_key is None else scorer.any_key
    try:
        return scorer.run(pop, *scorer.numbers, given)
    except Misfit:
        if known[glance] is None:
            raise
    known[glance] = None  # for good, since a wrong guess is slow
    return evaluate(pop, objective, key=key)


def _traced(pop: Network, objective: Objective, key: Key) -> jax.Array:
    objective.check(pop)
    if not objective.compiled:
        raise ValueError("this objective runs outside JAX, so evaluate can't be traced: call it outside jit")
    if key is None and needs_no_key(pop, objective):
        key = 0
    plan = plan_for(pop, objective, None, traced=True)
    return score_all(plan, pop, objective, randomness.key_array(key, "evaluate"))


def _launched(pop: Network, objective: Objective, key: Key, devices: Devices) -> jax.Array:
    array = randomness.key_array(key, "evaluate")
    mesh = placing.mesh_of(devices) if pop.population or devices is not None else None
    objective.check(pop)
    return score(pop, objective, placing.from_leader(array, mesh) if key is None else array, Launcher(mesh))
