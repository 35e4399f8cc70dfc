"""The loop that ``train`` and ``evolve`` share: blocks of steps, reviews, stopping, progress, checkpoints."""

import contextlib
import math
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jann.compute import devices
from jann.core import checks
from jann.improve import progress as bars
from jann.improve.judge import Estimate, Judge, chosen, distinct
from jann.improve.result import Result
from jann.improve.run import Run, Standing
from jann.objectives.base import Objective

BLOCK_SECONDS = 0.2  # how long Ctrl-C and the progress bar may have to wait
_FIRST_WORK, _FIRST_STEPS = 1_000_000_000, 128  # the most in the first block, before there is a time to go by
_PATIENCE = 200  # steps without progress on the validation that end a run, if that is at least 10 reviews
_MARGIN = 2  # standard errors by which a noisy score must clear the target


class Rules(NamedTuple):
    """When to look and when to stop. None of it is part of what makes a run the same run."""

    steps: float
    evaluations: float
    target: float | None
    patience: float | None
    review_every: int | None
    callback: Callable[[Result], Any] | None
    callback_every: int | None
    progress: bool | None
    checkpoint_every: float

    def checked(self) -> "Rules":
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function of a Result, got {self.callback!r}")
        counts = {"validate_every": self.review_every, "callback_every": self.callback_every}
        for name, value in (counts | {"patience": None if self.patience == math.inf else self.patience}).items():
            if value is not None:
                checks.count(name, value)
        checks.number("checkpoint_every", self.checkpoint_every, 0)
        return self if self.target is None else self._replace(target=checks.number("target", self.target))


class Driver:
    """Takes a run to its end."""

    def __init__(self, run: Run, validation: Objective | None, rules: Rules) -> None:
        self.run, self.process, self.rules, self.validated = run, run.process, rules, validation is not None
        objective, self.mesh = self.process.objective, self.process.launcher.mesh
        self.judge = Judge(validation or objective, run.seed, self.process.launcher, self.process.size())
        if rules.patience not in (None, math.inf) and not self.validated:
            raise ValueError("patience counts looks at a validation objective: pass validation= too")
        if rules.target is not None and self.judge.objective.relative:
            raise ValueError("a Tournament's scores are relative, so a target needs validation= to be measured on")
        self.target = -math.inf if rules.target is None else self.judge.sign * rules.target
        # Where the steps' own scores are the judge's, a step can see the target reached, and the best is never lost.
        self.direct = not (self.validated or objective.noisy) and self.process.scores_directly
        self.can_review = not self.judge.objective.relative
        wanted = self.validated or rules.target is not None or not objective.exact
        reviewing = wanted and self.can_review and not self.direct
        self.review_every = (rules.review_every or self.process.review_period(self.judge)) if reviewing else 0
        self.callback_every = (rules.callback_every or self.process.callback_every) if rules.callback else 0
        self.patience = math.inf
        if self.validated and self.review_every:
            self.patience = rules.patience or max(10, math.ceil(_PATIENCE / self.review_every))

    def result(self) -> Result:
        """Run until something says stop. An error on the way carries the run so far."""
        run = self.run
        try:
            result = self._completed()
        except Exception as error:
            with contextlib.suppress(Exception):  # the first error is the one to report
                error.result = self._so_far()  # type: ignore[attr-defined]
                error.add_note(f"The run's first {run.standing.step} steps are in this error's .result.")
                run.save()
            raise
        if result.stop == "interrupted":
            warnings.warn(f"interrupted after {result.steps} steps; returning the best so far", stacklevel=3)
        if broken := self.process.broken(run.standing.carry):
            what = f"{broken} of the {result.network.population} members" if result.network.population else "the run"
            warnings.warn(
                f"{what} diverged by step {result.steps}: the loss or weights blew up, so the best finite network "
                "is returned. A lower learning rate usually helps",
                RuntimeWarning,
                stacklevel=3,
            )
        return result

    def _completed(self) -> Result:
        try:
            stop = self._loop()
            self.run.save()
        except KeyboardInterrupt:
            stop = "interrupted"
        with contextlib.suppress(KeyboardInterrupt):
            self.run.save()
            # Ordinary Python may take long to judge, and Ctrl-C means now.
            if stop != "interrupted" or self.judge.objective.compiled:
                return self._final(stop)
        return self._so_far("interrupted")

    def _loop(self) -> str:
        run, rules, saved = self.run, self.rules, time.monotonic()
        pace = min(_FIRST_WORK // (self.process.work or _FIRST_WORK), _FIRST_STEPS)
        run.save()  # a path that can't be written fails now, not after the work
        self.process.compile_ahead(run.standing.carry)
        show = rules.progress if devices.leads(self.mesh) else False
        with bars.bar(show, self._last_step(), run.standing.step, self.process.unit) as bar:
            first = run.standing.step
            while True:
                if not run.standing.settled:
                    run.standing = self._settled(run.standing)
                step = run.standing.step
                called = step > first and self.callback_every and step % self.callback_every == 0
                enough = bool(called and rules.callback and asks_to_stop(rules.callback(self._so_far(measure=True))))
                pace, enough = devices.from_leader((np.int32(pace), np.bool_(enough)), self.mesh)
                if stop := self._stop(run.standing) or (enough and "callback"):
                    return stop
                if time.monotonic() - saved >= rules.checkpoint_every:
                    run.save()
                    saved = time.monotonic()

                marks = [step - step % every + every for every in (self.review_every, self.callback_every) if every]
                until = min(step + max(int(pace), self.process.fewest_steps), self._last_step(), *marks)
                began = time.perf_counter()
                run.record(
                    self.process.advance(run.standing.carry, step, until, self.target if self.direct else -math.inf)
                )
                taken = run.standing.step - step
                pace = min(int(BLOCK_SECONDS * taken / (time.perf_counter() - began)), 2**20)
                if bar is not None:
                    bar.total = self._last_step()
                    bar.set_postfix_str(f"best {np.mean(self._latest()):.6g}", refresh=False)
                    bar.update(taken)

    def _last_step(self) -> int:
        """Where the limits end the run, unless a restart changes the size of a step."""
        standing = self.run.standing
        left = (self.rules.evaluations - standing.evaluations) / self.process.size(standing.carry)
        return int(min(self.rules.steps, standing.step + max(left, 0)))

    def _stop(self, standing: Standing) -> str | None:
        reasons = {
            "target": bool(np.all(standing.proven <= self.target)),
            "halted": standing.halted,
            "patience": bool(np.all(standing.stale >= self.patience)),
            "limit": standing.step >= self._last_step(),
        }
        reason = next((reason for reason, holds in reasons.items() if holds), None)
        return self.process.halt_reason(standing.carry) if reason == "halted" else reason

    def _settled(self, standing: Standing) -> Standing:
        """Do what is due after a block: a review, and a restart."""
        step, regular = standing.step, self.review_every and standing.step % self.review_every == 0
        at_start = step == 0 and self.rules.target is not None
        if regular or at_start or standing.promising or (standing.halted and self.can_review and not self.direct):
            standing = self._reviewed(standing, counts=bool(regular))
        if standing.halted and (carry := self.process.restart(standing.carry, standing.restarts + 1)) is not None:
            standing = standing._replace(carry=carry, restarts=standing.restarts + 1, halted=False)
        return standing._replace(settled=True, promising=False)

    def _reviewed(self, standing: Standing, counts: bool) -> Standing:
        """Compare the leaders with the champion, always on the same draws, and confirm a target on fresh ones."""
        judge, step = self.judge, standing.step
        nets = self.process.leaders(standing.carry, final=False) if step else [self.process.baseline()]
        losses = judge.estimate(nets, "review", thorough=False).rank
        net, loss = chosen(nets, losses.argmin(0)), losses.min(0)
        if self.validated and step:
            self.run.history.rows[step - 1, -1] = judge.sign * loss.min()
        better, proven = loss <= standing.champion_loss, standing.proven
        if judge.objective.exact:
            proven = np.minimum(proven, loss)
        elif np.all(loss <= self.target):
            fresh = judge.estimate([net], f"confirm {step}")
            if np.all((bound := fresh.rank[0] + _MARGIN * fresh.error[0]) <= self.target):
                better, proven = np.ones_like(better), bound
        return standing._replace(
            champion=chosen([standing.champion, net], np.asarray(better, int)),
            champion_loss=np.where(better, loss, standing.champion_loss),
            stale=np.where(loss < standing.champion_loss, 0, standing.stale + counts),
            proven=proven,
        )

    def _latest(self) -> Any:
        standing = self.run.standing
        if self.validated:
            return self.judge.sign * standing.champion_loss
        return self.run.history.rows[standing.step - 1, 3] if standing.step else math.nan

    def _so_far(self, stop: str | None = None, *, measure: bool = False) -> Result:
        """The run as it stands. Where the steps' own losses are not the score, that is NaN unless it is measured."""
        standing, judge = self.run.standing, self.judge
        reviewed = self.validated or not standing.step
        net = standing.champion if reviewed else self.process.leaders(standing.carry, final=False)[0]
        score = self._latest()
        if not (self.validated or self.process.scores_directly):
            score = judge.sign * judge.estimate([net], "review", thorough=False).mean[0] if measure else math.nan
        return self.run.result(net, score, math.nan, judge.objective.maximize, stop)

    def _final(self, stop: str) -> Result:
        """Choose among the finalists on common draws, then score the winner on others."""
        standing, judge = self.run.standing, self.judge
        nets = [*(self.process.leaders(standing.carry, final=True) if standing.step else ()), standing.champion]
        nets = distinct([*nets, self.process.baseline()])
        found = judge.estimate(nets, f"choice {standing.step}")
        if np.isinf(found.rank).all():
            raise ValueError(
                f"no network got a valid score: {standing.failures:,} of {standing.evaluations:,} evaluations were "
                "NaN or infinite, and so is the start's. Check what the objective returns"
            )
        index = found.rank.argmin(0)
        net = chosen(nets, index)
        if not judge.objective.exact:
            again = nets if judge.objective.relative else [net]
            found, index = judge.estimate(again, f"score {standing.step}"), index * (len(again) > 1)
        mean, error, _ = Estimate(*(np.take_along_axis(values, np.asarray(index)[None], 0)[0] for values in found))
        return self.run.result(net, judge.sign * mean, error, judge.objective.maximize, stop)


def finished(improve: Callable[..., Result], *args: Any, **options: Any) -> Result:
    """``train`` or ``evolve``, except that Ctrl-C ends the caller too, not just that run."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "interrupted after")
        result = improve(*args, **options)
    if result.stop == "interrupted":
        raise KeyboardInterrupt
    return result


def asks_to_stop(answer: Any) -> bool:
    """Whether a callback asked to stop. Whatever else it happens to return, such as a count of bytes, does not."""
    return getattr(answer, "dtype", type(answer)) == np.dtype(bool) and bool(np.all(answer))
