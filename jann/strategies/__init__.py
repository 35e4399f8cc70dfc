"""Search strategies on flat genomes, as pure functions of a state. Lower losses are better.

>>> import jax.numpy as jnp
>>> strategy = CMAES(population=16, sigma=0.5)
>>> state = strategy.init(jnp.ones(5), key=0)
>>> for _ in range(100):
...     genomes, state = strategy.ask(state)
...     state = strategy.tell(state, (genomes**2).sum(axis=1))
>>> bool((strategy.best(state) ** 2).sum() < 1e-6)
True
"""

from jann.strategies.ars import ARS
from jann.strategies.base import State, Strategy
from jann.strategies.cmaes import CMAES, SepCMAES
from jann.strategies.de import DE
from jann.strategies.ga import GA
from jann.strategies.low_rank_es import LowRankES
from jann.strategies.open_es import OpenES
from jann.strategies.pgpe import PGPE
from jann.strategies.snes import SNES

__all__ = ["ARS", "CMAES", "DE", "GA", "PGPE", "SNES", "LowRankES", "OpenES", "SepCMAES", "State", "Strategy"]
