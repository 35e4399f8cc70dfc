"""Cart-pole swing-up, with the equations and constants of EvoJAX (Tang, Tian and Ha 2022)."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute import elementary
from jann.core import randomness
from jann.envs.actions import Actions
from jann.envs.pure import PureEnv

TRACK = 2.4  # half its length
POLE_LENGTH = 0.6
TIME_STEP = 0.01
_POLE_MASS, _TOTAL_MASS, _FRICTION, _GRAVITY, _FORCE = 0.5, 1.0, 0.1, 9.82, 10.0


def _cos_sin(angle: Any) -> tuple[jax.Array, jax.Array]:
    angle = jnp.asarray(angle)
    return elementary.cos_sin(angle) if angle.dtype == jnp.float32 else (jnp.cos(angle), jnp.sin(angle))


class SwingUp(PureEnv):
    """Swing a pole up from below and balance it, on a cart that must stay on its track.

    The observation is ``(x, v, cos θ, sin θ, ω)`` with θ = 0 upright, and the action is a force from -1 to 1.
    Each of at most 1,000 steps earns ``(cos θ + 1)/2 · cos(π·x/4.8)``.

    Args:
        hard: Start anywhere on the track, at speeds of up to 10, and not nearly at rest in the middle.
    """

    def __init__(self, hard: bool = False) -> None:
        self.hard, self.steps, self.actions = bool(hard), 1000, Actions.of((-1, 1))

    def reset(self, key: jax.Array) -> tuple[Any, Any]:
        seed = jax.random.key_data(key)[:2]
        if self.hard:
            noise = (2 * randomness.uniform(seed, 4) - 1) * np.float32([TRACK, 10, math.pi / 2, 10])
        else:
            noise = 0.2 * randomness.normal(seed, 4)
        return self.at(noise[0], noise[1], math.pi + noise[2], noise[3])

    @staticmethod
    def at(x: Any, v: Any, angle: Any, spin: Any) -> tuple[Any, Any]:
        """The state and observation for a position, a velocity, an angle and an angular velocity."""
        cos, sin = _cos_sin(angle)
        return (x, v, angle, spin, cos, sin), jnp.stack([x, v, cos, sin, spin])

    def step(self, state: Any, action: jax.Array, key: Any = None) -> tuple[Any, Any, Any, Any]:
        x, v, angle, spin, c, s = state
        m, total, length = _POLE_MASS, _TOTAL_MASS, POLE_LENGTH
        push, swing = _FORCE * jnp.clip(action.reshape(()), -1, 1) - _FRICTION * v, m * length * spin**2 * s
        inertia = 4 * total - 3 * m * c**2
        dv = (-2 * swing + 3 * m * _GRAVITY * s * c + 4 * push) / inertia
        dspin = (-3 * swing * c + 6 * total * _GRAVITY * s + 6 * push * c) / (length * inertia)
        state, observation = self.at(
            x + TIME_STEP * v, v + TIME_STEP * dv, angle + TIME_STEP * spin, spin + TIME_STEP * dspin
        )
        x, cos = state[0], state[4]
        return state, observation, (cos + 1) / 2 * _cos_sin(x * (math.pi / (2 * TRACK)))[0], jnp.abs(x) > TRACK
