"""A fingerprint changes with anything that a function can read, and with nothing else."""

import dataclasses
import functools
import os
import sys
import types
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jann.compute.captures import fingerprint, watch

SCALE = 1.0
THIS = sys.modules[__name__]


def reads_global(x):
    return SCALE * x


class Lazy:
    def __init__(self):
        self.scale = SCALE


class Indexed:
    def __getitem__(self, x):
        return SCALE * x


class Computed:
    @property
    def scale(self):
        return SCALE


def calling(inner):
    return lambda x: inner(x)


@pytest.mark.parametrize(
    "function",
    [
        reads_global,
        calling(reads_global),
        calling(jax.jit(reads_global)),
        calling(jax.vmap(reads_global)),
        calling(jax.custom_jvp(reads_global)),
        calling(jax.tree_util.Partial(reads_global)),
        functools.partial(reads_global),
        lambda x: [SCALE for _ in x],
        lambda x: Lazy().scale,
        lambda x, table=Indexed(): table[x],  # noqa: B008
        lambda x: Computed().scale,
        lambda x: THIS.SCALE,
    ],
)
def test_a_global_is_seen_through(function, monkeypatch):
    before, unchanged = fingerprint(function), watch(function)
    assert before is not None and fingerprint(function) == before and unchanged()
    monkeypatch.setattr(THIS, "SCALE", 2.0)
    assert fingerprint(function) not in (before, None) and not unchanged()


@pytest.mark.parametrize(
    "change",
    [
        lambda f: setattr(f.__closure__[0], "cell_contents", abs),
        lambda f: setattr(f, "__defaults__", (1,)),
        lambda f: setattr(f, "__code__", (lambda x: -f(x)).__code__),
        lambda f: setattr(f, "scale", 2),
    ],
)
def test_a_change_to_the_function_itself_is_seen(change):
    function = calling(jnp.sin)
    before, unchanged = fingerprint(function), watch(function)
    change(function)
    assert fingerprint(function) != before and not unchanged()


@dataclasses.dataclass
class Settings:
    scale: float = 1.0
    sizes: tuple[int, ...] = (1, 2)


class Pair(NamedTuple):
    first: list


class Options(dict):
    pass


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: np.zeros(5000), lambda a: a.put(2500, 1)),
        (lambda: np.zeros((4, 4))[:, ::2], lambda a: a.fill(1)),
        (lambda: [0.0], lambda a: a.__setitem__(0, -0.0)),
        (lambda: [1], lambda a: a.__setitem__(0, True)),
        (lambda: [jnp.zeros(1)], lambda a: a.__setitem__(0, jnp.ones(1))),
        (lambda: {"a": {"b": -1}}, lambda a: a["a"].update(b=-2)),
        (set, lambda a: a.add(1)),
        (lambda: Pair([]), lambda a: a.first.append(1)),
        (Settings, lambda a: setattr(a, "scale", 2.0)),
        (Options, lambda a: setattr(a, "scale", 2.0)),
        (types.SimpleNamespace, lambda a: setattr(a, "scale", 2.0)),
        (lambda: type("Config", (), {}), lambda a: setattr(a, "scale", 2.0)),
    ],
)
def test_a_change_in_place_is_seen(make, change):
    value = make()
    before, unchanged = fingerprint(calling(value)), watch(calling(value))
    assert before is not None and fingerprint(calling(value)) == before and unchanged()
    change(value)
    assert fingerprint(calling(value)) not in (before, None) and not unchanged()


def test_a_module_imported_in_the_function(monkeypatch):
    def function():
        import my_settings

        return my_settings.scale

    assert fingerprint(function) is None
    module = types.ModuleType("my_settings")
    monkeypatch.setitem(sys.modules, "my_settings", module)
    module.scale = 1
    before, unchanged = fingerprint(function), watch(function)
    module.scale = 2
    assert fingerprint(function) not in (before, None) and not unchanged()


def test_the_environment(monkeypatch):
    def function():
        return os.environ.get("JANN_TEST_SCALE")

    before = fingerprint(function)
    monkeypatch.setenv("JANN_TEST_SCALE", "2")
    assert before is None or fingerprint(function) != before


@pytest.mark.parametrize(
    "function",
    [
        lambda: np.load("data.npy"),
        lambda: np.random.rand(),
        lambda: globals()["SCALE"],
        lambda name: getattr(THIS, name),
        calling(np.random.default_rng(0)),
        calling(functools.cache(reads_global)),
    ],
)
def test_what_can_not_be_followed_has_no_fingerprint(function):
    assert fingerprint(function) is None and not watch(function)()


def test_jax_random_numbers_can_be_followed():
    assert fingerprint(lambda key, state: jax.random.uniform(key) + state.time) is not None


def test_optimisers_compare_by_what_they_do():
    assert fingerprint(optax.adam(1e-3)) == fingerprint(optax.adam(1e-3))
    assert fingerprint(optax.adam(1e-3)) != fingerprint(optax.adam(1.0))
