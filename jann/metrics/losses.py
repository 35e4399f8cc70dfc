"""The losses that ``Supervised`` picks from the output activation."""

from typing import Any

import jax
import jax.numpy as jnp

from jann.compute import quick
from jann.compute.layouts import node_max, node_sum
from jann.core.network import Network
from jann.metrics.base import Measure, at_class, outputs_of, per_node, target_values


class NaturalLoss(Measure):
    """Cross-entropy for softmax and sigmoid outputs, squared error for the rest. Computed from logits."""

    def rows(self, net: Network, logits: Any, y: jax.Array) -> jax.Array:
        activation, targets = net[-1].activation, target_values(net, y)
        if activation == "softmax":
            top = node_max(logits)[None]
            total = node_sum(per_node(lambda z, top: quick.apply(jnp.exp, z - top), logits, top))
            if y.ndim == 1:
                return quick.apply(jnp.log, total) + (top[0] - at_class(logits, y))
            return quick.apply(jnp.log, total) + node_sum(
                per_node(lambda z, top, t: (top - z) * t, logits, top, targets)
            )
        if activation == "sigmoid":
            errors = per_node(lambda z, t: quick.apply(jax.nn.softplus, z) - t * z, logits, targets)
        else:
            errors = per_node(lambda out, t: jnp.square(out - t), outputs_of(net, logits), targets)
        return node_sum(errors) / len(logits)
