"""What depends on the kind of device that JAX computes on."""

import jax
import jax.numpy as jnp


def on_cpu() -> bool:
    """Whether JAX computes on the CPU, where caches shape the work. On an accelerator, memory and launches do."""
    return jax.default_backend() == "cpu"


def product(a: jax.Array, b: jax.Array) -> jax.Array:
    """The sum over the last axis of ``a`` and the first of ``b``, to the full precision of their type.

    A GPU must be asked for that, or it multiplies float32 with 10 bits, which can flip a step function.
    A CPU always gives it, and being asked makes JAX 0.12 ten times slower on vectors.
    """
    return jnp.tensordot(a, b, 1, precision=jax.lax.Precision.DEFAULT if on_cpu() else jax.lax.Precision.HIGHEST)
