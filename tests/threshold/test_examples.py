import operator
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jann.threshold import letters, truth_table


@pytest.mark.parametrize(("name", "function"), [("and", operator.and_), ("OR", operator.or_), ("xor", operator.xor)])
def test_truth_tables_match_python(name, function):
    x, y = truth_table(name, "binary")
    assert x.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert y.tolist() == [[function(int(a), int(b))] for a, b in x]


def test_digits_describe_any_function():
    x, y = truth_table("01101001")
    assert np.array_equal(y[:, 0], x.prod(1))


def test_the_alphabet_has_26_different_letters():
    x, y = letters(string.ascii_lowercase, "binary")
    assert len(np.unique(x, axis=0)) == 26 and np.array_equal(y, np.eye(26))


@given(flips=st.integers(0, 25), key=st.integers(0, 1000))
def test_each_copy_has_exactly_its_flips(flips, key):
    x, y = letters("TLX", copies=3, flips=flips, key=key)
    assert (x != letters("TLX")[0][y.argmax(1)]).sum(1).tolist() == [flips] * 9


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: truth_table("011"), "zeros and ones"),
        (lambda: truth_table(6), "zeros and ones"),
        (lambda: letters("A1"), "A to Z"),
        (lambda: letters("AA"), "different"),
        (lambda: letters("A", flips=26), "at most 25"),
    ],
)
def test_bad_tasks_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
