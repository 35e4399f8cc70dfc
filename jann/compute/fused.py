"""Sums and maxima over the first axis that stay in the loop that makes their terms.

On a CPU, XLA hands those that it recognises to a library, which wakes other threads, or else doesn't vectorise them.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp

from jann.core.hardware import stored

TERMS = 24  # LLVM writes out a loop this long, and then vectorises the one around it


def _combined(terms: jax.Array, combine: Callable[..., jax.Array], start: float) -> jax.Array:
    def run(values: jax.Array, axis: int) -> jax.Array:
        return jax.lax.reduce(values, jnp.array(start, terms.dtype), combine, (axis,))

    if len(terms) <= TERMS:
        return run(terms, 0)
    runs, left = divmod(len(terms), TERMS)
    head = run(terms[left:].reshape(runs, TERMS, *terms.shape[1:]), 1)
    whole = _combined(stored(head), combine, start) if runs > 1 else head[0]
    return combine(whole, run(terms[:left], 0)) if left else whole


@jax.custom_jvp
def total(terms: jax.Array) -> jax.Array:
    """``terms.sum(0)``."""
    return _combined(terms, lambda a, b: a - jnp.negative(b), 0)


total.defjvps(lambda change, *_: change.sum(0))


def largest(terms: jax.Array) -> jax.Array:
    """``terms.max(0)``, with no gradient."""
    return _combined(jax.lax.stop_gradient(terms), lambda a, b: jnp.where((a > b) | jnp.isnan(a), a, b), -math.inf)
