import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jann
from tests.reference import forward, layers, network

X = np.random.default_rng(0).normal(size=(50, 4))


@given(
    st.sampled_from([1, 2, -2]),
    st.integers(1, 9),
    st.sampled_from([None, 3]),
    st.sampled_from(["htan", "relu", "sigmoid", "bipolar"]),
    st.sampled_from([np.float32, jnp.bfloat16]),
)
def test_growing_leaves_the_outputs_unchanged(layer, by, population, hidden, dtype):
    net = network(4, 5, 6, 3, population=population, hidden=hidden, dtype=dtype)
    grown = jann.grow(net, layer, by, key=0)
    assert (grown.sizes[layer], grown.population, grown.dtype) == (net.sizes[layer] + by, population, dtype)
    np.testing.assert_allclose(forward(grown, X), forward(net, X), atol=1e-12)


def test_new_nodes_respond_to_inputs_far_from_zero():
    net = network(4, 8, 3)
    net = net.replace(1, biases=-1000 * np.asarray(net[0].weights).sum(0))
    new = layers(jann.grow(net, 1, 4, key=0), X + 1000)[1][:, 8:]
    assert new.std(0).min() > 0.1


def test_growing_honours_constraints():
    net = jann.create(4, 5, 3, init="zeros").replace(1, biases=[-1] * 5).constrain(fixed_biases=True, nonnegative=True)
    grown = jann.grow(net, 1, 3, key=0)
    assert (np.asarray(grown[0].weights)[:, 5:] > 0).all()
    assert grown[1].biases.tolist() == [-1] * 8
    assert grown.fixed_biases and grown.nonnegative


@pytest.mark.parametrize("x", [None, X])
@pytest.mark.parametrize("population", [None, 2])
def test_pruning_undoes_growing(x, population):
    net = network(4, 5, 3, population=population)
    pruned = jann.prune(jann.grow(net, 1, 2, key=0), 1, 2, x=x)
    assert pruned.sizes == net.sizes
    np.testing.assert_allclose(forward(pruned, X), forward(net, X), atol=1e-6)


def test_other_nodes_and_the_biases_take_over_from_a_twin_and_a_constant():
    net = network(4, 7, 3)
    weights, biases = np.array(net[0].weights), np.array(net[1].biases)
    weights[:, 1], biases[1] = weights[:, 0], biases[0]
    weights[:, 4], biases[4] = 0, 3
    net = net.replace(0, weights=weights).replace(1, biases=biases)
    np.testing.assert_allclose(forward(jann.prune(net, 1, 2, x=X), X), forward(net, X), atol=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: jann.grow(net, 0), "no hidden layer"),
        (lambda net: jann.prune(net, -1), "no hidden layer"),
        (lambda net: jann.grow(net, 1, 0), "by must be at least 1"),
        (lambda net: jann.prune(net, 1, 7), "at least one must stay"),
        (lambda net: jann.prune(net, 1, x=X * np.nan), "no NaN"),
        (lambda net: jann.grow(net.replace(1, activation="softmax"), 1), "depend on each other"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(network(4, 7, 3))
