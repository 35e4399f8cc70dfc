"""Improving a network by evolution."""

import math
from collections.abc import Callable
from typing import Any

from jann.compute.devices import Devices, mesh_of
from jann.compute.launcher import Launcher
from jann.core import checks
from jann.core.genome import flat, template
from jann.core.network import Network, require_network
from jann.core.randomness import Key
from jann.improve.defaults import default_strategy
from jann.improve.descent import default_optimizer
from jann.improve.driver import Driver, Rules
from jann.improve.frozen import held_values
from jann.improve.judge import prepare_judging
from jann.improve.refine import Refine
from jann.improve.result import Result
from jann.improve.run import Run
from jann.improve.search import Search
from jann.objectives.base import Objective, fitted
from jann.strategies.base import Strategy
from jann.strategies.cmaes import CMAES
from jann.strategies.foreign import as_strategy

GENERATIONS = 1000


def strategy_for(
    net: Network,
    objective: Objective,
    held: Network | None,
    strategy: Any,
    population: int | None,
    refined: bool = False,
) -> Strategy:
    """The user's strategy, or the default one."""
    if strategy is None:
        genes = net.genes - (0 if held is None else int(flat(held).sum()))
        chosen = default_strategy(net, objective, genes, population, refined)
        # A game or a shared simulation may have room for exactly the members that were asked for.
        fixed = population is not None and (objective.batched or not objective.scorable) and isinstance(chosen, CMAES)
        return chosen.replace(max_population=chosen.population) if fixed else chosen
    if population is not None:
        raise ValueError("population= is for the default strategy: give it to your strategy instead")
    return as_strategy(strategy)


def evolve(
    net: Network,
    objective: Objective,
    strategy: Any = None,
    *,
    generations: int | None = None,
    evaluations: int | None = None,
    population: int | None = None,
    refine: int | Refine | None = None,
    key: Key = None,
    target: float | None = None,
    validation: Objective | None = None,
    validate_every: int | None = None,
    patience: float | None = None,
    frozen: Any = None,
    callback: Callable[[Result], Any] | None = None,
    callback_every: int | None = None,
    progress: bool | None = None,
    checkpoint: Any = None,
    checkpoint_every: float = 5.0,
    devices: Devices = None,
) -> Result:
    """Search for a better network, with no need for gradients.

    Args:
        net: The network to start from, or a population whose members to start from. It is not changed.
        objective: What to improve.
        strategy: One of ``jann.strategies``, or your own. By default chosen from the network and the objective.
        generations: The most generations to run; 1,000 if neither limit is given.
        evaluations: The most members to score.
        population: The default strategy's population.
        refine: Gradient steps for each member in each generation: a number, or a :class:`jann.Refine`.

    The other arguments are those of :func:`jann.train`; ``callback`` is by default called every generation.
    """
    size = getattr(strategy, "population", population) or require_network("net", net).population or 2
    net, objective, validation = fitted(require_network("net", net), objective, validation, size)
    if generations is None and evaluations is None:
        generations = GENERATIONS
    limits = (
        math.inf if n is None else checks.count(name, n, 0)
        for name, n in (("generations", generations), ("evaluations", evaluations))
    )
    rules = Rules(
        next(limits),
        next(limits),
        target,
        patience,
        validate_every,
        callback,
        callback_every,
        progress,
        checkpoint_every,
    ).checked()
    held = held_values(template(net), frozen)
    strategy = strategy_for(net, objective, held, strategy, population, refine is not None)
    steps = None if refine is None else refine if isinstance(refine, Refine) else Refine(checks.count("refine", refine))
    if steps is not None:
        if not objective.compiled or objective.relative:
            raise ValueError("refine needs gradients, and a Tournament or an objective outside JAX has none")
        objective.check_gradient(template(net))
        steps = steps.replace(optimizer=steps.optimizer or default_optimizer(net, bool(objective.noisy)))
    launcher = Launcher(mesh_of(devices))
    prepare_judging(net, validation or objective, launcher)
    run = Run(
        lambda start, *rest: Search(start, objective, strategy, steps, held, *rest),
        net,
        key,
        launcher,
        checkpoint,
        validation,
    )
    if evaluations is not None and 0 < evaluations < (size := run.process.size()):
        raise ValueError(f"evaluations={evaluations} is less than one generation of {size}: lower the population")
    return Driver(run, validation, rules).result()
