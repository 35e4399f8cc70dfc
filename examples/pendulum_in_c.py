"""Evolve a controller for Gymnasium's Pendulum, export it as C, and drive the pendulum from the compiled code.

Needs gcc and the gymnasium extra.
"""

import argparse
import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import gymnasium
import numpy as np

import jann

ENVIRONMENT = "Pendulum-v1"
Policy = Callable[[np.ndarray], np.ndarray]


def compiled(net: jann.Network, folder: Path) -> Policy:
    """Export ``net``, build a shared library from the header, and return a function that calls it."""
    header, library = folder / "pendulum.h", folder / "pendulum.so"
    jann.export.c(net, header, name="pendulum")
    flags = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-Dpendulum_API="]
    subprocess.run(["gcc", *flags, "-x", "c", str(header), "-o", str(library), "-lm"], check=True)
    function = ctypes.CDLL(str(library)).pendulum
    function.argtypes, function.restype = [np.ctypeslib.ndpointer(np.float32, flags="C")] * 2, None

    def policy(observation: np.ndarray) -> np.ndarray:
        torque = np.empty(net.sizes[-1], np.float32)
        function(observation, torque)
        return torque

    return policy


def mean_return(policy: Policy, episodes: int = 20) -> float:
    """The mean return over the same ``episodes`` starts for every policy."""
    total = 0.0
    with gymnasium.make(ENVIRONMENT) as env:
        for seed in range(episodes):
            observation, _ = env.reset(seed=seed)
            done = False
            while not done:
                observation, reward, terminated, truncated, _ = env.step(policy(observation))
                total += float(reward)
                done = terminated or truncated
    return total / episodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=100)
    generations = parser.parse_args().generations

    # Gymnasium steps in Python, so a generation is kept small.
    objective = jann.Control(ENVIRONMENT, episodes=2)
    net = jann.evolve(objective.create(8, key=0), objective, population=24, generations=generations, key=0).network
    print(net)  # it carries the torque's bounds, so the C function gives the environment's units
    print(f"no torque:   {mean_return(lambda _: np.zeros(1, np.float32)):7.1f}")
    print(f"jann.runner: {mean_return(lambda observation: np.asarray(jann.runner(net, observation))):7.1f}")
    with tempfile.TemporaryDirectory() as folder:
        print(f"compiled C:  {mean_return(compiled(net, Path(folder))):7.1f}")


if __name__ == "__main__":
    main()
