"""``jann demo``: the same small network by gradient and by evolution."""

import time
from importlib import resources

import numpy as np
import optax

import jann
from jann.core import checks
from jann.improve.driver import finished

_HELD_OUT = 15  # of each species' 50 flowers
_STEPS, _GENERATIONS, _POPULATION = 300, 100, 1024


def load() -> tuple[np.ndarray, np.ndarray]:
    """The four measurements and the species of 150 flowers, in order of species."""
    with resources.files("jann.cli").joinpath("iris.csv").open(encoding="utf-8") as file:
        table = np.loadtxt(file, delimiter=",")
    return table[:, :4], table[:, 4].astype(int)


def demo(seed: int = 0) -> None:
    """Print both networks' held-out accuracies, and how fast evolution went."""
    x, y = load()
    order = np.random.default_rng(checks.count("--seed", seed, 0)).permuted(np.tile(np.arange(50), (3, 1)), axis=1)
    held = order.ravel() < _HELD_OUT
    known = jann.Supervised(x[~held], y[~held], metric="accuracy", standardize=True)
    test = jann.Supervised(x[held], y[held], metric="accuracy")
    net = known.create(5, key=seed)
    print(f"Iris (Anderson's measurements, Fisher 1936): {(~held).sum()} flowers to learn from, {held.sum()} held out")
    print(net, end="\n\n", flush=True)

    def report(name: str, result: jann.Result, how: str) -> None:
        accuracy = jann.evaluate(result.network, test)
        print(f"{name:10} {accuracy:6.1%} held out  ({how}; {result.seconds:.1f} s with compiling)", flush=True)

    def evolve() -> jann.Result:
        strategy = jann.strategies.SNES(_POPULATION, 0.5)
        return finished(jann.evolve, net, known, strategy, generations=_GENERATIONS, key=seed, progress=False)

    trained = finished(jann.train, net, known, optax.adam(0.01), steps=_STEPS, key=seed, progress=False)
    report("gradient:", trained, f"{trained.steps} steps of Adam on the cross-entropy")
    evolved = evolve()
    report("evolution:", evolved, f"{evolved.steps} generations of {_POPULATION:,} on accuracy itself")

    began = time.perf_counter()
    rate = evolve().evaluations / (time.perf_counter() - began)
    print(f"\n{rate:,.0f} networks evaluated per second, each on {(~held).sum()} flowers")
    print("(that evolution run again, so compiling is not counted)")
