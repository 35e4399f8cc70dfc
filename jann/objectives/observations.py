"""Learning a scaling of an environment's observations."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np

from jann.core import randomness, scaling
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.core.scaling import Scaling
from jann.envs.pure import Moments

Watch: TypeAlias = Callable[[Network, Seed], Moments]


_POLICIES = 16  # watched for each update
_LAST_UPDATE = 32  # later changes would undo more of the search than they help
_SPREAD = 0.5


class Memory(NamedTuple):
    """The scaling, and the statistics that it comes from."""

    scaling: Scaling
    weight: np.ndarray  # the number of updates, or 0 for a scaling that is not to change
    mean: np.ndarray
    variance: np.ndarray


def of_steps(steps: Iterable[np.ndarray]) -> Moments:
    """The moments of a stream of batches of observations."""
    count, origin, total, squares = 0, None, 0.0, 0.0
    for batch in steps:
        origin = batch[0].astype(float) if origin is None else origin
        count, total, squares = (
            count + len(batch),
            total + (batch - origin).sum(0),
            squares + ((batch - origin) ** 2).sum(0),
        )
    return Moments(*(np.asarray(part)[None] for part in (count, origin, total, squares)))


def _statistics(net: Network, seed: Seed, watch: Watch, spread: Any) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of what ``net`` and some random variations of it see."""
    seeds = (randomness.fold(seed, index) for index in range(2 * len(net)))

    def varied(leaf: jax.Array) -> np.ndarray:
        noise = (2 * randomness.uniform(next(seeds), _POLICIES * leaf.size) - 1).reshape(_POLICIES, *leaf.shape)
        return (np.asarray(leaf) + spread * math.sqrt(3 / len(leaf)) * noise).astype(leaf.dtype)

    count, origin, total, squares = (np.asarray(part, float) for part in watch(jax.tree.map(varied, net), seed))
    count = count[:, None]
    means, variances = origin + total / count, np.maximum(squares / count - (total / count) ** 2, 0)
    weights = np.where(np.isfinite(variances), count, 0)
    weights, means = weights / np.maximum(weights.sum(0), 1), np.nan_to_num(means, posinf=0, neginf=0)
    mean = (weights * means).sum(0)
    return mean, (weights * (np.nan_to_num(variances, posinf=0) + (means - mean) ** 2)).sum(0)


def _memory(weight: float, mean: np.ndarray, variance: np.ndarray, dtype: Any) -> Memory:
    # An observation that has not varied yet may later, and one far from 0 can't be resolved more finely than this.
    deviation = np.sqrt(variance)
    deviation = np.where(
        deviation > 1e-6 * np.abs(mean), np.maximum(deviation, 1e-4 * np.abs(mean)), np.maximum(np.abs(mean), 1)
    )
    parts = np.array(weight, np.float32), mean.astype(np.float32), variance.astype(np.float32)
    return jax.device_put(Memory(Scaling(mean.astype(dtype), (1 / deviation).astype(dtype)), *parts))


def first_scaling(net: Network, seed: Seed, watch: Watch) -> tuple[Network, Memory]:
    """The network as the search sees it, and the scaling.

    A network fresh from ``create`` is taken to be meant for scaled observations, and the scaling goes on learning.
    Any other is a policy worth keeping: it does exactly what it did, under a scaling that then stays put.
    """
    fresh = scaling.is_fresh(net)
    one = jax.tree.map(lambda leaf: np.asarray(leaf)[0], net) if net.population else net
    memory = _memory(float(fresh), *_statistics(one, seed, watch, _SPREAD if fresh else 0.0), net.dtype)
    return net if fresh else scaling.unfold(net, memory.scaling), memory


def next_update(step: int, memory: Memory | None) -> float:
    """The next generation after which to update the scaling: 4, 8, 16, and so on for a while."""
    following = max(4, 1 << step.bit_length())
    return following if memory is not None and following <= _LAST_UPDATE and np.asarray(memory.weight) else math.inf


def updated(memory: Memory, net: Network, seed: Seed, watch: Watch) -> Memory:
    """The memory after watching ``net``, which takes raw observations."""
    weight, old_mean, old_variance = (np.asarray(part, float) for part in memory[1:])
    mean, variance = _statistics(net, seed, watch, 0.1)
    share = 1 / (weight + 1)
    variance = (1 - share) * old_variance + share * variance + share * (1 - share) * (mean - old_mean) ** 2
    return _memory(weight + 1, old_mean + share * (mean - old_mean), variance, net.dtype)
