"""One playground's life: it takes the page's messages and answers with views."""

import collections
import itertools
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from jann import threshold
from jann.core import randomness
from jann.core.network import Network
from jann.core.randomness import Key
from jann.widget import actions
from jann.widget.learning import Run, learn_one
from jann.widget.state import State, blank, opening
from jann.widget.view import view

_UNDO_STEPS = 100
_WELCOME = "Click the input boxes and watch the nodes. Then set the wanted output and press Learn."


def _by_name(*functions: Callable[..., State]) -> dict[str, Callable[..., State]]:
    return {function.__name__: function for function in functions}


# Looking goes on during a run. An edit ends the run and can be undone; a random edit also takes a key.
_LOOKS = _by_name(
    actions.set_input,
    actions.clear,
    actions.set_wanted,
    actions.select,
    actions.move,
    actions.step,
    actions.finish,
    actions.show_example,
)
_EDITS = _by_name(actions.nudge, actions.add_example, actions.remove_example, actions.constrain)
_RANDOM_EDITS = _by_name(actions.rebuild, actions.load_task, learn_one)


class Session:
    """The state of a playground, its past states, and the run in progress. It knows nothing of its page."""

    def __init__(self, net: Network | None = None, *, key: Key = None, **options: Any) -> None:
        self._seed, self._draws = randomness.seed_of(key, "playground"), itertools.count()
        self._state = replace(opening(net, self._key(), **options), message=_WELCOME)
        self._past: collections.deque[State] = collections.deque(maxlen=_UNDO_STEPS)
        self._run: Run | None = None
        self._revisions = itertools.count()
        self._lock = threading.Lock()

    @property
    def state(self) -> State:
        """The state, with what a run has learnt so far."""
        with self._lock:
            self._catch_up()
            return self._state

    def open(self, net: Network) -> None:
        """Show another network. The boxes and examples stay if it takes the same inputs and outputs."""
        with self._lock:
            state = blank(net)
            self._stop()
            old = self._state
            if _interface(net) == _interface(old.net):
                state = actions.select(replace(old, net=net, reached=None, curve=None, message=""), *old.selected)
            self._commit(state)

    def handle(self, action: str = "poll", **arguments: Any) -> dict[str, Any]:
        """Do what a control asks and return the new view. A request that can't be met becomes the view's message."""
        with self._lock:
            self._catch_up()
            try:
                self._do(action, arguments)
            except (ValueError, TypeError, IndexError) as error:
                self._state = replace(self._state, message=f"Not done: {error}.")
            status = {"running": self._run is not None, "undo": bool(self._past), "revision": next(self._revisions)}
            return view(self._state) | status

    def _do(self, action: str, arguments: dict[str, Any]) -> None:
        if action == "poll":
            return
        if action in _LOOKS:
            state = self._state if self._run else replace(self._state, message="")
            self._state = _LOOKS[action](state, **arguments)
            return
        self._stop()
        state = replace(self._state, message="")
        if action in _EDITS:
            self._commit(_EDITS[action](state, **arguments))
        elif action in _RANDOM_EDITS:
            self._commit(_RANDOM_EDITS[action](state, self._key(), **arguments))
        elif action == "learn_all":
            self._run = Run(state, key=self._key(), **arguments)
            self._commit(replace(state, reached=None))
            self._catch_up()
        elif action == "undo":
            self._state = replace(self._past.pop(), message="Undone.") if self._past else state
        elif action != "stop":
            raise ValueError(f"there is no action {action!r}")

    def _key(self) -> Any:
        return randomness.fold(self._seed, next(self._draws))

    def _commit(self, state: State) -> None:
        self._past.append(self._state)
        self._state = state

    def _catch_up(self) -> None:
        if self._run is not None:
            self._state, over = self._run.applied(self._state)
            self._run = None if over else self._run

    def _stop(self) -> None:
        if self._run is not None:
            self._run.stop()
            self._catch_up()


def _interface(net: Network) -> tuple[Any, ...]:
    return net.sizes[0], net.sizes[-1], net[-1].activation, net.bounds, threshold.signals_of(net)
