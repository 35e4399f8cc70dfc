import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jann
from tests import reference

NET, POP = reference.network(4, 5, 3), reference.network(4, 5, 3, population=6)
X = np.random.default_rng(0).normal(size=(6, 4))


def test_a_network_worked_out_by_hand():
    net = jann.writer(jann.create(2, 2, 1, hidden="relu", output="linear"), [1, 2, 3, -4, 5, 6, 0.5, 0.25, -1])
    assert [np.asarray(values).tolist() for values in jann.trace(net, [1, 2])] == [[1, 2], [7.5, 0], [36.5]]


@given(st.integers(0, 2**32), st.floats(0.01, 30))
def test_runner_and_trace_match_numpy(seed, scale):
    net, x = reference.network(4, 5, 3, seed=seed), scale * np.random.default_rng(seed).normal(size=(6, 4))
    for got, expected in zip(jann.trace(net, x), reference.layers(net, x), strict=True):
        np.testing.assert_allclose(got, expected, 1e-5, 1e-5)
    for logits in (False, True):
        np.testing.assert_allclose(jann.runner(net, x, logits=logits), reference.forward(net, x, logits), atol=1e-5)


@pytest.mark.parametrize("shape", [(4,), (2, 3, 4), (0, 4)])
def test_leading_axes(shape):
    x = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(jann.runner(NET, x), reference.forward(NET, x), atol=1e-6)
    assert jann.runner(POP, x).shape == (6, *shape[:-1], 3)


def test_populations():
    np.testing.assert_allclose(jann.runner(POP, X), reference.forward(POP, X), atol=1e-6)
    own = reference.forward(POP, X[:, None])[:, 0]
    np.testing.assert_allclose(jann.runner(POP, X, each=True), own, atol=1e-6)
    np.testing.assert_allclose(jax.vmap(jann.runner)(POP, X), own, atol=1e-6)


def test_bounds():
    net = reference.network(4, 5, 2, bounds=([0, -0.3], [10, 0.1]))
    np.testing.assert_allclose(jann.runner(net, X), reference.forward(net, X), atol=1e-5)
    np.testing.assert_array_equal(jann.runner(net.replace(-1, biases=[99, -99]), X)[0], np.float32([10, -0.3]))


@pytest.mark.parametrize("convert", [np.uint8, np.int64, pd.DataFrame, np.ndarray.tolist, jnp.uint8])
def test_integers_act_as_floats(convert):
    x, net = np.arange(0, 240, 10).reshape(6, 4), jann.create(4, 5, 3, key=0, init="original")
    out = jann.runner(net, convert(x))
    assert out.dtype == np.float32
    np.testing.assert_allclose(out, reference.forward(net, x), atol=1e-6)


def test_large_integers_do_not_wrap():
    net = jann.perceptron(1, 1, output="linear").replace(0, weights=[[1]])
    assert jann.runner(net, [2**40]).item() == 2**40


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-14), (np.float32, 1e-6), (jnp.bfloat16, 0.02)])
def test_outputs_have_the_networks_type_under_x64(dtype, error):
    with jax.enable_x64(True):
        net = reference.network(4, 5, 3, dtype=dtype)
        out = jann.runner(net, X)
    assert out.dtype == dtype
    np.testing.assert_allclose(np.asarray(out, float), reference.forward(net, X), atol=error)


@pytest.mark.parametrize(
    "options", [{}, {"hidden": ["gelu", "softmax"], "output": "sigmoid"}, {"hidden": "relu", "bounds": (0, 5)}]
)
def test_gradients_match_finite_differences(options):
    mix = np.random.default_rng(1).normal(size=(6, 3))
    with jax.enable_x64(True):
        net = reference.network(4, 5, 2, 3, dtype=np.float64, **options)
        slopes = jax.jit(jax.grad(lambda net: (jann.runner(net, X) * mix).sum()))(net)
    expected = reference.differences(lambda net: (reference.forward(net, X) * mix).sum(), net)
    np.testing.assert_allclose(reference.flat(slopes), reference.flat(expected), atol=1e-7)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: jann.runner(NET, [1, 2, 3]), ValueError, r"x must have shape \(\.\.\., 4\).*got \(3,\)"),
        (lambda: jax.jit(jann.trace)(NET, np.ones(5)), ValueError, r"got \(5,\)"),
        (lambda: jann.runner(NET, 1.0), ValueError, r"got \(\)"),
        (lambda: jann.runner(NET), TypeError, r"jann\.runner\(net, x\)"),
        (lambda: jann.runner(X, NET), TypeError, "must be a jann.Network"),
        (lambda: jann.runner(NET, list("abcd")), TypeError, "real numbers"),
        (lambda: jann.runner(NET, [[1, 2, 3, 4], [1]]), TypeError, "rectangular"),
        (lambda: jann.runner(NET, X, each=True), ValueError, "single network"),
        (lambda: jann.runner(POP, X[:5], each=True), ValueError, r"\(6, \.\.\., 4\), got \(5, 4\)"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(("population", "shape"), [(None, (33_001,)), (7, (3, 1601))])
def test_rows_so_many_that_they_run_in_blocks(population, shape):
    net = reference.network(3, 200, 2, population=population)
    x = np.random.default_rng(0).normal(size=(*shape, 3))
    expected = reference.forward(net, x.reshape(-1, 3))
    outputs = jann.runner(net, x)
    assert outputs.shape == (*expected.shape[:-2], *shape, 2)
    np.testing.assert_allclose(outputs.reshape(expected.shape), expected, atol=2e-5)
    np.testing.assert_allclose(jax.nn.softmax(jann.runner(net, x, logits=True)), outputs, atol=1e-6)
    with pytest.raises(ValueError, match=f"got \\({shape[0]}, "):
        jann.runner(net, x[..., :2])
