"""Gradient descent as a process, for one network or for each member of a population."""

from typing import Any

import numpy as np

from jann.compute import devices, spread
from jann.compute.launcher import Launcher
from jann.core import genome
from jann.core.genome import template
from jann.core.hardware import fetched
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.improve import descent, frozen, steps
from jann.improve.judge import Judge, chosen
from jann.improve.process import Block, Process
from jann.improve.steps import Member, Setup
from jann.objectives.base import Objective, digest
from jann.objectives.supervised import Supervised

_USUAL_STEPS, _MOST_STEPS = 128, 4096  # that a block has room for
_USUAL_LOSSES, _MOST_LOSSES = 2**16, 2**20  # the same, for a population; a short run pays for all the room
_BLOCK_WORK = 3000  # for each gene of a population: over ten times what it takes to copy its state in and out


def _records(losses: np.ndarray) -> np.ndarray:
    """The rows of a block, from each step's loss for each member."""
    wide = losses.astype(float, order="C")  # so that a step's sums don't depend on the block's length
    failed = np.isnan(wide)
    best, failures = np.fmin.reduce(wide, 1, initial=np.inf), failed.sum(1) if failed.any() else np.zeros(len(wide))

    def mean(values: np.ndarray) -> np.ndarray:
        values[failed] = 0
        return values.sum(1) / (wide.shape[1] - failures)

    with np.errstate(invalid="ignore", over="ignore"):
        centre = mean(wide)
        wide -= centre[:, None]
        return np.stack([best, centre, np.sqrt(mean(np.square(wide, out=wide))), failures], 1)


class Training(Process):
    """Descends an objective's loss with an optax optimiser."""

    unit = "step"

    def __init__(
        self, start: Network, objective: Objective, optimizer: Any, held: Network | None, seed: Seed, launcher: Launcher
    ) -> None:
        super().__init__(start, objective, held, seed, launcher)
        self.optimizer, self.callback_every = optimizer, objective.epoch()
        self.sign = -1.0 if objective.maximize and objective.descends_score else 1.0
        self.scores_directly = objective.descends_score and start.population is None
        self._net, memory = objective.enter(self.start, held, True, seed)
        capacity = int(np.clip(_USUAL_LOSSES // self.size(), _USUAL_STEPS, _MOST_STEPS))
        capacity = min(capacity, max(_MOST_LOSSES // self.size(), start.genes))
        self._setup = devices.placed(
            Setup(objective, optimizer, frozen.compact(held), seed, memory, capacity), launcher.mesh
        )
        if start.population or isinstance(objective, Supervised):
            # A step is some three times an evaluation, with the optimiser's state beside the weights.
            scoring = objective.cost(template(start), batch=True)
            cost = scoring._replace(values=scoring.values + 4 * start.genes, work=3 * scoring.work + 30 * start.genes)
            self.work = cost.work * self.size()
        if start.population:
            self.fewest_steps = -(-_BLOCK_WORK * start.genes // cost.work)
            block = cost._replace(work=100 * cost.work, fewest=8, looped=True, per_thread=1)
            threads = min(spread.plan(start.population, block, launcher.mesh).shares, spread.cores())
            across = scoring.runs_across(start.population, launcher.mesh, gradients=True, threads=threads)
            self._plan = spread.plan(start.population, block, launcher.mesh, across=across)

    def begin(self, restarts: int) -> Member:
        return self.launcher(steps.begin, self.optimizer, self._net)

    def advance(self, carry: Member, step: int, until: int, target: float) -> Block:
        setup, before = self._setup, np.asarray(carry.kept_loss)
        span = np.int32(step), np.int32(min(until, step + setup.capacity))
        if self.start.population is None:
            carry, reached, losses = self.launcher(steps.advance_one, setup, carry, *span, before.dtype.type(target))
            reached, losses, *_ = fetched(reached, losses, carry.kept_loss, carry.broken)
            losses = losses[: reached - step, None]
        else:
            if self._plan.threaded:
                carry, losses = spread.joined(
                    self.launcher.on_threads(steps.advance_share, self._plan, setup, carry, *span), self._plan
                )
            else:
                carry, losses = self.launcher(steps.advance_all, self._plan, setup, carry, *span)
            losses = np.asarray(losses).T[: span[1] - step]
        records = _records(losses)
        records = records[: np.append(records[:, 3] == self.size(), True).argmax() + 1]  # to where the last one broke
        if not self.objective.noisy:
            records[:, 0] = np.minimum.accumulate(np.minimum(records[:, 0], before.min()))
        return Block(
            carry, records, bool(np.asarray(carry.kept_loss).max() <= target), self.broken(carry) == self.size()
        )

    def broken(self, carry: Member) -> int:
        return int(np.asarray(carry.broken).sum())

    def size(self, carry: Member | None = None) -> int:
        return self.start.population or 1

    def leaders(self, carry: Member, final: bool) -> list[Network]:
        last = chosen([carry.net, carry.kept], np.asarray(carry.broken, int)) if self.broken(carry) else carry.net
        # Without noise the kept network is the best; under noise it is only a step behind.
        nets = [last] if self.objective.noisy else [carry.kept, last]
        return [self.for_user(net, self._setup.memory) for net in nets]

    def review_period(self, judge: Judge) -> int:
        """Every epoch, or in steps that each see all the data, as often as the judge's draws allow."""
        return self.objective.epoch() if self.objective.epoch() > 1 else 5 * judge.draws(thorough=False)

    def optimizer_state(self, carry: Member) -> Any:
        return carry.optimizer

    def describe(self) -> dict[str, Any]:
        one = genome.member(self.start, 0) if self.start.population else self.start
        return {
            "method": "train",
            "frozen mask": digest(self.held),
            "optimizer": descent.behaviour_of(self.optimizer, one),
        }
