"""Every public function, first call and warm, small and large: ``python -m benchmarks.interfaces``.

Then the growth of time when the rows, the members or the generations are ten times as many.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import jann
from benchmarks.timing import timed


def calls(sizes: tuple[int, ...], members: int, rows: int, folder: Path) -> dict[str, Callable[[], Any]]:
    net, pop = jann.create(*sizes, key=0, dtype=np.float32), jann.create(*sizes, population=members + 2, key=0)
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(rows, sizes[0])).astype(np.float32), np.arange(rows) % sizes[-1]
    data, genomes = jann.Supervised(x, y, 64), np.asarray(jann.reader(pop))[:members]
    control = jann.Control(jann.envs.SwingUp())
    policy, run = control.create(*sizes[1:-1], key=0), jann.Evolution(net, maximize=True, population=members, key=0)
    pop = jann.member(pop, slice(members))
    return {
        "create": lambda: jann.create(*sizes, key=1),
        "create, a population": lambda: jann.create(*sizes, population=members, key=1),
        "runner": lambda: jann.runner(net, x),
        "trace": lambda: jann.trace(net, x),
        "reader": lambda: jann.reader(pop),
        "writer": lambda: jann.writer(net, genomes),
        "mutate": lambda: jann.mutate(genomes, key=0),
        "crossover": lambda: jann.crossover(genomes, genomes, key=0),
        "member": lambda: jann.member(pop, 3),
        "stack": lambda: jann.stack([net] * members),
        "grow": lambda: jann.grow(net, 1, 4, key=0),
        "prune": lambda: jann.prune(net, 1, 2, x=x),
        "Supervised": lambda: jann.Supervised(x, y, standardize=True).x,
        "evaluate": lambda: jann.evaluate(pop, data),
        "train, 100 steps": lambda: jann.train(net, data, steps=100, key=0).network,
        "evolve, 20 generations": lambda: jann.evolve(net, data, generations=20, key=0).network,
        "Evolution, ask and tell": lambda: run.tell(generator.random(run.ask().population)),
        "rollout": lambda: jann.rollout(policy, control, key=0),
        "save": lambda: jann.save(net, folder / "net.safetensors"),
        "load": lambda: jann.load(folder / "net.safetensors"),
        "export.onnx": lambda: jann.export.onnx(net, folder / "net.onnx"),
        "export.c": lambda: jann.export.c(net, folder / "net.h"),
    }


def evolution(rows: int, members: int, generations: int) -> Callable[[], Any]:
    objective = jann.Supervised(np.random.default_rng(0).normal(size=(rows, 24)), np.arange(rows) % 4)
    net, strategy = objective.create(24, key=0), jann.strategies.OpenES(members)
    return lambda: jann.evolve(net, objective, strategy, generations=generations, key=0).network


def main() -> None:
    print("| Call | Small: first | warm | Large: first | warm |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        small, large = calls((4, 5, 3), 64, 150, Path(folder)), calls((784, 128, 10), 128, 2000, Path(folder))
        for name in small:
            cells = (
                f"{seconds * 1e3:.3g}" if seconds < 1 else f"{seconds * 1e3:.0f}"
                for group in (small, large)
                for seconds in timed(group[name])[0]
            )
            print(f"| {name} |", " | ".join(cells), "|", flush=True)
    print()
    for command in (["-c", "import jax, optax"], ["-c", "import jann"], ["-m", "jann", "demo"]):
        seconds = timed(
            lambda command=command: (
                subprocess.run([sys.executable, *command], capture_output=True, check=True).returncode
            )
        )[0][1]
        print(f"python {' '.join(command)}: {seconds:.2f} s")
    base = {"rows": 500, "members": 128, "generations": 10}
    for name, value in base.items():
        (_, once), (_, tenfold) = timed(evolution(**base), evolution(**(base | {name: 10 * value})))
        print(f"ten times the {name}: {tenfold / once:.1f} times the time")


if __name__ == "__main__":
    main()
