"""One generation in compiled code: ask, score, tell."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jann.compute import spread
from jann.compute.members import Chunk, Members, built
from jann.compute.programs import Program
from jann.compute.spread import Plan
from jann.core import genome
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.improve.refine import Refine
from jann.objectives.base import Objective, Round
from jann.strategies import base
from jann.strategies.base import State, Strategy
from jann.strategies.distribution import GradientStyle
from jann.strategies.genes import Genes

MOST_STEPS = 1024  # in a block


class Setup(NamedTuple):
    """What stays the same from one generation to the next."""

    objective: Objective
    strategy: Strategy
    net: Network  # for its shapes
    seed: Seed
    refine: Refine | None
    held: Any
    paired: bool  # whether members are built and run as mirrored pairs; a plan then counts pairs

    def network(self, genomes: jax.Array) -> Network:
        return genome.writer(self.net, genomes)

    def refined(self, round_: Round, genes: Genes, net: Network) -> Network:
        """A member after its gradient steps, back within the strategy's bounds."""
        assert self.refine is not None
        net = self.refine.apply(self.objective, self.held, round_, net)
        if genes.low is None:
            return net
        return self.network(genes.express(genes.inside(genes.pick(genome.reader(net)))))


class Carry(NamedTuple):
    state: State
    memory: Any


class Asked(Members):
    """The members that a strategy asks for, built from its state a chunk at a time."""

    def __init__(self, setup: Setup, state: State) -> None:
        self.setup, self.state, self.size = setup, state, setup.strategy.population

    def take(self, start: Any, count: int) -> Chunk:
        setup, strategy, index = self.setup, self.setup.strategy, start + jnp.arange(count)
        return Chunk(built(setup.network(self.state.genes.express(strategy.sample(self.state, index)))), index)

    def take_pairs(self, first: Any, count: int) -> Chunk:
        """Build ``count`` mirrored pairs, in a form that ``runner`` can take short cuts with."""
        setup, strategy, held = self.setup, self.setup.strategy, self.setup.held
        assert isinstance(strategy, GradientStyle)
        changes = strategy.changes(self.state, first, count, setup.net)
        if held is not None:
            frozen = [(before.weights, layer.biases) for before, layer in itertools.pairwise(held)]
            changes = jax.tree.map(
                lambda still, change: jax.tree.map(jnp.zeros_like, change) if still else change, frozen, changes
            )
        return Chunk.mirrored(setup.network(strategy.mean(self.state)), changes, 2 * first)


def _scorer(
    plan: Plan, setup: Setup, carry: Carry, step: jax.Array
) -> Callable[[Any, int], tuple[jax.Array, jax.Array | None]]:
    """The function that gives a chunk's losses, and its genomes if they inherit what they learn."""
    objective, members, round_ = setup.objective, Asked(setup, carry.state), Round(setup.seed, step, carry.memory)
    draw = objective.draw(round_, members)

    def run(start: Any, count: int) -> tuple[jax.Array, jax.Array | None]:
        chunk = members.take_pairs(start, count) if setup.paired else members.take(start, count)
        if setup.refine is not None:
            chunk = Chunk(jax.vmap(lambda net: setup.refined(round_, carry.state.genes, net))(chunk.nets), chunk.index)
        scores = objective.scores(chunk.under(plan), draw).reshape(count, -1)
        learned = genome.reader(chunk.nets) if setup.refine and setup.refine.inherit else None
        return -scores if objective.maximize else scores, learned

    return run


@Program
def learn(
    setup: Setup, carry: Carry, step: jax.Array, losses: jax.Array, genomes: Any, exact: Any
) -> tuple[Carry, jax.Array]:
    """Tell the strategy. Gives the new carry, and a row of best, mean, spread and failures."""
    objective, strategy, old = setup.objective, setup.strategy, carry.state
    losses = jnp.asarray(losses, old.best_loss.dtype).ravel()
    if objective.noisy:  # an earlier score may have been luck, so each generation has a best of its own
        old = old._replace(best_loss=jnp.full_like(old.best_loss, jnp.inf))
    state, valid = base.tell(strategy, old, losses, exact, genomes), jnp.isfinite(losses)
    row = jnp.stack(
        [state.best_loss, losses.mean(where=valid), losses.std(where=valid), (~valid).sum().astype(losses.dtype)]
    )
    return Carry(state, carry.memory), row


@Program
def advance(plan: Plan, setup: Setup, carry: Carry, first: jax.Array, until: jax.Array, target: jax.Array) -> Any:
    """Generations in one compiled loop. Gives the carry, the step reached and the rows."""

    def going(loop: Any) -> jax.Array:
        state, step = loop[0].state, loop[1]
        return (step < until) & ((step == first) | ((state.stop == 0) & (state.best_loss > target)))

    def generation(loop: Any) -> Any:
        carry, step, rows = loop
        now, strategy = setup, setup.strategy
        if isinstance(strategy, GradientStyle) and plan.mesh is None:
            now = setup._replace(strategy=strategy.drawn(carry.state))
        carry, row = learn(now, carry, step, *spread.everywhere(_scorer(plan, now, carry, step), plan), None)
        return carry, step + 1, rows.at[step - first].set(row)

    return jax.lax.while_loop(
        going, generation, (carry, first, jnp.zeros((MOST_STEPS, 4), carry.state.best_loss.dtype))
    )


@spread.share_program
def score_share(plan: Plan, setup: Setup, carry: Carry, step: jax.Array, share: jax.Array) -> Any:
    """One thread's part of a generation."""
    return spread.one_share(_scorer(plan, setup, carry, step), plan, share)


@Program
def learn_from_shares(
    plan: Plan, setup: Setup, carry: Carry, step: jax.Array, shares: list[Any]
) -> tuple[Carry, jax.Array]:
    """``learn`` from what the threads gave."""
    return learn(setup, carry, step, *spread.joined(shares, plan), None)


@Program
def population(setup: Setup, carry: Carry) -> Network:
    """The whole generation as the user would see it, for scoring on the host."""
    return setup.objective.leave(Asked(setup, carry.state).take(0, setup.strategy.population).nets, carry.memory)


@Program
def leaders(setup: Setup, carry: Carry) -> tuple[Network, Network]:
    """The best member and the centre, refined if members don't inherit."""
    nets = setup.network(carry.state.best), setup.network(setup.strategy.mean(carry.state))
    if setup.refine is None or setup.refine.inherit:
        return nets
    round_ = Round(setup.seed, carry.state.generation, carry.memory)
    return setup.refined(round_, carry.state.genes, nets[0]), setup.refined(round_, carry.state.genes, nets[1])
