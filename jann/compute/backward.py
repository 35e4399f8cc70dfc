"""Layouts for a step of descent, in which the way back takes most of the time."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jann.compute import fused
from jann.compute.layouts import ProductsInColumns, Rows, copied, transposed
from jann.core.hardware import product, stored
from jann.core.network import Network

_SMALL = 2**14  # multiply-adds that one loop does sooner than a library call, and values that are quick to transpose

_Product = Callable[[jax.Array, jax.Array], jax.Array]


class RowsForGradients(Rows):
    """No layer is unrolled, since an unrolled layer's gradient is a slow sum for each of its inputs.

    If the first weights are kept ``flipped`` (see ``compute.packed``), their product reads them as they lie.
    """

    def __init__(self, flipped: bool) -> None:
        self.flipped = flipped

    def affine(self, net: Network, index: int, values: Any) -> Any:
        weights = net[index - 1].weights
        if index == 1 and self.flipped and values.size < len(weights) ** 2:
            sums = transposed(stored(product(weights.T, jnp.moveaxis(values, -1, 0))), 0, -1)
        else:
            sums = self.sums(index, weights, copied(net, values) if index == 1 else values)
        return stored(sums) + self.along(net[index].biases, values)

    def sums(self, index: int, weights: jax.Array, values: jax.Array) -> jax.Array:
        return product(values, weights)


class ColumnsForGradients(ProductsInColumns):
    """The same, with the nodes first. Both store their products, for the reason that ``hardware.unchained`` gives."""

    def affine(self, net: Network, index: int, values: Any) -> Any:
        return stored(product(net[index - 1].weights.T, values)) + self.along(net[index].biases, values)


def _in_one_loop(a: jax.Array, b: jax.Array) -> jax.Array:
    a, b = stored((a, b))
    return stored(fused.total(a.T[:, :, None] * b[:, None]))


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _both_ways(multiply: _Product, weights: jax.Array, values: jax.Array) -> jax.Array:
    return multiply(values, weights)


def _back(multiply: _Product, saved: tuple[jax.Array, jax.Array], slope: jax.Array) -> tuple[jax.Array, jax.Array]:
    weights, values = saved
    if multiply is _in_one_loop:
        return multiply(values.T, slope), multiply(slope, transposed(weights))
    return multiply(transposed(values), slope), multiply(slope, weights.T)


_both_ways.defvjp(lambda multiply, weights, values: (multiply(values, weights), (weights, values)), _back)


class RowsForTables(RowsForGradients):
    """With gradients of its own for small layers. It has no forward derivative, so users' functions don't get it."""

    def sums(self, index: int, weights: jax.Array, values: jax.Array) -> jax.Array:
        # With no library call left in it, XLA would make one kernel of the whole run, which is slow to compile.
        if index > 1 and len(values) * weights.size <= _SMALL and len(values) > 1:
            return _both_ways(_in_one_loop, weights, values)
        # Before JAX 0.12, XLA's own way to transpose a small batch costs half the step.
        if jax.__version_info__ < (0, 12) and values.size <= _SMALL:
            return _both_ways(product, weights, values)
        return product(values, weights)
