import numpy as np
import optax
import pytest

import jann
from jann.strategies import GA, OpenES
from tests.improve.problems import bits, bowl, fit, network

NET = network()
SHRINK = 0.8**6  # of the loss, by three steps that each take a fifth off the distance


def refined(inherit, strategy, generations=4, **options):
    refine = jann.Refine(3, optax.sgd(0.1), inherit=inherit)
    return jann.evolve(NET, bowl(), strategy, generations=generations, refine=refine, key=0, **options)


def test_without_inheritance_members_are_only_scored_after_their_steps():
    plain, result = jann.evolve(NET, bowl(), GA(16), generations=4, key=0), refined(False, GA(16))
    np.testing.assert_allclose(result.history["mean"], SHRINK * plain.history["mean"], rtol=1e-4)
    np.testing.assert_allclose(
        jann.reader(result.network) - 0.5, 0.8**3 * (jann.reader(plain.network) - 0.5), atol=1e-5
    )


@pytest.mark.parametrize("strategy", [GA(16, 1e-5), OpenES(16, 1e-5)])
def test_with_inheritance_the_steps_add_up(strategy):
    result, start = refined(True, strategy), float(jann.evaluate(NET, bowl()))
    np.testing.assert_allclose(result.history["mean"], start * SHRINK ** np.arange(1, 5), rtol=1e-2)
    assert result.score == pytest.approx(start * SHRINK**4, rel=1e-2)


@pytest.mark.parametrize("inherit", [False, True])
def test_steps_respect_bounds_and_frozen_values(inherit):
    result = refined(inherit, GA(16, bounds=(-1, 0.1)), 20, frozen=lambda net: net[-1].biases)
    assert jann.reader(result.network)[:-1].max() <= np.float32(0.1) and bits(result.network)[-1] == bits(NET)[-1]
    assert result.score == pytest.approx(result.history["best"][-1], rel=1e-5)


def test_a_number_of_steps_is_enough():
    # No straight fit to this data is better than 0.24.
    assert jann.evolve(NET, fit(32), refine=5, generations=60, key=0).score < 0.05
