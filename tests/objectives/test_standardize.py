import jax
import numpy as np
import pandas as pd
import pytest

import jann
from tests import reference

UNIT = np.random.default_rng(0).normal(size=(200, 3))
UNIT = (UNIT - UNIT.mean(0)) / UNIT.std(0)
RAW = UNIT * [10, 1e-3, 0] + [1000, 0, 7]
Y = (UNIT[:, 0] > UNIT[:, 1]).astype(int)


def test_create_gives_on_raw_inputs_what_a_plain_network_gives_on_standard_ones():
    net, plain = (jann.Supervised(RAW, Y, standardize=flag).create(5, key=0) for flag in (True, False))
    np.testing.assert_allclose(reference.forward(net, RAW), reference.forward(plain, UNIT * [1, 1, 0]), atol=1e-4)


def test_the_result_takes_raw_inputs_and_can_be_trained_further():
    objective = jann.Supervised(RAW, Y, standardize=True)
    result = jann.train(jann.create(3, 5, 2, key=0), objective, steps=200, key=0)
    assert (reference.forward(result.network, RAW).argmax(1) == Y).mean() > 0.98
    assert result.score == pytest.approx(reference.loss(result.network, RAW, Y), abs=1e-4)
    again = jann.train(result.network, objective, steps=1, key=0)
    assert again.history["mean"][0] == pytest.approx(result.score, abs=1e-4)


def test_a_column_that_float32_can_not_resolve_is_named():
    x = pd.DataFrame({"size": UNIT[:, 0], "time": 1e9 + 100 * UNIT[:, 1]})
    with pytest.raises(ValueError, match=r"column 'time' is about 1e\+09 ± 100"):
        jann.train(jann.create(2, 5, 2), jann.Supervised(x, Y, standardize=True))
    with pytest.raises(ValueError, match="column 1 "):
        jann.Supervised(x.to_numpy(), Y, standardize=True).create(5)
    with jax.enable_x64(True):
        net = jann.Supervised(x, Y, standardize=True).create(5, key=0, dtype=np.float64)
        plain = jann.create(2, 5, 2, key=0, dtype=np.float64)
    np.testing.assert_allclose(reference.forward(net, x), reference.forward(plain, UNIT[:, :2]), atol=1e-6)


def test_weights_that_were_set_for_raw_inputs_are_kept_though_the_biases_are_zero():
    x = 100 * UNIT[:, :2]
    net, objective = jann.perceptron(2, 1, output="linear"), jann.Supervised(x, x @ [1, 2], standardize=True)
    net = net.replace(0, weights=[[1], [1.9]])
    result = jann.train(net, objective, steps=50, key=0)
    assert result.history["mean"][0] == pytest.approx(100, rel=1e-3)
    assert result.score < 90
