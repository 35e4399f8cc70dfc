"""What every export needs: a single network of finite float32 numbers and named activations."""

import math

import jax
import numpy as np

from jann.core.activations import KNOWN, Custom
from jann.core.network import Network, require_network
from jann.files import arrays

# jax.nn's constants. Its gelu is z / 2 * (1 + tanh(z * (GELU_LINEAR + GELU_CUBIC * z * z))).
LEAKY_SLOPE = 0.01
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805
GELU_LINEAR = math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715 * GELU_LINEAR


def exportable(net: Network) -> Network:
    """``net`` with float32 NumPy arrays. Narrower floats widen exactly; the rest is refused."""
    net = arrays.on_host(require_network("net", net, single=True))
    for index, layer in enumerate(net):
        if isinstance(layer.activation, Custom):
            raise ValueError(
                f"layer {index}'s activation is your own function {layer.activation}, which can't be exported; "
                f"these can: {', '.join(KNOWN)}"
            )
    if net.dtype.itemsize > 4:
        raise ValueError(
            f"exports compute in float32, but net is {net.dtype}. If its outputs survive the rounding, "
            'export jax.tree.map(lambda array: array.astype("float32"), net)'
        )
    arrays.require_finite(net)
    if net.bounds is not None and np.abs(net.bounds).max() > float(np.finfo(np.float32).max):
        raise ValueError(f"bounds must fit float32, got {net.bounds}")
    return jax.tree.map(lambda array: array.astype(np.float32, copy=False), net)
