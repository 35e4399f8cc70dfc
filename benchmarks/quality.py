"""Progress per evaluation beside evosax, at the same settings: ``python -m benchmarks.quality``.

Each cell is the mean and standard error, over seeds, of log10 of (1e-9 + the best loss) after 200 generations of 64.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from evosax import algorithms
from sklearn.datasets import load_iris

import jann
from benchmarks.speed.evolution_peers import compiled_loop
from jann import strategies

MEMBERS, GENERATIONS, SEEDS, SIGMA = 64, 200, 16, 0.1
NET = jann.create(4, 5, 3, key=0)
_X, _Y = load_iris(return_X_y=True)


def iris(genome: jax.Array) -> jax.Array:
    logits = jann.runner(jann.writer(NET, genome), (_X - _X.mean(0)) / _X.std(0), logits=True)
    return optax.softmax_cross_entropy_with_integer_labels(logits, _Y).mean()


PROBLEMS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "ellipsoid": lambda v: (np.logspace(0, 3, NET.genes) * (v - 0.5) ** 2).sum(),
    "Rosenbrock": lambda v: (100 * (v[1:] - v[:-1] ** 2) ** 2 + (1 - v[:-1]) ** 2).sum(),
    "Iris": iris,
}


def pairs() -> dict[str, tuple[Any, Any, dict[str, Any]]]:
    """jann's strategy, evosax's, and the settings that evosax keeps in its params."""
    adam, fixed, like = optax.adam(0.02), optax.constant_schedule(SIGMA), jnp.zeros(NET.genes)
    first = {"std_init": SIGMA}
    return {
        "OpenES": (
            strategies.OpenES(MEMBERS, SIGMA, adam),
            algorithms.Open_ES(MEMBERS, like, optimizer=adam, std_schedule=fixed),
            {},
        ),
        "PGPE": (strategies.PGPE(MEMBERS, SIGMA, adam), algorithms.PGPE(MEMBERS, like, optimizer=adam), first),
        "ARS": (
            strategies.ARS(MEMBERS, SIGMA, adam),
            algorithms.ARS(MEMBERS, like, optimizer=adam, std_schedule=fixed),
            {},
        ),
        "SNES": (strategies.SNES(MEMBERS, SIGMA), algorithms.SNES(MEMBERS, like), first),
        "SepCMAES": (strategies.SepCMAES(MEMBERS, SIGMA), algorithms.Sep_CMA_ES(MEMBERS, like), first),
        "GA": (
            strategies.GA(MEMBERS, SIGMA, rate=1),
            algorithms.SimpleGA(MEMBERS, like, std_schedule=fixed),
            {"crossover_rate": 0.5},
        ),
        "DE": (
            strategies.DE(MEMBERS, SIGMA, weight=0.8, base="best"),
            algorithms.DifferentialEvolution(MEMBERS, like),
            {},
        ),
    }


def ours(strategy: Any, loss: Callable[..., jax.Array], start: jax.Array, key: jax.Array) -> jax.Array:
    def generation(_: int, state: Any) -> Any:
        genomes, state = strategy.ask(state)
        return strategy.tell(state, jax.vmap(loss)(genomes))

    return jax.lax.fori_loop(0, GENERATIONS, generation, strategy.init(start, key=key)).best_loss


def theirs(
    algorithm: Any, settings: dict[str, Any], loss: Callable[..., jax.Array], start: jax.Array, key: jax.Array
) -> jax.Array:
    params, generations = algorithm.default_params.replace(**settings), GENERATIONS
    if isinstance(algorithm, algorithms.SimpleGA | algorithms.DifferentialEvolution):
        members = start + SIGMA * jax.random.normal(jax.random.fold_in(key, 1), (MEMBERS, len(start)))
        state, generations = algorithm.init(key, members, jax.vmap(loss)(members), params), generations - 1
    else:
        state = algorithm.init(key, start, params)
    return compiled_loop(algorithm, params, lambda members, key: jax.vmap(loss)(members), generations)(
        state, key
    ).best_fitness


def summary(run: Callable[..., jax.Array], *arguments: Any) -> str:
    starts, keys = (
        jann.reader(jann.create(4, 5, 3, population=SEEDS, key=0)),
        jax.random.split(jax.random.key(0), SEEDS),
    )
    logs = np.log10(1e-9 + jax.jit(lambda: jax.lax.map(lambda pair: run(*arguments, *pair), (starts, keys)))())
    return f"{logs.mean():.2f} ± {logs.std(ddof=1) / SEEDS**0.5:.2f}"


def main() -> None:
    print(
        "| Strategy |",
        " | ".join(f"{name}: jann | evosax" for name in PROBLEMS),
        "|\n|---|" + "--:|" * 2 * len(PROBLEMS),
    )
    for name, (strategy, algorithm, settings) in pairs().items():
        cells = [
            cell
            for loss in PROBLEMS.values()
            for cell in (summary(ours, strategy, loss), summary(theirs, algorithm, settings, loss))
        ]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
