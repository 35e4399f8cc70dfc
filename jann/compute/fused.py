"""Sums, maxima and small products that stay in the loop that makes their terms.

On a CPU, XLA hands those that it recognises to a library, which wakes other threads, or else doesn't vectorise them.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp

from jann.core.hardware import on_cpu, product, stored

_TERMS = 32  # LLVM writes out a loop this long, and then vectorises the one around it


def _combined(terms: jax.Array, combine: Callable[..., jax.Array], start: float) -> jax.Array:
    def run(values: jax.Array, axis: int) -> jax.Array:
        return jax.lax.reduce(values, jnp.array(start, terms.dtype), combine, (axis,))

    if len(terms) <= _TERMS:
        return run(terms, 0)
    runs, left = divmod(len(terms), _TERMS)
    head = run(terms[left:].reshape(runs, _TERMS, *terms.shape[1:]), 1)
    whole = _combined(stored(head), combine, start) if runs > 1 else head[0]
    return combine(whole, run(terms[:left], 0)) if left else whole


@jax.custom_jvp
def total(terms: jax.Array) -> jax.Array:
    """``terms.sum(0)``, added up in at least float32."""
    wide = terms.astype(jnp.promote_types(terms.dtype, jnp.float32))
    return (_combined(wide, lambda a, b: a - jnp.negative(b), 0) if on_cpu() else wide.sum(0)).astype(terms.dtype)


total.defjvps(lambda change, *_: change.sum(0))


@jax.custom_jvp
def side_by_side(terms: jax.Array) -> jax.Array:
    """The same sum for terms that are neighbours in memory, for which a product with ones is quickest."""
    return product(stored(terms), stored(jnp.ones(len(terms), terms.dtype)))


side_by_side.defjvps(lambda change, *_: change.sum(0))


def weighted(weights: jax.Array, rows: jax.Array) -> jax.Array:
    """``weights @ rows``. As a product, a CPU would not vectorise it, and an accelerator would store the rows."""
    return stored(total(stored(weights)[:, None] * rows))


def _larger(a: jax.Array, b: jax.Array) -> jax.Array:
    """Not by ``jnp.where``, which is a call: JAX 0.10.1's compiler crashes on one in a reduction that nothing reads."""
    return jax.lax.select((a > b) | jax.lax.ne(a, a), a, b)


def largest(terms: jax.Array) -> jax.Array:
    """``terms.max(0)``, with no gradient."""
    terms = jax.lax.stop_gradient(terms)
    return _combined(terms, _larger, -math.inf) if on_cpu() else terms.max(0)


def _in_one_loop(values: jax.Array, weights: jax.Array) -> jax.Array:
    weights = weights.reshape(len(weights), *(1,) * (values.ndim - 1), -1)
    return stored(total(jnp.moveaxis(values, -1, 0)[..., None] * weights))


_few_rows = jax.custom_batching.custom_vmap(_in_one_loop)


@_few_rows.def_vmap
def _mapped(size: int, mapped: list[bool], values: jax.Array, weights: jax.Array) -> tuple[jax.Array, bool]:
    if not mapped[1]:
        return stored(product(values, weights)), True
    return jax.vmap(_in_one_loop, (0 if mapped[0] else None, 0))(values, weights), True


@jax.custom_jvp
def few_rows(values: jax.Array, weights: jax.Array) -> jax.Array:
    """``values @ weights`` in a loop that reads the weights as they lie, unless a ``vmap`` adds more rows."""
    return _few_rows(values, weights)


few_rows.defjvps(
    lambda change, _, values, weights: stored(product(change, weights)),
    lambda change, _, values, weights: stored(product(values, change)),
)
