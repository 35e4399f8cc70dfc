"""Taking members or rows one part at a time, so that their values stay in the cache."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jann.core.hardware import apart

CACHE = 2**17  # numbers in a part's widest array, for a CPU core's cache
WHOLE = 2**21  # the same, for a job so small that XLA does best with all of it at once

_Part = Callable[[Any, Any, jax.Array], Any]


def even_part(total: int, most: int) -> int:
    """The size of the fewest equal parts, each at most ``most``, that cover ``total``."""
    return -(-total // -(-total // max(most, 1)))


def trimmed(tree: Any, total: int) -> Any:
    """Join parts of shape ``(parts, count, ...)``, of which those that would pass ``total`` stepped back."""

    def join(parts: jax.Array) -> jax.Array:
        whole, left = divmod(total, parts.shape[1])
        joined = parts[:whole].reshape(whole * parts.shape[1], *parts.shape[2:])
        return jnp.concatenate([joined, parts[whole, -left:]]) if left else joined

    return jax.tree.map(join, tree)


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
