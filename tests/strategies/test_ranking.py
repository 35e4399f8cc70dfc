import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from jann.strategies.ranking import Ranking

WEIGHTS = np.array([5.0, 3, 2, 1, 0, -1, -4])


@jax.jit
def ranked(losses):
    ranking = Ranking.of(losses)
    return ranking.centred("float32"), ranking.share(WEIGHTS, "float32"), ranking.failures, ranking.tied


@given(st.lists(st.sampled_from([-1, -0.0, 0, 2.5, np.nan, np.inf, -np.inf]), min_size=7, max_size=7))
def test_ranks_agree_with_scipy(losses):
    losses = np.float32(losses)
    keys = np.where(np.isfinite(losses), losses, 99)
    centred, shares, failures, tied = ranked(losses)
    np.testing.assert_allclose(centred, (rankdata(keys) - 1) / 6 - 0.5, atol=1e-6)
    np.testing.assert_allclose(shares, [WEIGHTS[np.sort(keys) == key].mean() for key in keys], atol=1e-6)
    assert failures == (keys == 99).sum()
    assert tied == (len(set(keys)) == 1)


@pytest.mark.parametrize("size", [128, 1001, 2**16, 2**16 + 1])
def test_a_large_population_with_ties(size):
    rng = np.random.default_rng(0)
    losses = rng.choice(np.float32([0, -0.0, 3e38, -3e38, np.nan, *rng.normal(size=size // 20)]), size)
    ranking, keys = jax.jit(Ranking.of)(losses), np.where(np.isnan(losses), np.inf, losses)
    np.testing.assert_array_equal(ranking.order, np.argsort(keys, kind="stable"))
    np.testing.assert_allclose(ranking.centred("float32"), (rankdata(keys) - 1) / (size - 1) - 0.5, atol=1e-6)
