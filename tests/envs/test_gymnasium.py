import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import jann
from tests import reference


class Counter(gymnasium.Env):
    """Pays each action's number and ends on reaching 20. It must not be stepped after that."""

    action_space = spaces.Discrete(3, start=1)
    observation_space = spaces.Dict({"grid": spaces.Box(0, 1, (2, 2)), "turn": spaces.Discrete(2)})

    def __init__(self, seeds=None):
        self.seeds = [] if seeds is None else seeds

    def observed(self):
        return {"grid": np.full((2, 2), self.total / 22, np.float32), "turn": self.total % 2}

    def reset(self, *, seed=None, options=None):
        self.total = 0
        self.seeds.append(seed)
        return self.observed(), {}

    def step(self, action):
        assert self.total < 20 and action in self.action_space
        self.total += action
        return self.observed(), action, self.total >= 20, False, {}


def plain_return(net, limit):
    total = 0
    for _ in range(limit):
        if total < 20:
            total += 1 + reference.forward(net, [total / 22] * 4 + [1 - total % 2, total % 2]).argmax()
    return total


@pytest.mark.parametrize(("population", "episodes"), [(9, 2), (200, 3)])
def test_termination_truncation_and_common_seeds(population, episodes):
    seeds = []
    control = jann.Control(lambda: gymnasium.wrappers.TimeLimit(Counter(seeds), 12), episodes)
    pop = reference.network(6, 4, 3, population=population)
    wanted = [plain_return(net, 12) for net in reference.members(pop)]
    assert min(wanted) < 20 <= max(wanted)
    assert jann.evaluate(pop, control, key=0).tolist() == wanted
    assert len(set(seeds)) == episodes and seeds == seeds[:episodes] * population


@pytest.mark.parametrize(("steps", "length"), [(None, 200), (7, 7), (230, 230)])
def test_by_id_with_bounds_and_limits(steps, length):
    control = jann.Control("Pendulum-v1", 1, steps=steps)
    net = control.create(4, key=0)
    seen, actions, rewards = jann.rollout(net, control, key=0)
    assert (net.bounds, len(rewards)) == (((-2,), (2,)), length)
    np.testing.assert_allclose(actions, reference.forward(net, seen), atol=1e-5)
    costs = np.arctan2(seen[:, 1], seen[:, 0]) ** 2 + 0.1 * seen[:, 2] ** 2 + 0.001 * actions[:, 0] ** 2
    np.testing.assert_allclose(rewards, -costs, atol=1e-4)
    assert jann.evaluate(net, control, key=0) == pytest.approx(rewards.sum())
    assert jann.evaluate(net, control, key=1) != pytest.approx(rewards.sum())


def test_evolution_on_the_host():
    control = jann.Control(Counter, 1, steps=6)
    result = jann.evolve(control.create(key=0), control, generations=30, target=18, key=0)
    assert result.score == plain_return(result.network, 6) == 18


def test_bad_environments():
    env = Counter()
    with pytest.raises(TypeError, match="loses its settings"):
        jann.Control(env)
    with pytest.raises(ValueError, match="new environment on every call"):
        jann.evaluate(jann.create(6, 4, 3), jann.Control(lambda: env))
    with pytest.raises(TypeError, match=r"must return a gymnasium\.Env"):
        jann.Control(lambda: None)
    with pytest.raises(ValueError, match=r"outside JAX.*jann\.evolve"):
        jann.train(jann.create(6, 4, 3), jann.Control(Counter))
