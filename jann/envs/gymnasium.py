"""Gymnasium's environments, stepped on the host."""

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jann.core import checks, genome, randomness
from jann.core.forward import runner
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.envs.actions import Actions

_LANES = 512  # environments that exist at once
_ENDLESS = 1_000_000


class Gymnasium:
    """Copies of an environment, made by id or by a factory, that a population plays side by side."""

    def __init__(self, source: str | Callable[[], Any], steps: int | None) -> None:
        gymnasium = checks.extra("gymnasium", "gymnasium")
        by_id: Any = functools.partial(gymnasium.make, source, max_episode_steps=steps)
        self._make: Callable[..., Any] = by_id if isinstance(source, str) else source
        first = self._make()
        if not isinstance(first, gymnasium.Env):
            raise TypeError(f"an environment factory must return a gymnasium.Env, got {type(first).__name__}")
        if isinstance(source, str):  # the first copy is checked; checking the others would only slow them
            self._make = functools.partial(by_id, disable_env_checker=True)
        self._envs, self.steps = [first], steps
        self.name = first.spec.id if first.spec else type(first.unwrapped).__name__
        self.actions, self.inputs = Actions.of(first.action_space), gymnasium.spaces.flatdim(first.observation_space)
        box = isinstance(first.observation_space, gymnasium.spaces.Box)
        self._flat = np.ravel if box else functools.partial(gymnasium.spaces.flatten, first.observation_space)

    def _copies(self, count: int) -> list[Any]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the first copy has given them
            while len(self._envs) < count:
                env = self._make()
                if env.unwrapped is self._envs[0].unwrapped:
                    raise ValueError("an environment factory must make a new environment on every call")
                self._envs.append(env)
        return self._envs[:count]

    def play(self, pop: Network, seeds: Seed) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """For each step, the lanes that take it, with their observations, actions and rewards.

        Lane ``member * episodes + episode`` is that member in the episode of that seed.
        """
        members, starts = pop.population or 1, randomness.bits(seeds, 1)[:, 0].tolist()
        envs = self._copies(members * len(starts))
        seen = np.array(
            [self._flat(env.reset(seed=starts[lane % len(starts)])[0]) for lane, env in enumerate(envs)], pop.dtype
        )
        lanes, kind = np.arange(len(envs)), envs[0].action_space.dtype
        for _ in range(self.steps or _ENDLESS):
            outputs = np.asarray(runner(pop, seen.reshape(members, len(starts), -1), each=True))
            before, actions = seen[lanes], self.actions.chosen(outputs.reshape(len(envs), -1)[lanes]).astype(kind)
            given = actions.tolist() if self.actions.discrete else actions.copy()
            steps = [envs[lane].step(action) for lane, action in zip(lanes.tolist(), given, strict=True)]
            seen[lanes] = [self._flat(step[0]) for step in steps]
            yield lanes, before, actions, np.array([step[1] for step in steps], float).reshape(-1)
            lanes = lanes[[not (step[2] or step[3]) for step in steps]]
            if not len(lanes):
                return
        if self.steps is None:
            raise ValueError(f"an episode of {self.name} has not ended after {_ENDLESS:,} steps: give Control steps=")

    def returns(self, pop: Network, seeds: Seed) -> np.ndarray:
        """The total reward, ``(members, episodes)``, of each member in the episode of each seed."""
        members, episodes = pop.population or 1, seeds.shape[1]
        if episodes > _LANES:
            return np.hstack([self.returns(pop, seeds[:, i : i + _LANES]) for i in range(0, episodes, _LANES)])
        if members > (most := _LANES // episodes):
            return np.vstack(
                [self.returns(genome.member(pop, slice(i, i + most)), seeds) for i in range(0, members, most)]
            )
        totals = np.zeros(members * episodes)
        for lanes, _, _, rewards in self.play(pop, seeds):
            totals[lanes] += rewards
        return totals.reshape(members, episodes)
