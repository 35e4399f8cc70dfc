"""The estimators' loss and optimiser. Their numbers are traced, so a search over them compiles once."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from jann.compute.node import Node
from jann.core.network import Network
from jann.metrics.losses import NaturalLoss

_ADAM = optax.scale_by_adam(b2=0.99)
_PRIOR_ROWS = 100  # so that the penalty does not flatten the fit of a handful of rows


class PenalizedLoss(NaturalLoss):
    """The natural loss plus ``strength`` times the sum of the squared weights."""

    def __init__(self, strength: float) -> None:
        self.strength = strength

    def rows(self, net: Network, logits: Any, y: jax.Array) -> jax.Array:
        return super().rows(net, logits, y) + self.strength * _squares(net)


class PenalizedError(PenalizedLoss):
    """The root of the mean squared error plus that penalty, which so holds back noisy fits more than exact ones."""

    def rows(self, net: Network, logits: Any, y: jax.Array) -> jax.Array:
        errors = NaturalLoss.rows(self, net, logits, y)
        return jnp.stack([errors, jnp.broadcast_to(self.strength * _squares(net), errors.shape)])

    def total(self, means: jax.Array) -> jax.Array:
        error, penalty = means
        root = jnp.sqrt(jax.lax.stop_gradient(error))
        # The gradient is scaled by twice the root. Otherwise batches of one row would fit the median, not the mean.
        descended = error + 2 * root * penalty
        return jax.lax.stop_gradient(root + penalty) + (descended - jax.lax.stop_gradient(descended))


def _squares(net: Network) -> jax.Array:
    return sum((jnp.vdot(layer.weights, layer.weights) for layer in net.layers[:-1]), jnp.zeros((), net.dtype))


def penalized(net: Network, alpha: float, rows: float) -> PenalizedLoss:
    """The loss for ``net``, with a penalty that grows with the inputs and fades with the rows."""
    output, strength = net[-1].activation, alpha * math.sqrt(net.sizes[0]) / (2 * (rows + _PRIOR_ROWS))
    # A loss over independent outputs is their mean, so the penalty is shared among them too.
    strength /= 1 if output == "softmax" else net.sizes[-1]
    return PenalizedError(strength) if output == "linear" else PenalizedLoss(strength)


class Adam(Node):
    """Adam from a given state, with a rate that falls to 0 as ``1 - (step / steps)²``; ``steps`` may be infinite."""

    def __init__(self, rate: float, steps: float, state: Any) -> None:
        self.rate, self.steps, self.state = float(rate), float(steps), state

    @staticmethod
    def fresh(net: Network) -> optax.ScaleByAdamState:
        """The state before the first step, made on the host, where it needs no compiling."""
        zeros = np.zeros(net.genes, net.dtype)
        return optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros)

    def init(self, params: Any) -> Any:
        return self.state

    def update(self, gradient: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        rate = self.rate * (1 - (state.count / self.steps) ** 2)
        flat, unravel = ravel_pytree(gradient)  # one array takes fewer kernels to compile than one for each layer
        updates, state = _ADAM.update(flat, state)
        return unravel(-rate.astype(flat.dtype) * updates), state
