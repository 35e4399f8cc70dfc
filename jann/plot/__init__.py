"""Plots on matplotlib. Each still one draws on ``ax=``, or on a new figure, and returns the axes."""

from jann.plot.animation import swing_up
from jann.plot.curves import history
from jann.plot.diagram import network
from jann.plot.regions import boundary

__all__ = ["boundary", "history", "network", "swing_up"]
