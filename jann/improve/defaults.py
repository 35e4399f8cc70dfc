"""The strategy that ``evolve`` uses when it is given none."""

from jann.core.network import Network
from jann.objectives.base import Objective
from jann.strategies import CMAES, GA, LowRankES, Strategy


def default_strategy(net: Network, objective: Objective, genes: int, population: int | None) -> Strategy:
    """Choose."""
    if net.population and net.population > 1:
        return GA(population or net.population)
    if genes <= 500:
        return CMAES(population or 64, 0.3)
    return LowRankES(population or 256, 0.02)
