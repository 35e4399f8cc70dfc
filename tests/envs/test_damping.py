import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jann
from jann.core import randomness
from jann.objectives.base import Round


def slope(steps, **options):
    """The gradient for a state that doubles at each step, and so is 2**time - 1 times the action."""

    def step(state, action, key):
        x, count, _ = state
        return (2 * x + action[0], count + 1, key), 0.0, 1 + jnp.tanh(x), False

    control = jann.Control((lambda key: ((0.0, 0, key), 0.0), step), 1, steps=steps, actions=(-1, 1), **options)
    draw = control.draw(Round(randomness.seed_of(0, "test")), None)
    value, slopes = jax.jit(jax.value_and_grad(control.loss))(control.create(init="zeros"), draw)
    assert value == -steps
    return -slopes[1].biases.item()


def test_gradients_are_exact_in_short_episodes_and_bounded_in_long_ones():
    assert slope(10) == np.sum(2 ** np.arange(10) - 1)
    assert slope(110, damped=False) == pytest.approx(2.0**110, rel=1e-5)
    assert 0 < slope(110) < 0.1 * 110 * 110
