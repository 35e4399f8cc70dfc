"""``vmap`` with the members on the last axis of every array, so that each has a lane of a vector register.

A CPU then runs at the same rate however narrow a network is, and however few its rows. ``jax.vmap`` itself moves
the mapped axis to the front at most operations, and makes a library call for each member's tiny product.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Jaxpr, Var

from jann.compute import fused
from jann.compute.layouts import padded, transposed
from jann.compute.retrace import CALLS, ELEMENTWISE, retraced
from jann.compute.work import VIEWS
from jann.core.hardware import stored

_REDUCTIONS: dict[str, Any] = {"reduce_sum": fused.total, "reduce_max": fused.largest}


class _Value(NamedTuple):
    array: Any
    own: bool  # whether it has the members' axis

    def spread(self, shape: tuple[int, ...]) -> jax.Array:
        """Broadcast to ``shape``, which ends with the members."""
        rank = jnp.ndim(self.array) - self.own
        return jax.lax.broadcast_in_dim(self.array, shape, (*range(rank), *[len(shape) - 1] * self.own))

    def grouped(self, *groups: Sequence[int] | None) -> jax.Array:
        """With an axis for each group of axes, where None stands for all the others, and one for the members."""
        array = self.array if self.own else self.array[..., None]
        others = [axis for axis in range(array.ndim - 1) if not any(axis in (group or ()) for group in groups)]
        full = [others if group is None else group for group in groups]
        shape = [math.prod(array.shape[axis] for axis in group) for group in full]
        return array.transpose(*(axis for group in full for axis in group), array.ndim - 1).reshape(*shape, -1)


def _mapped(equation: Any, plain: Callable[..., Any], values: list[_Value], members: int) -> list[jax.Array]:
    """The results of an equation of which some operands have the members' axis."""
    name, params, first = equation.primitive.name, equation.params, values[0]
    aval = equation.outvars[0].aval if equation.outvars else equation.invars[0].aval
    shape = *aval.shape, members
    if name in ELEMENTWISE:
        return [equation.primitive.bind(*(value.spread(shape) for value in values), **params)]
    if name == "broadcast_in_dim":
        return [jax.lax.broadcast_in_dim(first.array, shape, (*params["broadcast_dimensions"], aval.ndim))]
    if name == "reduce" and len(equation.outvars) == 1 and not any(value.own for value in values[1:]):
        return equation.primitive.bind(*(value.array for value in values), **params)
    if name == "reshape" and params["dimensions"] is None:
        return [first.array.reshape(shape)]
    if aval.dtype in (jnp.float32, jnp.float64) and all(jnp.size(value.array) for value in values):
        if name == "dot_general":
            (sum_a, sum_b), (batch_a, batch_b) = params["dimension_numbers"]
            a, b = first.grouped(sum_a, batch_a, None, ()), values[1].grouped(sum_b, batch_b, (), None)
            return [fused.total(a.astype(aval.dtype) * b.astype(aval.dtype)).reshape(shape)]
        if name in _REDUCTIONS:
            return [stored(_REDUCTIONS[name](first.grouped(params["axes"], None)).reshape(shape))]
    return jax.vmap(plain, [-1 if value.own else None for value in values], -1)(*(value.array for value in values))


def _factors(jaxpr: Jaxpr) -> set[Var]:
    """The values that products and sums read. Unless they are stored, XLA computes them anew in a slow loop."""
    wanted: set[Var] = set()
    for equation in reversed(jaxpr.eqns):
        name = equation.primitive.name
        view = (name in VIEWS or name == "transpose") and equation.outvars[0] in wanted
        if view or name == "dot_general" or name in _REDUCTIONS:
            wanted.update(var for var in equation.invars if isinstance(var, Var))
            wanted.difference_update(equation.outvars if view else ())
    return wanted


def _run(closed: Any, inputs: Sequence[_Value], members: int) -> list[_Value]:
    factors = _factors(closed.jaxpr)

    def rule(equation: Any, plain: Callable[..., Any], values: list[_Value]) -> list[_Value]:
        if not any(value.own for value in values):
            results = [_Value(array, False) for array in plain(*(value.array for value in values))]
        elif (name := equation.primitive.name) in CALLS:
            results = _run(equation.params[CALLS[name]], values, members)
        else:
            results = [_Value(array, True) for array in _mapped(equation, plain, values, members)]
        pairs = zip(equation.outvars, results, strict=True)
        return [result._replace(array=stored(result.array)) if var in factors else result for var, result in pairs]

    return retraced(closed, inputs, lambda array: _Value(array, False), rule)


def vmap_last(function: Callable[[Any], Any], members: Any) -> Any:
    """``jax.vmap(function, -1, -1)(members)``. It can't be differentiated, but ``function`` may differentiate."""
    leaves = jax.tree.leaves(members)
    size, one = leaves[0].shape[-1], jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape[:-1], a.dtype), members)
    closed, shapes = jax.make_jaxpr(function, return_shape=True)(one)
    results = _run(closed, [_Value(leaf, True) for leaf in leaves], size)
    arrays = [value.spread((*aval.shape, size)) for value, aval in zip(results, closed.out_avals, strict=True)]
    return jax.tree.unflatten(jax.tree.structure(shapes), arrays)


def in_lanes(function: Callable[[Any], Any], members: Any) -> Any:
    """Give ``function`` the members on the last axis, with copies to fill the registers, and undo that after it."""
    count = len(jax.tree.leaves(members)[0])
    lanes = np.minimum(np.arange(padded(count)), count - 1)  # a gather, since concatenating is slow before JAX 0.12

    def last(leaf: jax.Array) -> jax.Array:
        return transposed(leaf if len(lanes) == count else stored(leaf.at[lanes].get(mode="promise_in_bounds")), 0, -1)

    return jax.tree.map(lambda leaf: jnp.moveaxis(leaf[..., :count], -1, 0), function(jax.tree.map(last, members)))
