"""Running a network."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jann.core import checks
from jann.core.activations import Activation, lookup
from jann.core.blocks import in_blocks, plain_block
from jann.core.hardware import product, unchained
from jann.core.network import Bounds, Network, require_network
from jann.core.randomness import under_trace

_NO_INPUT: Any = ...


class Layout:
    """How values are arranged between layers. This plain one has the nodes on the last axis."""

    def suited(self, net: Network, x: jax.Array) -> "Layout":
        """The layout to use for these inputs."""
        return self

    def block(self, net: Network, x: jax.Array) -> int | None:
        """The rows that ``runner`` takes at once, or None for all."""
        return None

    def enter(self, x: jax.Array) -> Any:
        """Arrange inputs of shape ``(..., nodes)``."""
        return x

    def affine(self, net: Network, index: int, values: Any) -> Any:
        """Layer ``index``'s weighted sums of the ``values`` before it."""
        sums = unchained(product(values, net[index - 1].weights))
        return sums + jax.lax.broadcast_to_rank(net[index].biases, sums.ndim)

    def activate(self, activation: Activation, sums: Any) -> Any:
        """Apply an activation."""
        return activation.function(sums)

    def leave(self, values: Any) -> jax.Array:
        """Return to shape ``(..., nodes)``."""
        return values


PLAIN = Layout()


def output_scaling(bounds: Bounds, dtype: Any = np.float32) -> dict[str, np.ndarray]:
    """The parts of ``clip(middle + radius * value, low, high)``, which scales an output to its bounds."""
    low, high = np.array(bounds)
    parts = {"middle": (high + low) / 2, "radius": (high - low) / 2, "low": low, "high": high}
    return {name: part.astype(dtype) for name, part in parts.items()}


def activation_of(net: Network, index: int) -> Activation:
    """What layer ``index`` applies to its sums, the scaling to the network's bounds included."""
    activation = lookup(net[index].activation)
    if net.bounds is None or index % len(net) < len(net) - 1:
        return activation
    bounds = net.bounds

    def bounded(z: jax.Array) -> jax.Array:
        parts = output_scaling(bounds, z.dtype).values()
        middle, radius, low, high = (np.broadcast_to(p, (1,) * (z.ndim - 1) + p.shape) for p in parts)
        return jnp.clip(middle + radius * activation.function(z), low, high)

    return Activation(bounded, np.min(bounds[0]), np.max(bounds[1]), elementwise=False)


def forward(net: Network, values: Any, layout: Layout = PLAIN, logits: bool = False) -> list[Any]:
    """The one forward pass: each layer's values for a single network, arranged as ``layout`` says."""
    layers = [values]
    for index in range(1, len(net)):
        values = layout.affine(net, index, values)
        if not (logits and index == len(net) - 1):
            values = layout.activate(activation_of(net, index), values)
        layers.append(values)
    return layers


def _all_values(net: Network, x: Any, logits: bool, each: bool, layout: Layout = PLAIN) -> list[jax.Array]:
    members, inputs = require_network("net", net).population, net.sizes[0]
    if x.ndim == 0 or x.shape[-1] != inputs:
        raise ValueError(f"x must have shape (..., {inputs}) for a network with {inputs} inputs, got {x.shape}")
    if each and members is None:
        raise ValueError("each=True gives each member of a population its own x, but net is a single network")
    if each and (x.ndim < 2 or len(x) != members):
        raise ValueError(f"with each=True, x must have shape ({members}, ..., {inputs}), got {x.shape}")
    if members is not None:
        one = functools.partial(_all_values, logits=logits, each=False)
        return jax.vmap(one, (0, 0 if each else None))(net, x)
    x, layout = jnp.asarray(x, net.dtype), layout.suited(net, x)
    return [layout.leave(values) for values in forward(net, layout.enter(x), layout, logits)]


def _outputs(net: Network, x: Any, logits: bool, each: bool, block: int | None, layout: Layout = PLAIN) -> jax.Array:
    def run(rows: Any) -> jax.Array:
        return _all_values(net, rows, logits, each, layout)[-1]

    return run(x) if block is None else in_blocks(run, x, block)


def _compile(logits: bool, each: bool) -> Callable[..., jax.Array]:
    def runner(net: Network, x: Any) -> jax.Array:
        return _outputs(net, x, logits, each, None)

    return jax.jit(runner)


# One function for each pair of flags: a static argument would cost more than a small network takes to run.
_RUNNERS = {logits: {each: _compile(logits, each) for each in (False, True)} for logits in (False, True)}
_blocked = jax.jit(_outputs, static_argnums=(2, 3, 4))
_trace = jax.jit(_all_values, static_argnums=(2, 3))


def _inputs(net: Network, x: Any) -> Any:
    require_network("net", net)
    if x is _NO_INPUT:
        raise TypeError("a network holds no inputs: write out = jann.runner(net, x)")
    return checks.floats("x", x)


def runner(net: Network, x: Any = _NO_INPUT, *, logits: bool = False, each: bool = False) -> jax.Array:
    """Run a network: ``x`` of shape ``(..., inputs)`` gives ``(..., outputs)``.

    A layer's values are ``activation(biases + previous values @ previous weights)``.
    A population adds a leading axis to the result.

    Args:
        net: A network or a population.
        x: The inputs.
        logits: Leave out the last activation.
        each: Give member ``i`` of a population ``x[i]``, not the whole of ``x``.
    """
    if type(net) is not Network or not isinstance(x, jax.Array):
        x = _inputs(net, x)
    if net._layout is not None:
        return _outputs(net, x, logits, each, None if each else net._layout.block(net, x), net._layout)
    # Inside a user's transformation a loop could be in the way: jet has no rule for one, and shapes may be symbols.
    if len(x.shape) > 1 and not (each or under_trace()) and (block := plain_block(net, x)):
        return _blocked(net, x, logits, each, block)
    return _RUNNERS[logits][each](net, x)


def trace(net: Network, x: Any = _NO_INPUT, *, logits: bool = False, each: bool = False) -> list[jax.Array]:
    """Every layer's values, the input first. The arguments are those of :func:`runner`."""
    return _trace(net, _inputs(net, x), logits, each)
