"""The code that is written for an accelerator gives the same numbers, on whatever runs the tests.

Compiled code is remembered by shape, so each test has shapes that no other has.
"""

import jax
import numpy as np
import pytest

import jann
from jann.compute import spread
from jann.strategies import PGPE
from tests import reference


@pytest.fixture
def accelerator(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(spread, "_room", lambda: 2**15)


@pytest.mark.parametrize("sizes", [(3, 6, 2), (19, 23, 11), (19, 3, 37)])
@pytest.mark.parametrize("rows", [5, 83])
def test_evaluate(accelerator, sizes, rows):
    rng, pop = np.random.default_rng(0), reference.network(*sizes, population=71)
    x, y = rng.normal(size=(rows, sizes[0])), rng.integers(sizes[-1], size=rows)
    np.testing.assert_allclose(jann.evaluate(pop, jann.Supervised(x, y)), reference.loss(pop, x, y), rtol=2e-5)


@pytest.mark.parametrize("episodes", [3, 17])
def test_rollouts_stop_at_the_step_limit(accelerator, episodes):
    def step(time, action, key):
        return time + 1, np.zeros(1), time * 1.0, False

    objective = jann.Control((lambda key: (0, np.zeros(1)), step), episodes, steps=103, actions=2)
    np.testing.assert_array_equal(jann.evaluate(objective.create(7, population=5, key=0), objective), 102 * 103 / 2)


def test_an_update_sums_the_noise_that_was_asked_for(accelerator):
    strategy = PGPE(26, 0.1)
    genomes, state = strategy.ask(strategy.init(np.zeros(59), key=0))
    losses = np.asarray(genomes)[:, 0]
    change = strategy.tell(state, losses).search.sigma / 0.1 - 1
    ranks = losses.argsort().argsort() / 25 - 0.5
    np.testing.assert_allclose(change, -0.1 * ranks @ (np.asarray(genomes) / 0.1) ** 2 / 26, atol=1e-6)
    assert strategy.mean(strategy.tell(state, losses))[0] < 0
