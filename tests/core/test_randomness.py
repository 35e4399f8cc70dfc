import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from jann.core import randomness

SEED = randomness.seed_of(0, "test")
SIZE = 2**18


def seeds(count):
    return randomness.fold(SEED, np.arange(count))


def assert_independent(rows):
    """Rows of uniform values have the pairwise correlations of independent ones."""
    scores = np.corrcoef(rows)[np.triu_indices(len(rows), 1)] * np.sqrt(rows.shape[1])
    assert np.abs(scores).max() < 5.5
    assert stats.kstest(scores, "norm").pvalue > 1e-4


def test_uniform():
    values = randomness.uniform(SEED, SIZE)
    assert values.min() > 0 and values.max() < 1
    assert stats.kstest(values, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("lag", [1, 2, 3, 64, 4096])
def test_successive_values_fill_the_square(lag):
    cells = (randomness.uniform(SEED, SIZE + lag) * 32).astype(int)
    assert stats.chisquare(np.bincount(32 * cells[:-lag] + cells[lag:])).pvalue > 1e-4


def test_every_bit_is_fair():
    ones = np.unpackbits(randomness.bits(SEED, SIZE).view(np.uint8)).reshape(SIZE, 32).mean(0)
    assert np.abs(ones - 0.5).max() < 2 / np.sqrt(SIZE)


def test_normal_values_are_the_quantiles_of_the_uniform_ones():
    values = np.asarray(jax.jit(randomness.normal, static_argnums=1)(SEED, SIZE))
    np.testing.assert_allclose(values, special.ndtri(randomness.uniform(SEED, SIZE).astype(float)), rtol=7e-4)
    assert np.abs(values).max() > 4


def test_a_row_of_normal_values_is_the_same_alone_and_among_many():
    draw, many = jax.jit(randomness.normal, static_argnums=1), seeds(100)
    np.testing.assert_allclose(draw(many, 64)[7], draw(many[:, 7], 64), rtol=1e-6)


def test_rows_and_columns_are_independent():
    assert_independent(randomness.uniform(seeds(100), 4096))
    assert_independent(randomness.uniform(seeds(4096), 100).T)


def test_keys_purposes_and_orders_of_folding_are_independent():
    streams = [randomness.seed_of(key, purpose) for key in range(20) for purpose in ("create", "mutate")]
    streams += [randomness.fold(randomness.fold(SEED, a), b) for a in range(7) for b in range(7)]
    assert_independent(randomness.uniform(np.stack(streams, 1), 4096))


def test_seeds_of_many_steps_and_members_do_not_collide():
    grid = randomness.fold(seeds(600)[:, :, None], np.arange(600)[None]).reshape(2, -1).astype(np.uint64)
    assert len(np.unique(grid[0] << 32 | grid[1])) == 600**2


def test_a_row_is_the_same_alone_and_in_numpy_and_jax():
    rows = jax.jit(lambda seed: randomness.bits(randomness.fold(seed, jnp.arange(5)), 9))(SEED)
    np.testing.assert_array_equal(rows[3], randomness.bits(randomness.fold(SEED, 3), 9))


def test_integers():
    counts = np.bincount(randomness.integers(SEED, SIZE, 7))
    assert len(counts) == 7
    assert stats.chisquare(counts).pvalue > 1e-3


_shuffle = jax.jit(randomness.shuffle)
_shuffles = jax.jit(jax.vmap(randomness.shuffle, (1, None, None)))


@given(st.integers(0, 2**32), st.integers(1, 300))
def test_shuffle_is_a_permutation(key, size):
    order = np.asarray(_shuffle(randomness.seed_of(key, "test"), np.arange(300) % size, size))[:size]
    assert sorted(order) == list(range(size))


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_every_permutation_is_equally_likely(size):
    orders = np.asarray(_shuffles(seeds(30_000), np.arange(5) % size, size))[:, :size]
    found, counts = np.unique(orders, axis=0, return_counts=True)
    assert found.tolist() == list(map(list, itertools.permutations(range(size))))
    assert stats.chisquare(counts).pvalue > 1e-4


def test_neighbours_are_sent_apart_in_a_large_shuffle():
    places = np.asarray(_shuffles(seeds(30_000), np.arange(5), 60_000)) // 3000
    assert stats.chisquare(np.bincount(20 * places[:, 0] + places[:, 1])).pvalue > 1e-4


@given(st.integers(0, 2**64 - 1), st.integers(-(2**31), 2**32 - 1))
def test_a_single_label_folds_as_it_does_in_an_array(key, label):
    seed = randomness.seed_of(key, "test")
    np.testing.assert_array_equal(randomness.fold(seed, label), randomness.fold(seed, np.array([label]))[:, 0])
