"""Fingerprints of Python objects, through everything that their code can read.

``jax.jit`` knows a function by its identity. It so compiles again for each ``optax.adam(1e-3)``,
and misses that a global has changed. Equal fingerprints mean the same code on the same values.
"""

import contextlib
import enum
import functools
import hashlib
import sys
import types
from collections.abc import Hashable
from typing import Any

import jax
import numpy as np

ATOMS = frozenset({type(None), bool, int, str, bytes, range, type(...), types.CodeType})

# Libraries whose module-level state does not change what their functions compute.
_STABLE = frozenset({"abc", "builtins", "chex", "dataclasses", "flax", "functools", "gymnax", "itertools", "jann"})
_STABLE |= {"_functools", "_operator", "jax", "jaxlib", "math", "ml_dtypes", "numpy", "operator", "optax", "typing"}
# Ways to reach a value that no name in the code leads to.
_INDIRECT = frozenset({"open", "input", "globals", "vars", "eval", "exec", "__import__", "load", "loadtxt", "fromfile"})
_MOST_OBJECTS = 2000


class _Opaque(Exception):
    """The object depends on something that can't be compared."""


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


@functools.lru_cache(4096)
def _names(code: types.CodeType) -> tuple[str, ...]:
    inner = (name for const in code.co_consts if isinstance(const, types.CodeType) for name in _names(const))
    return tuple(dict.fromkeys([*code.co_names, *inner]))


class _Walk:
    def __init__(self) -> None:
        self.seen: dict[int, tuple[int, Any]] = {}
        self.names: dict[str, None] = {}  # every global or attribute name in the user's code
        self.modules: dict[types.ModuleType, None] = {}

    def all(self, values: Any) -> tuple[Hashable, ...]:
        return tuple([self.one(value) for value in values])

    def one(self, value: Any) -> Hashable:
        kind = type(value)
        if kind in ATOMS:
            return kind, value
        if kind in (float, complex):
            return repr(value)
        if id(value) in self.seen:
            return self.seen[id(value)][0]
        if len(self.seen) > _MOST_OBJECTS:
            raise _Opaque
        self.seen[id(value)] = len(self.seen), value
        return self.function(value) if kind is types.FunctionType else self.other(value)

    def function(self, function: types.FunctionType) -> Hashable:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        parts = [*cells, function.__defaults__, function.__kwdefaults__]
        if _package(function.__globals__.get("__name__")) not in _STABLE:
            names = _names(function.__code__)
            if not _INDIRECT.isdisjoint(names):
                raise _Opaque
            self.names.update(dict.fromkeys(names))
            # A name that is no global may be a module that the function imports itself.
            parts += [function.__globals__.get(name, sys.modules.get(name)) for name in names]
            parts.append(vars(function))
        return function.__code__, self.all(parts)

    def other(self, value: Any) -> Hashable:
        kind = type(value)
        if isinstance(value, jax.core.Tracer):
            raise _Opaque
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            content = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return value.dtype, value.shape, hashlib.sha256(content.data).digest()
        if isinstance(value, tuple | list | set | frozenset):
            return kind if kind.__module__ == "builtins" else self.one(kind), self.all(value)
        if isinstance(value, dict):
            return kind, self.all(value), self.all(value.values())
        if isinstance(value, types.ModuleType):
            if _package(value.__name__) not in _STABLE:
                self.modules[value] = None
            return value
        if isinstance(value, type):
            own = [vars(base) for base in value.__mro__ if _package(base.__module__) not in _STABLE]
            used = (v for names in own for k, v in names.items() if k == "__call__" or not k.startswith(("__", "_abc")))
            return value, self.all(v for v in used if type(v).__name__ not in ("_tuplegetter", "member_descriptor"))
        if isinstance(value, functools.partial):
            return self.all([value.func, value.args, value.keywords])
        if isinstance(value, types.MethodType | staticmethod | classmethod):
            return self.all([value.__func__, getattr(value, "__self__", None)])
        if isinstance(value, property):
            return self.one(value.fget)
        if isinstance(value, types.BuiltinFunctionType) and _package(value.__module__) in _STABLE:
            return value
        if isinstance(value, np.dtype | np.ufunc | enum.Enum | jax.sharding.Mesh):
            return value
        if _package(kind.__module__) in ("jax", "jaxlib") or kind.__name__ == "_ArrayFunctionDispatcher":
            return _Identity(value)
        # Only an instance of classes written in Python keeps all of its state in its __dict__.
        plain = kind.__new__ is object.__new__ and not any(getattr(c, "__slots__", ()) for c in kind.__mro__)
        if hasattr(value, "__dict__") and (plain or kind is types.SimpleNamespace):
            return self.one(kind), self.one(vars(value))
        raise _Opaque

    def module_attributes(self) -> list[Hashable]:
        """Each attribute of the user's modules that any of the code names."""
        done: dict[tuple[types.ModuleType, str], Hashable] = {}
        while todo := [(m, n) for m in self.modules for n in self.names if n in vars(m) and (m, n) not in done]:
            done.update((pair, self.one(getattr(*pair))) for pair in todo)
        return list(done.values())


def fingerprint(value: Any) -> Hashable | None:
    """A value that changes whenever ``value``'s behaviour can, or None if that can't be told."""
    walk = _Walk()
    with contextlib.suppress(_Opaque, RecursionError, ValueError):  # ValueError: a closure cell not yet filled
        return walk.one(value), *walk.module_attributes()
    return None
