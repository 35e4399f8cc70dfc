"""Costly elementwise functions in one long loop, whatever the shape of their array.

On a CPU, XLA vectorises along the last axis alone, and a short one not at all, which makes ``exp`` ten times slower.
The shape is known only after every ``vmap``, so this is a primitive that looks at it when it is compiled.
"""

import functools

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from jann.core.activations import Function
from jann.core.hardware import SHORTEST, VECTOR, stored

_FEWEST = 64  # numbers that repay a loop of their own


def vectorises(length: int) -> bool:
    """Whether nearly all of a loop of this length runs in full vector registers."""
    return length >= SHORTEST and 6 * (length % VECTOR) <= length


def _compiled(z: jax.Array, function: Function) -> jax.Array:
    *outer, last = [length for length in z.shape if length != 1] or [1]
    if not outer or z.size < _FEWEST or vectorises(last) or last % VECTOR == 0:  # so costly a loop is not unrolled
        return function(z)
    return stored(function(stored(stored(z).ravel()))).reshape(z.shape)


@functools.cache
def _slope(function: Function) -> Function:
    return lambda z: jax.jvp(function, (z,), (jnp.ones_like(z),))[1]


def apply(function: Function, z: jax.Array) -> jax.Array:
    """``function(z)``, for one that keeps the type of ``z`` and captures nothing."""
    return _flat.bind(z, function=function)


_flat = Primitive("flat")
_flat.def_impl(lambda z, function: function(z))
_flat.def_abstract_eval(lambda z, function: z)
batching.defvectorized(_flat)
ad.defjvp(_flat, lambda change, z, function: change * apply(_slope(function), z))
mlir.register_lowering(_flat, mlir.lower_fun(_compiled, multiple_results=False))
