"""Small neural networks on JAX that are both differentiable and evolvable."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from jann import envs, metrics, strategies, threshold
from jann.core.creation import create, perceptron
from jann.core.forward import runner, trace
from jann.core.genome import member, reader, stack, writer
from jann.core.network import Layer, Network
from jann.core.surgery import grow, prune
from jann.core.variation import crossover, mutate
from jann.files import load, save
from jann.improve.evolution import Evolution
from jann.improve.evolve import evolve
from jann.improve.refine import Refine
from jann.improve.result import Result
from jann.improve.train import train
from jann.metrics import Metric
from jann.objectives.control import Control, rollout
from jann.objectives.evaluate import evaluate
from jann.objectives.functions import Fitness, Loss
from jann.objectives.supervised import Supervised
from jann.objectives.tournament import Tournament
from jann.threshold import nudge
from jann.widget import playground

if TYPE_CHECKING:
    from jann import export, plot
    from jann import sklearn as sklearn

__version__ = "0.2.7"
__all__ = [
    "Control",
    "Evolution",
    "Fitness",
    "Layer",
    "Loss",
    "Metric",
    "Network",
    "Refine",
    "Result",
    "Supervised",
    "Tournament",
    "create",
    "crossover",
    "envs",
    "evaluate",
    "evolve",
    "export",
    "grow",
    "load",
    "member",
    "metrics",
    "mutate",
    "nudge",
    "perceptron",
    "playground",
    "plot",
    "prune",
    "reader",
    "rollout",
    "runner",
    "save",
    "stack",
    "strategies",
    "threshold",
    "trace",
    "train",
    "writer",
]


def __getattr__(name: str) -> ModuleType:
    """Import the parts that need an extra when they are first used."""
    if name in ("export", "plot", "sklearn"):
        return importlib.import_module(f"jann.{name}")
    raise AttributeError(f"module 'jann' has no attribute {name!r}")
