"""Networks of threshold neurons, and the simple rule that teaches them."""

from jann.threshold.examples import letters, truth_table
from jann.threshold.lessons import learn_all
from jann.threshold.networks import create, nudge
from jann.threshold.patterns import pattern
from jann.threshold.rule import learn
from jann.threshold.signals import signals_of, to_binary, to_bipolar

__all__ = [
    "create",
    "learn",
    "learn_all",
    "letters",
    "nudge",
    "pattern",
    "signals_of",
    "to_binary",
    "to_bipolar",
    "truth_table",
]
