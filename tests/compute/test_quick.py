"""The quick functions agree with float64 NumPy, in value and in slope."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jann.compute import quick

ALPHA, SCALE = 1.6732632423543772, 1.0507009873554805
EXACT = {
    jnp.sin: np.sin,
    jax.nn.elu: lambda z: np.where(z > 0, z, np.expm1(np.minimum(z, 0))),
    jax.nn.selu: lambda z: SCALE * np.where(z > 0, z, ALPHA * np.expm1(np.minimum(z, 0))),
    jax.nn.softplus: lambda z: np.logaddexp(z, 0),
    jax.nn.mish: lambda z: z * np.tanh(np.logaddexp(z, 0)),
}
SIZES = np.geomspace(1e-6, 80, 2000, dtype=np.float32)
Z = np.concatenate([-SIZES, SIZES])
each = pytest.mark.parametrize("function", EXACT, ids=lambda function: function.__name__)


@each
def test_values(function):
    found = jax.jit(lambda z: quick.apply(function, z))(Z)
    np.testing.assert_allclose(found, EXACT[function](Z.astype(float)), 2e-6, 2e-7 * (function is jnp.sin))


@each
def test_slopes(function):
    z = np.append(Z, np.float32(0))
    found, wanted = (jax.jit(jax.vmap(jax.grad(f)))(z) for f in (lambda z: quick.apply(function, z), function))
    np.testing.assert_allclose(found, wanted, 1e-5, 2e-6)


@each
def test_extremes(function):
    z = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30], np.float32)
    found, wanted = quick.apply(function, z), function(z)
    if function is jnp.sin:  # a float32 this large says nothing of the angle
        assert np.isnan(found[:3]).all() and (np.abs(found[3:]) <= 1).all()
    else:
        np.testing.assert_allclose(found, wanted, 1e-6)
