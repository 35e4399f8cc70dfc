"""Evolution for a loop that the user owns."""

import math
from typing import Any

import numpy as np

from jann.compute.launcher import Launcher
from jann.core import checks, genome
from jann.core.genome import template
from jann.core.network import Network, require_network
from jann.core.randomness import Key
from jann.improve.evolve import strategy_for
from jann.improve.frozen import held_values
from jann.improve.result import Result
from jann.improve.run import Run
from jann.improve.search import Search
from jann.objectives.base import Objective

_DOUBTS = 3  # times that the best member must score differently before the scores count as noisy


class _Told(Objective):
    """Scores that come from outside, and can't be asked for."""

    compiled = scorable = False

    def __init__(self, maximize: bool, noisy: bool) -> None:
        self.maximize, self.noisy = maximize, noisy


class Evolution:
    """``evolve`` turned inside out: ask for a population, score it any way you like, and tell the scores.

    Args:
        net: The network to start from, or a population whose members to start from.
        maximize: Whether higher scores are better.
        noisy: Whether the same network can score differently, as in a game with random levels. ``result`` is
            then the centre of the search with the last generation's mean score, not the luckiest member.
            By default this is found out: now and then, the last member of a generation is the best so far again.
        checkpoint: A file to save to at every ``tell``, and to resume from if it exists.

    The other arguments are those of :func:`jann.evolve`.
    """

    def __init__(
        self,
        net: Network,
        *,
        maximize: bool,
        strategy: Any = None,
        population: int | None = None,
        noisy: bool | None = None,
        key: Key = None,
        frozen: Any = None,
        checkpoint: Any = None,
    ) -> None:
        if not isinstance(maximize, bool | np.bool_):
            raise TypeError(f"maximize must be True or False, got {maximize!r}")
        objective, held = _Told(bool(maximize), bool(noisy)), held_values(template(require_network("net", net)), frozen)
        strategy = strategy_for(net, objective, held, strategy, population)

        def make(start: Network, *rest: Any) -> Search:
            self._search = Search(start, objective, strategy, None, held, *rest)
            return self._search

        self._run = Run(make, net, key, Launcher(), checkpoint)
        self._run.save()
        self._asked: Network | None = None
        self._watching = noisy is None

    @property
    def generation(self) -> int:
        """The number of generations told so far, also before a resume."""
        return self._run.standing.step

    @property
    def noisy(self) -> bool:
        """Whether the scores were said, or have been found, to be noisy."""
        return bool(self._search.objective.noisy or (self._watching and self._run.standing.stale >= _DOUBTS))

    def _rescoring(self) -> bool:
        """Whether this generation's last member is the champion, to see if its score repeats."""
        now = self._run.standing
        due = 2 <= now.step < 2 + _DOUBTS or now.step % 10 == 0
        return bool(self._watching and due and np.isfinite(now.champion_loss) and not self.noisy)

    def ask(self) -> Network:
        """The population to score. It stays the same until ``tell``, and may be larger after a restart."""
        if self._asked is None:
            self._asked = self._search.population(self._run.standing.carry)
            if self._rescoring():
                self._asked = genome.stack([genome.member(self._asked, slice(-1)), self._run.standing.champion])
        return self._asked

    def tell(self, scores: Any) -> None:
        """Give a score for each member, in the order of ``ask``. NaN marks a failed one."""
        if self._asked is None:
            raise RuntimeError("tell scores the population that ask gave: call pop = run.ask() first")
        scores, run = np.asarray(checks.floats("scores", scores), float), self._run
        if scores.shape != (self._asked.population,):
            raise ValueError(
                f"scores must have shape ({self._asked.population},), one for each member, got {scores.shape}"
            )
        differs = False
        if self._rescoring() and np.isfinite(scores[-1]):
            differs = not np.isclose(self._search.sign * scores[-1], run.standing.champion_loss, 1e-4, 1e-6)
            # The strategy's own last member was not scored, so it counts as neither good nor bad.
            others = scores[:-1][np.isfinite(scores[:-1])]
            scores = np.append(scores[:-1], np.median(others) if len(others) else np.nan)
        run.record(self._search.told(run.standing.carry, run.standing.step, scores, -math.inf))
        if differs:  # nothing else here counts stale reviews, so they count the doubts
            run.standing = run.standing._replace(stale=run.standing.stale + 1)
            if self.noisy:
                run.standing = run.standing._replace(champion_loss=np.array(np.inf))
        self._asked, now, noisy = None, run.standing, self.noisy
        losses = np.where(np.isfinite(scores), self._search.sign * scores, np.inf)
        loss = losses.mean(where=np.isfinite(losses)) if noisy and np.isfinite(losses).any() else losses.min()
        # Under noise the champion is the best of the searches that have ended.
        if loss <= now.champion_loss and (now.halted or not noisy):
            now = now._replace(champion=self._search.leaders(now.carry, False, noisy)[0], champion_loss=loss)
        if now.halted and (carry := self._search.restart(now.carry, now.restarts + 1)) is not None:
            now = now._replace(carry=carry, restarts=now.restarts + 1, halted=False)
        run.standing = now
        run.save()

    @property
    def result(self) -> Result:
        """The run so far."""
        run, search, now = self._run, self._search, self._run.standing
        if now.failures == now.evaluations:
            raise ValueError("there is no result before a valid score has been told")
        net, loss, error = now.champion, now.champion_loss, 0.0
        if self.noisy:
            history = run.history.columns(now.step)
            last = np.flatnonzero(np.isfinite(history["mean"]))[-1]
            error = history["spread"][last] / math.sqrt(search.size(now.carry) - 1)
            if now.carry.carry.state.generation and search.sign * history["mean"][last] <= loss:
                net, loss = search.leaders(now.carry, False, True)[0], search.sign * history["mean"][last]
        stop = search.halt_reason(now.carry) if now.halted else None
        return run.result(net, search.sign * loss, error, search.objective.maximize, stop)
