"""A user's own function as the objective."""

import functools
import uuid
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute.cost import Cost, Survey, survey
from jann.compute.hints import Whole, hinted
from jann.compute.members import Chunk
from jann.core import checks, randomness
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.objectives.base import Objective, Round, digest, name_of


@functools.cache
def any_key() -> jax.Array:
    """A key to trace a user's function with."""
    with jax.core.eval_context():
        return randomness.as_key(np.zeros(2, np.uint32))


def unwrapped(fn: Any, signature: str) -> Callable[..., Any]:
    """A user's function without its own ``jax.jit``, whose cache would keep captured values stale."""
    if not callable(fn):
        raise TypeError(f"expected a function {signature}, got {fn!r}")
    return fn.__wrapped__ if isinstance(fn, jax.stages.Wrapped) and hasattr(fn, "__wrapped__") else fn


def as_scores(value: Any, shape: tuple[int, ...], xp: Any = jnp) -> Any:
    """What a user's function returned, as floats of ``shape``."""
    wanted = f"one score for each of the {shape[0]} members" if shape else "one number"
    if value is None or isinstance(value, str | dict) or (isinstance(value, tuple) and not shape):
        raise TypeError(f"the objective's function must return {wanted}, got {type(value).__name__}")
    value = xp.asarray(value)
    if value.squeeze().shape != tuple(size for size in shape if size != 1):
        raise ValueError(f"the objective's function must return {wanted}, got shape {value.shape}")
    return value.reshape(shape).astype(float if xp is np else jnp.promote_types(value.dtype, jnp.float32))


def traced_data(data: tuple[Any, ...]) -> tuple[Any, ...]:
    """Copies of a compiled function's data as JAX arrays, apart from strings, functions and the like."""

    def convert(leaf: Any) -> Any:
        if isinstance(leaf, jax.Array) or not (hasattr(leaf, "__array__") or type(leaf) in (int, list)):
            return leaf
        array = np.array(leaf)
        kind = jax.dtypes.canonicalize_dtype(array.dtype)
        if array.dtype.kind in "iu" and (wrapped := array.astype(kind) != array).any():
            raise ValueError(
                f"the objective's data holds {array[wrapped][0]}, which JAX's {kind} can't: "
                "pass it as floats, or set jax_enable_x64"
            )
        return jax.device_put(array)

    def numeric_list(node: Any) -> bool:
        return isinstance(node, list) and {type(leaf) for leaf in jax.tree.leaves(node)} <= {int, float, bool}

    return jax.tree.map(convert, data, is_leaf=numeric_list)


def _score_member(fn: Callable[..., Any], net: Network, seed: Seed, data: tuple[Any, ...], task: str = "") -> float:
    """One member's score. ``task`` is unique, because Dask runs identical calls only once."""
    return float(as_scores(fn(jax.device_put(net), randomness.as_key(seed), *data), (), np))


class _Function(Objective):
    def __init__(
        self,
        fn: Callable[..., Any],
        *data: Any,
        jit: bool = True,
        executor: Any = None,
        batched: bool = False,
        noisy: bool | None = None,
        draws: int | None = None,
    ) -> None:
        if executor is not None:
            _check_executor(executor, jit, batched)
        self.fn = unwrapped(fn, "fn(net, key, *data)") if jit or not callable(fn) else fn
        self.data = traced_data(data) if jit else data
        self.compiled, self.batched, self._executor = bool(jit), bool(batched), executor
        self.noisy = (None if jit else True) if noisy is None else bool(noisy)
        self.draws = (64 if jit else 16) if draws is None else checks.count("draws", draws, 2)

    def _traced(self, net: Network, key: jax.Array) -> Any:
        """What the function returns in compiled code."""
        try:
            return self.fn(net, key, *self.data)
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
            error.add_note("If the objective is ordinary Python and not JAX code, pass jit=False to Loss or Fitness.")
            raise

    def _call(self, net: Network, key: jax.Array) -> jax.Array:
        """The score of one network, even if the function wants a population."""
        if self.batched:
            net = jax.tree.map(lambda leaf: leaf[None], net)
        return as_scores(self._traced(net, key), ())

    def _survey(self, net: Network, population: int | None = None) -> Survey:
        return survey(_trial, net, any_key(), self, population)

    def fitted(self, net: Network, population: int = 1) -> Objective:
        if self.noisy is not None:
            return self
        return self.replace(noisy=self._survey(net, population if self.batched else None).uses_key)

    def cost(self, net: Network, batch: bool) -> Cost:
        return Cost(1, 1) if self.batched else self._survey(net).cost.for_network(net)

    def scores(self, chunk: Chunk, draw: jax.Array) -> jax.Array:
        if self.batched:
            return as_scores(self._traced(hinted(chunk.nets, Whole()), draw), chunk.index.shape)
        return chunk.map(lambda net: self._call(net, draw))

    def host_scores(self, pop: Network, round_: Round) -> np.ndarray:
        seed, size = round_.fresh(), pop.population or 1
        if self.batched:
            return as_scores(self.fn(pop, randomness.as_key(seed), *self.data), (size,), np)
        leaves, structure = jax.tree.flatten(jax.device_get(pop))
        nets = (jax.tree.unflatten(structure, [leaf[index] for leaf in leaves]) for index in range(size))
        if self._executor is None:
            return np.array([_score_member(self.fn, net, seed, self.data) for net in nets])
        futures = []
        try:
            for net in nets:
                futures.append(self._executor.submit(_score_member, self.fn, net, seed, self.data, uuid.uuid4().hex))
            return np.array([future.result() for future in futures])
        except BaseException:
            for future in futures:
                future.cancel()
            raise

    def without_data(self) -> Objective:
        return self.replace(fn=None, data=())

    def loss(self, net: Network, draw: jax.Array) -> jax.Array:
        score = self._call(net, draw)
        return -score if self.maximize else score

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"function": name_of(self.fn), "data": digest(self.data)}


def _trial(net: Network, key: jax.Array, objective: _Function, population: int | None) -> jax.Array:
    if population is None:
        return objective._call(net, key)
    return objective._traced(jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (population, *leaf.shape)), net), key)


def _check_executor(executor: Any, jit: bool, batched: bool) -> None:
    if not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures executor, got {executor!r}")
    if jit or batched:
        raise ValueError("an executor spreads ordinary Python calls, one per member: pass jit=False and no batched=")
    context = getattr(executor, "_mp_context", None)
    if context is not None and context.get_start_method() == "fork":
        raise ValueError(
            "JAX hangs in a forked process: make the pool with "
            'ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))'
        )


class Loss(_Function):
    """``fn(net, key, *data)`` gives one number, and lower is better.

    Args:
        fn: The function. All members of a generation get the same ``key``.
        data: Passed on to ``fn``. New data of the same shapes compiles nothing.
        jit: False if ``fn`` is ordinary Python and not JAX code.
        executor: With ``jit=False``, a ``concurrent.futures`` executor to run the calls on.
        batched: ``fn(pop, key, *data)`` scores a whole population at once.
        noisy: Whether the score changes with the key. By default, whether ``fn`` uses it; True for ``jit=False``.
        draws: Under noise, how many keys a reported score is the mean of (64, or 16 for ``jit=False``).
    """

    maximize = False


class Fitness(_Function):
    """``fn(net, key, *data)`` gives one number, and higher is better. The arguments are those of :class:`Loss`."""

    maximize = True
