"""The two kinds of signal: binary (0 and 1) and bipolar (-1 and +1)."""

from typing import Any

import jax
import numpy as np

from jann.core import checks
from jann.core.activations import lookup
from jann.core.network import Network, require_network

OFF = {"bipolar": -1.0, "binary": 0.0}


def signals_of(net: Network) -> str | None:
    """``"bipolar"`` or ``"binary"`` for a network whose nodes all send that kind of signal, else None."""
    activations = [lookup(layer.activation) for layer in require_network("net", net).layers[1:]]
    return next((name for name, off in OFF.items() if all(a.step and a.low == off for a in activations)), None)


def encode(on: Any, signals: str) -> Any:
    """Truth values as float32 signals."""
    off = OFF[checks.choice("signals", signals, OFF)]
    return on.astype(np.float32) * (1 - off) + off


def _require_levels(name: str, values: Any, levels: tuple[float, ...], advice: str) -> Any:
    """Return ``values`` as floats if each is one of ``levels``. Traced values pass."""
    values = checks.floats(name, values)
    if not isinstance(values, jax.core.Tracer) and (wrong := ~np.isin(values, levels)).any():
        where = np.argwhere(wrong)[0].tolist()
        raise ValueError(
            f"{name} must hold only {' or '.join(f'{level:g}' for level in levels)}, "
            f"but {name}{where or ''} is {np.asarray(values)[wrong][0]:g}{advice}"
        )
    return values


def require_signals(name: str, values: Any, signals: str) -> Any:
    """Return ``values`` as floats if they are a network's kind of ``signals``."""
    advice = f"; this network's signals are {signals}, and jann.threshold.to_{signals} converts"
    return _require_levels(name, values, (OFF[signals], 1), advice)


def _convert(x: Any, signals: str) -> Any:
    advice = "; choose the cut yourself, as in x > 0.5"
    return encode(_require_levels("x", x, (-1, 0, 1), advice) > 0, signals)


def to_bipolar(x: Any) -> Any:
    """Signals of either kind, or truth values, as -1 and +1.

    >>> to_bipolar([0, 1, 1]).tolist()
    [-1.0, 1.0, 1.0]
    """
    return _convert(x, "bipolar")


def to_binary(x: Any) -> Any:
    """Signals of either kind, or truth values, as 0 and 1."""
    return _convert(x, "binary")
