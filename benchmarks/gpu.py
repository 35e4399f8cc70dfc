"""The tests and the population benchmarks on an accelerator: ``python -m benchmarks.gpu``.

Install with ``pip install -e ".[cuda,test]"``. It prints the card, then ``evaluate`` beside ``jit(vmap(loss))`` and
a generation of ``OpenES`` and ``LowRankES`` beside evosax's ``Open_ES``.
"""

import argparse
import subprocess
import sys
from typing import Any

import jax
import numpy as np
import optax
from evosax.algorithms import Open_ES

import jann
from benchmarks.speed import networks, plain
from benchmarks.speed.evolution_peers import compiled_loop
from benchmarks.timing import timed

SHAPES = (4, 5, 3), (64, 32, 10), (784, 64, 10)
ROWS, GENERATIONS = 128, 20


def generations(sizes: tuple[int, ...], members: int) -> list[Any]:
    """The work of evosax, and of jann with full and with low-rank noise."""
    net, generator, adam = jann.create(*sizes, key=0), np.random.default_rng(0), optax.adam(5e-3)
    x, y = jax.device_put((generator.normal(size=(ROWS, sizes[0])), generator.integers(sizes[-1], size=ROWS)))
    layers, objective = plain.parameters(net), jann.Supervised(x, y)
    peer = Open_ES(members, layers, optimizer=adam, std_schedule=optax.constant_schedule(0.02))
    losses = jax.vmap(lambda member, key, x, y: plain.loss(member, x, y), (0, None, None, None))
    state, run = (
        peer.init(jax.random.key(0), layers, peer.default_params),
        compiled_loop(peer, peer.default_params, losses, GENERATIONS),
    )

    def ours(kind: Any) -> Any:
        return lambda: jann.evolve(net, objective, kind(members, 0.02, adam), generations=GENERATIONS, key=0).network

    return [lambda: run(state, jax.random.key(0), x, y), ours(jann.strategies.OpenES), ours(jann.strategies.LowRankES)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--populations", type=int, nargs="+", default=[256, 4096, 65_536])
    parser.add_argument("--no-tests", action="store_true")
    options = parser.parse_args()
    if not options.no_tests:  # first, before this process takes the card's memory
        subprocess.run([sys.executable, "-m", "pytest", "-q"], check=False)
    print(f"{jax.devices()[0].device_kind}, JAX {jax.__version__}\n")
    print("| Sizes | Members | `evaluate` against `vmap` | `OpenES` against evosax | `LowRankES` against evosax |")
    print("|---|--:|--:|--:|--:|")
    for sizes in SHAPES:
        for members in options.populations:
            try:
                (_, ours), (_, vmapped) = timed(
                    networks.evaluate(sizes, members, ROWS), networks.vmapped(sizes, members, ROWS)
                )
                (_, peer), (_, full), (_, low_rank) = timed(*generations(sizes, members))
                cells = " | ".join(f"{ratio:.2f}x" for ratio in (vmapped / ours, peer / full, peer / low_rank))
            except (jax.errors.JaxRuntimeError, ValueError) as error:
                cells = f"{str(error).splitlines()[0][:80]} | |"
            print(f"| {'-'.join(map(str, sizes))} | {members} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
