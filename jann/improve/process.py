"""What the driver asks of a way to improve a network."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jann.compute import devices
from jann.compute.launcher import Launcher
from jann.compute.programs import Program
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.improve import frozen
from jann.improve.judge import Judge
from jann.objectives.base import Objective


class Block(NamedTuple):
    """Some steps of a run."""

    carry: Any
    rows: np.ndarray  # for each step: best, mean and spread of the losses, and the number of failures
    promising: bool = False  # the target looks reached
    halted: bool = False  # the process can't go on as it is


class Process:
    """Steps that improve a network. All that changes is in a ``carry``, a pytree that is passed in and out.

    Attributes:
        start: The network or population that the user gave.
        held: The mask of frozen values, or None.
        sign: The factor that turns the losses in a block's rows into the user's scores.
        work: Of one step, as ``compute.cost`` counts it, or 0 if that is unknown.
        fewest_steps: In a block, however long they take, to repay what starting a block costs.
        scores_directly: Whether those losses are in ``evaluate``'s units and of the networks that it returns.
    """

    unit: str
    sign: float
    scores_directly: bool
    callback_every = fewest_steps = 1
    work = 0

    def __init__(
        self, start: Network, objective: Objective, held: Network | None, seed: Seed, launcher: Launcher
    ) -> None:
        if start.nonnegative:
            start = frozen.feasible(frozen.compact(held), start, start)
        self.start, self.objective, self.held, self.seed, self.launcher = start, objective, held, seed, launcher

    def begin(self, restarts: int) -> Any:
        """The first carry, in the shapes that it has after so many restarts."""
        raise NotImplementedError

    def advance(self, carry: Any, step: int, until: int, target: float) -> Block:
        """Take at least one step, and no more than up to ``until``. The same steps come out however they are cut."""
        raise NotImplementedError

    def compile_ahead(self, carry: Any) -> None:
        """Start compiling the steps on other cores."""

    def restart(self, carry: Any, restarts: int) -> Any:
        """The carry to go on with after a halt, or None if the run ends there."""
        return None

    def broken(self, carry: Any) -> int:
        """How many of the networks that it improves have diverged."""
        raise NotImplementedError

    def halt_reason(self, carry: Any) -> str:
        """Why a run ended in a halt."""
        return "diverged" if self.broken(carry) else "converged"

    def size(self, carry: Any = None) -> int:
        """The number of evaluations in a step; without a carry, in the first."""
        raise NotImplementedError

    def leaders(self, carry: Any, final: bool) -> list[Network]:
        """The networks worth judging, the likeliest first; with ``final``, the long shots too."""
        raise NotImplementedError

    def review_period(self, judge: Judge) -> int:
        """The default number of steps between reviews."""
        raise NotImplementedError

    def baseline(self) -> Network:
        """The start, as a network that the run may return."""
        return self.start

    def strategy(self) -> Any:
        """The strategy in use, if there is one."""
        return None

    def optimizer_state(self, carry: Any) -> Any:
        """The state of the optimiser that descends the loss, if there is one."""
        return None

    def describe(self) -> dict[str, Any]:
        """The settings that a checkpoint must share."""
        raise NotImplementedError

    def for_user(self, net: Network, memory: Any) -> Network:
        """A network of the search as the user gets it: on raw inputs, and with the frozen bits of the start."""
        net, memory = devices.local((net, memory), self.launcher.mesh)
        return (
            net if memory is None else _outward(self.objective, net, memory, frozen.compact(self.held), self.baseline())
        )


@Program
def _outward(objective: Objective, net: Network, memory: Any, held: Any, start: Network) -> Network:
    return frozen.keep(held, start, objective.leave(net, memory))


def arrays_of(tree: Any) -> list[Any]:
    """The arrays in a carry, which are all that a checkpoint needs of it."""
    return [leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.Array | np.ndarray)]


def with_arrays(tree: Any, arrays: list[np.ndarray]) -> Any:
    """``tree`` with other arrays of the same shapes and types."""
    if [(a.shape, a.dtype) for a in arrays] != [(a.shape, a.dtype) for a in map(_plain, arrays_of(tree))]:
        raise ValueError("its state has other shapes or types")
    given = iter(jax.device_put(arrays))

    def fill(leaf: Any) -> Any:
        if not isinstance(leaf, jax.Array | np.ndarray):
            return leaf
        return jax.random.wrap_key_data(next(given), impl=jax.random.key_impl(leaf)) if _is_key(leaf) else next(given)

    return jax.tree.map(fill, tree)


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _plain(leaf: Any) -> Any:
    return jax.random.key_data(leaf) if _is_key(leaf) else leaf


def stored_arrays(tree: Any) -> list[np.ndarray]:
    """The arrays of ``tree`` on the host, with keys as their bits."""
    return [np.asarray(_plain(leaf)) for leaf in arrays_of(tree)]
