"""What ``evolve`` reaches on control tasks, on episodes that it has never seen.

    python -m benchmarks.control [task ...] [--seeds 0 1 2] [--checkpoints folder]

The tasks that are evolved on gymnax need it installed, and LunarLander needs gymnasium[box2d].
"""

import argparse
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import jann
from jann.core import checks

TEST_KEY = 1000  # no run has this key
EPISODES, MANY_EPISODES = 100, 65_536


class Task(NamedTuple):
    """Where to evolve, where to score, and the mark to reach."""

    objective: Callable[[], jann.Control]
    test: Any
    mark: float
    options: Mapping[str, Any]  # for evolve
    seeds: int = 9


def swing_up(hard: bool, mark: float) -> Task:
    env = jann.envs.SwingUp(hard)
    return Task(lambda: jann.Control(env), env, mark, {})


def longer(hard: bool, mark: float, episodes: int, seeds: int, **options: Any) -> Task:
    env = jann.envs.SwingUp(hard)
    return Task(lambda: jann.Control(env, episodes), env, mark, options, seeds)


def on_gymnax(name: str, mark: float, **options: Any) -> Task:
    return Task(lambda: jann.Control(checks.extra("gymnax", "gymnax").make(name)), name, mark, options)


TASKS = {
    "easy": swing_up(False, 900),
    "hard": swing_up(True, 600),
    "cartpole": on_gymnax("CartPole-v1", 475, target=495),
    "acrobot": on_gymnax("Acrobot-v1", -100, target=-85),
    "mountaincar": on_gymnax("MountainCarContinuous-v0", 90, target=93),
    "pendulum": on_gymnax("Pendulum-v1", -200),
    "lunarlander": Task(lambda: jann.Control("LunarLander-v3"), "LunarLander-v3", 200, {"target": 220}, seeds=3),
    "easy-longer": longer(False, 935, 4, 3, strategy=jann.strategies.SNES(64, 0.5), generations=1500),
    "hard-longer": longer(True, 667, 16, 1, strategy=jann.strategies.SNES(64, 0.5), generations=1500),
}


def measure(task: Task, seed: int, checkpoint: Path | None) -> tuple[list[float], jann.Result]:
    """A run, and its score on the test episodes; in a compiled environment, also on many more."""
    objective = task.objective()
    result = jann.evolve(objective.create(16, key=seed), objective, key=seed, checkpoint=checkpoint, **task.options)
    counts = [EPISODES] if isinstance(task.test, str) else [EPISODES, MANY_EPISODES]
    return [float(jann.evaluate(result.network, jann.Control(task.test, n), key=TEST_KEY)) for n in counts], result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="task", help=f"{', '.join(TASKS)}; by default all")
    parser.add_argument("--seeds", type=int, nargs="+", help="only these seeds")
    parser.add_argument("--checkpoints", type=Path, help="an existing folder, in which runs are kept and resumed")
    args = parser.parse_args()
    if unknown := set(args.tasks) - set(TASKS):
        parser.error(f"unknown task {', '.join(sorted(unknown))}; choose from {', '.join(TASKS)}")
    for name in args.tasks or TASKS:
        task, runs = TASKS[name], []
        for seed in args.seeds or range(task.seeds):
            scores, result = measure(task, seed, args.checkpoints and args.checkpoints / f"{name}-{seed}.ckpt")
            runs.append(scores)
            shown = " and ".join(f"{score:.1f}" for score in scores)
            print(f"{name}, seed {seed}: {shown} after {result.steps} generations ({result.stop})", flush=True)
        for episodes, column in zip((EPISODES, MANY_EPISODES), np.transpose(runs), strict=False):
            print(
                f"{name}, {episodes:,} episodes: {(column >= task.mark).sum()} of {len(column)} reach {task.mark}; "
                f"median {np.median(column):.1f}, from {column.min():.1f} to {column.max():.1f}"
            )


if __name__ == "__main__":
    main()
