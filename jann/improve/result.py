"""What a run gives back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jann.core.network import Network, html_table

COLUMNS = ("step", "evaluations", "seconds", "best", "mean", "spread", "validation")


class History:
    """A table with a row for each step, which grows without being copied at every step."""

    def __init__(self, rows: np.ndarray | None = None) -> None:
        self.rows = np.empty((0, len(COLUMNS))) if rows is None else np.array(rows)

    def write(self, step: int, rows: np.ndarray) -> None:
        """Put ``rows`` after the first ``step``."""
        end = step + len(rows)
        if end > len(self.rows):
            self.rows = np.concatenate([self.rows[:step], np.empty((2 * end - step, len(COLUMNS)))])
        self.rows[step:end] = rows

    def columns(self, steps: int) -> dict[str, np.ndarray]:
        """The first ``steps`` rows, by column."""
        table = self.rows[:steps].T
        table.flags.writeable = False  # the run goes on using these rows
        columns = dict(zip(COLUMNS, table, strict=True))
        return {name: column.astype(int) if name in COLUMNS[:2] else column for name, column in columns.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The outcome of ``train`` or ``evolve``.

    Attributes:
        network: The best network found; for ``train`` on a population, each member's.
        score: What ``evaluate`` gives it, on the validation objective if there is one. Under noise, the
            mean of draws that played no part in choosing it.
        standard_error: Of that mean; 0 without noise.
        maximize: Whether a higher score is better.
        history: Equal-length arrays with a row for each step: ``step``, ``evaluations``, ``seconds``, ``best``
            (so far, or under noise in that step), the population's ``mean`` and ``spread``, and ``validation``
            (NaN where it was not measured). For ``train``, ``best`` and ``mean`` are of the loss.
        stop: Why the run ended: ``"limit"``, ``"target"``, ``"patience"``, ``"callback"``, ``"diverged"``,
            ``"converged"`` or ``"interrupted"``. None while it goes on.
        steps: Generations or gradient steps.
        evaluations: Networks scored in those steps.
        failures: How many of those scores were NaN or infinite.
        seconds: The time the run has taken.
        strategy: The strategy that ``evolve`` used, with its settings.
        optimizer_state: The state of ``train``'s optimiser after its last step.
    """

    network: Network
    score: Any
    standard_error: Any
    maximize: bool
    history: dict[str, np.ndarray]
    stop: str | None
    steps: int
    evaluations: int
    failures: int
    seconds: float
    strategy: Any = None
    optimizer_state: Any = None

    def _facts(self) -> dict[str, str]:
        if np.ndim(self.score):
            score = f"{np.nanmin(self.score):.6g} to {np.nanmax(self.score):.6g}"
        else:
            score = f"{self.score:.6g}" + (f" ± {self.standard_error:.2g}" if self.standard_error > 0 else "")
        facts: dict[str, Any] = {"score": score, "stop": self.stop}
        facts |= {"steps": f"{self.steps:_}", "evaluations": f"{self.evaluations:_}"}
        facts |= {"failures": self.failures or None, "seconds": f"{self.seconds:.3g}", "strategy": self.strategy}
        return {name: str(value) for name, value in facts.items() if value is not None}

    def __repr__(self) -> str:
        return (
            f"Result({', '.join(f'{name}={value}' for name, value in self._facts().items())}, network={self.network})"
        )

    def _repr_html_(self) -> str:
        facts = self._facts()
        facts["score"] += f" ({'higher' if self.maximize else 'lower'} is better)"
        return html_table(repr(self.network), [list(facts), list(facts.values())])
