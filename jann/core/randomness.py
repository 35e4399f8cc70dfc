"""Counter-based random numbers: a value is a hash of a seed and of its own position.

Any row of a noise matrix can so be made alone, on any thread or device, and comes out the same.
The hash is a few integer operations that XLA fuses into their consumer; on a CPU it is over ten
times faster than ``jax.random`` and much quicker to compile. It also runs on NumPy arrays,
which needs no compiling at all. It is not meant for cryptography.

A seed is a ``uint32`` array of shape ``(2, ...)``.
"""

import math
import secrets
import zlib
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import find_top_trace

from jann.core.hardware import on_cpu, polynomial, stored

Key: TypeAlias = int | jax.Array | None
Seed: TypeAlias = Any

_ALL = 0xFFFFFFFF
_GOLDEN = np.uint32(0x9E3779B9)
_WORDS = np.array([0x243F6A88, 0x85A308D3], np.uint32)
_SHUFFLE_ROUNDS = 24
_FEWEST_STAGED, _MOST_STAGED = 2**10, 2**22
# Least-squares fits, the highest power first: of √2·erfinv(u)/u in -ln(1 - u²) - 4, and of ln(1 + m)/m near 0.
_QUANTILE = 3.1944017e-9, 4.0616155e-7, -1.4183174e-5, 1.5530565e-4, -3.633775e-4, -0.010093576, 0.32317565, 2.6286139
_LOGARITHM = -0.14168811, 0.21816369, -0.25364633, 0.33276029, -0.499923, 1.0000029
_ROOT_HALF = np.sqrt(np.float32(0.5)).view(np.int32)


def _mix(x: Any) -> Any:
    """A bijection of 32-bit words (the constants of Wellons's lowbias32)."""
    whole = type(x) is int  # it does not wrap around by itself
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B):
        x = x & _ALL if whole else x
        x = (x ^ (x >> shift)) * (factor if whole else np.uint32(factor))
    x = x & _ALL if whole else x
    return x ^ (x >> 16)


def _library(*values: Any) -> Any:
    return jnp if any(isinstance(value, jax.Array) for value in values) else np


with jax.core.eval_context():
    _UNTRACED = find_top_trace(())


def under_trace() -> bool:
    """Whether a JAX transformation is tracing the caller."""
    return find_top_trace(()) is not _UNTRACED


def key_array(key: Key, purpose: str) -> Any:
    """A user's ``key=`` as an array that stands for the same key, and so can be passed to compiled code."""
    if key is None:
        if under_trace():
            raise ValueError(
                f"{purpose} needs an explicit key= inside jit, vmap or grad: "
                "key=None would draw once while tracing and repeat that draw on every call"
            )
        key = secrets.randbits(64)
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        return np.array([int(key) >> 32 & _ALL, int(key) & _ALL], np.uint32)
    if isinstance(key, jax.Array | np.ndarray):
        scalar = key.ndim == 0 and (jnp.issubdtype(key.dtype, jax.dtypes.prng_key) or key.dtype.kind in "iu")
        if scalar or (key.shape == (2,) and key.dtype == np.uint32):
            return key
    raise TypeError(f"key must be an int or one JAX key, got {key!r}")


def seed_of(key: Key, purpose: str) -> Seed:
    """Turn a user's ``key=`` into a seed, with an independent stream for each ``purpose``."""
    words = key_array(key, purpose)
    if jnp.issubdtype(words.dtype, jax.dtypes.prng_key):
        words = jax.random.key_data(words)
    if not isinstance(words, jax.core.Tracer):
        words = np.asarray(words)
    seed = fold(_WORDS, purpose)
    for word in words if words.ndim else (0, words):
        seed = fold(seed, word)
    return seed


def fold(seed: Seed, label: Any) -> Seed:
    """The seed of a separate stream, named by a string, an int or an array of ints (one seed each).

    The two words never meet, because slicing and stacking them makes XLA's compile time explode.
    """
    label = zlib.crc32(label.encode()) if isinstance(label, str) else label
    if type(seed) is np.ndarray and seed.ndim == 1 and isinstance(label, int | np.integer):  # ten times quicker
        pairs = zip(seed.tolist(), _WORDS.tolist(), strict=True)
        return np.array([_mix(word + _mix(int(label) + salt)) for word, salt in pairs], np.uint32)
    label = (label if isinstance(label, jax.Array) else np.asarray(label)).astype(np.uint32)
    axes = max(label.ndim, seed.ndim - 1)
    salt = _mix(label.reshape((1,) * (1 + axes - label.ndim) + label.shape) + _WORDS.reshape((2,) + (1,) * axes))
    return _mix(seed.reshape((2,) + (1,) * (1 + axes - seed.ndim) + seed.shape[1:]) + salt)


def as_key(seed: Seed) -> jax.Array:
    """A JAX key, or an array of them, for a user's function."""
    return jax.random.wrap_key_data(_library(seed).moveaxis(seed, 0, -1), impl="threefry2x32")


def _hash(seed: Seed, position: Any) -> Any:
    return _mix(_mix(position * _GOLDEN + seed[0]) ^ seed[1])


def bits(seed: Seed, size: int) -> Any:
    """``size`` random words for each seed, on a new last axis."""
    if isinstance(seed, jax.Array):
        # Otherwise XLA may derive the seeds again for every word.
        seed = jax.lax.optimization_barrier(seed)
    return _hash(
        seed[..., None], _library(seed).arange(size, dtype=np.uint32).reshape((1,) * (seed.ndim - 1) + (size,))
    )


def uniform(seed: Seed, size: int) -> Any:
    """Float32 values strictly between 0 and 1, symmetric about a half."""
    return ((bits(seed, size) >> 9).astype(np.int32).astype(np.float32) + 0.5) * np.float32(2.0**-23)


def _log(x: jax.Array) -> jax.Array:
    """From a float32's own exponent. Unlike XLA's, it stays in one loop with the hash, which is a third quicker."""
    word = jax.lax.bitcast_convert_type(x, np.int32)
    exponent = (word - _ROOT_HALF) >> 23
    rest = jax.lax.bitcast_convert_type(word - (exponent << 23), np.float32) - 1
    return exponent.astype(np.float32) * math.log(2) + rest * polynomial(_LOGARITHM, rest)


def normal(seed: Seed, size: int, dtype: Any = np.float32) -> jax.Array:
    """Standard normal values, by an inverse distribution function that is right to 0.06%.

    A CPU waits on a long chain of operations, so an array that stays in its cache is made in three short loops.
    """
    stage = stored if _FEWEST_STAGED <= size * seed.size // 2 <= _MOST_STAGED else lambda values: values
    u = stage(2 * jnp.asarray(uniform(seed, size)) - 1)
    return (u * polynomial(_QUANTILE, stage(-_log((1 - u) * (1 + u)) - 4))).astype(dtype)


def integers(seed: Seed, size: int, high: Any) -> Any:
    """Whole numbers from 0 to ``high - 1``."""
    return (bits(seed, size) % _library(seed, high).asarray(high).astype(np.uint32)).astype(np.int32)


def shuffle(seed: Seed, positions: jax.Array, size: Any) -> jax.Array:
    """Where a random permutation of ``range(size)`` sends ``positions``, without building it.

    This is the swap-or-not shuffle (Hoang, Morris and Rogaway 2012). ``size`` may be traced.
    """
    pivots = integers(fold(seed, "pivots"), _SHUFFLE_ROUNDS, size)
    salts = bits(seed, _SHUFFLE_ROUNDS)

    def swap(index: jax.Array, round_: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        pivot, salt = round_
        partner = jnp.where(pivot < index, pivot - index + size, pivot - index)
        coin = _mix(jnp.maximum(index, partner).astype(np.uint32) ^ salt) >> 31
        return jnp.where(coin == 1, partner, index), None

    # Each pass of a loop is slow on a GPU, but XLA fails to compile all the rounds written out.
    return jax.lax.scan(swap, positions.astype(np.int32), (pivots, salts), unroll=1 if on_cpu() else 6)[0]
