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


@pytest.mark.parametrize("hidden", ["sin", pytest.param("softplus", marks=pytest.mark.slow)])
def test_a_loss_may_take_derivatives_of_its_own(hidden):
    def residual(net, key, x):
        curvature = jax.vmap(jax.hessian(lambda point: jann.runner(net, point)[0]))(x)
        return jnp.mean((curvature - 1) ** 2) + jax.jacfwd(lambda x: jann.runner(net, x).sum())(x).mean() ** 2

    net, x = reference.network(2, 9, 1, hidden=hidden, output="linear"), jnp.linspace(-1, 1, 128).reshape(64, 2)
    expected = jax.jit(jax.grad(residual))(net, None, x)
    np.testing.assert_allclose(slopes(net, jann.Loss(residual, x)), reference.flat(expected), atol=2e-4)
