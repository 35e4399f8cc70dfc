"""``jann demo swingup``: a controller, evolved with the default settings."""

import itertools
import os
from pathlib import Path

import jann
from jann.core import checks
from jann.improve.driver import finished
from jann.plot.animation import swing_up

_EPISODES = 100
_SHOWN_STEPS = 500


def demo(generations: int, output: Path | None, seed: int = 0) -> None:
    """Evolve, print the held-out score, and write an animation if matplotlib is installed."""
    checks.count("--generations", generations)
    checks.count("--seed", seed, 0)
    if output is not None:  # before the work, not after it
        _require_new(output)
    env = jann.envs.SwingUp()
    objective = jann.Control(env)
    net = objective.create(16, key=seed)
    print(f"Cart-pole swing-up: each of {env.steps:,} steps earns at most 1\n{net}", flush=True)
    result = finished(jann.evolve, net, objective, generations=generations, key=seed)
    print(f"Evolved for {result.steps:,} generations in {result.seconds:.1f} s, with compiling")
    # One key gives evolve and evaluate independent streams, so these episodes are new.
    score = jann.evaluate(result.network, jann.Control(env, _EPISODES), key=seed)
    print(f"Score: {score:.1f} on {_EPISODES} held-out episodes", flush=True)

    episode = jann.rollout(result.network, jann.Control(env, steps=_SHOWN_STEPS), key=seed)
    try:
        gif = swing_up(episode)
    except ImportError as error:
        print(f"No animation, because {error}")
        return
    output = output or _free_name()
    with output.open("xb") as file:
        file.write(gif)
    print(f"Wrote {output}")


def _require_new(path: Path) -> None:
    if path.suffix.lower() != ".gif":
        raise ValueError(f"--output must end in .gif, got {path}")
    if os.path.lexists(path):
        raise FileExistsError(f"{path} exists: remove it, or give --output another name")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"the folder {path.parent} does not exist")


def _free_name() -> Path:
    names = itertools.chain(["swingup.gif"], (f"swingup-{number}.gif" for number in itertools.count(2)))
    return Path(next(name for name in names if not os.path.lexists(name)))
