"""Quicker forms of JAX's float32 activations for a CPU, built on ``compute.elementary``.

Each agrees with JAX's own to rounding, and takes between two thirds and a tenth of its time.
"""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp

from jann.compute import elementary, flat
from jann.core.activations import Function
from jann.core.hardware import on_cpu, polynomial

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _flat(function: Function, slope: Callable[[jax.Array, jax.Array], jax.Array] | None = None) -> Function:
    """The function in a loop that vectorises. ``slope(value, z)`` replaces the derivative of its arithmetic."""
    looped = functools.partial(flat.apply, function)
    if slope is None:
        return looped
    whole = jax.custom_jvp(lambda z: looped(z))
    whole.defjvps(lambda change, value, z: change * slope(value, z))
    return whole


_exp = _flat(elementary.exp, lambda value, _: value)
_tanh = _flat(elementary.tanh, lambda value, _: (1 + value) * (1 - value))
_sigmoid = _flat(elementary.sigmoid, lambda value, _: value * (1 - value))
_sin: Function = _flat(lambda z: elementary.cos_sin(z)[1], lambda _, z: _cos(z))
_cos: Function = _flat(lambda z: elementary.cos_sin(z)[0], lambda _, z: -_sin(z))


def _elu(scale: float, alpha: float) -> Function:
    def elu(z: jax.Array) -> jax.Array:
        half = elementary.tanh(jnp.minimum(z, 0) / 2)
        return jnp.where(z > 0, scale * z, 2 * scale * alpha * half / (1 - half))

    return _flat(elu, lambda value, z: jnp.where(z > 0, scale, value + scale * alpha))


def _softplus(z: jax.Array) -> jax.Array:
    small = elementary.exp(-jnp.abs(z))
    ratio = small / (2 + small)  # log(1 + small) is 2·atanh(ratio)
    return jnp.maximum(z, 0) + ratio * polynomial([2 / odd for odd in range(13, 0, -2)], ratio**2)


def _mish(z: jax.Array) -> jax.Array:
    grown = _exp(jnp.minimum(z, 10))  # from there the ratio is 1, and its second derivative could overflow
    return z * (grown * (grown + 2) / (grown * (grown + 2) + 2))


def _gelu(z: jax.Array) -> jax.Array:
    return z * (0.5 + 0.5 * _tanh(math.sqrt(2 / math.pi) * z * (1 + 0.044715 * z**2)))


_QUICK: dict[Function, Function] = {
    jnp.exp: _exp,
    jnp.tanh: _tanh,
    jnp.sin: _sin,
    jax.nn.sigmoid: _sigmoid,
    jax.nn.elu: _elu(1, 1),
    jax.nn.selu: _elu(_SELU_SCALE, _SELU_ALPHA),
    jax.nn.softplus: _flat(_softplus, lambda _, z: _sigmoid(z)),
    jax.nn.mish: _flat(_mish),
    jax.nn.gelu: _flat(_gelu),
    jax.nn.silu: _flat(lambda z: z * _sigmoid(z)),
    jax.nn.soft_sign: _flat(jax.nn.soft_sign),
    jnp.log: _flat(jnp.log),
}


def apply(function: Function, z: jax.Array) -> jax.Array:
    """``function(z)``, the quick way if there is one."""
    return _QUICK.get(function, function)(z) if z.dtype == jnp.float32 and on_cpu() else function(z)
