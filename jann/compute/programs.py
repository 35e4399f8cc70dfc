"""Compiled functions whose arguments may hold users' functions, optimisers and environments."""

import functools
import hashlib
import itertools
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, cast

import jax
import numpy as np
from jax.extend.core import Jaxpr

from jann.compute.captures import ATOMS, Print, arrays_of, fingerprint
from jann.compute.work import work_of
from jann.core.hardware import on_cpu
from jann.core.randomness import under_trace

_CPU_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}  # or half of an AVX-512 register goes unused
if jax.__version_info__ < (0, 11):
    # The first drops optimisation barriers before they have had their effect. The second aborts on one in a tiny loop.
    _CPU_OPTIONS["xla_disable_hlo_passes"] = "cse_barrier_expander,small-while-loop-hoisting"
_GPU_OPTIONS: dict[str, Any] = {}
if jax.__version_info__ <= (0, 12, 2):  # an experimental option may be gone in the next release
    # The default order lets independent operations run at once, and waking a thread takes longer than they do.
    _CPU_OPTIONS["xla_cpu_scheduler_type"] = "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
    # This times several forms of each fused loop while compiling, and a tiny network is one large loop.
    _GPU_OPTIONS["xla_gpu_experimental_enable_fusion_autotuner"] = False
_OPTIONS = {"cpu": _CPU_OPTIONS, "gpu": _GPU_OPTIONS}
_SKIPPED = _CPU_OPTIONS.get("xla_disable_hlo_passes", "")
_ONE_CORE = _CPU_OPTIONS | {"xla_disable_hlo_passes": f"cpu-parallel-task-assigner,{_SKIPPED}".rstrip(",")}
_KEPT = 128
_BRIEF = 100_000_000  # the work of about 10 ms


class _Recent(dict[Hashable, Any]):
    """A dict that forgets its oldest entries."""

    _lock = threading.Lock()

    def __setitem__(self, key: Hashable, value: Any) -> None:
        with self._lock:
            super().__setitem__(key, value)
            if len(self) > _KEPT:
                del self[next(iter(self))]


# What tracing itself did to a function's captured values, such as raising a counter: after -> before.
_side_effects = _Recent()


def _prints_of(objects: Sequence[Any]) -> tuple[Print | None, ...]:
    """The objects' fingerprints, as they were before any changes that tracing made."""
    return tuple([_side_effects.get(found, found) for found in map(fingerprint, objects)])


# JAX keeps its own traces of the functions given to jit, scan or cond, with the values that they captured then.
# This context is a part of the key of those caches, so each state of the user's code gets traces of its own.
_edition = jax.make_user_context(None)
_editions, _edition_numbers = _Recent(), itertools.count()


def _edition_of(prints: Sequence[Print | None]) -> int | None:
    if None in prints:
        return next(_edition_numbers)
    users = frozenset(found for found in prints if found and found.users)
    if not users:
        return _edition.value
    number = _editions[users] = _editions.get(users, next(_edition_numbers))
    return number


def _refresh(array: np.ndarray) -> None:
    """Bring JAX's 32-bit copy of a 64-bit array up to date. It reuses that copy for as long as a trace holds it."""
    if (
        array.dtype.kind in "iufc"
        and array.dtype.isnative
        and jax.dtypes.canonicalize_dtype(array.dtype) != array.dtype
    ):
        closed: Any = jax.make_jaxpr(lambda: array)()
        (copy,) = closed.consts or [literal.val for literal in closed.jaxpr.outvars]
        if isinstance(copy, np.ndarray):
            copy.setflags(write=True)
            copy[...] = array


class Arguments:
    """Arguments split into traced numbers (arrays and floats) and structure (everything else)."""

    def __init__(self, args: Sequence[Any]) -> None:
        self.leaves, self.tree = jax.tree.flatten(args)
        self.numbers: list[Any] = []
        self.objects: list[Any] = []
        self.kinds: list[Any] = []
        self.edition: int | None = None
        for leaf in self.leaves:
            kind: Any = type(leaf)
            if kind in ATOMS:
                kind = leaf
            elif kind is float or isinstance(leaf, jax.Array | np.ndarray | np.generic):
                self.numbers.append(leaf)
                kind = ((), float) if kind is float else (leaf.shape, leaf.dtype)
            else:
                self.objects.append(leaf)
            self.kinds.append(kind)

    def shape(self) -> Hashable:
        """Everything that compiled code depends on, except what the Python objects do."""
        return self.tree, tuple(self.kinds), jax.config.jax_enable_x64

    def bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """``function`` as a function of the numbers alone. It holds on to none of these numbers."""
        tree, edition, traced = self.tree, self.edition, [type(kind) is tuple for kind in self.kinds]
        structure = [None if number else leaf for number, leaf in zip(traced, self.leaves, strict=True)]

        def bound(*numbers: Any) -> Any:
            given = iter(numbers)
            args = jax.tree.unflatten(tree, [next(given) if n else s for n, s in zip(traced, structure, strict=True)])
            with _edition(edition):
                return function(*args)

        bound.__name__ = function.__name__
        return bound


class Memo:
    """Remembers what ``make`` gives for arguments of the same shapes whose Python objects do the same."""

    def __init__(self, make: Callable[[Arguments], Any]) -> None:
        self._make = make
        self._known = _Recent()

    def __call__(self, arguments: Arguments) -> Any:
        before = _prints_of(arguments.objects)
        key = arguments.shape(), before
        found = self._known.get(key)
        if found is None:
            arguments.edition = _edition_of(before)
            for leaf in arguments.objects:
                for array in arrays_of(leaf):
                    _refresh(array)
            found = self._make(arguments)
            for leaf, old in zip(arguments.objects, before, strict=True):
                if old is not None and (new := fingerprint(leaf)) not in (None, old):
                    _side_effects[new] = old
            if None not in before:
                self._known[key] = found
        return found


@functools.cache
def _keep_freed_memory() -> None:
    """Free one large block. From then on glibc keeps smaller ones for reuse, and doesn't return them to the system.

    XLA's products take scratch memory in each call, and fetching it from the system can make them ten times slower.
    """
    np.empty(30 * 2**20, np.uint8)


def _inline_result(jaxpr: Jaxpr) -> int | None:
    """Which result is to make a brief program run in the calling thread; None if it is not to, or none can."""
    # JAX's cache on disk takes no program with a callback, and several devices must all run at once.
    if not on_cpu() or jax.device_count() > 1 or jax.config.jax_compilation_cache_dir or work_of(jaxpr) > _BRIEF:
        return None
    kinds: list[Any] = [var.aval for var in jaxpr.outvars]
    return next((i for i, k in enumerate(kinds) if jax.dtypes.issubdtype(k.dtype, np.number) and not k.weak_type), None)


def _in_calling_thread(result: jax.Array) -> jax.Array:
    """The same result, from a program that XLA won't hand to another thread, which takes longer than small work.

    XLA treats any program with a Python callback so. This one is never chosen, and the compiler removes it.
    """
    zeros = functools.partial(np.zeros, result.shape, result.dtype)
    return jax.lax.select(False, jax.pure_callback(zeros, jax.ShapeDtypeStruct(result.shape, result.dtype)), result)


class Misfit(Exception):
    """Compiled code was called with other pytrees, shapes or types than it was traced for."""


def _leaves_check(arguments: Arguments, jaxpr: Jaxpr) -> Callable[[Sequence[Any]], list[Any]]:
    """A function that takes a call's numbers apart, and refuses those that don't fit the trace.

    An argument of arrays alone may come whole, since ``jit`` flattens and compares it sooner than Python would.
    """
    parts: Any = jax.tree_util.treedef_children(arguments.tree)
    expected = [(var.aval.shape, var.aval.dtype) for var in cast(Any, jaxpr.invars)], jax.config.jax_enable_x64

    def leaves(numbers: Sequence[Any]) -> list[Any]:
        found = jax.tree.leaves(numbers)
        whole = [tree for tree in map(jax.tree.structure, numbers) if not jax.tree_util.treedef_is_leaf(tree)]
        kinds = [(kind.shape, kind.dtype) for kind in map(jax.typeof, found)], jax.config.jax_enable_x64
        if kinds != expected or any(tree not in parts for tree in whole):
            raise Misfit
        return found

    return leaves


class Program:
    """Like ``jax.jit``, but it goes by what the functions among its arguments do, not by their identity.

    If their fingerprints are known, nothing is traced. If not, the call is traced again, with captured
    arrays as arguments, and it is compiled only if that gives new code.

    Args:
        function: What to compile.
        one_core: Says, from the same arguments, whether XLA must not split its loops over the CPU's cores.
    """

    def __init__(self, function: Callable[..., Any], one_core: Callable[..., bool] = lambda *_: False) -> None:
        self.function, self._one_core = function, one_core
        self.resolve = Memo(self._trace)
        self._by_code = _Recent()

    def __call__(self, *args: Any) -> Any:
        if under_trace():
            return self.function(*args)
        arguments = Arguments(args)
        return self.resolve(arguments)(*arguments.numbers)

    def _trace(self, arguments: Arguments) -> Callable[..., Any]:
        closed, outputs = jax.make_jaxpr(arguments.bind(self.function), return_shape=True)(*arguments.numbers)
        jaxpr, tree = closed.jaxpr, jax.tree.structure(outputs)
        inline, leaves = _inline_result(jaxpr), _leaves_check(arguments, jaxpr)
        _keep_freed_memory()
        # Copies, because a device array may share its memory with a NumPy array that is changed later.
        captured = jax.device_put([np.array(c) if isinstance(c, np.ndarray) else c for c in closed.consts])

        def run(captured: list[Any], *numbers: Any) -> Any:
            results = jax.core.eval_jaxpr(jaxpr, captured, *leaves(numbers))
            if inline is not None:
                results[inline] = _in_calling_thread(jax.numpy.asarray(results[inline]))
            return jax.tree.unflatten(tree, results)

        run.__name__ = self.function.__name__
        one_core = self._one_core(*jax.tree.unflatten(arguments.tree, arguments.leaves))
        compiled = jax.jit(run, compiler_options=_ONE_CORE if one_core else _OPTIONS.get(jax.default_backend()))
        if arguments.objects:
            code = compiled.trace(captured, *arguments.numbers).jaxpr
            text = compiled.lower(captured, *arguments.numbers).as_text()
            # The text does not say which Python function a user's callback calls.
            if text.count("callback") <= (inline is not None) and not code.effects:
                key = hashlib.sha256(text.encode()).digest(), arguments.shape(), tree, str(code.in_avals)
                compiled = self._by_code[key] = self._by_code.get(key, compiled)
        return functools.partial(compiled, captured)
