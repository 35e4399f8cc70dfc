"""``evolve``'s default strategy beside fixed choices: ``python -m benchmarks.defaults [task ...]``.

Each cell is the median score over seeds after 32,000 evaluations. ``u`` is 1 over the root of the widest
layer's inputs, which count as at least 16.
"""

import argparse
import math
import statistics
from collections.abc import Callable
from typing import Any

import jann
from benchmarks.tasks import HELD_OUT, TUNING
from jann.strategies import CMAES, GA, SNES, LowRankES

CANDIDATES: dict[str, Callable[[float], Any]] = {
    "default": lambda u: None,
    "CMAES(32, 1.2u)": lambda u: CMAES(32, 1.2 * u),
    "SNES(64, 0.8u)": lambda u: SNES(64, 0.8 * u),
    "LowRankES(128, 0.7u)": lambda u: LowRankES(128, 0.7 * u),
    "GA(128, 0.4u)": lambda u: GA(128, 0.4 * u),
}
_SLOW_COVARIANCE = 1500  # genes


def main() -> None:
    tasks = TUNING | HELD_OUT
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(tasks), help=", ".join(tasks))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    print("| Task | Genes | Better |", " | ".join(CANDIDATES), "|\n|---|--:|---|" + "--:|" * len(CANDIDATES))
    for name in options.tasks:
        objective, hidden = tasks[name]()
        nets = [objective.create(*hidden, key=seed) for seed in range(options.seeds)]
        cells = [
            name + " (held out)" * (name in HELD_OUT),
            f"{nets[0].genes:,}",
            "higher" if objective.maximize else "lower",
        ]
        for candidate in CANDIDATES.values():
            strategy = candidate(1 / math.sqrt(max(*nets[0].sizes[:-1], 16)))
            if isinstance(strategy, CMAES) and nets[0].genes > _SLOW_COVARIANCE:
                cells.append("")
                continue
            scores = [
                jann.evolve(net, objective, strategy, evaluations=32_000, key=seed).score
                for seed, net in enumerate(nets)
            ]
            cells.append(f"{statistics.median(scores):.3g}")
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
