import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jann
from tests.reference import flat


def test_shapes_and_default_activations():
    net = jann.create(4, 5, 6, 3, key=0)
    assert (net.sizes, net.population, net.genes, net.dtype) == ((4, 5, 6, 3), None, 82, np.float32)
    assert [layer.activation for layer in net] == ["linear", "htan", "htan", "softmax"]
    assert (net[0].weights.shape, net[0].biases, net[-1].weights, net[-1].biases.shape) == ((4, 5), None, None, (3,))
    assert jann.create(4, 5, 1)[-1].activation == "sigmoid"
    assert jann.create(4, 5, 2, bounds=(0, 1))[-1].activation == "htan"
    assert jann.perceptron(4, 2).sizes == (4, 2)
    assert [layer.activation for layer in jann.create(1, 2, 3, 4, hidden=["relu", "sin"])][1:3] == ["relu", "sin"]


def test_keys():
    def made(key):
        return flat(jann.create(4, 5, 3, key=key))

    state = np.random.get_state()[1].copy()
    for same in (7, np.int64(7), jnp.int32(7), jax.random.key(7), jax.random.PRNGKey(7)):
        np.testing.assert_array_equal(made(same), made(7))
    assert len({made(key).tobytes() for key in (None, None, 0, 1, -1, 2**32, 2**32 + 1)}) == 7
    np.testing.assert_array_equal(np.random.get_state()[1], state)


def test_a_traced_key_gives_the_same_network_and_none_is_refused():
    traced = jax.jit(lambda key: jann.create(4, 5, 3, key=key))(7)
    np.testing.assert_allclose(flat(traced), flat(jann.create(4, 5, 3, key=7)), atol=1e-7)
    with pytest.raises(ValueError, match="explicit key"):
        jax.jit(lambda: jann.create(4, 5, 3))()


@pytest.mark.parametrize(
    ("options", "variance"),
    [
        ({}, 2 / 300),
        ({"hidden": "relu"}, 2 / 100),
        ({"hidden": "selu"}, 1 / 100),
        ({"init": "he"}, 2 / 100),
        ({"init": "original"}, 1e-4 / 3),
        ({"init": jax.nn.initializers.uniform(0.6)}, 0.03),
    ],
)
def test_weights_are_scaled_to_the_layer(options, variance):
    weights = np.asarray(jann.create(100, 200, 200, key=0, **options)[0].weights)
    assert weights.var() == pytest.approx(variance, rel=0.03)


def test_the_original_range_covers_biases_too():
    values = flat(jann.create(4, 5, 3, key=0, init="original"))
    assert (np.abs(values) <= 0.01).all() and values.all()


def test_members_are_independent():
    weights = np.asarray(jann.create(40, 50, 3, key=0, population=20)[0].weights).reshape(20, -1)
    assert np.abs(np.corrcoef(weights) - np.eye(20)).max() < 0.1


@pytest.mark.parametrize(
    ("sizes", "options", "error", "message"),
    [
        ((4, 3), {}, ValueError, "at least three sizes.*perceptron"),
        ((4, 0, 3), {}, ValueError, "size must be at least 1"),
        ((4, 2.5, 3), {}, TypeError, "whole number"),
        ((4, 5, 3), {"population": 0}, ValueError, "population must be at least 1"),
        ((4, 5, 3), {"hidden": ["relu", "relu"]}, ValueError, "one per hidden layer"),
        ((4, 5, 3), {"dtype": np.int32}, TypeError, "float type"),
        ((4, 5, 3), {"dtype": np.float64}, ValueError, "jax_enable_x64"),
        ((4, 5, 3), {"init": "big"}, ValueError, "unknown init"),
        ((4, 5, 3), {"key": 0.5}, TypeError, "key must be"),
        ((4, 5, 3), {"bounds": (1, 0)}, ValueError, "low at most high"),
        ((4, 5, 3), {"bounds": (0, 1), "output": "relu"}, ValueError, "htan"),
        ((10**5, 10**5, 3), {}, ValueError, "the limit is"),
    ],
)
def test_bad_arguments(sizes, options, error, message):
    with pytest.raises(error, match=message):
        jann.create(*sizes, **options)
