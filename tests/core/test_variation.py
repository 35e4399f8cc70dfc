import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jann

ZEROS, ONES = np.zeros((500, 43), np.float32), np.ones((500, 43), np.float32)


@pytest.mark.parametrize("rate", [0.2, 1.0])
def test_mutation_adds_normal_noise_at_the_rate(rate):
    change = np.asarray(jann.mutate(ONES, key=0, sigma=0.3, rate=rate)) - 1
    assert (change != 0).mean() == pytest.approx(rate, abs=0.01)
    assert stats.kstest(change[change != 0] / 0.3, "norm").pvalue > 1e-3
    assert np.abs(np.corrcoef(change.T) - np.eye(43)).max() < 0.25
    assert len(np.unique(change, axis=0)) >= 499


@pytest.mark.parametrize("options", [{"rate": 0}, {"sigma": 0}])
def test_no_mutation(options):
    np.testing.assert_array_equal(jann.mutate(ONES, key=0, **options), ONES)


def test_keys_repeat_and_differ_and_are_independent_between_functions():
    first = np.asarray(jann.mutate(ZEROS, key=0, rate=0.5))
    np.testing.assert_array_equal(jann.mutate(ZEROS, key=0, rate=0.5), first)
    for other in (jann.mutate(ZEROS, key=1, rate=0.5), jann.crossover(ZEROS, ONES, key=0)):
        assert ((first != 0) == (np.asarray(other) != 0)).mean() == pytest.approx(0.5, abs=0.015)


def test_uniform_crossover_tosses_a_coin_for_each_gene():
    children = np.asarray(jann.crossover(ZEROS, ONES, key=0))
    assert set(children.ravel()) == {0, 1}
    assert children.mean() == pytest.approx(0.5, abs=0.015)
    assert children.sum(1).var() == pytest.approx(43 / 4, rel=0.2)


def test_point_crossover_cuts_anywhere_inside():
    children = np.asarray(jann.crossover(ZEROS, ONES, key=0, method="point"))
    assert (np.diff(children) >= 0).all()
    assert set(children.sum(1)) == set(range(1, 43))


def test_blend_lies_on_the_line_between_the_parents():
    children = np.asarray(jann.crossover(ONES, 3 * ONES, key=0, method="blend"))
    assert not np.ptp(children, axis=1).any()
    assert stats.kstest(children[:, 0], "uniform", (1, 2)).pvalue > 1e-3


def test_types_and_tracing():
    assert jann.mutate(range(3), key=0).dtype == np.float32
    with jax.enable_x64(True):
        vary = jax.jit(lambda g, key, sigma: jann.crossover(g, jann.mutate(g, key, sigma=sigma), key, method="blend"))
        assert vary(jnp.zeros(3, jnp.bfloat16), 0, np.float64(1)).dtype == jnp.bfloat16


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: jann.mutate(ONES), TypeError, "needs a key"),
        (lambda: jann.crossover(ONES, ONES), TypeError, "needs a key"),
        (lambda: jann.mutate(jann.create(1, 1, 1), key=0), TypeError, r"jann\.reader"),
        (lambda: jann.mutate(ONES, key=0, sigma=-1), ValueError, "sigma must be"),
        (lambda: jann.mutate(ONES, key=0, rate=20), ValueError, "rate must be.*at most 1"),
        (lambda: jann.crossover(ONES, ONES[0], key=0), ValueError, r"\(500, 43\), got \(43,\)"),
        (lambda: jann.crossover(ONES, ONES, key=0, method="zip"), ValueError, "unknown method"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
