import math

import jax
import numpy as np
import pytest
from scipy import stats

import jann
from jann.envs import SwingUp
from tests import reference


def test_a_step_follows_the_equations():
    rng = np.random.default_rng(0)
    states = (rng.uniform(-1, 1, (2000, 4)) * [2.5, 10, 60, 15]).astype(np.float32)
    actions = rng.uniform(-1.5, 1.5, (2000, 1)).astype(np.float32)
    step = jax.jit(jax.vmap(lambda state, action: SwingUp().step(SwingUp.at(*state)[0], action)))
    _, seen, rewards, done = step(states, actions)
    steps = [reference.swing_up_step(s, a) for s, (a,) in zip(states.tolist(), actions.tolist(), strict=True)]
    new, wanted, ended = map(np.array, zip(*steps, strict=True))
    x, v, angle, spin = new.T
    np.testing.assert_allclose(seen, np.stack([x, v, np.cos(angle), np.sin(angle), spin], 1), atol=1e-5)
    np.testing.assert_allclose(rewards, wanted, atol=1e-5)
    assert ended.any() and done.tolist() == ended.tolist()


@pytest.mark.parametrize("hard", [False, True])
def test_starts(hard):
    states = jax.jit(lambda key: jax.vmap(SwingUp(hard).reset)(jax.random.split(key, 4000))[0])(jax.random.key(0))
    noise = np.array(states[:4]) - [[0], [0], [math.pi], [0]]
    for values, limit in zip(noise, [2.4, 10, math.pi / 2, 10], strict=True):
        law = stats.uniform(-limit, 2 * limit) if hard else stats.norm(0, 0.2)
        assert stats.kstest(values, law.cdf).pvalue > 1e-4
    assert np.abs(np.corrcoef(noise) - np.eye(4)).max() < 0.07


def plain_rewards(net, first, steps):
    state, rewards = (first[0], first[1], math.atan2(first[3], first[2]), first[4]), []
    for _ in range(steps):
        x, v, angle, spin = state
        action = reference.forward(net, [x, v, math.cos(angle), math.sin(angle), spin])[0]
        state, reward, done = reference.swing_up_step(state, action)
        rewards.append(reward)
        if done:
            break
    return rewards


@pytest.mark.parametrize(("push", "whole"), [(0, True), (0.5, False)])
def test_an_episode_matches_a_plain_loop(push, whole):
    control = jann.Control(SwingUp(), 1)
    net = control.create(key=0).replace(0, weights=[[-0.3 * whole], [-0.3 * whole], [0], [0], [0]])
    net = net.replace(1, biases=[push])
    episode = jann.rollout(net, SwingUp(), key=1)
    wanted = plain_rewards(net, episode.observations[0].tolist(), 1000)
    assert (len(wanted) == 1000) == whole
    np.testing.assert_allclose(episode.rewards, wanted, atol=1e-4)
    np.testing.assert_allclose(episode.actions, reference.forward(net, episode.observations), atol=1e-5)
    assert jann.evaluate(net, control, key=1) == pytest.approx(sum(wanted), rel=1e-3)


def test_gradients_match_finite_differences():
    with jax.enable_x64(True):
        control = jann.Control(SwingUp(hard=True), 1, steps=60)
        net = reference.network(5, 3, 1, bounds=(-1, 1), dtype=np.float64)
        draw = control.draw(jann.objectives.base.Round(jann.core.randomness.seed_of(0, "evaluate")), None)
        slopes = jax.jit(jax.grad(control.loss))(net, draw)
        first = jann.rollout(net, control, key=0).observations[0].tolist()
    expected = reference.differences(lambda net: -sum(plain_rewards(net, first, 60)), net)
    assert np.abs(reference.flat(expected)).max() > 0.1
    np.testing.assert_allclose(reference.flat(slopes), reference.flat(expected), 1e-4, 1e-4)


@pytest.mark.slow
def test_default_training_improves_it():
    control, judge = jann.Control(SwingUp()), jann.Control(SwingUp(), 100)
    net = control.create(16, key=0)
    trained = jann.train(net, control, key=0).network
    assert jann.evaluate(trained, judge, key=9) > jann.evaluate(net, judge, key=9) + 200
