from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import jann
from jann.sklearn.rows import Table, padded_length, run


@given(st.integers(0, 1000), st.integers(1, 50))
def test_merging_keeps_each_rows_weight_in_any_order(seed, size):
    rng = np.random.default_rng(seed)
    table = Table(rng.integers(0, 2, (size, 2)) * 1.0, rng.integers(0, 3, size), rng.integers(0, 3, size) * 1.0)
    table.weights[0] = 1
    merged, order = table.merged(), rng.permutation(size)
    expected = Counter((*x, y) for x, y, weight in zip(*table, strict=True) for _ in range(int(weight)))
    assert len(merged.x) == len(expected)
    assert {(*x, y): weight for x, y, weight in zip(*merged, strict=True)} == expected
    np.testing.assert_equal(Table(*(part[order] for part in table)).merged(), merged)


@given(st.integers(1, 10**7))
def test_padding_is_at_most_a_quarter(rows):
    assert rows <= padded_length(rows) <= max(rows + 127, 1.25 * rows)


def test_every_row_is_run_once():
    net, x = jann.create(4, 32, 3, key=0), np.random.default_rng(0).normal(size=(1025, 4)).astype(np.float32)
    np.testing.assert_allclose(run(net, x), jann.runner(net, x), atol=1e-6)
    np.testing.assert_array_equal(run(net, x[700:701]), run(net, x)[700:701])
