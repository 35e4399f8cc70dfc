import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jann
from jann.envs import Env, SwingUp
from tests import reference


def observed(goal):
    return jnp.stack([1000 + 10 * goal, 7.0])


def reset(key):
    goal = jax.random.uniform(key, minval=-1)
    return goal, observed(goal)


def step(goal, action, key):
    return *reset(key), -((action[0] - (15 + 3 * goal)) ** 2), False


# The best action is 15 + 3·goal, and the goal shows only as a small change in a large observation.
TRACK = jann.Control(Env(reset, step, steps=8, actions=(10, 20)))
GOALS = np.linspace(-1, 1, 9)
SEEN = np.stack([1000 + 10 * GOALS, np.full(9, 7)], 1)


@pytest.mark.parametrize(
    "improve",
    [
        lambda net, objective: jann.evolve(net, objective, generations=80, key=0),
        lambda net, objective: jann.train(net, objective, steps=300, key=0),
    ],
    ids=["evolve", "train"],
)
def test_the_result_alone_is_the_policy(improve):
    result = improve(jann.create(2, 4, 1, output="htan", key=0), TRACK)
    assert result.network.bounds == ((10,), (20,))
    np.testing.assert_allclose(reference.forward(result.network, SEEN)[:, 0], 15 + 3 * GOALS, atol=0.5)
    assert result.score > -0.5


def test_a_start_that_is_already_good_keeps_its_policy():
    net = TRACK.create(key=0).replace(0, weights=[[0.065], [0]]).replace(1, biases=[-65])
    kept = jann.evolve(net, TRACK, generations=1, key=0).network
    np.testing.assert_allclose(reference.forward(kept, SEEN)[:, 0], 15 + 3 * GOALS, atol=0.3)


def test_members_share_starts_and_episodes_differ():
    def first_draw(episodes):
        env = Env(reset, lambda goal, action: (goal, observed(goal), goal, True), steps=1, actions=2)
        return np.asarray(jann.evaluate(jann.create(2, 3, 2, population=3), jann.Control(env, episodes), key=0))

    one, many = first_draw(1), first_draw(1000)
    assert np.ptp(one) == np.ptp(many) == 0
    assert one[0] != many[0] and abs(many[0]) < 0.06


def test_a_changed_value_in_an_environment_is_used():
    pay = 1.0
    control = jann.Control((reset, lambda goal, action: (goal, observed(goal), pay, False)), steps=3, actions=2)
    net = control.create(key=0)
    assert jann.evaluate(net, control) == jann.rollout(net, control).rewards.sum() == 3
    pay = 2.0
    assert jann.evaluate(net, control) == jann.rollout(net, control).rewards.sum() == 6


@pytest.mark.parametrize(
    ("actions", "sizes", "options", "message"),
    [
        ((-1, 1), (3, 8, 1), {"output": "htan"}, r"needs 2 inputs.*jann\.create\(2, 8, 1, "),
        ((-1, 1), (2, 8, 1), {}, "sigmoid output can't cover actions from -1 to 1"),
        ((-2, 2), (2, 8, 1), {"output": "htan"}, r"can't cover actions from -2 to 2.*bounds="),
        ((-2, 2), (2, 8, 1), {"bounds": (-2, 1)}, "can't cover"),
        ((-np.inf, np.inf), (2, 8, 1), {"output": "htan"}, "can't cover.*linear"),
        (([0, 0], 1), (2, 8, 2), {}, "softmax output can't cover"),
        (2, (2, 8, 1), {}, r"one output for each of 2 actions.*jann\.create\(2, 8, 2"),
    ],
)
def test_a_misfit_is_told_what_would_fit(actions, sizes, options, message):
    control = jann.Control((reset, lambda s, a: (s, observed(s), 0, False)), steps=1, actions=actions)
    for call in (jann.evaluate, jann.rollout):
        with pytest.raises(ValueError, match=message):
            call(jann.create(*sizes, **options), control)
    control.check(control.create(8))


@pytest.mark.parametrize("actions", [2, (-1, 1)])
def test_training_without_a_gradient_points_to_evolve(actions):
    control = jann.Control((reset, lambda s, a: (s, observed(s), (a > 0).sum(), False)), steps=2, actions=actions)
    with pytest.raises(ValueError, match=r"no gradient.*jann\.evolve"):
        jann.train(control.create(3), control)


@pytest.mark.parametrize(
    ("env", "options", "error", "message"),
    [
        (SwingUp, {}, TypeError, r"write SwingUp\(\)"),
        (3, {}, TypeError, "env must be"),
        ((reset, step), {"steps": 3}, TypeError, "also give steps=.*actions="),
        (SwingUp(), {"actions": 2}, TypeError, "has its own"),
        (SwingUp(), {"episodes": 0}, ValueError, "episodes must be at least 1"),
        ((reset, step), {"steps": 3, "actions": (1, 0)}, ValueError, "low must be at most"),
        ((reset, step), {"steps": 3, "actions": "left"}, TypeError, "number of choices"),
    ],
)
def test_bad_arguments(env, options, error, message):
    with pytest.raises(error, match=message):
        jann.Control(env, **options)


def test_a_nan_policy_gets_no_score_from_discrete_actions():
    objective = jann.Control("CartPole-v1", episodes=1)
    pop = objective.create(4, population=2, key=0)
    scores = jann.evaluate(pop.replace(1, biases=[[np.nan] * 4, [0] * 4]), objective, key=0)
    assert np.isnan(scores).tolist() == [True, False]
