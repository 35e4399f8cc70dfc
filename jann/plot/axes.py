"""Reaching matplotlib, which is optional."""

from types import ModuleType
from typing import Any

from jann.core import checks


def matplotlib(module: str) -> ModuleType:
    """One of matplotlib's modules."""
    return checks.extra(f"matplotlib.{module}", "plot")


def axes_or_new(ax: Any, size: tuple[float, float]) -> Any:
    """The user's axes, or those of a new figure of ``size`` inches."""
    if ax is None:
        return matplotlib("pyplot").subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, matplotlib("axes").Axes):
        raise TypeError(f"ax must be one matplotlib Axes, got {type(ax).__name__}")
    return ax
