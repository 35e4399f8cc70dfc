"""A run's state: starting or resuming it, recording steps, and saving it."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jann.compute import devices
from jann.compute.launcher import Launcher
from jann.core import genome, randomness
from jann.core.network import Network
from jann.core.randomness import Key, Seed
from jann.improve.checkpoint import Checkpoint, behaviour
from jann.improve.judge import finite
from jann.improve.process import Block, Process, stored_arrays, with_arrays
from jann.improve.result import History, Result
from jann.objectives.base import Objective, digest
from jann.objectives.scoring import score

_COUNTERS = ("step", "evaluations", "failures", "restarts", "promising", "halted", "settled")
_RECORDS = ("champion_loss", "stale", "proven")


class Standing(NamedTuple):
    """Where a run is. It is only ever replaced whole, so that an interruption finds it consistent."""

    carry: Any
    champion: Network  # the best at any review
    champion_loss: Any
    stale: Any  # reviews since it was beaten
    proven: Any  # the lowest loss that is known to be no luck
    step: int = 0
    evaluations: int = 0
    failures: int = 0
    restarts: int = 0
    promising: bool = False
    halted: bool = False
    settled: bool = False  # whether what was due after the last block has been done


class Run:
    """A process with its standing, history and checkpoint.

    Args:
        make: Builds the process from the start, a seed and a launcher.
        net: The start. A checkpoint's own takes its place.
        key: The user's key. With None, a checkpoint's seed and start are taken without comparing.
        launcher: Runs the programs, on the run's devices.
        path: Of the checkpoint, or None.
        validation: The validation objective, for the checkpoint to compare.
    """

    def __init__(
        self,
        make: Callable[[Network, Seed, Launcher], Process],
        net: Network,
        key: Key,
        launcher: Launcher,
        path: Any,
        validation: Objective | None = None,
    ) -> None:
        if randomness.under_trace():
            raise ValueError("a run is driven from Python and can't be traced: call it outside jit, vmap and grad")
        if not finite(net).all():
            raise ValueError("the network to start from holds NaN or infinite weights")
        self._began, mesh = time.perf_counter(), launcher.mesh
        self.seed, net = devices.from_leader((randomness.seed_of(key, "run"), net), mesh)
        self._file = file = None if path is None else Checkpoint(path, mesh)
        self._identity: dict[str, Any] = {"network": repr(net)} if file else {}
        header = file and file.header
        if file and header:
            file.require(self._identity)
            if key is not None and not np.array_equal(self.seed, file.group("seed")[0]):
                raise file.refusal("it has another key")
            if key is not None and digest(net) != digest(file.group("start")):
                raise file.refusal("it started from other weights (create the network with a key, too)")
            self.seed, net = file.group("seed")[0], with_arrays(net, file.group("start"))
        self._start = jax.tree.map(lambda leaf: leaf if isinstance(leaf, jax.Array) else jax.device_put(leaf), net)
        self.process = process = make(self._start, self.seed, launcher)
        if file:
            self._identity |= process.describe() | _described("objective", process.objective, process.baseline())
            self._identity |= _described("validation", validation, process.baseline())
        if file and header:
            file.require(self._identity)

        start = process.baseline()
        unknown = np.full((start.population,) if start.population else (), np.inf)
        carry = process.begin(header["restarts"] if header else 0)
        self.standing, self.history = Standing(carry, start, unknown, np.zeros_like(unknown), unknown), History()
        self._saved: Standing | None = None
        if file and header:
            try:
                carry, champion = with_arrays(carry, file.group("carry")), with_arrays(start, file.group("champion"))
            except ValueError as error:
                raise file.refusal(str(error)) from None
            fields = {name: header[name] for name in _COUNTERS}
            fields.update(zip(_RECORDS, file.group("records"), strict=True))
            self.standing = self._saved = Standing(carry, champion, **fields)
            self.history, self._began = History(file.group("history")[0]), self._began - header["seconds"]

    def seconds(self) -> float:
        """The time that the run has taken, in this process and before."""
        return time.perf_counter() - self._began

    def record(self, block: Block) -> None:
        """Move on by a block."""
        old, taken = self.standing, len(block.rows)
        size, count, sign = self.process.size(old.carry), np.arange(1, taken + 1), self.process.sign
        before = self.history.rows[old.step - 1, 2] if old.step else 0.0
        seconds = before + (self.seconds() - before) * count / taken
        best, mean, spread, failures = np.where(np.isfinite(block.rows), block.rows, np.nan).astype(float).T
        columns = [
            old.step + count,
            old.evaluations + size * count,
            seconds,
            sign * best,
            sign * mean,
            spread,
            count * np.nan,
        ]
        self.history.write(old.step, np.stack(columns, 1))
        self.standing = old._replace(
            carry=block.carry,
            step=old.step + taken,
            evaluations=old.evaluations + size * taken,
            failures=old.failures + int(failures.sum()),
            promising=block.promising,
            halted=block.halted,
            settled=False,
        )

    def save(self) -> None:
        """Write the checkpoint, if there is one and anything is new."""
        standing = self.standing
        if self._file is None or standing is self._saved:
            return
        groups = {
            "seed": [self.seed],
            "start": stored_arrays(self._start),
            "carry": stored_arrays(standing.carry),
            "champion": stored_arrays(standing.champion),
            "records": [np.asarray(getattr(standing, name)) for name in _RECORDS],
            "history": [self.history.rows[: standing.step]],
        }
        counters = {name: getattr(standing, name) for name in _COUNTERS}
        self._file.write(groups, {"run": self._identity, "seconds": self.seconds(), **counters})
        self._saved = standing

    def result(self, net: Network, score: Any, error: Any, maximize: bool, stop: str | None) -> Result:
        """A result with this run's history and counters."""
        now, strategy = self.standing, self.process.strategy()
        score, error = (float(value) if np.ndim(value) == 0 else value for value in (score, error))
        history = self.history.columns(now.step)
        return Result(
            net,
            score,
            error,
            maximize,
            history,
            stop,
            now.step,
            now.evaluations,
            now.failures,
            self.seconds(),
            strategy,
            self.process.optimizer_state(now.carry),
        )


def _described(name: str, objective: Objective | None, net: Network) -> dict[str, Any]:
    """An objective's settings and, where it repeats, its score for the start, which shows what its code does."""
    if objective is None:
        return {f"{name}'s kind": None}
    facts = {f"{name}'s {fact}": value for fact, value in objective.describe().items()}
    if objective.scorable and (objective.compiled or objective.exact) and not objective.batched:
        net = genome.member(net, 0) if net.population else net
        # Random draws differ between releases of JAX, so a score that depends on them is compared only within one.
        label = name if objective.exact else f"{name} (under JAX {jax.__version__})"
        facts[label] = behaviour(score(net, objective, np.zeros(2, np.uint32), Launcher()))
    return facts
