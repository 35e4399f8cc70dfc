"""A sum whose gradient is taken one part at a time."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jann.core.hardware import apart

_Part = Callable[[Any, Any, jax.Array], Any]


def _added(part: _Part, count: int, params: Any, data: Any) -> Any:
    """The sum of the parts' results, in at least float32."""
    shapes = jax.eval_shape(part, params, data, jnp.int32(0))
    zeros = jax.tree.map(lambda like: jnp.zeros(like.shape, jnp.promote_types(like.dtype, jnp.float32)), shapes)

    def add(total: Any, index: jax.Array) -> tuple[Any, None]:
        return jax.tree.map(jnp.add, total, part(params, data, apart(index))), None

    return jax.lax.scan(add, zeros, jnp.arange(count, dtype=jnp.int32))[0]


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def sum_of_parts(part: _Part, count: int, params: Any, data: Any) -> jax.Array:
    """The sum of ``part(params, data, index)`` over ``count`` indices, with derivatives in ``params`` alone.

    Each part's way back follows its way forward at once, while its values are in the cache, and none is kept.
    """
    return _added(part, count, params, data)


@sum_of_parts.defjvp
def _with_slope(part: _Part, count: int, primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    value, gradient = _added(jax.value_and_grad(part), count, *primals)
    pairs = zip(jax.tree.leaves(gradient), jax.tree.leaves(tangents[0]), strict=True)
    return value, jnp.asarray(sum((slope * change).sum() for slope, change in pairs), value.dtype)
