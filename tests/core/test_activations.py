import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jann
from jann.core.activations import KNOWN
from tests import reference

SUMS = np.float32([[-30, -2.5, -1, -0.25, 0, 0.25, 1, 7, 30]])


def passing(activation, size=9):
    """A network whose last sums are its inputs."""
    return jann.perceptron(size, size, key=0, output=activation).replace(0, weights=np.eye(size))


def test_every_activation_matches_numpy_and_stays_in_its_range():
    assert set(KNOWN) == set(reference.ACTIVATIONS)
    outputs = jax.jit(lambda nets: {name: jann.runner(net, SUMS) for name, net in nets.items()})(
        {name: passing(name) for name in KNOWN}
    )
    for name, function in reference.ACTIVATIONS.items():
        np.testing.assert_allclose(outputs[name], function(SUMS.astype(float)), 1e-5, 1e-6, err_msg=name)
        dense = function(np.linspace(-20, 20, 4001))
        assert KNOWN[name].low <= dense.min() and dense.max() <= KNOWN[name].high, name


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("tanh", "htan"),
        ("HTan", "htan"),
        ("sigmoide", "sigmoid"),
        ("heviside", "heaviside"),
        ("", "linear"),
        (None, "linear"),
        (jax.nn.relu, "relu"),
    ],
)
def test_other_spellings(given, name):
    assert [layer.activation for layer in jann.create(2, 2, 2, hidden=given, output=given)][1:] == [name, name]


@pytest.mark.parametrize("bad", ["swoosh", 3])
def test_an_unknown_name_lists_the_known(bad):
    with pytest.raises(ValueError, match=r"unknown activation.*htan, softmax, sigmoid"):
        jann.create(2, 2, 2, hidden=bad)


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [("htan", [355, -355], [1, -1]), ("softmax", [710, 0], [1, 0]), ("sigmoid", [710, -710], [1, 0])],
)
def test_large_sums_do_not_overflow(name, x, expected):
    net = passing(name, 2)
    np.testing.assert_array_equal(jann.runner(net, x), expected)
    assert np.isfinite(reference.flat(jax.jit(jax.grad(lambda net: jann.runner(net, x)[0]))(net))).all()


@pytest.mark.parametrize("name", ["heaviside", "threshold", "bipolar"])
def test_steps_have_a_surrogate_gradient_that_peaks_at_the_threshold(name):
    slopes = np.asarray(jax.jit(jax.grad(lambda x: jann.runner(passing(name), x).sum()))(SUMS))[0]
    assert (slopes > 0).all()
    assert slopes.argmax() == 4


def cube(z):
    return z**3


def test_a_users_function():
    net = passing(cube)
    assert net[1].activation == "cube"
    np.testing.assert_allclose(jann.runner(pickle.loads(pickle.dumps(net)), SUMS), SUMS**3)
    with pytest.raises(ValueError, match="must keep its input's shape"):
        jann.runner(passing(jnp.sum), SUMS)


def test_functions_of_the_same_name_are_not_confused():
    def relu(z):
        return -z

    for function, factor in ((lambda z: 2 * z, 2), (lambda z: 3 * z, 3), (relu, -1)):
        np.testing.assert_array_equal(jann.runner(passing(function), SUMS), factor * SUMS)
    assert passing(relu)[1].activation != "relu"
