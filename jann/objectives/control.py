"""Scoring a network as the policy in an environment."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute.cost import Cost, row_work
from jann.compute.members import Chunk, Members
from jann.compute.programs import Program
from jann.core import checks, creation, genome, randomness, scaling
from jann.core.network import Network, require_network
from jann.core.randomness import Key, Seed
from jann.envs import damping, lanes, pure
from jann.envs.gymnasium import Gymnasium
from jann.envs.pure import Episode, PureEnv
from jann.objectives import observations
from jann.objectives.base import Objective, Round, digest, name_of

_JUDGED_EPISODES, _JUDGED_ON_HOST = 32, 4  # in each of a judge's draws


def _environment(env: Any, steps: int | None, actions: Any) -> PureEnv | Gymnasium:
    steps = None if steps is None else checks.count("steps", steps)
    pair = isinstance(env, tuple | list) and len(env) == 2
    if pair and all(map(callable, env)):
        if steps is None or actions is None:
            raise TypeError("with (reset, step), also give steps=, the limit, and actions=, a count or (low, high)")
        return pure.Env(*env, steps=steps, actions=actions)
    if actions is not None:
        raise TypeError("actions= is for your own (reset, step); this environment has its own")
    if isinstance(env, PureEnv):
        return env if steps is None else env.replace(steps=steps)
    if pair and hasattr(env[0], "step_env"):
        return pure.Gymnax(env[0], env[1], steps)
    if hasattr(env, "unwrapped") and not isinstance(env, type):
        raise TypeError(
            "Control needs many copies of a Gymnasium environment, and copying one loses its settings: "
            'pass its id, or a factory such as lambda: gymnasium.make("CartPole-v1")'
        )
    if isinstance(env, type) and issubclass(env, PureEnv):
        raise TypeError(f"pass an environment, not its class: write {env.__name__}()")
    if isinstance(env, str) or callable(env):
        return Gymnasium(env, steps)
    raise TypeError(
        "env must be a jann.envs environment, the (env, params) pair from gymnax.make, a Gymnasium id or factory, "
        f"or your own (reset, step); got {env!r}"
    )


def _seeds(seed: Seed, episodes: int) -> Seed:
    return randomness.fold(randomness.fold(seed, "episodes"), np.arange(episodes))


@jax.jit
def _broken(pop: Network) -> jax.Array:
    """Which members hold a NaN. An arg-max would hide it."""
    return jnp.isnan(genome.reader(pop)).any(1)


class Control(Objective):
    """The mean return of a policy. A discrete action is the arg-max output, and a continuous one the output itself.

    Args:
        env: ``jann.envs.SwingUp()``, a :class:`jann.envs.Env`, the pair from ``gymnax.make``, a Gymnasium id or
            factory, or ``(reset, step)`` as ``Env`` takes them.
        episodes: Played by each member for one score. All members get the same starts.
        steps: The most steps in an episode, in place of the environment's own limit.
        actions: With ``(reset, step)``: the number of choices, or ``(low, high)``.
        scale: Learn a scaling of the observations during a run. It ends up inside the network.
        noisy: False if episodes don't depend on the key.
        damped: Whether ``train`` damps gradients as they pass back through the steps, where exact ones explode.
            By default, if episodes can be longer than 100 steps.
    """

    maximize = builds_members = True
    draws = 16

    def __init__(
        self,
        env: Any,
        episodes: int = 4,
        *,
        steps: int | None = None,
        actions: Any = None,
        scale: bool = True,
        noisy: bool = True,
        damped: bool | None = None,
    ) -> None:
        env = _environment(env, steps, actions)
        self.episodes, self.scale, self.noisy = checks.count("episodes", episodes), bool(scale), bool(noisy)
        self.compiled, self.actions = isinstance(env, PureEnv), env.actions
        self.damped = (env.steps or 0) > damping.LONG if damped is None else bool(damped)
        self.env: Any = env if self.compiled else None
        self._host: Any = None if self.compiled else env
        self.inputs = (
            env.inputs if isinstance(env, Gymnasium) else jax.eval_shape(env.begin, np.zeros(2, np.uint32))[1].size
        )

    def create(self, *hidden_sizes: int, **options: Any) -> Network:
        """A policy that fits the environment, with these hidden sizes and any options of :func:`jann.create`."""
        output = {} if "output" in options else self.actions.output()
        net = self.prepare(creation.build((self.inputs, *hidden_sizes, self.actions.size), **(output | options)))
        self.check(net)
        return net

    def check(self, net: Network) -> None:
        self.actions.check(net, self.inputs)

    def prepare(self, net: Network) -> Network:
        return self.actions.bounded(net)

    def for_judging(self) -> Objective:
        return self.replace(episodes=max(self.episodes, _JUDGED_EPISODES if self.compiled else _JUDGED_ON_HOST))

    def cost(self, net: Network, batch: bool) -> Cost:
        # Only one group of lanes is in the cache at a time, so a chunk can be large; it gives more to pack from.
        return Cost(
            self.episodes * max(net.sizes), int(self.episodes * self.env.steps * (row_work(net) + 30)), 1024, True
        )

    def draw(self, round_: Round, members: Members | None) -> tuple[Seed, Any]:
        return _seeds(round_.fresh(), self.episodes), round_.memory

    def scores(self, chunk: Chunk, draw: tuple[Seed, Any]) -> jax.Array:
        returns = lanes.returns(self.env, self.leave(chunk.nets, draw[1]), draw[0]).mean(1)
        return jnp.where(_broken(chunk.nets), jnp.nan, returns)

    def host_scores(self, pop: Network, round_: Round) -> np.ndarray:
        return np.where(_broken(pop), np.nan, self._host.returns(pop, self.draw(round_, None)[0]).mean(1))

    def check_gradient(self, net: Network) -> None:
        super().check_gradient(net)
        if self.actions.discrete:
            raise ValueError("a choice among discrete actions has no gradient: use jann.evolve")
        trial = creation.build(net.sizes, 0, output="htan", dtype=net.dtype, bounds=net.bounds)
        if not _has_gradient(self, trial, np.zeros(2, np.uint32)):
            raise ValueError("this environment's rewards have no gradient with respect to the actions: use jann.evolve")

    def loss(self, net: Network, draw: tuple[Seed, Any]) -> jax.Array:
        env, policy = self.env.differentiable(), self.leave(net, draw[1])
        return -jax.vmap(lambda seed: pure.play(env, policy, seed, self.damped)[2].sum(), -1)(draw[0]).mean()

    def _moments(self, pop: Network, seed: Seed) -> pure.Moments:
        if self.compiled:
            return jax.device_get(_observe(self.env, pop, _seeds(seed, pop.population or 1)))
        return observations.of_steps(seen for _, seen, _, _ in self._host.play(pop, _seeds(seed, 1)))

    def enter(self, net: Network, held: Network | None, rescale: bool, seed: Seed) -> tuple[Network, Any]:
        # Folding a scaling in would move held values of the first layer.
        if not (self.scale and rescale) or (held is not None and (held[0].weights.any() or held[1].biases.any())):
            return net, None
        return observations.first_scaling(net, seed, self._moments)

    def next_lesson(self, step: int, memory: Any) -> float:
        return observations.next_update(step, memory) if self.noisy else math.inf

    def remember(self, round_: Round, net: Network) -> Any:
        return observations.updated(round_.memory, net, round_.fresh(), self._moments)

    def leave(self, net: Network, memory: Any) -> Network:
        return net if memory is None else scaling.fold(net, memory.scaling)

    def describe(self) -> dict[str, Any]:
        env = (
            [name_of(self.env), self.env.steps, digest(self.env)]
            if self.compiled
            else [self._host.name, self._host.steps]
        )
        return super().describe() | {
            "environment": env,
            "episodes": self.episodes,
            "scale": self.scale,
            "damped": self.damped,
        }


@Program
def _has_gradient(objective: Control, net: Network, seed: Seed) -> jax.Array:
    return (genome.reader(jax.grad(objective.loss)(net, objective.draw(Round(seed), None))) != 0).any()


@Program
def _observe(env: PureEnv, pop: Network, seeds: Seed) -> pure.Moments:
    return jax.vmap(lambda net, seed: pure.observe(env, net, seed), (0, -1))(pop, seeds)


_play = Program(pure.play)


def rollout(net: Network, env: Any, *, key: Key = None) -> Episode:
    """Play one episode, and return its ``observations``, ``actions`` and ``rewards`` with a row for each step.

    ``env`` is a :class:`Control`, or any environment that one takes. With the same key, this is the first
    episode that ``evaluate`` plays.
    """
    control = env if isinstance(env, Control) else Control(env)
    control.check(require_network("net", net, single=True))
    seeds = _seeds(randomness.seed_of(key, "evaluate"), 1)
    if not control.compiled:
        _, *columns = zip(*control._host.play(genome.stack([net]), seeds), strict=True)
        return Episode(*map(np.concatenate, columns))
    *columns, counts = jax.device_get(_play(control.env, net, seeds[:, 0]))
    return Episode(*(column[counts] for column in columns))
