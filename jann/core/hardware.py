"""Arithmetic in the form that suits the device that JAX computes on."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

VECTOR = 16  # numbers in a CPU's widest vector register
SHORTEST = 3 * VECTOR  # LLVM unrolls a shorter loop, and then can't vectorise it


def on_cpu() -> bool:
    """Whether JAX computes on the CPU, where caches shape the work. On an accelerator, memory and launches do."""
    return jax.default_backend() == "cpu"


def fetched(*arrays: Any) -> list[np.ndarray]:
    """The arrays on the host, after a single wait for an accelerator."""
    return [np.asarray(array) for array in (arrays if on_cpu() else jax.device_get(arrays))]


def stored(values: Any) -> Any:
    """Values that XLA must compute once, in a loop of their own, and not inside each loop that reads them."""
    return jax.lax.optimization_barrier(values) if on_cpu() else values


def unchained(sums: jax.Array) -> jax.Array:
    """A layer's product, by way of a choice that keeps XLA from joining it with the next operations.

    On a CPU, JAX 0.12.2 makes one kernel of two products and a sum after them, whose threads can lose a part of the
    sum; 0.10.1 does not. :func:`stored` prevents that too, but Taylor-mode derivatives have no rule for it.
    """
    return jnp.where(jnp.isnan(sums), -sums, sums) if on_cpu() and jax.__version_info__ > (0, 10, 1) else sums


def apart(count: jax.Array) -> jax.Array:
    """A loop's counter, by way of a sort, which stops XLA from compiling that loop as one kernel.

    A kernel suits an innermost loop. In one of nested loops, sums can run ten times slower.
    """
    return jnp.sort(jnp.stack([count, count]))[0] if on_cpu() else count


def polynomial(terms: Sequence[float], x: jax.Array) -> jax.Array:
    """By Horner's rule, the highest power first. It is written out, where ``jnp.polyval`` makes a loop."""
    return functools.reduce(lambda total, term: total * x + term, terms[2:], terms[0] * x + terms[1])


def product(a: jax.Array, b: jax.Array, large: bool = False) -> jax.Array:
    """The sum over the last axis of ``a`` and the first of ``b``, to the full precision of their type.

    A GPU must be asked for that, or it multiplies float32 with 10 bits, which can flip a step function. For
    ``large`` work, three such products are as exact and take half the time. A CPU always gives full precision,
    and being asked makes JAX 0.12 ten times slower on vectors.
    """
    precision: Any = jax.lax.Precision.DEFAULT if on_cpu() else jax.lax.Precision.HIGHEST
    if large and _has_tf32() and a.dtype == b.dtype == jnp.float32 and min(*a.shape, *b.shape) >= 32:
        precision = jax.lax.DotAlgorithmPreset.TF32_TF32_F32_X3
    return jnp.tensordot(a, b, 1, precision=precision)


def _has_tf32() -> bool:
    device = jax.local_devices()[0]
    return not on_cpu() and "NVIDIA" in device.device_kind and float(device.compute_capability) >= 8
