"""Steps of gradient descent in compiled code."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jann.compute import spread
from jann.compute.across import in_lanes, vmap_last
from jann.compute.hints import Hint, hinted
from jann.compute.members import rows
from jann.compute.programs import Program
from jann.compute.spread import Plan
from jann.core.hardware import stored
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.improve import descent
from jann.improve.descent import Descent
from jann.objectives.base import Objective, Round
from jann.strategies.base import choose

_BLOWN = 1e5  # the growth of the weights that, with no gain, counts as divergence


class Member(NamedTuple):
    net: Network
    optimizer: Any
    kept: Network  # the best so far; under noise, the last that was sound
    kept_loss: jax.Array
    first_loss: jax.Array
    limit: jax.Array  # on the last weights
    broken: jax.Array


class Setup(NamedTuple):
    objective: Objective
    optimizer: Any
    held: Any
    seed: Seed
    memory: Any
    capacity: int


def _each(hint: Hint, members: Member, function: Callable[[Any], Any], parts: Any) -> Any:
    """Map a function over parts of the members, or call it if they are a single network."""
    if members.limit.ndim == 0:
        return function(parts)
    return vmap_last(function, parts) if hint.across else jax.vmap(function)(parts)


def _blended(condition: jax.Array, yes: Network, no: Network) -> Network:
    """``choose`` by a mask of bits. Before JAX 0.12, that is several times quicker if each lane has its own."""
    whole = jnp.dtype(f"i{yes.dtype.itemsize}")
    mask = stored(-condition.astype(whole))
    return jax.tree.map(lambda a, b: ((a.view(whole) & mask) | (b.view(whole) & ~mask)).view(a.dtype), yes, no)


def _step(setup: Setup, hint: Hint, members: Member, draw: Any) -> tuple[Member, jax.Array]:
    """One step of a network, or of a chunk of them."""
    objective, each, packing = setup.objective, functools.partial(_each, hint, members), hint.packing(members.net)
    way = Descent(setup.optimizer, setup.held, lambda net: objective.loss(hinted(net, hint), draw), packing)

    def kept(choice: tuple[jax.Array, Member]) -> Network:
        return packing.call(_blended if hint.across else choose, choice[0], choice[1].net, choice[1].kept)

    last = packing.pack(members.net[-2].weights, members.limit.ndim)

    def within_limit() -> jax.Array:
        return each(lambda pair: jnp.abs(pair[0]).max() <= pair[1], (last, members.limit))

    slope = each(way.slope, members.net)
    loss = slope[0].astype(members.kept_loss.dtype)
    first = jnp.where(jnp.isnan(members.first_loss), loss, members.first_loss)
    gained = loss < first
    bounded = jax.lax.cond(gained.all(), lambda: gained, lambda: gained | within_limit())  # it is slow to look
    sound = ~members.broken & jnp.isfinite(loss) & bounded
    keep = sound if objective.noisy else sound & (loss <= members.kept_loss)
    best, best_loss = each(kept, (keep, members)), jnp.where(keep, loss, members.kept_loss)
    moved, state = each(lambda parts: way.moved(*parts), (members.net, members.optimizer, slope, bounded))
    return Member(moved, state, best, best_loss, first, members.limit, ~sound), jnp.where(sound, loss, jnp.nan)


def _steps(setup: Setup, hint: Hint, go: Callable[[Member], Any], member: Member, first: Any, until: Any) -> Any:
    """Step until ``until`` or until ``go`` says no. Gives the member, the step reached, and each step's loss."""
    ahead, lead = setup.objective.lookahead(), member.kept_loss.ndim
    packing, shapes = hint.packing(member.net), jax.tree.map(jax.typeof, member)

    def packed(member: Member) -> Member:
        return jax.tree.map(lambda leaf: packing.pack(leaf, lead), member)

    def unpacked(member: Member) -> Member:
        return jax.tree.map(lambda leaf, like: packing.unpack(leaf, like.shape, lead), member, shapes)

    def draw(at: jax.Array) -> Any:
        return setup.objective.draw(Round(setup.seed, at, setup.memory), None)

    def going(carry: Any) -> jax.Array:
        return (carry[1] < until) & ((carry[1] == first) | go(carry[0]))

    def one(carry: Any, batch: Any) -> Any:
        member, at, losses = carry
        member, loss = _step(setup, hint, unpacked(member), batch)
        return packed(member), at + 1, jax.lax.dynamic_update_index_in_dim(losses, loss, at - first, 0)

    def several(carry: Any) -> Any:
        base = carry[1]
        draws = jax.vmap(draw)(base + jnp.arange(ahead, dtype=base.dtype))

        def inner(c: Any) -> Any:
            pick = functools.partial(jax.lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
            return one(c, jax.tree.map(lambda stacked: pick(stacked, c[1] - base), draws))

        return jax.lax.while_loop(lambda c: going(c) & (c[1] < base + ahead), inner, carry)

    losses = jnp.zeros((setup.capacity, *member.kept_loss.shape), member.kept_loss.dtype)
    body = several if ahead > 1 else lambda c: one(c, draw(c[1]))
    last, reached, losses = jax.lax.while_loop(going, body, (packed(member), first, losses))
    return unpacked(last), reached, losses


@Program
def begin(optimizer: Any, net: Network) -> Member:
    """The state before the first step."""

    def one(net: Network) -> Member:
        unknown = jnp.full((), jnp.nan, jnp.promote_types(net.dtype, jnp.float32))
        limit = _BLOWN * (1 + jnp.abs(net[-2].weights).max().astype(unknown.dtype))
        return Member(
            net,
            descent.first_state(optimizer, net),
            net,
            jnp.full_like(unknown, jnp.inf),
            unknown,
            limit,
            jnp.bool_(False),
        )

    return jax.vmap(one)(net) if net.population else one(net)


@Program
def advance_one(setup: Setup, member: Member, first: jax.Array, until: jax.Array, target: jax.Array) -> Any:
    """A single network's steps. Gives the member, the step reached, and each step's loss."""
    return _steps(setup, Hint(gradients=True), lambda m: ~m.broken & (m.kept_loss > target), member, first, until)


def _chunk_stepper(
    plan: Plan, setup: Setup, members: Member, first: jax.Array, until: jax.Array
) -> Callable[[Any, int], Any]:
    """Members are independent, so a chunk takes a whole block of steps while it is in the cache."""
    hint = Hint(plan.chunk, across=plan.across, gradients=True)

    def block(chunk: Member) -> tuple[Member, jax.Array]:
        chunk, _, losses = _steps(setup, hint, lambda _: True, chunk, first, until)
        return chunk, losses if plan.across else losses.T

    def run(start: Any, count: int) -> tuple[Member, jax.Array]:
        chunk = rows(members, start, count)
        return in_lanes(block, chunk) if plan.across else block(chunk)

    return run


@Program
def advance_all(plan: Plan, setup: Setup, members: Member, first: jax.Array, until: jax.Array) -> Any:
    """A population's steps. Gives the members, and each one's loss in each step."""
    return spread.everywhere(_chunk_stepper(plan, setup, members, first, until), plan)


@spread.share_program
def advance_share(
    plan: Plan, setup: Setup, members: Member, first: jax.Array, until: jax.Array, share: jax.Array
) -> Any:
    """One thread's part of them."""
    return spread.one_share(_chunk_stepper(plan, setup, members, first, until), plan, share)
