import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jann
from jann import threshold

SIGNALS = ["bipolar", "binary"]


def by_hand(net, x, off):
    for layer in net.layers[:-1]:
        columns = np.asarray(layer.weights).T.tolist()
        x = [1 if sum(w * v for w, v in zip(column, x, strict=True)) > len(x) / 2 else off for column in columns]
    return x


@pytest.mark.parametrize(("signals", "off"), [("bipolar", -1), ("binary", 0)])
@given(key=st.integers(0, 2**31))
def test_a_node_fires_above_half_its_inputs(signals, off, key):
    net = threshold.create(3, 4, 5, 2, signals=signals, key=key)
    x = list(itertools.product([off, 1], repeat=3))
    assert jann.runner(net, x).tolist() == [by_hand(net, row, off) for row in x]


@pytest.mark.parametrize(("signals", "off"), [("bipolar", -1), ("binary", 0)])
def test_a_sum_equal_to_the_threshold_does_not_fire(signals, off):
    net = threshold.create(2, 1, signals=signals).replace(0, weights=[[0.5], [0.5]])
    assert jann.runner(net, [1, 1]).tolist() == [off]
    assert jann.runner(threshold.nudge(net, 0, 0, 0), [1, 1]).tolist() == [1]


def test_grid_depth_and_width_give_the_sizes():
    assert threshold.create((5, 4), 3, depth=2, width=6).sizes == (20, 6, 6, 3)
    assert threshold.create((5, 4), 3, depth=0).sizes == (20, 3)
    assert threshold.create(2, 7, 1).sizes == (2, 7, 1)


@pytest.mark.parametrize("signals", SIGNALS)
def test_the_network_carries_its_constraints(signals):
    net = threshold.create(9, 6, 2, signals=signals, nonnegative=True, key=0)
    assert (net.nonnegative, net.fixed_biases, threshold.signals_of(net)) == (True, True, signals)
    assert all(layer.weights.min() >= 0 for layer in net.layers[:-1])
    free = threshold.create(9, 6, 2, signals=signals, fixed_biases=False, key=0)
    assert not free.fixed_biases and not free.nonnegative and free[0].weights.min() < 0


@pytest.mark.parametrize("signals", SIGNALS)
@pytest.mark.parametrize("inputs", [4, 25, 784])
def test_new_nodes_are_neither_silent_nor_always_firing(signals, inputs):
    x = np.random.default_rng(0).choice([-1 if signals == "bipolar" else 0, 1], (100, inputs))
    fired = np.asarray(jann.runner(threshold.create(inputs, 64, signals=signals, key=0), x)) > 0
    assert 0.1 < fired.mean() < 0.6


def test_keys_and_populations():
    genomes = [jann.reader(threshold.create(4, 4, 1, key=key)) for key in (0, 0, 1)]
    assert np.array_equal(genomes[0], genomes[1]) and not np.array_equal(genomes[0], genomes[2])
    assert np.array_equal(jann.reader(jax.jit(lambda key: threshold.create(4, 4, 1, key=key))(0)), genomes[0])
    pop = threshold.create(4, 4, 1, key=0, population=5)
    assert len(np.unique(jann.reader(pop), axis=0)) == 5 and (np.asarray(pop[1].biases) == -2).all()


@pytest.mark.parametrize(
    ("sizes", "options", "cause"),
    [
        ((2,), {}, "inputs and the outputs"),
        ((2, 0, 1), {}, "at least 1"),
        (((2, 0), 1), {}, "columns"),
        (((2, 2, 2), 1), {}, r"\(rows, columns\)"),
        ((2, 3, 1), {"depth": 2}, "not both"),
        ((2, 1), {"signals": "ternary"}, "'bipolar', 'binary'"),
        ((10**6, 10**6, 1), {}, "limit"),
        ((2, 1), {"depth": 10**9}, "at most"),
    ],
)
def test_bad_designs_are_refused(sizes, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        threshold.create(*sizes, **options)


@given(source=st.integers(0, 4), target=st.integers(0, 2), by=st.sampled_from([0.125, -2]))
def test_nudge_changes_one_weight_of_any_network(source, target, by):
    net = jann.create(4, 5, 3, key=0)
    expected = np.array(jann.reader(net))
    expected[20 + 3 * source + target] += by
    assert np.array_equal(jann.reader(threshold.nudge(net, 1, source, target, by=by)), expected)


def test_nudge_stops_at_zero_in_every_member_of_a_nonnegative_population():
    pop = threshold.create(2, 2, 1, nonnegative=True, population=3, key=0)
    assert threshold.nudge(pop, 0, 1, 0, by=-100)[0].weights[:, 1, 0].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("at", "cause"),
    [((2, 0, 0), "layer 2"), ((-1, 0, 0), "layer -1"), ((0, 4, 0), "source 4.*0 to 3"), ((1, 0, 3), "target 3")],
)
def test_nudge_refuses_an_index_out_of_range(at, cause):
    with pytest.raises(IndexError, match=cause):
        threshold.nudge(jann.create(4, 5, 3), *at)


def test_nudge_refuses_other_bad_arguments():
    with pytest.raises(TypeError, match="source must be a whole number"):
        threshold.nudge(jann.create(4, 5, 3), 0, 0.5, 0)
    with pytest.raises(ValueError, match="by must be finite"):
        threshold.nudge(jann.create(4, 5, 3), 0, 0, 0, by=np.nan)
