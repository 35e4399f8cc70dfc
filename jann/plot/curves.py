"""The course of a run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jann.core import checks
from jann.improve.result import Result
from jann.plot.axes import axes_or_new

_MOST_POINTS = 1000


def history(result: Any, *, ax: Any = None, x: str = "step", label: str | None = None, log: bool = False) -> Any:
    """Draw a run's best score, the population's mean with one standard deviation about it, and the validation.

    Args:
        result: What ``train`` or ``evolve`` returned, or its ``history``.
        ax: The axes to draw on. Each run that is drawn on the same axes gets its own colour.
        x: ``"step"``, ``"evaluations"`` or ``"seconds"``.
        label: The run's name in the legend, in place of an entry for each line.
        log: Use a logarithmic score axis.
    """
    table = getattr(result, "history", result)
    if not isinstance(table, Mapping):
        raise TypeError(f"result must be what jann.train or jann.evolve returns, got {type(result).__name__}")
    along = np.asarray(table[checks.choice("x", x, ("step", "evaluations", "seconds"))], float)
    best, mean, spread, validation = (np.asarray(table[n], float) for n in ("best", "mean", "spread", "validation"))
    ax = axes_or_new(ax, (6.4, 3.6))

    (line,) = ax.plot(along, best, label=label or "best", marker="o" if len(along) == 1 else None, zorder=3)
    colour = line.get_color()
    if (spread > 0).any():
        # The band ends at the best score, because no member lies beyond it.
        low = np.where(best < mean, np.fmax(mean - spread, best), mean - spread)
        high = np.where(best > mean, np.fmin(mean + spread, best), mean + spread)
        # Unlike a line, a filled shape is not simplified when drawn: keep the outline of each stretch of steps.
        starts = np.arange(0, len(along), -(-len(along) // _MOST_POINTS))
        low, high = np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)
        ax.fill_between(along[starts], low, high, color=colour, alpha=0.15, lw=0, label=None if label else "spread")
        ax.plot(along, mean, color=colour, alpha=0.6, lw=0.8, label=None if label else "mean")
    if (measured := np.isfinite(validation)).any():
        style = {"color": colour if label else "C1", "marker": "o" if measured.sum() <= 50 else None, "ms": 3}
        ax.plot(along[measured], validation[measured], ls="--", label=None if label else "validation", **style)

    # A validation objective has a direction of its own.
    ax.set(xlabel=x, ylabel="score" if measured.any() else f"score{_direction(result)}")
    if log:
        ax.set_yscale("log")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _direction(result: Any) -> str:
    """Which way the curves improve, if that is known. ``train`` draws its loss, also under a metric to raise."""
    if not isinstance(result, Result) or (result.maximize and result.optimizer_state is not None):
        return ""
    return " (higher is better)" if result.maximize else " (lower is better)"
