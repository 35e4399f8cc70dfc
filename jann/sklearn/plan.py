"""An estimator's settings, checked, and the runs of ``train`` and ``evolve`` that they stand for."""

import math
from typing import Any, NamedTuple

import numpy as np

from jann.core import checks
from jann.core.network import Network
from jann.improve.driver import finished
from jann.improve.evolve import evolve
from jann.improve.result import Result
from jann.improve.train import train
from jann.metrics.custom import Metric
from jann.objectives.supervised import Supervised
from jann.sklearn.descent import Adam, penalized
from jann.sklearn.rows import Table, padded_length
from jann.strategies import LowRankES

METHODS = ("gradient", "evolution", "hybrid")

_WHOLE_ROWS = 2048  # up to here a step sees every row, which compiles faster than shuffling does
_BATCH = 256
_WHOLE_WORK = 5e8  # rows times genes times steps
_WHOLE_STEPS = 150, 1000
_BATCH_STEPS = 3000, 20_000
_PARTIAL_GENERATIONS = 10


class Plan(NamedTuple):
    """The settings of one call of ``fit``, or with ``partial``, of ``partial_fit``."""

    method: str
    alpha: float
    learning_rate: float | None
    epochs: int | None
    batch_size: int | None
    generations: int | None
    strategy: Any
    verbose: bool
    partial: bool

    @classmethod
    def of(cls, settings: Any, partial: bool) -> "Plan":
        rate, counts = settings.learning_rate, ("epochs", "batch_size", "generations")
        epochs, batch_size, generations = (
            None if (value := getattr(settings, name)) is None else checks.count(name, value) for name in counts
        )
        return cls(
            checks.choice("method", settings.method, METHODS),
            checks.number("alpha", settings.alpha, 0),
            None if rate is None else checks.number("learning_rate", rate, 0, above=True),
            epochs,
            batch_size,
            generations,
            settings.strategy,
            bool(settings.verbose),
            partial,
        )

    def improve(
        self, net: Network, state: Any, table: Table, metric: Any, seen: float, key: int
    ) -> tuple[Network, Any, list[Result]]:
        """The improved network, the optimiser's state, and each run's result. ``seen`` counts all rows so far."""
        rows, results = len(table.x), []
        loss = penalized(net, self.alpha, seen)
        weights = None if isinstance(metric, Metric) and not metric.takes_weights() else table.weights

        def objective(batch_size: int | None, metric: Any) -> Supervised:
            whole = Supervised(table.x, table.y, self.batch_size or batch_size, metric=metric, sample_weight=weights)
            return whole.replace(criterion=loss).padded(padded_length(rows))

        if weights is None and np.ptp(table.weights):
            raise TypeError("with sample or class weights, a Metric's function must be fn(outputs, y, sample_weight)")
        searched = objective(_WHOLE_ROWS, metric) if self.method != "gradient" or metric is not None else None
        if searched is not None:
            searched.check(net)  # a bad metric fails before any work
        if self.method != "evolution":
            descended = objective(_BATCH if self.partial or rows > _WHOLE_ROWS else None, None)
            results.append(self._train(net, state, descended, key))
            net = results[-1].network
            state = Adam.fresh(net) if results[-1].stop == "diverged" else results[-1].optimizer_state
        if searched is not None and self.method != "gradient":
            results.append(self._evolve(net, searched, key))
        return results[-1].network, state, results

    def _evolve(self, net: Network, objective: Supervised, key: int) -> Result:
        rate, generations = (0.03, 300) if self.method == "evolution" else (0.003, 100)
        generations = self.generations or generations
        if self.partial:
            generations = min(generations, _PARTIAL_GENERATIONS)
        strategy = self.strategy or LowRankES(128, 0.05, learning_rate=rate)
        return finished(evolve, net, objective, strategy, generations=generations, key=key, progress=self.verbose)

    def _train(self, net: Network, state: Any, objective: Supervised, key: int) -> Result:
        steps = self._steps(net, objective)
        adam: Any = Adam(self._rate(net, objective), math.inf if self.partial else steps, state)
        return finished(train, net, objective, adam, steps=steps, key=key, progress=self.verbose)

    def _steps(self, net: Network, objective: Supervised) -> int:
        epoch = objective.epoch()
        if self.partial:
            return epoch
        if self.epochs:
            return epoch * self.epochs
        if objective.noisy:
            return max(int(np.clip(100 * epoch, *_BATCH_STEPS)), 10 * epoch)
        return int(np.clip(_WHOLE_WORK / (int(objective.count) * net.genes), *_WHOLE_STEPS))

    def _rate(self, net: Network, objective: Supervised) -> float:
        """Smaller for wide layers, whose sums move more with each step, and under noise."""
        rate = min(0.03, 0.25 / math.sqrt(max(net.sizes[:-1])))
        return self.learning_rate or rate / (3 if self.partial or objective.noisy else 1)
