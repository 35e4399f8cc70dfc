"""Evolution as a process."""

import math
from typing import Any, NamedTuple

import jax
import numpy as np

from jann.compute import devices, spread
from jann.compute.launcher import Launcher
from jann.core import genome, randomness
from jann.core.genome import template
from jann.core.hardware import fetched
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.improve import descent, frozen, generation
from jann.improve.generation import Carry, Setup
from jann.improve.judge import Judge
from jann.improve.process import Block, Process
from jann.improve.refine import Refine
from jann.objectives.base import Objective, Round, digest
from jann.objectives.scoring import score
from jann.strategies.base import Stop, Strategy
from jann.strategies.distribution import GradientStyle
from jann.strategies.foreign import Foreign
from jann.strategies.low_rank_es import LowRankES
from jann.strategies.ranking import host_losses

_REVIEW_SHARE = 0.1  # of a run's work that reviews may take


class Stage(NamedTuple):
    """The carry of a search: a restart changes the strategy, and with it the plan."""

    carry: Carry
    restarts: int


class Search(Process):
    """Ask, score, tell, with a strategy that starts again when it stops."""

    unit = "gen"
    scores_directly = True

    def __init__(
        self,
        start: Network,
        objective: Objective,
        strategy: Strategy,
        refine: Refine | None,
        held: Network | None,
        seed: Seed,
        launcher: Launcher,
    ) -> None:
        super().__init__(start, objective, held, seed, launcher)
        start = self.start
        if start.population and objective.scorable:
            scores = np.asarray(score(start, objective, randomness.fold(seed, "start"), launcher), float)
            losses = np.where(np.isfinite(scores), -scores if objective.maximize else scores, np.inf)
            order = np.argsort(devices.from_leader(losses, launcher.mesh), kind="stable")
            self.start = start = genome.member(start, order)
        self.sign, self.refine, self._given = -1.0 if objective.maximize else 1.0, refine, strategy
        self._first = genome.member(start, 0) if start.population else start
        self._net, self._memory = objective.enter(start, held, strategy.bounds is None, seed)
        self._frozen = None if held is None else genome.flat(held)
        if strategy.bounds is not None:  # the start may be returned, so it must be within them too
            state = strategy.suited(start, False).begin(self._first, seed, self._frozen)
            self._first = genome.writer(self._first, state.best)
        self._stages = [self._stage(_constrained(strategy.suited(start, bool(objective.noisy)), self._first))]
        self.work = self._stages[0][2]

    def _stage(self, strategy: Strategy) -> tuple[Setup, spread.Plan | None, int]:
        """A strategy's setup, plan and work in a generation."""
        objective, held, mesh = self.objective, frozen.compact(self.held), self.launcher.mesh
        if isinstance(strategy, Foreign):
            strategy = strategy.sized(self._net, self._frozen)
        low_rank = isinstance(strategy, LowRankES) and all(isinstance(mask, bool) for mask in jax.tree.leaves(held))
        paired = isinstance(strategy, GradientStyle) and strategy.paired and (low_rank or held is None)
        paired &= strategy.bounds is None and self.refine is None and not objective.builds_members
        setup = Setup(objective, strategy, self._first, self.seed, self.refine, held, paired)
        if not objective.compiled:
            return setup._replace(objective=objective.without_data()), None, 0
        cost = objective.cost(template(self._first), batch=True)
        if paired and low_rank:
            cost = cost.factored(self._first)
        else:
            cost = cost._replace(values=max(cost.values, self._first.genes), work=cost.work + 10 * self._first.genes)
        if self.refine is not None:
            cost = cost._replace(
                values=cost.values + 4 * self._first.genes, work=cost.work * (1 + 3 * self.refine.steps)
            )
        # Threads cost a generation two more trips through Python than they cost an evaluation.
        unit = 1 + paired
        size, split = strategy.population // unit, cost._replace(values=unit * cost.values, work=unit * cost.work // 2)
        across = not (paired and low_rank) and cost.runs_across(strategy.population, mesh)
        plan = spread.Plan.whole(size) if objective.batched else spread.plan(size, split, mesh, across=across)
        return devices.placed(setup, mesh), plan, cost.work * strategy.population

    def _at(self, restarts: int) -> tuple[Setup, Any, int]:
        while len(self._stages) <= restarts:
            strategy = self._stages[-1][0].strategy
            self._stages.append(self._stage(strategy.restarted() or strategy))
        return self._stages[restarts]

    def begin(self, restarts: int) -> Stage:
        strategy = (
            jax.device_get(self._at(restarts)[0].strategy) if self.launcher.mesh else self._at(restarts)[0].strategy
        )
        state = strategy.begin(self._net, randomness.fold(randomness.fold(self.seed, "search"), restarts), self._frozen)
        return Stage(Carry(state, self._memory), restarts)

    def restart(self, stage: Stage, restarts: int) -> Stage | None:
        if self._at(stage.restarts)[0].strategy.restarted() is None:
            return None
        old, new = stage.carry, self.begin(restarts).carry
        record = {name: getattr(old.state, name) for name in ("best", "best_loss", "best_words")}
        return Stage(Carry(new.state._replace(**record), old.memory), restarts)

    def broken(self, stage: Stage) -> int:
        return int(np.asarray(stage.carry.state.stop) == Stop.DIVERGED)

    def advance(self, stage: Stage, step: int, until: int, target: float) -> Block:
        lesson = self.objective.next_lesson(step, stage.carry.memory)
        block = self._generations(stage, step, int(min(until, lesson)), target)
        if step + len(block.rows) < lesson:
            return block
        carry, centre = block.carry.carry, self.leaders(block.carry, final=False)[0]
        round_ = Round(self.seed, int(lesson), devices.local(carry.memory, self.launcher.mesh))
        return block._replace(
            carry=stage._replace(carry=carry._replace(memory=self.objective.remember(round_, centre)))
        )

    def _generations(self, stage: Stage, step: int, until: int, target: float) -> Block:
        (setup, plan, _), carry, launch = self._at(stage.restarts), stage.carry, self.launcher
        if plan is None:
            pop = self.population(stage)
            return self.told(stage, step, self.objective.host_scores(pop, Round(self.seed, step)), target)
        if plan.threaded:
            shares = launch.on_threads(generation.score_share, plan, setup, carry, np.int32(step))
            carry, row = launch(generation.learn_from_shares, plan, setup, carry, np.int32(step), shares)
            return self._block(stage, carry, np.asarray(row)[None], target)
        span = np.int32(step), np.int32(min(until, step + generation.MOST_STEPS))
        carry, reached, rows = launch(
            generation.advance, plan, setup, carry, *span, carry.state.best_loss.dtype.type(target)
        )
        reached, rows, _ = fetched(reached, rows, carry.state.stop)
        return self._block(stage, carry, rows[: reached - step], target)

    def compile_ahead(self, stage: Stage) -> None:
        (setup, plan, _), step = self._at(stage.restarts), np.int32(0)
        self.launcher.compile_ahead(generation.leaders, setup, stage.carry)
        if plan is not None and plan.threaded and self.refine is None:
            shares = [(np.zeros((plan.share, 1 + setup.paired), stage.carry.state.best_loss.dtype), None)] * plan.shares
            self.launcher.compile_ahead(generation.learn_from_shares, plan, setup, stage.carry, step, shares)
            self.launcher.compile_ahead(generation.score_share, plan, setup, stage.carry, step, step)

    def population(self, stage: Stage) -> Network:
        """The generation that is out."""
        return devices.local(
            self.launcher(generation.population, self._at(stage.restarts)[0], stage.carry), self.launcher.mesh
        )

    def told(self, stage: Stage, step: int, scores: np.ndarray, target: float) -> Block:
        """A step with scores from the host."""
        scores = devices.from_leader(np.asarray(scores, float), self.launcher.mesh)
        losses, exact = host_losses(self.sign * scores, stage.carry.state.best_loss.dtype)
        carry, row = self.launcher(
            generation.learn, self._at(stage.restarts)[0], stage.carry, np.int32(step), losses, None, exact
        )
        return self._block(stage, carry, np.asarray(row)[None], target)

    def _block(self, stage: Stage, carry: Carry, rows: np.ndarray, target: float) -> Block:
        return Block(
            stage._replace(carry=carry),
            rows,
            bool(rows[-1, 0] <= rows.dtype.type(target)),
            bool(np.asarray(carry.state.stop)),
        )

    def size(self, stage: Stage | None = None) -> int:
        return self._at(0 if stage is None else stage.restarts)[0].strategy.population

    def leaders(self, stage: Stage, final: bool, noisy: bool = False) -> list[Network]:
        """With ``noisy``, the centre comes first even if the objective was not said to be noisy."""
        best, centre = self.launcher(generation.leaders, self._at(stage.restarts)[0], stage.carry)
        nets = [centre, best][: 1 + final] if noisy or self.objective.noisy else [best, centre]
        return [self.for_user(net, stage.carry.memory) for net in nets]

    def baseline(self) -> Network:
        return self._first

    def review_period(self, judge: Judge) -> int:
        if not (self.work and judge.objective.compiled):
            return 10
        review = judge.objective.cost(template(self._first), batch=False).work * judge.draws(thorough=False)
        return int(np.clip(math.ceil(review / self.work / _REVIEW_SHARE), 10, 100))

    def strategy(self) -> Any:
        return self._given.inner if isinstance(self._given, Foreign) else self._given

    def describe(self) -> dict[str, Any]:
        strategy, refine = self._given, self.refine
        return {
            "method": "evolve",
            "frozen mask": digest(self.held),
            "strategy": [type(strategy).__name__, strategy.settings(), digest(strategy.bounds)],
            "optimizer": descent.behaviour_of(getattr(strategy, "optimizer", None), np.ones(8, np.float32)),
            "refinement": refine and [refine.steps, refine.inherit],
            "refinement's optimizer": refine and descent.behaviour_of(refine.optimizer, self._first),
        }


def _constrained(strategy: Strategy, net: Network) -> Strategy:
    """The strategy with bounds that keep the weights non-negative, if the network wants that."""
    if not net.nonnegative:
        return strategy
    low, high = strategy.bounds or (np.array(-np.inf), np.array(np.inf))
    floor = genome.flat(jax.tree.map(lambda leaf: np.full(leaf.shape, 0 if leaf.ndim == 2 else -np.inf), net))
    return strategy.replace(bounds=(np.maximum(low, floor), high))
