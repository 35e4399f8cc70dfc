"""Keeping gradients through a long episode usable.

Near an unstable state, such as an upright pole, the exact gradient grows exponentially with the steps that it
passes back through, and says nothing about a finite change. So at each step it is shrunk a little, and clipped
(Pascanu, Mikolov and Bengio 2013). Values are not changed.
"""

from typing import Any

import jax
import jax.numpy as jnp

LONG = 100  # steps; episodes up to this length get their exact gradient by default
_KEPT = 0.99  # of the gradient, for each step back
_SHARE = 0.1  # of the return's size: the most that a unit change of the state is believed to change it by


@jax.custom_vjp
def damped(state: Any, size: jax.Array) -> Any:
    """``state``, with its gradient damped for a return of about ``size``."""
    return state


def _backward(size: jax.Array, gradient: Any) -> tuple[Any, jax.Array]:
    def real(leaf: Any) -> bool:
        return jnp.issubdtype(leaf.dtype, jnp.floating)

    norm = jnp.sqrt(sum(jnp.square(leaf).sum() for leaf in jax.tree.leaves(gradient) if real(leaf)))
    factor = _KEPT * jnp.where((size > 0) & (norm > _SHARE * size), _SHARE * size / norm, 1)
    shrunk = jax.tree.map(lambda leaf: (leaf * factor).astype(leaf.dtype) if real(leaf) else leaf, gradient)
    return shrunk, jnp.zeros_like(size)


damped.defvjp(lambda state, size: (state, size), _backward)
