"""The quick functions agree with float64 NumPy, in value and in slope."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jann.compute import quick

ALPHA, SCALE = 1.6732632423543772, 1.0507009873554805
EXACT = {
    jnp.exp: np.exp,
    jnp.tanh: np.tanh,
    jax.nn.sigmoid: lambda z: 1 / (1 + np.exp(-z)),
    jax.nn.silu: lambda z: z / (1 + np.exp(-z)),
    jax.nn.gelu: lambda z: z / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))),
    jnp.sin: np.sin,
    jax.nn.elu: lambda z: np.where(z > 0, z, np.expm1(np.minimum(z, 0))),
    jax.nn.selu: lambda z: SCALE * np.where(z > 0, z, ALPHA * np.expm1(np.minimum(z, 0))),
    jax.nn.softplus: lambda z: np.logaddexp(z, 0),
    jax.nn.mish: lambda z: z * np.tanh(np.logaddexp(z, 0)),
}
ABSOLUTE = {jnp.sin: 2e-7, jax.nn.gelu: 1e-6}
SIZES = np.geomspace(1e-6, 80, 2000, dtype=np.float32)
Z = np.concatenate([-SIZES, SIZES])
each = pytest.mark.parametrize("function", EXACT, ids=lambda function: function.__name__)


@each
def test_values(function):
    found = jax.jit(lambda z: quick.apply(function, z))(Z)
    np.testing.assert_allclose(found, EXACT[function](Z.astype(float)), 2e-6, ABSOLUTE.get(function, 0))


@each
def test_slopes_and_curvatures(function):
    def both(f):
        return jax.jit(jax.vmap(jax.value_and_grad(jax.grad(f))))(np.append(Z, np.float32(0)))

    found, wanted = both(lambda z: quick.apply(function, z)), both(function)
    np.testing.assert_allclose(found[0], wanted[0], 1e-5, 5e-6 if function is jax.nn.gelu else 2e-6)
    np.testing.assert_allclose(found[1][:-1], wanted[1][:-1], 1e-5, 5e-5)  # some have none at 0


@pytest.mark.parametrize(("function", "low", "high"), [(jnp.exp, -86.9, 88.72), (jnp.tanh, -12, 12)])
def test_the_fitted_ones_are_within_3_parts_in_10_million(function, low, high):
    z = np.linspace(low, high, 1_000_001, dtype=np.float32)
    found = jax.jit(lambda z: quick.apply(function, z))(z)
    np.testing.assert_allclose(found, EXACT[function](z.astype(float)), 3e-7)
    assert function is jnp.exp or (found[0], found[-1]) == (found.min(), found.max()) == (-1, 1)


@each
def test_extremes(function):
    z = jnp.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 0, 88.8, -88.8], np.float32)
    found, wanted = quick.apply(function, z), function(z)
    if function is jnp.sin:  # a float32 this large says nothing of the angle
        assert np.isnan(found[:3]).all() and (np.abs(found[3:]) <= 1).all()
    else:
        np.testing.assert_allclose(found, wanted, 1e-6)
