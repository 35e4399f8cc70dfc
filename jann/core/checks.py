"""Argument checks and conversions that the public functions share."""

import importlib
import math
import numbers
from types import ModuleType
from typing import Any

import jax
import numpy as np


def count(name: str, value: Any, minimum: int = 1) -> int:
    """Return ``value`` as an int, refusing anything but a whole number of at least ``minimum``."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, got {value!r}")
    if value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {value}")
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, above: bool = False) -> Any:
    """Return ``value`` as a finite float in a range, open at ``low`` if ``above``. Traced values pass."""
    if isinstance(value, jax.core.Tracer):
        return value
    if isinstance(value, str) or np.ndim(value) != 0 or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, got {value!r}")
    value = float(value)
    if not (math.isfinite(value) and low <= value <= high) or (above and value == low):
        wanted = "finite"
        if low > -math.inf:
            wanted += f" and {'above' if above else 'at least'} {low:g}"
        if high < math.inf:
            wanted += f" and at most {high:g}"
        raise ValueError(f"{name} must be {wanted}, got {value}")
    return value


def choice(name: str, value: Any, known: Any) -> Any:
    """Return ``value`` if it is one of ``known``."""
    if value not in tuple(known):
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(map(repr, known))}")
    return value


def floats(name: str, value: Any) -> Any:
    """Return a JAX array as it is, and anything else numeric as a NumPy array of floats.

    Integers become floats here, on the host, because JAX would wrap large ones to 32 bits.
    """
    if isinstance(value, jax.Array):
        return value
    try:
        array = np.asarray(value)
        if array.dtype.kind in "cmMSU" or value is None:
            raise TypeError(f"it holds {'None' if value is None else array.dtype}")
        return array if array.dtype.kind == "f" and array.dtype.isnative else array.astype(np.float64)
    except jax.errors.TracerArrayConversionError:
        return jax.numpy.asarray(value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be a rectangular array of real numbers: {error}") from None


def float_type(dtype: Any) -> np.dtype:
    """Return ``dtype`` if a network can have it. JAX would narrow float64 without a word, so that is refused."""
    dtype = np.dtype(dtype)
    if not jax.numpy.issubdtype(dtype, np.floating):
        raise TypeError(f"dtype must be a float type, got {dtype}")
    if jax.dtypes.canonicalize_dtype(dtype) != dtype:
        raise ValueError('float64 needs jax.config.update("jax_enable_x64", True); otherwise pass dtype="float32"')
    return dtype


def extra(module: str, name: str) -> ModuleType:
    """Import an optional dependency, or say how to install the extra ``name`` that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'this needs {module.partition(".")[0]}: in jann\'s folder, run pip install ".[{name}]"'
        ) from error


def optimizer(value: Any) -> Any:
    """Return ``value`` if it is an optax optimiser."""
    if not (callable(getattr(value, "init", None)) and callable(getattr(value, "update", None))):
        raise TypeError(f"optimizer must be an optax optimiser, such as optax.adam(1e-3), got {value!r}")
    return value
