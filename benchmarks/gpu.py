"""The tests and the population benchmarks on an accelerator: ``python -m benchmarks.gpu``.

Install with ``pip install -e ".[cuda,test]"``. It prints the card, then ``evaluate`` beside ``jit(vmap(...))`` and
generations of ``OpenES`` and ``LowRankES`` beside evosax's ``Open_ES``.
"""

import argparse
import os
import subprocess
import sys
from functools import partial
from typing import Any

import jax
import optax
from evosax.algorithms import Open_ES

import jann
from benchmarks.speed import control, networks, plain
from benchmarks.speed.evolution_peers import compiled_loop
from benchmarks.speed.plain import Work
from benchmarks.timing import timed

SHAPES = (4, 5, 3), (64, 32, 10), (784, 64, 10)
POLICIES = ((16,), 4), ((64, 64), 16)  # hidden sizes and episodes
ROWS, GENERATIONS = 128, 200


def evaluations(sizes: tuple[int, ...], members: int) -> list[Work]:
    """jann, ``vmap`` with JAX's default precision, which is TF32, and ``vmap`` in float32."""
    pop, x, y = networks.problem(sizes, members, ROWS)
    objective, layers = jann.Supervised(x, y), plain.parameters(pop)

    def peer(precision: str) -> Work:
        losses = jax.jit(jax.default_matmul_precision(precision)(jax.vmap(plain.loss, (0, None, None))))
        return lambda: losses(layers, x, y)

    return [lambda: jann.evaluate(pop, objective), peer("default"), peer("highest")]


def generations(sizes: tuple[int, ...], members: int) -> list[Work]:
    """jann with full and with low-rank noise, and evosax. Each is a whole run."""
    (net, x, y), adam = networks.problem(sizes, None, ROWS), optax.adam(5e-3)
    layers, objective, key = plain.parameters(net), jann.Supervised(x, y), jax.random.key(0)
    peer = Open_ES(members, layers, optimizer=adam, std_schedule=optax.constant_schedule(0.02))
    losses = jax.vmap(lambda member, key, x, y: plain.loss(member, x, y), (0, None, None, None))
    state, run = (
        peer.init(key, layers, peer.default_params),
        compiled_loop(peer, peer.default_params, losses, GENERATIONS),
    )

    def ours(kind: Any) -> Work:
        return lambda: jann.evolve(net, objective, kind(members, 0.02, adam), generations=GENERATIONS, key=0).score

    return [ours(jann.strategies.OpenES), ours(jann.strategies.LowRankES), lambda: run(state, key, x, y)]


def rollouts(hidden: tuple[int, ...], episodes: int, members: int) -> list[Work]:
    """jann, and ``vmap`` of a ``scan``, with weights so small that nearly all episodes run to their end."""
    objective, key = jann.Control(jann.envs.SwingUp(), episodes), jax.random.key(0)
    pop = objective.create(*hidden, population=members, key=0, init="original")
    returns = jax.jit(jax.vmap(lambda layers, key: control.mean_return(layers, key, episodes), (0, None)))
    layers = plain.parameters(pop)
    return [lambda: jann.evaluate(pop, objective, key=0), lambda: returns(layers, key)]


def table(columns: list[str], rows: list[tuple[str, int, Any]], repeats: int = 1) -> None:
    """Print each contender's milliseconds, with the seconds of its first call."""
    print(f"\n| Sizes | Members | {' | '.join(columns)} |\n|---|--:|{'--:|' * len(columns)}")
    for name, members, contenders in rows:
        try:
            cells = [f"{warm / repeats * 1e3:.3g} ({first:.1f})" for first, warm in timed(*contenders(), rounds=1)]
        except (jax.errors.JaxRuntimeError, ValueError) as error:  # too large for the card, or for jann.create
            cells = [str(error).splitlines()[0][:80]]
        print(f"| {name} | {members:,} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["tests", "evaluate", "evolve", "control"], help="by default all")
    parser.add_argument("--populations", type=int, nargs="+", default=[256, 4096, 65_536])
    options = parser.parse_args()
    if "tests" in options.parts:  # first, before this process takes the card's memory
        shared = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        subprocess.run([sys.executable, "-m", "pytest", "-q", "-n", "auto"], env=shared, check=False)
    print(f"{jax.devices()[0].device_kind}, JAX {jax.__version__}. Milliseconds, and seconds of the first call.")

    def rows(work: Any, shapes: Any, name: Any) -> list[tuple[str, int, Any]]:
        return [
            ("-".join(map(str, name(*shape))), members, partial(work, *shape, members))
            for shape in shapes
            for members in options.populations
        ]

    shapes = [(sizes,) for sizes in SHAPES]
    if "evaluate" in options.parts:
        table(["`evaluate`", "`vmap`, TF32", "`vmap`, float32"], rows(evaluations, shapes, tuple))
    if "evolve" in options.parts:
        table(["`OpenES`", "`LowRankES`", "evosax"], rows(generations, shapes, tuple), GENERATIONS)
    if "control" in options.parts:
        table(["`evaluate`", "`vmap` of a `scan`"], rows(rollouts, POLICIES, lambda hidden, _: (5, *hidden, 1)))


if __name__ == "__main__":
    main()
