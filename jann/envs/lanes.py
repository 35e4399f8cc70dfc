"""Many episodes side by side, with no work spent on those that have ended.

Episodes advance in stretches. Before each, the ones still going are packed into full groups of lanes,
and a group takes the whole stretch while its weights and states are in the cache.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute.hints import layout_for, shares_products
from jann.compute.layouts import IN_PLANES, OWN_WEIGHTS, ROWS, filled, nodes_first, padded
from jann.compute.parts import CACHE, even_part
from jann.core.forward import forward
from jann.core.hardware import apart, on_cpu, stored
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.envs.pure import PureEnv
from jann.metrics.classes import first_max

_LANES = 64, 512  # the fewest and the most episodes in a group on a CPU; in between, as many as the cache holds
_TOGETHER = 512  # the most, if members keep theirs together
_STRETCH = 16, 128  # the shortest and the longest; in between, half the time so far
_ACCELERATOR_STRETCH = 100
_SPLIT = 24  # an array of up to this many values is carried as one plane for each


class Lanes(NamedTuple):
    """Episodes in progress, on the last axis or two of each array."""

    world: list[Any]  # the state and the observation, as planes
    seed: Seed
    total: jax.Array
    alive: jax.Array


def _planes(tree: Any) -> list[Any]:
    """The leaves, with small ones split into scalars: under ``vmap`` each is then a plain vector."""
    return [list(leaf.ravel()) if 0 < leaf.size <= _SPLIT and leaf.ndim else leaf for leaf in jax.tree.leaves(tree)]


def _whole(planes: list[Any], like: Any) -> Any:
    leaves, structure = jax.tree.flatten(like)
    pairs = zip(planes, leaves, strict=True)
    joined = [jnp.stack(p).reshape(leaf.shape) if isinstance(p, list) else p for p, leaf in pairs]
    return jax.tree.unflatten(structure, joined)


def _arranged(first: Lanes, nets: Network, together: bool) -> tuple[Lanes, int, int]:
    """Every member's episodes, the number of slots, and the slots in a group.

    A slot is what gets packed: a member with all its episodes, or a single episode.
    """
    members, episodes = nets.population or 1, len(first.alive)
    lanes = jax.tree.map(lambda a: jnp.broadcast_to(a[..., None, :], (*a.shape[:-1], members, episodes)), first)
    if together:
        if on_cpu() and layout_for(nets, episodes, padding=True) is not ROWS:
            episodes = padded(episodes)
            lanes = jax.tree.map(lambda a: filled(a, episodes, -1), lanes)
        return lanes, members, even_part(members, _TOGETHER // episodes)
    slots = members * episodes
    width = padded(even_part(slots, int(np.clip(CACHE // nets.genes, *_LANES)))) if on_cpu() else slots
    slots = max(slots, width)
    return jax.tree.map(lambda a: filled(a.reshape(*a.shape[:-2], members * episodes), slots, -1), lanes), slots, width


def returns(env: PureEnv, nets: Network, seeds: Seed) -> jax.Array:
    """The total reward, ``(members, episodes)``, of each member in the episode of each seed."""
    members, episodes = nets.population or 1, seeds.shape[1]
    together = shares_products(nets, members, episodes)
    like = jax.eval_shape(env.begin, seeds[:, 0])
    world = stored(jax.vmap(lambda seed: _planes(env.begin(seed)), -1, -1)(seeds))  # or one episode is slow to compile
    lanes, slots, width = _arranged(Lanes(world, seeds, jnp.zeros(episodes), jnp.ones(episodes, bool)), nets, together)

    def stepper(index: jax.Array) -> Callable[[Any, Lanes], Lanes]:
        if together:
            return _stepper(env, jax.tree.map(lambda a: a[index], nets), like, together)
        owners = jnp.minimum(index // episodes, members - 1)
        return _stepper(env, jax.tree.map(lambda a: jnp.moveaxis(a[owners], 0, -1), nets), like, together)

    shortest, longest = _STRETCH if on_cpu() else (even_part(env.steps, _ACCELERATOR_STRETCH),) * 2
    if not on_cpu():
        step = stepper(jnp.arange(slots))

        def stretch(lanes: Lanes, time: jax.Array, until: jax.Array) -> Lanes:
            def in_time(offset: jax.Array, lanes: Lanes) -> Lanes:
                return step(time + offset, lanes._replace(alive=lanes.alive & (time + offset < until)))

            # A loop of unknown length would wait for the host at every step.
            return jax.lax.fori_loop(0, longest, in_time, lanes, unroll=4)

    elif width == slots:
        step = stepper(jnp.arange(slots))

        def stretch(lanes: Lanes, time: jax.Array, until: jax.Array) -> Lanes:
            return jax.lax.fori_loop(time, until, step, lanes)

    else:

        def stretch(lanes: Lanes, time: jax.Array, until: jax.Array) -> Lanes:
            going = lanes.alive.any(-1) if together else lanes.alive
            order = jnp.sort(jnp.arange(slots) + jnp.where(going, 0, slots)) % slots  # far quicker than argsort

            def group(number: jax.Array, new: Lanes) -> Lanes:
                # The last group steps back to fit. It reads the old lanes, so what it repeats comes out the same.
                index = jax.lax.dynamic_slice_in_dim(order, apart(number) * width, width)
                at = (..., index, slice(None)) if together else (..., index)
                moved = jax.lax.fori_loop(time, until, stepper(index), jax.tree.map(lambda a: a[at], lanes))
                return jax.tree.map(
                    lambda a, b: a.at[at].set(b, unique_indices=True, mode="promise_in_bounds"), new, moved
                )

            return jax.lax.fori_loop(0, -(-going.sum() // width), group, lanes)

    def advance(loop: tuple[Lanes, jax.Array]) -> tuple[Lanes, jax.Array]:
        lanes, time = loop[0], apart(loop[1])
        until = jnp.minimum(time + jnp.clip(time // 2, shortest, longest), env.steps)
        return stretch(lanes, time, until), until

    lanes, _ = jax.lax.while_loop(
        lambda loop: (loop[1] < env.steps) & loop[0].alive.any(), advance, (lanes, jnp.int32(0))
    )
    return lanes.total[:, :episodes] if together else lanes.total[: members * episodes].reshape(members, episodes)


def _stepper(env: PureEnv, nets: Network, like: Any, together: bool) -> Callable[[Any, Lanes], Lanes]:
    """One step of a group. Its weights have the members first if ``together``, and otherwise the lanes last."""
    actions = env.actions

    def one(
        planes: list[Any], action: jax.Array, seed: Seed, time: jax.Array
    ) -> tuple[list[Any], jax.Array, jax.Array]:
        action = action if actions.discrete else actions.chosen(action)
        state, observation, reward, done = env.advance(_whole(planes, like)[0], action, seed, time)
        return _planes((state, observation)), reward, done

    def step(net: Network, lanes: Lanes, time: jax.Array) -> Lanes:
        seen = jax.tree.map(lambda plane: plane.astype(net.dtype), lanes.world[-1])
        logits = actions.discrete and net[-1].activation == "softmax"
        if together and layout_for(net, len(lanes.alive)) is ROWS:
            outputs = forward(net, nodes_first(seen).T, ROWS, logits)[-1].T
        else:
            outputs = forward(net, seen, IN_PLANES if together else OWN_WEIGHTS, logits)[-1]
        action = first_max(outputs) + actions.first if actions.discrete else nodes_first(outputs)
        world, reward, done = jax.vmap(one, (-1, -1, -1, None), -1)(lanes.world, action, lanes.seed, time)
        return Lanes(world, lanes.seed, lanes.total + jnp.where(lanes.alive, reward, 0), lanes.alive & ~done)

    each = jax.vmap(step, (0, -2, None), -2) if together else step
    return lambda time, lanes: each(nets, lanes, time)
