"""Learning in the playground: one example at a press, or all of them on a thread that can be stopped."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from jann import threshold
from jann.core import checks
from jann.core.forward import runner
from jann.core.network import Network
from jann.core.randomness import Key
from jann.improve.evolve import evolve
from jann.improve.train import train
from jann.objectives.supervised import Supervised
from jann.widget.state import Curve, State, grade, output_kind

# Each method's unit, how many of them lie between two pictures, and the most that one run takes.
METHODS = {"rule": ("epoch", 1, 300), "gradient": ("step", 10, 3000), "evolution": ("generation", 2, 600)}

# Small networks learn in a few milliseconds. A pause after each picture lets people watch.
_PAUSE = 0.03
_GRADIENT_STEPS = 10


def learn_one(state: State, key: Key) -> State:
    """The Learn button: the rule for a threshold network, else a few gradient steps."""
    old = state.net
    if not threshold.signals_of(old):
        objective = Supervised(state.x[None], state.wanted[None])
        net = train(old, objective, steps=_GRADIENT_STEPS, key=key, progress=False).network
        return replace(state, net=net, reached=None, message=f"Took {_GRADIENT_STEPS} gradient steps on this example.")
    net = threshold.learn(old, state.x, state.wanted, key)
    changed = [int((np.asarray(net[i].weights) != np.asarray(old[i].weights)).sum()) for i in (0, -2)]
    wrong = int((np.asarray(runner(net, state.x)) != state.wanted).sum())
    moved = changed[1] or (np.asarray(net[-1].biases) != np.asarray(old[-1].biases)).any()
    parts = ["Stirred the first weights until their layer was mixed."] if changed[0] and len(net) > 2 else []
    parts += [f"Moved {changed[1]} output weight{'s' * (changed[1] != 1)}."] if changed[1] else []
    if not wrong:
        parts.append("The output is right.")
    elif moved:
        parts.append(f"{wrong} of {len(state.wanted)} still wrong: press Learn again.")
    else:
        parts.append("No output weight can help: their inputs are 0, or they are held at 0.")
    return replace(state, net=net, reached=None, message=" ".join(parts))


class Run:
    """Learns all examples on a thread. The thread only leaves its progress here, for the page to ask for.

    Sending from another thread is what notebook hosts disagree about, so it is never done.
    """

    def __init__(self, state: State, method: str, key: Key) -> None:
        unit, self._every, self._most = METHODS[checks.choice("method", method, METHODS)]
        if not len(state.inputs):
            raise ValueError("there are no examples yet: add some first")
        self._start, self._method, self._key = state, method, key
        self._goal = None if output_kind(state.net) == "number" else len(state.inputs)
        self._progress = state.net, Curve(method, unit, (0,), (grade(state.net, state.inputs, state.targets),))
        self._outcome: str | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, name="jann playground")
        self._thread.start()

    def applied(self, state: State) -> tuple[State, bool]:
        """``state`` with the progress so far, and whether the run is over."""
        outcome = self._outcome  # read first: once it is set, the progress is final
        net, curve = self._progress
        message = outcome or f"Learning by {self._method}\N{HORIZONTAL ELLIPSIS}"
        return replace(state, net=net, curve=curve, message=message), outcome is not None

    def stop(self) -> None:
        """End the run at its next picture, and wait for that."""
        self._stop.set()
        self._thread.join()

    def _record(self, net: Network, steps: int) -> float:
        curve, now = self._progress[1], grade(net, self._start.inputs, self._start.targets)
        self._progress = net, replace(curve, steps=(*curve.steps, steps), grades=(*curve.grades, now))
        return now

    def _report(self, result: Any) -> bool:
        solved = self._record(result.network, int(result.steps)) == self._goal
        return solved or self._stop.wait(_PAUSE) or not threading.main_thread().is_alive()

    def _work(self) -> None:
        try:
            if self._progress[1].grades[-1] != self._goal:
                self._learn()
        except Exception as error:  # a thread has nobody to raise to
            self._outcome = f"Learning failed: {error}"
            return
        curve = self._progress[1]
        if curve.grades == (self._goal,):
            self._outcome = "Every example is right already."
        elif curve.grades[-1] == self._goal:
            self._outcome = f"Every example is right after {curve.taken}."
        elif self._stop.is_set():
            self._outcome = f"Stopped after {curve.taken}."
        else:
            self._outcome = f"Ended after {curve.taken}. Go on, or try new weights, more nodes or another method."

    def _learn(self) -> None:
        net, x, y = self._start.net, self._start.inputs, self._start.targets
        shared: dict[str, Any] = {"key": self._key, "callback": self._report, "callback_every": self._every}
        if self._method == "rule":
            threshold.learn_all(net, x, y, epochs=self._most, **shared)
            return
        # Padding to a power of two spares compiling again after each added example.
        objective = Supervised(x, y).padded(max(16, 1 << (len(x) - 1).bit_length()))
        if self._method == "gradient":
            train(net, objective, steps=self._most, progress=False, **shared)
        else:
            evolve(net, objective, generations=self._most, progress=False, **shared)
