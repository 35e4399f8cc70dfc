"""Gradient descent as a process, for one network or for each member of a population."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute import devices, spread
from jann.compute.across import in_lanes, vmap_last
from jann.compute.hints import Hint, hinted
from jann.compute.launcher import Launcher
from jann.compute.members import rows
from jann.compute.programs import Program
from jann.compute.spread import Plan
from jann.core import genome
from jann.core.genome import template
from jann.core.hardware import fetched
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.improve import descent, frozen
from jann.improve.judge import Judge, chosen
from jann.improve.process import Block, Process
from jann.objectives.base import Objective, Round, digest
from jann.objectives.supervised import Supervised
from jann.strategies.base import choose

_USUAL_STEPS, _MOST_STEPS = 128, 4096  # that a block has room for
_USUAL_LOSSES, _MOST_LOSSES = 2**16, 2**20  # the same, for a population; a short run pays for all the room
_WIDE = 2**15  # genes from which XLA spreads a step over the cores better than threads do
_BLOWN = 1e5  # the growth of the weights that, with no gain, counts as divergence

Each = Callable[[Callable[[Any], Any], Any], Any]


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


def _step(setup: Setup, hint: Hint, each: Each, members: Member, draw: Any) -> tuple[Member, jax.Array]:
    """One step of a network, or of as many as ``each`` maps a function over."""
    objective = setup.objective

    def descend(old: Member) -> tuple[jax.Array, Network, Any]:
        return descent.descend(
            setup.optimizer, setup.held, lambda n: objective.loss(hinted(n, hint), draw), old.net, old.optimizer
        )

    def kept(choice: tuple[jax.Array, Member]) -> Network:
        return choose(choice[0], choice[1].net, choice[1].kept)

    def within_limit() -> jax.Array:
        return each(lambda old: jnp.abs(old.net[-2].weights).max() <= old.limit, members)

    loss, moved, state = each(descend, members)
    loss = loss.astype(members.kept_loss.dtype)
    first = jnp.where(jnp.isnan(members.first_loss), loss, members.first_loss)
    gained = loss < first
    sound = (
        ~members.broken
        & jnp.isfinite(loss)
        & jax.lax.cond(gained.all(), lambda: gained, lambda: gained | within_limit())
    )
    keep = sound if objective.noisy else sound & (loss <= members.kept_loss)
    best, best_loss = each(kept, (keep, members)), jnp.where(keep, loss, members.kept_loss)
    return Member(moved, state, best, best_loss, first, members.limit, ~sound), jnp.where(sound, loss, jnp.nan)


def _steps(
    setup: Setup, step: Callable[..., Any], go: Callable[[Member], Any], member: Member, first: Any, until: Any
) -> Any:
    """Step until ``until`` or until ``go`` says no. Gives the member, the step reached, and each step's loss."""
    ahead = setup.objective.lookahead()

    def draw(at: jax.Array) -> Any:
        return setup.objective.draw(Round(setup.seed, at, setup.memory), None)

    def going(carry: Any) -> jax.Array:
        return (carry[1] < until) & ((carry[1] == first) | go(carry[0]))

    def one(carry: Any, batch: Any) -> Any:
        member, at, losses = carry
        member, loss = step(member, batch)
        return member, at + 1, jax.lax.dynamic_update_index_in_dim(losses, loss, at - first, 0)

    def several(carry: Any) -> Any:
        base = carry[1]
        draws = jax.vmap(draw)(base + jnp.arange(ahead, dtype=base.dtype))

        def inner(c: Any) -> Any:
            pick = functools.partial(jax.lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
            return one(c, jax.tree.map(lambda stacked: pick(stacked, c[1] - base), draws))

        return jax.lax.while_loop(lambda c: going(c) & (c[1] < base + ahead), inner, carry)

    losses = jnp.zeros((setup.capacity, *member.kept_loss.shape), member.kept_loss.dtype)
    return jax.lax.while_loop(going, several if ahead > 1 else lambda c: one(c, draw(c[1])), (member, first, losses))


@Program
def _begin(optimizer: Any, net: Network) -> Member:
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
def _advance_one(setup: Setup, member: Member, first: jax.Array, until: jax.Array, target: jax.Array) -> Any:
    return _steps(
        setup,
        functools.partial(_step, setup, Hint(gradients=True), operator.call),
        lambda m: ~m.broken & (m.kept_loss > target),
        member,
        first,
        until,
    )


def _chunk_stepper(
    plan: Plan, setup: Setup, members: Member, first: jax.Array, until: jax.Array
) -> Callable[[Any, int], Any]:
    """Members are independent, so a chunk takes a whole block of steps while it is in the cache."""
    hint = Hint(plan.chunk, across=plan.across, gradients=True)
    step = functools.partial(_step, setup, hint, vmap_last if plan.across else lambda f, chunk: jax.vmap(f)(chunk))

    def block(chunk: Member) -> tuple[Member, jax.Array]:
        chunk, _, losses = _steps(setup, step, lambda _: True, chunk, first, until)
        return chunk, losses if plan.across else losses.T

    def run(start: Any, count: int) -> tuple[Member, jax.Array]:
        chunk = rows(members, start, count)
        return in_lanes(block, chunk) if plan.across else block(chunk)

    return run


@Program
def _advance_all(plan: Plan, setup: Setup, members: Member, first: jax.Array, until: jax.Array) -> Any:
    return spread.everywhere(_chunk_stepper(plan, setup, members, first, until), plan)


@Program
def _advance_share(
    plan: Plan, setup: Setup, members: Member, first: jax.Array, until: jax.Array, share: jax.Array
) -> Any:
    return spread.one_share(_chunk_stepper(plan, setup, members, first, until), plan, share)


def _records(losses: np.ndarray) -> np.ndarray:
    """The rows of a block, from each step's loss for each member."""
    failed = np.isnan(losses)
    valid, failures = (~failed, failed.sum(1)) if failed.any() else (True, np.zeros(len(losses)))  # a mask is slow
    wide, count = losses.astype(float), losses.shape[1] - failures
    with np.errstate(invalid="ignore", over="ignore"):
        best, mean = losses.min(1, where=valid, initial=np.inf), wide.sum(1, where=valid) / count
        wide -= mean[:, None]
        return np.stack([best, mean, np.sqrt(np.square(wide, out=wide).sum(1, where=valid) / count), failures], 1)


class Training(Process):
    """Descends an objective's loss with an optax optimiser."""

    unit = "step"

    def __init__(
        self, start: Network, objective: Objective, optimizer: Any, held: Network | None, seed: Seed, launcher: Launcher
    ) -> None:
        super().__init__(start, objective, held, seed, launcher)
        self.optimizer, self.callback_every = optimizer, objective.epoch()
        self.sign = -1.0 if objective.maximize and objective.descends_score else 1.0
        self.scores_directly = objective.descends_score and start.population is None
        self._net, memory = objective.enter(self.start, held, True, seed)
        capacity = int(np.clip(_USUAL_LOSSES // self.size(), _USUAL_STEPS, _MOST_STEPS))
        capacity = max(1, min(capacity, _MOST_LOSSES // self.size()))
        self._setup = devices.placed(
            Setup(objective, optimizer, frozen.compact(held), seed, memory, capacity), launcher.mesh
        )
        if start.population or isinstance(objective, Supervised):
            # A step is some three times an evaluation, with the optimiser's state beside the weights.
            cost = objective.cost(template(start), batch=True)
            across = cost.runs_across(self.size(), mesh := launcher.mesh, gradients=True)
            cost = cost._replace(values=cost.values + 4 * start.genes, work=3 * cost.work + 30 * start.genes)
            self.work = cost.work * self.size()
        if start.population:
            block = cost._replace(work=100 * cost.work, fewest=8, looped=True)
            self._plan = spread.plan(start.population, block, mesh, threads=start.genes < _WIDE, across=across)

    def begin(self, restarts: int) -> Member:
        return self.launcher(_begin, self.optimizer, self._net)

    def advance(self, carry: Member, step: int, until: int, target: float) -> Block:
        setup, before = self._setup, np.asarray(carry.kept_loss)
        span = np.int32(step), np.int32(min(until, step + setup.capacity))
        if self.start.population is None:
            carry, reached, losses = self.launcher(_advance_one, setup, carry, *span, before.dtype.type(target))
            reached, losses, *_ = fetched(reached, losses, carry.kept_loss, carry.broken)
            losses = losses[: reached - step, None]
        else:
            if self._plan.threaded:
                carry, losses = spread.joined(
                    self.launcher.on_threads(_advance_share, self._plan, setup, carry, *span), self._plan
                )
            else:
                carry, losses = self.launcher(_advance_all, self._plan, setup, carry, *span)
            losses = np.asarray(losses).T[: span[1] - step]
        records = _records(losses)
        records = records[: np.append(records[:, 3] == self.size(), True).argmax() + 1]  # to where the last one broke
        if not self.objective.noisy:
            records[:, 0] = np.minimum.accumulate(np.minimum(records[:, 0], before.min()))
        return Block(
            carry, records, bool(np.asarray(carry.kept_loss).max() <= target), self.broken(carry) == self.size()
        )

    def broken(self, carry: Member) -> int:
        return int(np.asarray(carry.broken).sum())

    def size(self, carry: Member | None = None) -> int:
        return self.start.population or 1

    def leaders(self, carry: Member, final: bool) -> list[Network]:
        last = chosen([carry.net, carry.kept], np.asarray(carry.broken, int)) if self.broken(carry) else carry.net
        # Without noise the kept network is the best; under noise it is only a step behind.
        nets = [last] if self.objective.noisy else [carry.kept, last]
        return [self.for_user(net, self._setup.memory) for net in nets]

    def review_period(self, judge: Judge) -> int:
        """Every epoch, or in steps that each see all the data, as often as the judge's draws allow."""
        return self.objective.epoch() if self.objective.epoch() > 1 else 5 * judge.draws(thorough=False)

    def optimizer_state(self, carry: Member) -> Any:
        return carry.optimizer

    def describe(self) -> dict[str, Any]:
        one = genome.member(self.start, 0) if self.start.population else self.start
        return {
            "method": "train",
            "frozen mask": digest(self.held),
            "optimizer": descent.behaviour_of(self.optimizer, one),
        }
