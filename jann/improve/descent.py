"""One gradient step with any optax optimiser, and the default optimiser."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from jann.compute.programs import Program
from jann.core.network import Network
from jann.improve import frozen
from jann.improve.checkpoint import Behaviour, behaviour

# Step counts and gradient sizes to try an optimiser on. No gradient shows weight decay, and a tiny one epsilon.
_TRIALS = (
    (0, 0.0),
    (1, 1e-8),
    (2, 1.0),
    (3, 1e-2),
    (10, 1e3),
    (30, 1.0),
    (100, 1.0),
    (300, 1.0),
    *((10**n, 1.0) for n in range(3, 7)),
)


def default_optimizer(net: Network, noisy: bool) -> optax.GradientTransformation:
    """Adam, with smaller steps for wider layers, whose sums move more with each step, and under noise."""
    return optax.adam(min(0.03, 0.1 / math.sqrt(max(net.sizes[:-1]))) / (2 if noisy else 1))


def _updates(optimizer: Any, loss: Callable[[Any], jax.Array], params: Any, state: Any) -> tuple[jax.Array, Any, Any]:
    value, gradient = jax.value_and_grad(loss)(params)
    update = optax.with_extra_args_support(optimizer).update
    updates, new = update(gradient, state, params, value=value, grad=gradient, value_fn=loss)
    return value, updates, jax.tree.map(_like, new, state)


def _like(new: Any, old: Any) -> jax.Array:
    return new if new.dtype == old.dtype else new.astype(old.dtype)


def _wide(params: Any) -> Any:
    """Parameters in at least float32, since an optimiser's averages and epsilon don't survive in less."""
    return jax.tree.map(lambda leaf: leaf.astype(jnp.promote_types(leaf.dtype, jnp.float32)), params)


def first_state(optimizer: Any, params: Any) -> Any:
    """The optimiser's state, all in arrays."""
    return jax.tree.map(jnp.asarray, optimizer.init(_wide(params)))


def descend(
    optimizer: Any, held: Any, loss: Callable[[Network], jax.Array], net: Network, state: Any
) -> tuple[jax.Array, Network, Any]:
    """The loss of ``net``, the network after a step, and the optimiser's new state."""

    def narrow_loss(params: Network) -> jax.Array:
        return loss(frozen.keep(held, net, jax.tree.map(_like, params, net)))

    value, updates, state = _updates(optimizer, narrow_loss, _wide(net), state)
    return value, frozen.feasible(held, net, optax.apply_updates(net, updates)), state


@Program
def _trial(optimizer: Any, params: Any) -> jax.Array:
    params = jax.tree.map(
        lambda leaf: 1.5 + jnp.cos(jnp.arange(leaf.size, dtype=leaf.dtype)).reshape(leaf.shape), _wide(params)
    )

    def step(state: Any, trial: Any) -> tuple[Any, jax.Array]:
        count, size = trial
        state = jax.tree.map(lambda leaf: jnp.full_like(leaf, count) if leaf.dtype == np.int32 else leaf, state)
        _, updates, state = _updates(optimizer, lambda p: size * optax.tree.vdot(p, p), params, state)
        return state, jnp.stack([jnp.abs(leaf).mean() for leaf in jax.tree.leaves(updates)])

    counts, sizes = zip(*_TRIALS, strict=True)
    return jax.lax.scan(step, first_state(optimizer, params), (np.int32(counts), np.float32(sizes)))[1]


def behaviour_of(optimizer: Any, params: Any) -> Behaviour | None:
    """What an optimiser does to parameters of these shapes, early and late in a run."""
    return None if optimizer is None else behaviour(_trial(optimizer, params))
