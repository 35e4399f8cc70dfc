import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jann
from jann import threshold

KEYS = st.integers(0, 2**31)
T = "##### / ..#.. / ..#.. / ..#.. / ..#.."


def test_one_press_by_hand():
    net = threshold.create(2, 2, 2).replace(0, weights=[[2, -2], [0, 0]]).replace(1, weights=[[0, 3], [0, 0]])
    taught = threshold.learn(net, [1, 1], [1, 1], key=0)  # hidden is [1, -1]; only the first output is wrong
    assert taught[0].weights.tolist() == [[2, -2], [0, 0]]
    assert taught[1].weights.tolist() == [[0.125, 3], [-0.125, 0]]
    assert taught[2].biases.tolist() == [-1, -1]
    freed = threshold.learn(net.constrain(fixed_biases=False), [1, 1], [1, 1], key=0, rate=0.5)
    assert freed[2].biases.tolist() == [-0.5, -1]


@pytest.mark.parametrize("signals", ["bipolar", "binary"])
@pytest.mark.parametrize("start", [0, 3])
@given(key=KEYS)
def test_a_uniform_first_layer_is_stirred_until_mixed(signals, start, key):
    net = threshold.create((5, 5), 8, 8, 2, signals=signals, key=0).replace(0, weights=np.full((25, 8), start))
    x = threshold.pattern(T, signals)
    assert len(np.unique(jann.trace(net, x)[1])) == 1
    taught = threshold.learn(net, x, [1, 1], key=key)
    assert len(np.unique(jann.trace(taught, x)[1])) == 2
    assert np.array_equal(taught[1].weights, net[1].weights)


def test_a_layer_that_cannot_be_mixed_is_left_as_it_was():
    net = threshold.create(2, 8, 1, signals="binary", key=0)
    assert np.array_equal(jann.reader(threshold.learn(net, [0, 0], 1, key=0, tries=1000)), jann.reader(net))


@given(key=KEYS, target=st.lists(st.sampled_from([-1, 1]), min_size=3, max_size=3))
def test_pressing_again_and_again_reaches_the_target(key, target):
    net, x = threshold.create((5, 5), 8, 3, key=key), threshold.pattern(T)
    for press in range(40):
        net = threshold.learn(net, x, target, key=press)
    assert jann.runner(net, x).tolist() == target


@given(key=KEYS)
def test_constraints_hold(key):
    start = net = threshold.create(2, 8, 1, nonnegative=True, key=key)
    for press in range(10):
        net = threshold.learn(net, [1, 1], -1, key=press, rate=1)
    assert min(net[0].weights.min(), net[1].weights.min()) >= 0
    assert all(np.array_equal(net[i].biases, start[i].biases) for i in (1, 2))


def test_the_key_decides_the_stirring():
    net = threshold.create(2, 8, 1, key=0).replace(0, weights=np.zeros((2, 8)))
    a, b, c = (jann.reader(threshold.learn(net, [1, -1], 1, key=key)) for key in (0, 0, 1))
    assert np.array_equal(a, b) and not np.array_equal(a, c)


@pytest.mark.parametrize(
    ("net", "x", "target", "cause"),
    [
        (jann.create(2, 2, 1), [1, 1], 1, "jann.train"),
        (threshold.create(2, 2, 1, population=2), [1, 1], 1, "jann.member"),
        (threshold.create(2, 2, 1), [1, 0], 1, r"x\[1\] is 0.*to_bipolar"),
        (threshold.create(2, 2, 1, signals="binary"), [1, 0], -1, "target is -1.*to_binary"),
        (threshold.create(2, 2, 1), [1, 1, 1], 1, r"x must have shape \(2,\), got \(3,\)"),
        (threshold.create(2, 2, 2), [1, 1], 1, r"target must have shape \(2,\)"),
        (threshold.create(2, 2, 1), [[1, 1]], [[1]], "learn_all"),
    ],
)
def test_bad_examples_are_refused(net, x, target, cause):
    with pytest.raises(ValueError, match=cause):
        threshold.learn(net, x, target)
