"""Threshold networks, the playground and the plots: python -m benchmarks.threshold [speed|learning|clicks|plots]."""

import argparse
import functools
import itertools
import json
import statistics
import time
import timeit
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import jann
from jann import plot, threshold
from jann.widget.session import Session


@dataclass
class Input:
    """A connection as an object, with its weight and the last value that it carried."""

    neuron: "Neuron"
    weight: float
    value: float = -1.0


@dataclass
class Neuron:
    """A neuron as an object, linked to its inputs and to the inputs that it feeds."""

    inputs: list[Input] = field(default_factory=list)
    outputs: list[Input] = field(default_factory=list)
    value: float = -1.0

    def update(self) -> None:
        total = 0.0
        for link in self.inputs:
            total += link.weight * link.value
        self.value = 1.0 if total > len(self.inputs) / 2 else -1.0

    def send(self, chain: bool) -> None:
        """Pass the value on. In a chain reaction, each receiver at once updates and sends in turn."""
        for link in self.outputs:
            link.value = self.value
            if chain:
                link.neuron.update()
                link.neuron.send(chain)


def with_objects(weights: list[np.ndarray], chain: bool) -> Callable[[list[float]], list[float]]:
    layers = [[Neuron() for _ in range(size)] for size in (len(weights[0]), *(w.shape[1] for w in weights))]
    for matrix, (sources, targets) in zip(weights, itertools.pairwise(layers), strict=True):
        for (i, j), weight in np.ndenumerate(matrix):
            link = Input(targets[j], float(weight))
            sources[i].outputs.append(link)
            targets[j].inputs.append(link)

    def run(x: list[float]) -> list[float]:
        for neuron, value in zip(layers[0], x, strict=True):
            neuron.value = value
            neuron.send(chain)
        for neuron in () if chain else itertools.chain(*layers[1:]):
            neuron.update()
            neuron.send(chain)
        return [neuron.value for neuron in layers[-1]]

    return run


def with_arrays(weights: list[np.ndarray], x: np.ndarray) -> np.ndarray:
    for matrix in weights:
        x = np.where(x @ matrix > len(matrix) / 2, np.float32(1), np.float32(-1))
    return x


def warm(call: Callable[[], Any]) -> float:
    """The median seconds of a call, over 7 rounds of about 50 ms."""
    call()
    number = max(1, int(0.05 / timeit.timeit(call, number=1)))
    return statistics.median(timeit.repeat(call, number=number, repeat=7)) / number


def table(*rows: Iterable[Any]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    print(lines[0], "|---" * (lines[0].count("|") - 1) + "|", *lines[1:], "", sep="\n", flush=True)


def passes(sizes: tuple[int, ...]) -> dict[str, float]:
    """Seconds for one input, each way, after checking that all ways agree."""
    net = threshold.create(*sizes, key=0)
    weights = [np.asarray(layer.weights) for layer in net.layers[:-1]]
    xs = np.random.default_rng(0).choice(np.float32([-1, 1]), (4096, sizes[0]))
    ways = {
        "Objects, chain reaction": (with_objects(weights, chain=True), np.ndarray.tolist),
        "Objects, layer by layer": (with_objects(weights, chain=False), np.ndarray.tolist),
        "NumPy arrays, layer by layer": (functools.partial(with_arrays, weights), np.asarray),
        "`runner`, one input": (lambda x: jann.runner(net, x).block_until_ready(), jax.device_put),
    }
    seconds, expected = {}, with_arrays(weights, xs)
    for name, (run, convert) in ways.items():
        np.testing.assert_array_equal([run(convert(x)) for x in xs[:8]], expected[:8])
        seconds[name] = warm(functools.partial(run, convert(xs[0])))
    batch = jax.device_put(xs)
    np.testing.assert_array_equal(jann.runner(net, batch), expected)
    seconds["`runner`, 4,096 at once"] = warm(lambda: jann.runner(net, batch).block_until_ready()) / len(xs)
    return seconds


def speed() -> None:
    columns = {"-".join(map(str, sizes)): passes(sizes) for sizes in ((25, 8, 3), (25, 16, 16, 3), (100, 32, 32, 10))}
    table(
        ["Microseconds per input", *columns],
        *([way, *(f"{1e6 * c[way]:,.2f}" for c in columns.values())] for way in columns["25-8-3"]),
    )


METHODS: dict[str, Callable[..., Any]] = {
    "`learn_all`": lambda net, x, y, key: threshold.learn_all(net, x, y, key=key),
    "`train`": lambda net, x, y, key: jann.train(net, jann.Supervised(x, y), target=0, key=key, progress=False),
    "`evolve`": lambda net, x, y, key: jann.evolve(net, jann.Supervised(x, y), target=0, key=key, progress=False),
}


def right(net: jann.Network, x: np.ndarray, y: np.ndarray) -> float:
    return float((np.asarray(jann.runner(net, x)) == y).all(1).mean())


def learning() -> None:
    def functions(digits: Iterable[str], signals: str) -> list[Any]:
        return [(*threshold.truth_table(name, signals), None) for name in digits]

    def letters(signals: str) -> list[Any]:
        draw = functools.partial(threshold.letters, "AEHLT", signals, flips=2)
        return [(*draw(copies=20, key=key), draw(copies=100, key=100 + key)) for key in range(10)]

    sixteen = [f"{number:04b}" for number in range(16)]
    tasks = [
        ("All 16 functions", (2, 8, 1), "bipolar", functions(sixteen * 5, "bipolar")),
        ("XOR", (2, 8, 1), "bipolar", functions(["xor"] * 40, "bipolar")),
        ("XOR", (2, 4, 1), "bipolar", functions(["xor"] * 40, "bipolar")),
        ("The 8 possible functions", (2, 8, 1), "binary", functions(sixteen[:8] * 5, "binary")),
        ("Noisy letters", (25, 16, 5), "bipolar", letters("bipolar")),
        ("Noisy letters", (25, 16, 5), "binary", letters("binary")),
    ]
    rows = []
    for name, sizes, signals, runs in tasks:
        rows.append([name, f"{signals} {'-'.join(map(str, sizes))}"])
        for method in METHODS.values():
            solved, unseen, seconds = 0, [], []
            for key, (x, y, fresh) in enumerate(runs):
                start = time.perf_counter()
                net = method(threshold.create(*sizes, signals=signals, key=key), x, y, key).network
                seconds.append(time.perf_counter() - start)
                solved += right(net, x, y) == 1
                unseen += [right(net, *fresh)] if fresh else []
            note = f", {np.mean(unseen):.0%} unseen" if unseen else ""
            rows[-1].append(f"{solved}/{len(runs)}, {1e3 * statistics.median(seconds):.0f} ms{note}")
    table(["Task", "Network", *METHODS], *rows)


def first_and_warm(call: Callable[[], Any]) -> str:
    return f"{1e3 * timeit.timeit(call, number=1):.1f} / {1e3 * warm(call):.1f}"


def clicks() -> None:
    sessions = {
        "25-8-3": Session(examples=threshold.letters("TLX", copies=4, flips=2, key=0), key=0),
        "784-128-10": Session(threshold.create((28, 28), 128, 10, key=0), key=0),
    }
    messages = {"First picture": {}, "Input box": {"action": "set_input", "index": 0}}
    messages |= {"+ on a weight": {"action": "nudge", "sign": 1}, "Learn": {"action": "learn_one"}}

    def timed(session: Session, message: dict[str, Any]) -> str:
        return first_and_warm(lambda: json.dumps(session.handle(**message)))

    table(
        ["Milliseconds, first / warm", *sessions],
        *([name, *(timed(session, message) for session in sessions.values())] for name, message in messages.items()),
    )


def plots() -> None:
    def timed(function: Callable[..., Any], *arguments: Any) -> str:
        figures = (FigureCanvasAgg(Figure()).figure for _ in itertools.count())
        return first_and_warm(lambda: function(*arguments, ax=next(figures).add_subplot()).figure.canvas.draw())

    columns = []
    for sizes, rows in (((4, 5, 3), 100), ((784, 128, 10), 10_000)):
        net, x = jann.create(*sizes, key=0), np.random.default_rng(0).random((rows, sizes[0]), np.float32)
        history = dict.fromkeys(("best", "mean", "spread", "validation"), np.geomspace(1, 0.01, 10 * rows))
        history["step"] = np.arange(10 * rows)
        y = np.arange(rows) % sizes[-1]
        columns.append([timed(plot.network, net, x[0]), timed(plot.boundary, net, x, y), timed(plot.history, history)])
    heading = "Milliseconds, first / warm", "4-5-3, 100 rows, 1,000 steps", "784-128-10, 10,000 rows, 100,000 steps"
    table(heading, *zip(("`network`", "`boundary`", "`history`"), *columns, strict=True))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, learning, clicks, plots)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    for part in [parts[chosen]] if chosen else parts.values():
        part()
