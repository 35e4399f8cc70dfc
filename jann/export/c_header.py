"""A network as one C99 header."""

import textwrap

import numpy as np

from jann.core.forward import output_scaling
from jann.core.network import Network
from jann.export import common
from jann.export.c_names import require_identifier
from jann.files.atomic import PathLike, write_bytes

_PER_LINE = 6


def _literal(value: float) -> str:
    return f"{value:#.9g}f"  # nine digits give back a float32 exactly


# Expressions of the weighted sum z. Comparisons are ordered so that NaN gives what it gives in jann.
_SOFTPLUS = "(z > 0.0f ? z : 0.0f) + log1pf(expf(-fabsf(z)))"
_ACTIVATIONS = {
    "htan": "tanhf(z)",
    "softmax": "z",  # normalised afterwards
    "sigmoid": "1.0f / (1.0f + expf(-z))",
    "linear": "z",
    "heaviside": "z >= 0.0f ? 1.0f : 0.0f",
    "threshold": "z > 0.0f ? 1.0f : 0.0f",
    "bipolar": "z > 0.0f ? 1.0f : -1.0f",
    "relu": "z < 0.0f ? 0.0f : z",
    "relu6": "z < 0.0f ? 0.0f : z > 6.0f ? 6.0f : z",
    "leaky_relu": f"z < 0.0f ? {_literal(common.LEAKY_SLOPE)} * z : z",
    "elu": "z > 0.0f ? z : expm1f(z)",
    "selu": f"{_literal(common.SELU_SCALE)} * (z > 0.0f ? z : {_literal(common.SELU_ALPHA)} * expm1f(z))",
    "gelu": f"0.5f * z * (1.0f + tanhf(z * ({_literal(common.GELU_LINEAR)} + {_literal(common.GELU_CUBIC)} * z * z)))",
    "silu": "z / (1.0f + expf(-z))",
    "mish": f"z * tanhf({_SOFTPLUS})",
    "softplus": _SOFTPLUS,
    "softsign": "z / (1.0f + fabsf(z))",
    "hard_tanh": "z < -1.0f ? -1.0f : z > 1.0f ? 1.0f : z",
    "sin": "sinf(z)",
    "exp": "expf(z)",
}

_HEADER = """\
/* A {sizes} network, exported by jann. Link with -lm.
 * {name}(in, out) reads {name}_INPUTS floats and writes {name}_OUTPUTS floats. in and out may overlap. */
#ifndef {name}_JANN_H
#define {name}_JANN_H

#include <math.h>

#define {name}_INPUTS {inputs}
#define {name}_OUTPUTS {outputs}

/* Define this as nothing to give the function external linkage, as in a shared library. */
#ifndef {name}_API
#define {name}_API static inline
#endif

{name}_API void {name}(const float *in, float *out)
{{
{body}}}

#endif
"""
_LAYER = """\
/* Layer {index}: {activation} */
for (int j = 0; j < {nodes}; j++) {{
    float z = 0.0f;
    for (int i = 0; i < {inputs}; i++) z += {source}[i] * weights_into_{index}[j][i];
    z += biases_{index}[j];
    {target}[j] = {expression};
}}
"""
_SOFTMAX = """\
{{
    float top = {target}[0], total = 0.0f;
    for (int j = 0; j < {nodes}; j++) top = {target}[j] > top ? {target}[j] : top;
    for (int j = 0; j < {nodes}; j++) total += {target}[j] = expf({target}[j] - top);
    for (int j = 0; j < {nodes}; j++) {target}[j] /= total;
}}
"""
_OUTPUT = "for (int j = 0; j < {nodes}; j++) out[j] = {source}[j];\n"
_BOUNDED_OUTPUT = """\
for (int j = 0; j < {nodes}; j++) {{
    float z = middle[j] + radius[j] * {source}[j];
    out[j] = z < low[j] ? low[j] : z > high[j] ? high[j] : z;
}}
"""


def c(net: Network, path: PathLike, name: str = "net") -> None:
    """Write a C99 header that defines ``void name(const float *in, float *out)``.

    It allocates nothing, keeps no state and includes only ``math.h``.
    Populations, float64 and your own activation functions are refused.
    """
    require_identifier(name)
    net = common.exportable(net)
    sizes, body = net.sizes, textwrap.indent(_constants(net) + _statements(net), "    ")
    text = _HEADER.format(name=name, sizes="-".join(map(str, sizes)), inputs=sizes[0], outputs=sizes[-1], body=body)
    write_bytes(path, text.encode())


def _constants(net: Network) -> str:
    tables: dict[str, np.ndarray] = {}
    for index in range(1, len(net)):
        tables |= {f"weights_into_{index}": net[index - 1].weights.T, f"biases_{index}": net[index].biases}
    if net.bounds is not None:
        tables |= output_scaling(net.bounds)
    return "".join(
        f"static const float {name}{''.join(f'[{n}]' for n in table.shape)} = {_initializer(table)};\n"
        for name, table in tables.items()
    )


def _initializer(table: np.ndarray) -> str:
    if table.ndim == 2:
        return "{\n" + "".join(f"    {_initializer(row)},\n" for row in table) + "}"
    items = list(map(_literal, table.tolist()))
    return "{" + ",\n     ".join(", ".join(items[i : i + _PER_LINE]) for i in range(0, len(items), _PER_LINE)) + "}"


def _statements(net: Network) -> str:
    """Layers take turns in two buffers, so the stack does not grow with the depth."""
    sizes, source = net.sizes, "in"
    buffers = {"odd": sizes[1::2], "even": sizes[2::2]}
    parts = ["".join(f"float {name}[{max(widths)}];\n" for name, widths in buffers.items() if widths)]
    for index in range(1, len(net)):
        activation, target = net[index].activation, "odd" if index % 2 else "even"
        template = _LAYER + (_SOFTMAX if activation == "softmax" else "")
        places = {"index": index, "inputs": sizes[index - 1], "nodes": sizes[index], "source": source, "target": target}
        parts.append(template.format(activation=activation, expression=_ACTIVATIONS[activation], **places))
        source = target
    parts.append((_OUTPUT if net.bounds is None else _BOUNDED_OUTPUT).format(nodes=sizes[-1], source=source))
    return "\n".join(parts)
