"""Environments that are pure JAX functions, and one episode in them."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute.node import Node
from jann.core import checks, randomness
from jann.core.forward import runner
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.envs import damping
from jann.envs.actions import Actions


class PureEnv(Node):
    """What rollouts need of an environment."""

    steps: int
    actions: Actions

    def reset(self, key: jax.Array) -> tuple[Any, Any]:
        """The first ``(state, observation)``."""
        raise NotImplementedError

    def step(self, state: Any, action: jax.Array, key: jax.Array) -> tuple[Any, Any, Any, Any]:
        """The next ``(state, observation, reward, done)``."""
        raise NotImplementedError

    def differentiable(self) -> "PureEnv":
        """This environment with gradients that pass through its steps."""
        return self

    def begin(self, seed: Seed) -> tuple[Any, jax.Array]:
        """``reset`` with a flat observation, and with the state in the types that a step gives it."""
        key = randomness.as_key(randomness.fold(seed, "reset"))
        state, observation = _parts(self.reset(key), "reset(key)", "state, observation")
        action = self.actions.chosen(jnp.zeros(self.actions.size))
        later, seen = jax.eval_shape(lambda: self._stepped(state, action, key)[:2])
        observation, size = _flat(observation), jax.eval_shape(_flat, seen).size
        if size != observation.size:
            raise ValueError(f"an observation must keep its size, but reset gives {observation.size} and step {size}")

        def widened(leaf: Any, like: Any) -> jax.Array:
            if jnp.shape(leaf) != like.shape:
                raise ValueError(f"step must keep the state's shapes, but turns {jnp.shape(leaf)} into {like.shape}")
            return _typed(leaf, like)

        return jax.tree.map(widened, state, later), observation

    def _stepped(self, state: Any, action: jax.Array, key: jax.Array) -> tuple[Any, ...]:
        return _parts(self.step(state, action, key), "step", "state, observation, reward, done")

    def advance(
        self, state: Any, action: jax.Array, seed: Seed, time: jax.Array
    ) -> tuple[Any, jax.Array, jax.Array, jax.Array]:
        """``step`` with a flat observation, one reward and one flag."""
        new, observation, reward, done = self._stepped(state, action, randomness.as_key(randomness.fold(seed, time)))
        if jnp.size(reward) != 1 or jnp.size(done) != 1:
            raise ValueError(
                f"step must give one reward and one done, got shapes {jnp.shape(reward)} and {jnp.shape(done)}"
            )
        new = jax.tree.map(_typed, new, state)
        return new, _flat(observation), jnp.asarray(reward, float).reshape(()), jnp.asarray(done, bool).reshape(())


def _parts(result: Any, call: str, names: str) -> tuple[Any, ...]:
    if not isinstance(result, tuple) or len(result) != len(names.split(",")):
        got = f"{len(result)} values" if isinstance(result, tuple) else type(result).__name__
        raise TypeError(f"an environment's {call} must return ({names}), got {got}")
    return result


def _typed(leaf: Any, like: Any) -> jax.Array:
    return leaf if isinstance(leaf, jax.Array) and leaf.dtype == like.dtype else jnp.asarray(leaf, like.dtype)


def _flat(observation: Any) -> jax.Array:
    return jnp.concatenate([jnp.asarray(leaf, float).ravel() for leaf in jax.tree.leaves(observation)])


class Env(PureEnv):
    """Your own environment, as two pure JAX functions.

    Args:
        reset: ``reset(key)`` gives ``(state, observation)``. Both may be any pytree of arrays.
        step: ``step(state, action)`` or ``step(state, action, key)`` gives ``(state, observation, reward, done)``.
        steps: The most steps in an episode.
        actions: The number of choices, and an action is then an int; or ``(low, high)``, and it is a vector.
    """

    def __init__(self, reset: Callable[..., Any], step: Callable[..., Any], *, steps: int, actions: Any) -> None:
        if not (callable(reset) and callable(step)):
            raise TypeError(f"reset and step must be functions, got {reset!r} and {step!r}")
        self.first, self.next = reset, step
        self.steps, self.actions = checks.count("steps", steps), Actions.of(actions)
        parameters = list(inspect.signature(step).parameters.values())
        self.keyed = len(parameters) > 2 and (
            parameters[2].default is parameters[2].empty or parameters[2].name == "key"
        )

    def reset(self, key: jax.Array) -> tuple[Any, Any]:
        return self.first(key)

    def step(self, state: Any, action: jax.Array, key: jax.Array) -> tuple[Any, Any, Any, Any]:
        return self.next(state, action, key) if self.keyed else self.next(state, action)


class Gymnax(PureEnv):
    """A gymnax environment, stepped without its automatic reset."""

    def __init__(self, env: Any, params: Any, steps: int | None) -> None:
        self.env, self.params = env, env.default_params if params is None else params
        self.steps = int(self.params.max_steps_in_episode) if steps is None else steps
        self.params = self.params.replace(max_steps_in_episode=self.steps)
        self.actions = Actions.of(env.action_space(self.params))
        # A wrapper does its work in step, and would hand step_env to the environment inside it.
        self.wrapped = not hasattr(type(env), "step_env")

    def reset(self, key: jax.Array) -> tuple[Any, Any]:
        observation, state = (self.env.reset if self.wrapped else self.env.reset_env)(key, self.params)
        return state, observation

    def step(self, state: Any, action: jax.Array, key: jax.Array) -> tuple[Any, Any, Any, Any]:
        if self.wrapped:
            observation, state, reward, ended, cut, _ = self.env.step(key, state, action, self.params)
        else:
            observation, state, reward, ended, _ = self.env.step_env(key, state, action, self.params)
            cut = self.env.is_truncated(state, self.params)
        return state, observation, reward, jnp.logical_or(ended, cut)

    def differentiable(self) -> PureEnv:
        if self.env.transition_gradients_enabled:
            return self
        if self.wrapped or not self.env.supports_transition_gradients:
            raise ValueError(f"gymnax passes no gradient through the steps of {self.env.name}: use jann.evolve")
        return self.replace(env=self.env.with_transition_gradients())


class Moments(NamedTuple):
    """Sums over observations, from which their mean and deviation follow."""

    count: Any
    origin: Any  # subtracted first, so that the squares don't drown the variation
    total: Any
    squares: Any


class Episode(NamedTuple):
    """One episode: what was seen, what was done on seeing it, and the reward for that."""

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray


def _transition(env: PureEnv, net: Network, seed: Seed, start: Any, carry: Any, time: jax.Array) -> tuple[Any, Any]:
    """One step of one episode. After its end the start is stepped again, so that no NaN reaches a gradient."""
    (state, observation), alive = carry
    action = env.actions.chosen(runner(net, observation))
    new_state, seen, reward, done = env.advance(
        state, jnp.where(alive, action, jax.lax.stop_gradient(action)), seed, time
    )
    going = alive & ~done
    following = jax.tree.map(lambda a, b: jnp.where(going, a, b), (new_state, seen), start)
    return (following, going), (observation, action, jnp.where(alive, reward, 0), alive)


def play(env: PureEnv, net: Network, seed: Seed, damped: bool = False) -> tuple[jax.Array, ...]:
    """Every step's observation, action, reward and whether it counts. Gradients pass through it."""
    start = env.begin(seed)

    def step(loop: Any, time: jax.Array) -> tuple[Any, Any]:
        (world, alive), earned = loop
        if damped:
            world = damping.damped(world, earned * env.steps / (time + 1))
        carry, row = _transition(env, net, seed, start, (world, alive), time)
        return (carry, earned + jax.lax.stop_gradient(jnp.abs(row[2]))), row

    return jax.lax.scan(step, ((start, True), jnp.zeros(())), jnp.arange(env.steps))[1]


def observe(env: PureEnv, net: Network, seed: Seed) -> Moments:
    """The moments of one episode's observations, in memory that doesn't grow with its length."""
    start = env.begin(seed)

    def step(loop: Any) -> Any:
        carry, (time, origin, total, squares) = loop
        carry, (observation, *_) = _transition(env, net, seed, start, carry, time)
        return carry, Moments(time + 1, origin, total + (observation - origin), squares + (observation - origin) ** 2)

    empty = Moments(0, start[1], jnp.zeros_like(start[1]), jnp.zeros_like(start[1]))
    return jax.lax.while_loop(lambda loop: loop[0][1] & (loop[1].count < env.steps), step, ((start, True), empty))[1]
