"""Activation functions, known by name."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp

Function: TypeAlias = Callable[[jax.Array], jax.Array]
ActivationLike: TypeAlias = str | Function | None


class Activation(NamedTuple):
    """A function and what jann needs to know about it."""

    function: Function
    low: float = -math.inf
    high: float = math.inf
    rectifier: bool = False  # passes about half its input, so weights start twice as strong (He)
    elementwise: bool = True  # otherwise it acts on the last axis as a whole
    step: bool = False


class Custom(str):
    """The name of a user's activation, which carries the function."""

    function: Function

    def __new__(cls, function: Function) -> "Custom":
        name = getattr(function, "__name__", type(function).__name__)
        self = super().__new__(cls, f"custom {name}" if name.lower() in (*KNOWN, *_ALIASES) else name)
        self.function = function
        return self

    def __eq__(self, other: object) -> bool:
        return self.function == other.function if isinstance(other, Custom) else str(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[Any, ...]:
        return Custom, (self.function,)

    __hash__ = str.__hash__


def _step(fires: Function, low: float) -> Activation:
    """An exact step from ``low`` to 1, with the gradient of a softsign between the same levels.

    That gradient falls off slowly, so a node far from its threshold can still learn.
    """

    @jax.custom_jvp
    def step(z: jax.Array) -> jax.Array:
        return jnp.where(fires(z), jnp.ones_like(z), low)

    @step.defjvp
    def surrogate(primals: tuple[jax.Array], tangents: tuple[jax.Array]) -> tuple[jax.Array, jax.Array]:
        (z,), (dz,) = primals, tangents
        return step(z), dz * ((1 - low) / 2) / (1 + jnp.abs(z)) ** 2

    return Activation(step, low, 1, step=True)


KNOWN: dict[str, Activation] = {
    "htan": Activation(jnp.tanh, -1, 1),
    "softmax": Activation(jax.nn.softmax, 0, 1, elementwise=False),
    "sigmoid": Activation(jax.nn.sigmoid, 0, 1),
    "linear": Activation(lambda z: z),
    "heaviside": _step(lambda z: z >= 0, 0),
    "threshold": _step(lambda z: z > 0, 0),
    "bipolar": _step(lambda z: z > 0, -1),
    "relu": Activation(jax.nn.relu, 0, rectifier=True),
    "relu6": Activation(jax.nn.relu6, 0, 6, rectifier=True),
    "leaky_relu": Activation(jax.nn.leaky_relu, rectifier=True),
    "elu": Activation(jax.nn.elu, -1, rectifier=True),
    "selu": Activation(jax.nn.selu, -1.7581),
    "gelu": Activation(jax.nn.gelu, -0.1701, rectifier=True),
    "silu": Activation(jax.nn.silu, -0.2785, rectifier=True),
    "mish": Activation(jax.nn.mish, -0.3089, rectifier=True),
    "softplus": Activation(jax.nn.softplus, 0, rectifier=True),
    "softsign": Activation(jax.nn.soft_sign, -1, 1),
    "hard_tanh": Activation(jax.nn.hard_tanh, -1, 1),
    "sin": Activation(jnp.sin, -1, 1),
    "exp": Activation(jnp.exp, 0),
}

_ALIASES = {
    "tanh": "htan",
    "sigmoide": "sigmoid",
    "logistic": "sigmoid",
    "heviside": "heaviside",
    "": "linear",
    "identity": "linear",
    "swish": "silu",
}


def name_of(activation: ActivationLike) -> str:
    """The standard name for any way to write an activation."""
    if isinstance(activation, Custom):
        return activation
    if callable(activation):
        return next((name for name, known in KNOWN.items() if known.function is activation), Custom(activation))
    if activation is None or isinstance(activation, str):
        name = (activation or "").strip().lower()
        name = _ALIASES.get(name, name)
        if name in KNOWN:
            return name
    raise ValueError(f"unknown activation {activation!r}; pass a function or one of: {', '.join(KNOWN)}")


def lookup(name: str) -> Activation:
    """The activation that a layer's ``activation`` stands for."""
    if not isinstance(name, Custom):
        return KNOWN[name_of(name)]

    def checked(z: jax.Array) -> jax.Array:
        values = jnp.asarray(name.function(z), z.dtype)
        if values.shape != z.shape:
            raise ValueError(f"activation {name} must keep its input's shape {z.shape}, got {values.shape}")
        return values

    return Activation(checked, elementwise=False)
