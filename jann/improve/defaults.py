"""The strategy that ``evolve`` uses when it is given none. docs/strategies.md has the measurements behind it."""

import math

from jann.core.activations import lookup
from jann.core.network import Network
from jann.objectives.base import Objective
from jann.objectives.control import Control
from jann.strategies import CMAES, GA, SNES, LowRankES, Strategy

_FULL_COVARIANCE = 500  # genes; beyond, a covariance matrix takes too long to learn
_OWN_SIGMAS = 2000  # genes; beyond, so does a sigma for each, and full noise gets slow
_STEP_GENES = 20_000


def default_strategy(net: Network, objective: Objective, genes: int, population: int | None, refined: bool) -> Strategy:
    """Choose from the number of free genes, the layers' widths and activations, and the kind of objective."""
    # A node's sum moves by sigma times the root of its number of inputs.
    unit = 1 / math.sqrt(max(*net.sizes[:-1], 16))
    control = isinstance(objective, Control)

    def size(default: int) -> int:
        return default if population is None else population

    if (net.population or 1) > 1:  # no other strategy keeps the members' variety
        return GA(size(net.population or 0), 0.4 * unit)
    if refined:  # gradients do the fine work, and an average of refined members is no good
        return GA(size(16), 1.2 * unit)
    if genes <= _STEP_GENES and any(lookup(layer.activation).step for layer in net):  # all plateaus and cliffs
        return GA(size(256), 1.0)
    if genes <= _FULL_COVARIANCE and control:  # bold policies get a reward at all, and restarts leave poor gaits
        return CMAES(size(48), 4 * unit, max_population=size(48), patience=80)
    if genes <= _FULL_COVARIANCE and not objective.relative:
        return CMAES(size(32), 1.2 * unit)
    if genes <= _OWN_SIGMAS:
        return SNES(size(64), (2 if control else 0.8) * unit)
    return LowRankES(size(128), 0.7 * unit)
