"""A network as an ONNX model."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from jann.core import checks
from jann.core.forward import output_scaling
from jann.core.network import Network, require_network
from jann.export import common
from jann.files.atomic import PathLike, write_bytes

# onnx's defaults are newer than onnxruntime accepts.
OPSET, IR_VERSION = 17, 8
MOST_GENES = 500_000_000  # a protobuf message holds 2 GiB


class _Graph:
    """Collects nodes. ``graph("Add", z, 1)`` adds one and returns the name of its output."""

    def __init__(self, library: ModuleType) -> None:
        self.library = library
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, value: Any, name: str | None = None) -> str:
        name = name or f"constant{len(self.constants)}"
        self.constants.append(self.library.numpy_helper.from_array(np.asarray(value, np.float32), name))
        return name

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(self.library.helper.make_node(operator, names, [output], output, **attributes))
        return output


def _gelu(op: _Graph, z: str) -> str:
    inner = op("Mul", z, op("Add", op("Mul", op("Mul", z, z), common.GELU_CUBIC), common.GELU_LINEAR))
    return op("Mul", op("Mul", z, 0.5), op("Add", op("Tanh", inner), 1))


_ACTIVATIONS: dict[str, Callable[[_Graph, str], str]] = {
    "htan": lambda op, z: op("Tanh", z),
    "softmax": lambda op, z: op("Softmax", z, axis=-1),
    "sigmoid": lambda op, z: op("Sigmoid", z),
    "linear": lambda op, z: z,
    "heaviside": lambda op, z: op("Where", op("GreaterOrEqual", z, 0), 1, 0),
    "threshold": lambda op, z: op("Where", op("Greater", z, 0), 1, 0),
    "bipolar": lambda op, z: op("Where", op("Greater", z, 0), 1, -1),
    "relu": lambda op, z: op("Relu", z),
    "relu6": lambda op, z: op("Clip", z, 0, 6),
    "leaky_relu": lambda op, z: op("LeakyRelu", z, alpha=common.LEAKY_SLOPE),
    "elu": lambda op, z: op("Elu", z),
    "selu": lambda op, z: op("Selu", z, alpha=common.SELU_ALPHA, gamma=common.SELU_SCALE),
    "gelu": _gelu,
    "silu": lambda op, z: op("Mul", z, op("Sigmoid", z)),
    "mish": lambda op, z: op("Mul", z, op("Tanh", op("Softplus", z))),
    "softplus": lambda op, z: op("Softplus", z),
    "softsign": lambda op, z: op("Softsign", z),
    "hard_tanh": lambda op, z: op("Clip", z, -1, 1),
    "sin": lambda op, z: op("Sin", z),
    "exp": lambda op, z: op("Exp", z),
}


def onnx(net: Network, path: PathLike) -> None:
    """Write an ONNX model from float32 ``input``, ``(batch, inputs)``, to ``output``, ``(batch, outputs)``.

    It needs the ``onnx`` extra. Populations, float64 and your own activation functions are refused.
    """
    if require_network("net", net).genes > MOST_GENES:
        raise ValueError(f"an ONNX file holds at most {MOST_GENES:,} weights and biases, but net has {net.genes:,}")
    net, library = common.exportable(net), checks.extra("onnx", "onnx")
    op, values = _Graph(library), "input"
    for index in range(1, len(net)):
        weights = op.constant(net[index - 1].weights, f"layers.{index - 1}.weights")
        biases = op.constant(net[index].biases, f"layers.{index}.biases")
        values = _ACTIVATIONS[net[index].activation](op, op("Gemm", values, weights, biases))
    if net.bounds is not None:
        middle, radius, low, high = output_scaling(net.bounds).values()
        op("Min", op("Max", op("Add", op("Mul", values, radius), middle), low), high)
    op.nodes[-1].output[0] = "output"

    helper = library.helper
    inputs, outputs = (
        [helper.make_tensor_value_info(name, library.TensorProto.FLOAT, ["batch", size])]
        for name, size in (("input", net.sizes[0]), ("output", net.sizes[-1]))
    )
    model = helper.make_model(
        helper.make_graph(op.nodes, "network", inputs, outputs, op.constants),
        producer_name="jann",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    write_bytes(path, model.SerializeToString())
