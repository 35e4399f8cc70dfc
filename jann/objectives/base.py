"""What ``evaluate``, ``train`` and ``evolve`` ask of an objective."""

import hashlib
import math
from typing import Any, NamedTuple

import jax
import numpy as np

from jann.compute.cost import Cost
from jann.compute.members import Chunk, Members
from jann.compute.node import Node
from jann.core import randomness
from jann.core.genome import template
from jann.core.network import Network
from jann.core.randomness import Seed


class Round(NamedTuple):
    """One scoring of a population.

    Attributes:
        seed: The run's seed.
        step: The step of the run, or None for ``evaluate``, which does not batch.
        memory: What the objective keeps during a run, such as an input scaling.
    """

    seed: Seed
    step: Any = None
    memory: Any = None

    def fresh(self) -> Seed:
        """A seed for this step alone."""
        return self.seed if self.step is None else randomness.fold(self.seed, self.step)


class Objective(Node):
    """A score for networks, with its direction.

    Attributes:
        maximize: Whether higher scores are better.
        noisy: Whether a network's score changes from step to step. None until :meth:`fitted` has looked.
    """

    maximize: bool
    noisy: bool | None
    compiled: bool = True  # otherwise the host calls ``host_scores``
    relative: bool = False  # scores mean something only within one round
    batched: bool = False  # the population is scored whole, never in chunks
    scorable: bool = True  # jann can ask for a score when it likes
    builds_members: bool = False  # it reuses weights so often that low-rank members are best built
    draws: int = 32  # evaluations that make a reliable mean under noise

    @property
    def exact(self) -> bool:
        """Whether ``evaluate`` gives the same score for every key."""
        return not self.noisy

    @property
    def descends_score(self) -> bool:
        """Whether :meth:`loss` is the score, up to its sign."""
        return True

    def check(self, net: Network) -> None:
        """Refuse a network that doesn't fit."""

    def fitted(self, net: Network, population: int = 1) -> "Objective":
        """This objective, with ``noisy`` decided for a population of networks like ``net``."""
        return self

    def cost(self, net: Network, batch: bool) -> Cost:
        """What scoring one member takes, in a step if ``batch`` and otherwise in ``evaluate``."""
        raise NotImplementedError

    def draw(self, round_: Round, members: Members | None) -> Any:
        """What all members of a round share: a key, a batch, start states."""
        return randomness.as_key(round_.fresh())

    def scores(self, chunk: Chunk, draw: Any) -> jax.Array:
        """The score of each member of a chunk."""
        raise NotImplementedError

    def host_scores(self, pop: Network, round_: Round) -> np.ndarray:
        """The score of each member, if the objective is not compiled."""
        raise NotImplementedError

    def without_data(self) -> "Objective":
        """What compiled code needs of an objective that the host scores."""
        return self

    def check_gradient(self, net: Network) -> None:
        """Refuse to be trained on if there is no gradient."""
        if not self.compiled:
            raise ValueError("train needs gradients, and this objective runs outside JAX: use jann.evolve")

    def loss(self, net: Network, draw: Any) -> jax.Array:
        """What gradients descend for one network."""
        raise NotImplementedError

    def epoch(self) -> int:
        """The number of steps that see all the data once."""
        return 1

    def lookahead(self) -> int:
        """How many steps' draws are best made at once."""
        return 1

    def for_judging(self) -> "Objective":
        """This objective as it scores the few networks that a run chooses between."""
        return self

    def prepare(self, net: Network) -> Network:
        """The network that a run starts from, with any static facts that the objective adds."""
        return net

    def enter(self, net: Network, held: Network | None, rescale: bool, seed: Seed) -> tuple[Network, Any]:
        """The network as the search sees it, and the objective's first memory.

        ``held`` marks the values that must not change; without ``rescale``, genes keep their meaning.
        """
        return net, None

    def next_lesson(self, step: int, memory: Any) -> float:
        """The next generation after ``step`` at whose end the memory changes."""
        return math.inf

    def remember(self, round_: Round, net: Network) -> Any:
        """The memory after such a generation, whose centre is ``net`` as the user sees it. Runs on the host."""
        raise NotImplementedError

    def leave(self, net: Network, memory: Any) -> Network:
        """The network as the user sees it."""
        return net

    def describe(self) -> dict[str, Any]:
        """What a checkpoint compares to tell this objective from another."""
        return {"kind": type(self).__name__, "maximize": self.maximize, "noisy": self.noisy}


def digest(tree: Any) -> str:
    """A hash of the arrays and plain values in ``tree`` that is the same in every process."""
    total = hashlib.sha256()
    for leaf in jax.tree.leaves(tree):
        if isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            leaf = jax.random.key_data(leaf)
        array = np.asarray(leaf) if hasattr(leaf, "__array__") or np.isscalar(leaf) else np.asarray(name_of(leaf))
        array = array.astype(str) if array.dtype.hasobject else array
        total.update(f"{array.dtype}{array.shape}".encode())
        total.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return total.hexdigest()[:32]


def name_of(thing: Any) -> str:
    """The name of a function, or of an object's class."""
    return getattr(thing, "__name__", type(thing).__name__)


def require_objective(name: str, objective: Any) -> Objective:
    """Return ``objective`` if it is one."""
    if isinstance(objective, Objective):
        return objective
    if callable(objective):
        raise TypeError(
            f"{name} is a bare function, which has no direction: write jann.Loss(fn) if lower is better, "
            "or jann.Fitness(fn) if higher is"
        )
    raise TypeError(
        f"{name} must be a jann.Loss, Fitness, Supervised, Control or Tournament, got {type(objective).__name__}"
    )


def fitted(
    net: Network, objective: Any, validation: Any, population: int = 1
) -> tuple[Network, Objective, Objective | None]:
    """The start of a run and its objectives, checked against each other."""
    net = require_objective("objective", objective).prepare(net)
    objective.check(net)
    if validation is not None:
        require_objective("validation", validation).check(net)
        validation = validation.fitted(template(net), population)
    return net, objective.fitted(template(net), population), validation
