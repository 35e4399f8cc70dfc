import jax
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jann
from jann.threshold import signals_of, to_binary, to_bipolar


@given(st.lists(st.booleans()))
def test_conversions_agree_from_any_form(bits):
    bipolar = [1 if bit else -1 for bit in bits]
    assert to_bipolar(bits).tolist() == to_bipolar(bipolar).tolist() == bipolar
    assert to_binary(bits).tolist() == to_binary(bipolar).tolist() == bits


def test_conversion_works_under_jit():
    assert jax.jit(to_bipolar)(jax.numpy.array([0, 1])).tolist() == [-1, 1]


def test_other_values_are_refused():
    with pytest.raises(ValueError, match=r"x\[1, 0\] is 0.5"):
        to_binary([[0], [0.5]])


def test_only_networks_of_one_kind_of_step_have_signals():
    assert signals_of(jann.create(2, 2, 1, hidden="heaviside", output="threshold")) == "binary"
    assert signals_of(jann.create(2, 2, 1, hidden="bipolar", output="threshold")) is None
    assert signals_of(jann.create(2, 2, 1)) is None
