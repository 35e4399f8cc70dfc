"""Elementary functions of float32 in few operations, all of which a CPU vectorises."""

import math

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jann.core.hardware import polynomial

# Minimax fits: of exp within ln(2)/2 of 0, and of tanh(z)/z as a ratio of polynomials in z², up to z = 9.
_EXP = 0.00829031484, 0.0418979305, 0.166676362, 0.499991495, 0.999999707, 1.0
_TANH_ABOVE = 1.34196832e-08, 2.0661161e-05, 0.00349898993, 0.133839751, 1.0
_TANH_BELOW = 7.80467201e-07, 0.000329102828, 0.0258901831, 0.467172966, 1.0
_LN2_HEAD = 0.693359375  # so short that its multiples are exact
_TAYLOR = [[(-1) ** k / math.factorial(2 * k + first) for k in range(6, -1, -1)] for first in (0, 1)]


def _at_most(z: jax.Array, limit: ArrayLike) -> jax.Array:
    """One instruction, where ``jnp.minimum`` can take three. NaN stays NaN."""
    return jnp.where(z > limit, limit, z)


def _at_least(z: jax.Array, limit: ArrayLike) -> jax.Array:
    return jnp.where(z < limit, limit, z)


def _exp_ratio(z: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A power of 2, written straight into a float's exponent, and the polynomial to divide it by."""
    z = _at_most(_at_least(z, -87.5), 89)
    doublings = jnp.round(z * (1 / math.log(2)))
    excess = doublings * _LN2_HEAD - z + doublings * (math.log(2) - _LN2_HEAD)
    exponent = (doublings + (2**23 + 126)).view(jnp.int32) << 23  # the sum's low bits are the whole number
    return exponent.view(jnp.float32), polynomial([term / 2 for term in _EXP], excess)


def exp(z: jax.Array) -> jax.Array:
    """Below 2e-38 it gives 0. It ends in a division, which XLA won't repeat in each loop that reads the result."""
    return jnp.divide(*_exp_ratio(z))


def sigmoid(z: jax.Array) -> jax.Array:
    """``1 / (1 + exp(-z))`` with a single division."""
    above, below = _exp_ratio(-z)
    return below / (below + above)


def tanh(z: jax.Array) -> jax.Array:
    """Past the end of the fit the ratio stays as it is, so the product passes 1 and is cut off."""
    square = _at_most(z * z, 81)
    above, below = z * polynomial(_TANH_ABOVE, square), polynomial(_TANH_BELOW, square)
    return _at_most(_at_least(above, -below), below) / below


def cos_sin(angle: jax.Array) -> tuple[jax.Array, jax.Array]:
    """By Taylor series, after taking away whole half-turns."""
    turns = jnp.round(angle * (1 / math.pi))
    rest = angle - turns * 3.140625 - turns * (math.pi - 3.140625)  # the first product is exact
    rest = jnp.clip(rest, -1.6, 1.6)  # for an angle so large that its own rounding is a turn
    sign = 1 - 2 * (turns - 2 * jnp.floor(turns / 2))
    cos, sin = (polynomial(terms, rest**2) for terms in _TAYLOR)
    return sign * cos, sign * rest * sin
