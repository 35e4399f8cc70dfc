"""Ways to score outputs against targets, for :class:`jann.Supervised`."""

from jann.metrics.classes import cost
from jann.metrics.custom import Metric

__all__ = ["Metric", "cost"]
