import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jann
from jann import threshold

XOR = threshold.truth_table("xor")


def test_without_a_hidden_layer_it_is_the_perceptron_rule():
    net = threshold.create(2, 1).replace(0, weights=[[0], [0]])
    result = threshold.learn_all(net, *threshold.truth_table("and"), key=0)
    # Only (1, 1) is ever wrong, and each epoch adds an eighth to both weights, until their sum is above 1.
    assert result.network[0].weights.tolist() == [[0.625], [0.625]]
    assert (result.steps, result.stop, result.score) == (5, "target", 1)
    assert result.history["best"].tolist() == [0.75, 0.75, 0.75, 0.75, 1]
    assert threshold.learn_all(result.network, *threshold.truth_table("and")).steps == 0


@given(key=st.integers(0, 2**31))
def test_the_best_network_seen_is_returned_with_its_true_score(key):
    net = threshold.create(2, 4, 1, key=key)
    result = threshold.learn_all(net, *XOR, epochs=70, key=key)
    start, end = (np.mean(jann.runner(n, XOR[0]) == XOR[1]) for n in (net, result.network))
    assert result.score == end == max([start, *result.history["mean"]])
    assert {len(column) for column in result.history.values()} == {result.steps}


def test_a_callback_sees_the_same_run_and_can_stop_it():
    net, seen = threshold.create(2, 1, key=0), []
    whole = threshold.learn_all(net, *XOR, epochs=150, key=1)
    part = threshold.learn_all(
        net, *XOR, key=1, callback=lambda r: seen.append(r.steps) or r.steps == 140, callback_every=70
    )
    assert (whole.stop, whole.steps, part.stop, seen) == ("limit", 150, "callback", [70, 140])
    assert np.array_equal(part.history["mean"], whole.history["mean"][:140])


def test_only_true_from_a_callback_stops_it():
    net, log = threshold.create(2, 1, key=0), io.StringIO()
    assert threshold.learn_all(net, *XOR, epochs=3, key=0, callback=lambda r: log.write(f"{r.score}")).steps == 3
    with pytest.raises(TypeError, match="callback must be a function"):
        threshold.learn_all(net, *XOR, callback=3)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (np.empty((0, 2)), [], "at least one"),
        ([1, 1], [1], "a row for each"),
        (XOR[0], [1, 1], r"y must have shape \(4, 1\)"),
    ],
)
def test_bad_examples_are_refused(x, y, cause):
    with pytest.raises(ValueError, match=cause):
        threshold.learn_all(threshold.create(2, 2, 1), x, y)
