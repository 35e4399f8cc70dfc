"""Scoring the few networks that a run chooses between."""

from typing import NamedTuple

import jax
import numpy as np

from jann.compute import devices
from jann.compute.launcher import Launcher
from jann.core import genome, randomness
from jann.core.hardware import fetched
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.objectives.base import Objective
from jann.objectives.scoring import compile_ahead, score


class Estimate(NamedTuple):
    """Losses by network, and by member if the networks are populations."""

    mean: np.ndarray  # of the valid draws; NaN if there is none
    error: np.ndarray
    rank: np.ndarray  # the mean with a failed draw as bad as the worst of all; infinite if all failed


def _alone(launcher: Launcher) -> Launcher:
    """A launcher on one device."""
    return launcher if launcher.mesh is None else Launcher()


def _one_by_one(objective: Objective) -> bool:
    """Whether networks are judged singly, so that one compiled shape serves any number of them."""
    return objective.compiled and not (objective.relative or objective.batched)


def prepare_judging(net: Network, objective: Objective, launcher: Launcher) -> None:
    """Compile the judge's code on another core, while a run sets itself up."""
    if _one_by_one(objective) and not ((net.population and launcher.mesh) or randomness.under_trace()):
        compile_ahead(net, objective.for_judging(), np.zeros(2, np.uint32), _alone(launcher))


class Judge:
    """Gives losses, which are scores with lower as better, in ``evaluate``'s units.

    Args:
        objective: What to score on.
        seed: The run's seed.
        launcher: Where to run populations.
        size: The population that a batched objective was written for.
    """

    def __init__(self, objective: Objective, seed: Seed, launcher: Launcher, size: int) -> None:
        self.objective, self.seed, self.size = objective.for_judging(), seed, size
        self.sign = -1.0 if objective.maximize else 1.0
        self._shared, self._alone = launcher, _alone(launcher)

    def draws(self, thorough: bool) -> int:
        """How many evaluations a final score takes, or a look during the run."""
        return 1 if self.objective.exact else max(2, self.objective.draws // (1 if thorough else 8))

    def _once(self, nets: list[Network], seed: Seed) -> np.ndarray:
        objective = self.objective
        if nets[0].population:
            return np.array([score(net, objective, seed, self._shared) for net in nets], float)
        if _one_by_one(objective):
            return np.array(fetched(*(score(net, objective, seed, self._alone) for net in nets)), float)
        if not objective.batched:
            return np.array(score(genome.stack(nets), objective, seed, self._alone), float)
        # Copies fill the population; if it is too small for all the networks, they take turns.
        owner = np.arange(-(-len(nets) // self.size) * self.size) % len(nets)
        groups = (genome.stack([nets[i] for i in group]) for group in owner.reshape(-1, self.size))
        scores = np.concatenate([score(group, objective, seed, self._alone) for group in groups])
        return np.bincount(owner, scores) / np.bincount(owner)

    def estimate(self, nets: list[Network], label: str, *, thorough: bool = True) -> Estimate:
        """Score networks on common draws, which ``label`` names."""
        seed, count = randomness.fold(self.seed, label), self.draws(thorough)
        losses = self.sign * np.stack([self._once(nets, randomness.fold(seed, draw)) for draw in range(count)])
        losses = devices.from_leader(losses, self._shared.mesh)
        valid = np.isfinite(losses) & np.stack([finite(net) for net in nets])
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            found = valid.sum(0)
            mean = np.where(valid, losses, 0).sum(0) / found
            error = np.sqrt(np.where(valid, (losses - mean) ** 2, 0).sum(0) / (found * np.maximum(found - 1, 1)))
            worst = losses.max(where=valid, initial=-np.inf)
            return Estimate(mean, error, np.where(found > 0, np.where(valid, losses, worst).mean(0), np.inf))


def finite(net: Network) -> np.ndarray:
    """Whether all of a network's values are finite; for a population, each member's."""
    found = np.ones((net.population,) if net.population else (), bool)
    for flags in map(np.isfinite, fetched(*jax.tree.leaves(net))):
        if not flags.all():
            found &= flags.reshape(*found.shape, -1).all(-1)
    return found


def distinct(nets: list[Network]) -> list[Network]:
    """The networks, less any that equals an earlier one."""
    leaves = fetched(*jax.tree.leaves(nets))
    count = len(leaves) // len(nets)
    parts = [leaves[first : first + count] for first in range(0, len(leaves), count)]
    return [net for i, net in enumerate(nets) if not any(all(map(np.array_equal, parts[i], a)) for a in parts[:i])]


def chosen(nets: list[Network], index: np.ndarray) -> Network:
    """The network at ``index``; for populations, each member from the one that its own index names."""
    if index.min() == index.max():
        return nets[int(index.min())]
    masks = [(other, index == other) for other in range(1, len(nets))]

    def picked(*leaves: jax.Array) -> np.ndarray:
        result = np.array(leaves[0])
        for other, mask in masks:
            result[mask] = np.asarray(leaves[other])[mask]
        return result

    return jax.device_put(jax.tree.map(picked, *nets))
