"""``CMAES`` beside pycma on COCO's 24 BBOB functions: ``python -m benchmarks.bbob 10``.

Both run in float64 from the same uniform starts in [-4, 4], with sigma 2 and the textbook population, which doubles
at each restart. For each function, the figure is the expected number of evaluations (all evaluations, over the
instances that succeed) to the hardest of the targets 100, 10, ..., 1e-8 that pycma reaches on more than half the
instances. If jann never reaches it, its evaluations so far stand in, which is a lower bound, marked ">".
"""

import argparse
import math
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import cma
import cocoex
import jax
import numpy as np

import jann

TARGETS = 10.0 ** np.arange(2, -9, -1)
SIGMA = 2.0


def ours(f: Callable[..., Any], start: np.ndarray, population: int, seed: int) -> Iterator[np.ndarray]:
    strategy = jann.strategies.CMAES(population, SIGMA)
    state = strategy.init(start, key=seed)
    while not state.stop:
        genomes, state = strategy.ask(state)
        yield (losses := f(np.asarray(genomes)))
        state = strategy.tell(state, losses)


def pycma(f: Callable[..., Any], start: np.ndarray, population: int, seed: int) -> Iterator[np.ndarray]:
    search = cma.CMAEvolutionStrategy(start, SIGMA, {"popsize": population, "seed": seed + 1, "verbose": -9})
    while not search.stop():
        members = search.ask()
        yield (losses := f(np.array(members)))
        search.tell(members, losses.tolist())


def evaluations(
    search: Callable[..., Iterator[np.ndarray]], function: int, size: int, instance: int, budget: int
) -> np.ndarray:
    """For each target, the evaluations spent on it and whether it was reached."""
    problem, generator = cocoex.BareProblem("bbob", function, size, instance), np.random.default_rng(instance)
    spent, reached, used, population = (
        np.zeros(len(TARGETS)),
        np.zeros(len(TARGETS), bool),
        0,
        4 + int(3 * math.log(size)),
    )
    while True:
        for losses in search(
            lambda xs: np.array([problem(x) for x in xs]),
            generator.uniform(-4, 4, size),
            population,
            int(generator.integers(2**30)),
        ):
            used += population
            spent[~reached] = used
            reached |= losses.min() - problem.best_value() <= TARGETS
            if reached[-1] or used >= budget:
                return np.stack([spent, reached])
        population *= 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dimensions", type=int)
    parser.add_argument("functions", type=int, nargs="*", default=range(1, 25))
    parser.add_argument("--instances", type=int, default=5)
    parser.add_argument("--budget", type=int, default=5000, help="evaluations per dimension")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    size, instances, ratios = options.dimensions, range(1, options.instances + 1), []
    print("| Function | Target | pycma | jann | Ratio |\n|--:|--:|--:|--:|--:|")
    for function in options.functions:
        theirs, own = (
            sum(evaluations(search, function, size, i, options.budget * size) for i in instances)
            for search in (pycma, ours)
        )
        target = max(np.flatnonzero(2 * theirs[1] > len(instances)), default=0)
        a, b = (spent / max(successes, 1) for spent, successes in (theirs[:, target], own[:, target]))
        ratios.append(b / a)
        print(
            f"| {function} | {TARGETS[target]:g} | {a:.0f} | {'' if own[1, target] else '>'}{b:.0f} | {b / a:.2f} |",
            flush=True,
        )
    print(f"\ngeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
