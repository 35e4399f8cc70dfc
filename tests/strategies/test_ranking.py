import jax
import numpy as np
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


def test_a_large_population_with_ties():
    losses = np.random.default_rng(0).integers(50, size=1001).astype(np.float32)
    centred = jax.jit(lambda losses: Ranking.of(losses).centred("float32"))(losses)
    np.testing.assert_allclose(centred, (rankdata(losses) - 1) / 1000 - 0.5, atol=1e-6)
