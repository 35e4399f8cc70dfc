"""Fingerprints of Python objects, through everything that their code can read.

``jax.jit`` knows a function by its identity. It so compiles again for each ``optax.adam(1e-3)``,
and misses that a global has changed. Equal fingerprints mean the same code on the same values.
"""

import contextlib
import dis
import enum
import functools
import hashlib
import itertools
import operator
import sys
import types
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import jax
import numpy as np

ATOMS = frozenset({type(None), bool, int, str, bytes, range, type(...), types.CodeType})

# Libraries whose module-level state does not change what their functions compute.
_STABLE = frozenset({"abc", "builtins", "chex", "dataclasses", "flax", "functools", "gymnax", "itertools", "jann"})
_STABLE |= {"_functools", "_operator", "jax", "jaxlib", "math", "ml_dtypes", "numpy", "operator", "optax", "typing"}
# Ways to reach a value that no name in the code leads to.
_INDIRECT = frozenset({"open", "input", "globals", "vars", "eval", "exec", "__import__", "load", "loadtxt", "fromfile"})
_BY_STRING = frozenset({"getattr", "attrgetter", "__dict__"})  # the same, for a module's attributes
_MOST_OBJECTS = 2000


class _TooMany(Exception):
    """The object leads to more others than are worth comparing."""


class _Identity:
    """Compares by identity, and keeps the object alive so that its id is not used again."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def _package(name: Any) -> str:
    return str(name).partition(".")[0]


class Print(NamedTuple):
    """A fingerprint, and whether the object leads to any of the user's own code."""

    parts: Hashable
    users: bool


class _Names(NamedTuple):
    """The names in a piece of code and in the functions that it defines."""

    every: tuple[str, ...]
    globals_: tuple[str, ...]
    imports: tuple[str, ...]
    random_of: tuple[str, ...]  # the globals whose attribute ``random`` is read


@functools.lru_cache(4096)
def _names(code: types.CodeType) -> _Names:
    steps = list(dis.get_instructions(code))
    loads = [(a.argval, b.argval) for a, b in itertools.pairwise(steps) if a.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    own = _Names(
        code.co_names,
        tuple(name for name, _ in loads),
        tuple(step.argval for step in steps if step.opname == "IMPORT_NAME"),
        tuple(name for name, following in loads if following == "random"),
    )
    inner = [_names(const) for const in code.co_consts if isinstance(const, types.CodeType)]
    return _Names(*(tuple(dict.fromkeys(itertools.chain(*parts))) for parts in zip(own, *inner, strict=True)))


def _imported(name: str, package: str | None) -> list[Any]:
    """The modules that an import statement in a function of ``package`` may bind."""
    return [sys.modules.get(key) for key in (name, _package(name), f"{package}.{name}".rstrip("."))]


def _shapes_behaviour(name: str, member: Any) -> bool:
    """Whether a member of a class is the user's, and not the bookkeeping of Python or of ``dataclasses``."""
    if not name.startswith(("__", "_abc")):
        return type(member).__name__ not in ("_tuplegetter", "member_descriptor")
    code = getattr(member, "__code__", None)
    written = code is not None and not code.co_qualname.startswith("__create_fn__")
    return name == "__call__" or (written and name not in ("__repr__", "__annotate_func__"))


class _Walk:
    def __init__(self) -> None:
        self.seen: dict[int, tuple[int, Any]] = {}
        self.names: dict[str, None] = {}  # every global or attribute name in the user's code
        self.modules: dict[types.ModuleType, None] = {}
        self.users = False
        self.opaque = False  # something was met that can't be compared
        self.reads: list[Callable[[], Any]] = []  # the look-ups that led to the values
        self.mutable = False  # something was met that can change while those look-ups give the same objects

    def read(self, getter: Callable[..., Any], *args: Any) -> Any:
        self.reads.append(functools.partial(getter, *args))
        return getter(*args)

    def all(self, values: Any) -> tuple[Hashable, ...]:
        return tuple([self.one(value) for value in values])

    def one(self, value: Any) -> Hashable:
        kind: Any = type(value)
        if kind in ATOMS:
            return kind, value
        if kind in (float, complex):
            return repr(value)
        if id(value) in self.seen:
            return self.seen[id(value)][0]
        if len(self.seen) > _MOST_OBJECTS:
            raise _TooMany
        self.seen[id(value)] = len(self.seen), value
        return self.function(value) if kind is types.FunctionType else self.other(value)

    def function(self, function: types.FunctionType) -> Hashable:
        parts = [self.read(getattr, cell, "cell_contents") for cell in function.__closure__ or ()]
        parts += [self.read(getattr, function, name) for name in ("__defaults__", "__kwdefaults__")]
        if _package(function.__globals__.get("__name__")) not in _STABLE:
            names, scope = _names(function.__code__), function.__globals__
            imported = [_imported(name, scope.get("__package__")) for name in names.imports]
            self.opaque |= not (_INDIRECT.isdisjoint(names.every) and all(map(any, imported)))
            self.opaque |= any(scope.get(name) is np for name in names.random_of)
            self.users = True
            self.names.update(dict.fromkeys(names.every))
            parts += [self.read(scope.get, name) for name in names.globals_]
            parts += [*itertools.chain(*imported), self.read(vars, function)]
        return self.read(getattr, function, "__code__"), self.all(parts)

    def other(self, value: Any) -> Hashable:
        kind: Any = type(value)
        self.opaque |= isinstance(value, jax.core.Tracer)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self.mutable |= isinstance(value, np.ndarray)
            content = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return value.dtype, value.shape, hashlib.sha256(content.data).digest()
        if isinstance(value, tuple | list | set | frozenset | dict):
            self.mutable |= not isinstance(value, tuple | frozenset) and self.read(len, value) > 0
            items = self.all(value), self.all(value.values()) if isinstance(value, dict) else None
            if kind.__module__ in ("builtins", "collections"):
                return kind, items
            return self.all([kind, getattr(value, "__dict__", None)]), items
        if isinstance(value, types.ModuleType):
            if _package(value.__name__) not in _STABLE:
                self.modules[value] = None
            return value
        if isinstance(value, type):
            own = [vars(base) for base in value.__mro__ if _package(base.__module__) not in _STABLE]
            self.mutable |= bool(own)
            return value, self.all(v for members in own for k, v in members.items() if _shapes_behaviour(k, v))
        if isinstance(value, functools.partial):
            return self.all([value.func, value.args, value.keywords])
        if isinstance(value, types.MethodType | staticmethod | classmethod):
            return self.all([value.__func__, getattr(value, "__self__", None)])
        if isinstance(value, property):
            return self.one(value.fget)
        if value is tuple.__new__ or (kind is types.BuiltinFunctionType and _package(value.__module__) in _STABLE):
            return value
        if kind is object or isinstance(value, np.dtype | np.ufunc | enum.Enum | jax.sharding.Mesh):
            return value
        if _package(kind.__module__) in ("jax", "jaxlib") or kind.__name__ == "_ArrayFunctionDispatcher":
            # jit, custom_jvp and Partial hold a function, which may be the user's.
            inner = getattr(value, "__wrapped__", getattr(value, "fun", None))
            stable = isinstance(inner, types.FunctionType) and _package(inner.__module__) in _STABLE
            return _Identity(value), None if stable else self.one(inner)
        # Only an instance of classes written in Python keeps all of its state in its __dict__.
        plain = kind.__new__ is object.__new__ and not any(getattr(c, "__slots__", ()) for c in kind.__mro__)
        if hasattr(value, "__dict__") and (plain or kind is types.SimpleNamespace):
            return self.one(kind), self.one(self.read(vars, value))
        self.opaque = True
        return None

    def module_attributes(self) -> list[Hashable]:
        """Each attribute of the user's modules that any of the code names."""
        done: dict[tuple[types.ModuleType, str], Hashable] = {}
        while todo := [(m, n) for m in self.modules for n in self.names if n in vars(m) and (m, n) not in done]:
            done.update((pair, self.one(getattr(*pair))) for pair in todo)
        self.reads += [functools.partial(vars(m).get, n) for m in self.modules for n in self.names]
        self.opaque |= bool(self.modules) and not _BY_STRING.isdisjoint(self.names)
        return list(done.values())

    def whole(self, value: Any) -> Print | None:
        with contextlib.suppress(_TooMany, RecursionError, ValueError):  # ValueError: a closure cell not yet filled
            parts = self.one(value), *self.module_attributes()
            return None if self.opaque else Print(parts, self.users)
        return None


def fingerprint(value: Any) -> Print | None:
    """A value that changes whenever ``value``'s behaviour can, or None if that can't be told."""
    return _Walk().whole(value)


def watch(value: Any) -> Callable[[], bool]:
    """A test that ``value`` still behaves as it does now. It may say no when it can't tell."""
    walk = _Walk()
    found = walk.whole(value)
    if found is None or walk.mutable:
        return lambda: found is not None and fingerprint(value) == found
    reads, seen = walk.reads, [read() for read in walk.reads]
    return lambda: all(map(operator.is_, map(operator.call, reads), seen))  # ten times quicker than a fingerprint


def arrays_of(value: Any) -> list[np.ndarray]:
    """The NumPy arrays that ``value`` leads to."""
    walk = _Walk()
    walk.whole(value)
    return [found for _, found in walk.seen.values() if type(found) is np.ndarray]
