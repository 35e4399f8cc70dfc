import importlib

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jann
from jann.core import randomness
from jann.objectives.base import Round
from tests import reference


def gymnax(name):
    return importlib.import_module("gymnax").make(name)


def slopes_and_differences(control, net):
    draw = control.draw(Round(randomness.seed_of(0, "evaluate")), None)
    slopes = jax.jit(jax.grad(control.loss))(net, draw)
    differences = reference.differences(lambda net: -jann.evaluate(net, control, key=0), net)
    return reference.flat(slopes), reference.flat(differences)


def test_any_observation_and_action_shape():
    def observed(total):
        return {"a": jnp.arange(4, dtype=jnp.uint8).reshape(2, 2), "b": total, "c": True}

    def step(total, action):
        assert action.shape == (2, 3)
        return total + action[1, 2], observed(total + action[1, 2]), action[0, 1], False

    control = jann.Control((lambda key: (0, observed(0)), step), steps=3, actions=(np.zeros((2, 3)), 5))
    net = control.create(4, key=0)
    seen, actions, rewards = jann.rollout(net, control, key=0)
    assert net.sizes == (6, 4, 6)
    np.testing.assert_allclose(seen[1], [0, 1, 2, 3, actions[0, 1, 2], 1])
    np.testing.assert_allclose(actions.reshape(3, 6), reference.forward(net, seen), atol=1e-5)
    assert jann.evaluate(net, control, key=0) == pytest.approx(rewards.sum(), rel=1e-5)


def test_nan_after_the_end_reaches_no_gradient():
    def step(fuel, action):
        return fuel - action[0], fuel - action[0], jnp.sqrt(fuel) * action[0], fuel <= action[0]

    with jax.enable_x64(True):
        control = jann.Control((lambda key: (5.0, 5.0), step), 1, steps=9, actions=(1, 2))
        slopes, differences = slopes_and_differences(control, reference.network(1, 1, bounds=(1, 2), dtype=float))
    assert differences.all()
    np.testing.assert_allclose(slopes, differences, rtol=1e-5)


@pytest.mark.parametrize(
    ("reset", "step", "error", "message"),
    [
        (lambda key: 0.0, lambda s, a: (s, s, 0, False), TypeError, r"\(state, observation\)"),
        (lambda key: (0, 0), lambda s, a: (s, s, 0, False, {}), TypeError, "reward, done.*got 5 values"),
        (lambda key: (0, 0), lambda s, a: (jnp.ones(2), s, 0, False), ValueError, "keep the state's shapes"),
        (lambda key: (0, 0), lambda s, a: (s, s, jnp.ones(2), False), ValueError, "one reward"),
        (lambda key: (0, 0), lambda s, a: (s, jnp.ones(2), 0, False), ValueError, "observation.*1.*2"),
    ],
)
def test_faulty_environments(reset, step, error, message):
    with pytest.raises(error, match=message):
        jann.evaluate(jann.perceptron(1, 2), jann.Control((reset, step), steps=2, actions=2), key=0)


@pytest.mark.gymnax
@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Acrobot-v1"])
def test_gymnax_episodes_replay_in_gymnasium(name):
    control = jann.Control(gymnax(name), 1)
    net = control.create(8, key=0)
    seen, actions, rewards = jann.rollout(net, control, key=0)
    assert jann.evaluate(net, control, key=0) == pytest.approx(rewards.sum(), rel=1e-2)
    env = gymnasium.make(name)
    env.reset(seed=0)
    for time, now in enumerate(seen.astype(float)):
        angles = np.arctan2(now[1:-1:2], now[:-2:2])
        env.unwrapped.state = now if name == "CartPole-v1" else np.append(angles, now[2 * len(angles) :])
        _, reward, ended, cut, _ = env.step(actions[time])
        assert reward == pytest.approx(rewards[time], abs=1e-3)
        assert (ended or cut) == (time == len(seen) - 1)


@pytest.mark.gymnax
@pytest.mark.parametrize("steps", [7, 250])
def test_steps_replace_the_limit_of_gymnax(steps):
    control = jann.Control(gymnax("Pendulum-v1"), steps=steps)
    assert len(jann.rollout(control.create(key=0), control, key=0).rewards) == steps


@pytest.mark.gymnax
def test_pendulum_gradients_match_finite_differences():
    with jax.enable_x64(True):
        control = jann.Control(gymnax("Pendulum-v1"), 2, steps=20)
        slopes, differences = slopes_and_differences(control, reference.network(3, 2, 1, bounds=(-2, 2), dtype=float))
    np.testing.assert_allclose(slopes, differences, 1e-4, 1e-4)


@pytest.mark.gymnax
@pytest.mark.parametrize("key", range(2))
def test_default_training_improves_the_pendulum(key):
    control, judge = jann.Control(gymnax("Pendulum-v1")), jann.Control(gymnax("Pendulum-v1"), 100)
    net = control.create(16, key=key)
    trained = jann.train(net, control, key=key).network
    assert jann.evaluate(trained, judge, key=9) > jann.evaluate(net, judge, key=9) + 300


@pytest.mark.gymnax
def test_a_gymnax_choice_has_no_gradient():
    control = jann.Control(gymnax("CartPole-v1"))
    with pytest.raises(ValueError, match=r"no gradient.*jann\.evolve"):
        jann.train(control.create(4), control)
