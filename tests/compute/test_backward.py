"""A step of ``train`` follows the true gradient in each layout."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jann
from tests import reference

RATE = 1e-3


def slopes(net, objective):
    moved = jann.train(net, objective, optax.sgd(RATE), steps=1, key=0).network
    return (reference.flat(net) - reference.flat(moved)) / RATE


@pytest.mark.parametrize(("sizes", "rows"), [((2, 3, 2), 40), ((9, 35, 5), 3), ((3, 5, 37), 70), ((9, 6, 4), 1)])
def test_tables(sizes, rows):
    rng, net = np.random.default_rng(0), reference.network(*sizes)
    x, y = rng.normal(size=(rows, sizes[0])), rng.integers(sizes[-1], size=rows)
    expected = reference.differences(lambda net: reference.loss(net, x, y), net)
    np.testing.assert_allclose(slopes(net, jann.Supervised(x, y)), reference.flat(expected), atol=2e-4)


@pytest.mark.parametrize(
    ("sizes", "population", "rows"),
    [((2, 3, 2), None, 350_003), pytest.param((17, 2, 40), 4, 7001, marks=pytest.mark.slow)],
)
def test_many_weighted_rows(sizes, population, rows):
    rng, start = np.random.default_rng(0), reference.network(*sizes, population=population)
    x, y, weights = rng.normal(size=(rows, sizes[0])), rng.integers(sizes[-1], size=rows), rng.random(rows)
    weights[-100:] *= rows / 100  # where the last block ends
    weights[:: rows // 500] *= rows / 500
    result = jann.train(start, jann.Supervised(x, y, sample_weight=weights), optax.sgd(RATE), steps=1)
    np.testing.assert_allclose(result.history["mean"], np.mean(reference.loss(start, x, y, weights)), rtol=2e-5)
    net, moved = (reference.members(n)[-1] if population else n for n in (start, result.network))
    expected = reference.differences(lambda net: reference.loss(net, x, y, weights), net)
    np.testing.assert_allclose(
        (reference.flat(net) - reference.flat(moved)) / RATE, reference.flat(expected), atol=2e-4
    )


def test_many_rows_of_wide_targets():
    rng, net = np.random.default_rng(0), reference.network(3, 50, output="linear")
    x = rng.normal(size=(30_011, 3))
    y = x @ rng.normal(size=(3, 50))
    errors = 2 * (reference.forward(net, x) - y) / y.size
    expected = np.concatenate([(x.T @ errors).ravel(), errors.sum(0)])
    np.testing.assert_allclose(slopes(net, jann.Supervised(x, y)), expected, atol=2e-4)


@pytest.mark.slow
def test_a_line_search_on_many_rows():
    optimizer = optax.lbfgs(linesearch=optax.scale_by_backtracking_linesearch(20, store_grad=True))
    x = np.random.default_rng(0).normal(size=(70_001, 3))
    y = x @ np.arange(48).reshape(3, 16) / 48
    assert (
        jann.train(jann.perceptron(3, 16, output="linear", key=0), jann.Supervised(x, y), optimizer, steps=20).score
        < 1e-8
    )


@pytest.mark.parametrize("hidden", ["sin", pytest.param("softplus", marks=pytest.mark.slow)])
def test_a_loss_may_take_derivatives_of_its_own(hidden):
    def residual(net, key, x):
        curvature = jax.vmap(jax.hessian(lambda point: jann.runner(net, point)[0]))(x)
        return jnp.mean((curvature - 1) ** 2) + jax.jacfwd(lambda x: jann.runner(net, x).sum())(x).mean() ** 2

    net, x = reference.network(2, 9, 1, hidden=hidden, output="linear"), jnp.linspace(-1, 1, 128).reshape(64, 2)
    expected = jax.jit(jax.grad(residual))(net, None, x)
    np.testing.assert_allclose(slopes(net, jann.Loss(residual, x)), reference.flat(expected), atol=2e-4)
