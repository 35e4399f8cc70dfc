"""With a lane for each member, functions give what ``jax.vmap`` gives."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import jann
from jann.compute.across import in_lanes, vmap_last
from jann.compute.cost import Cost
from tests import reference

SHARED = np.linspace(-1, 1, 15, dtype=np.float32).reshape(5, 3)


def mapped(function, members):
    return jax.jit(lambda members: in_lanes(functools.partial(vmap_last, function), members))(members)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a @ SHARED + (SHARED.T @ a.T).T * a[0, 0] - 2,
        lambda a: jnp.einsum("ij,ik->kij", a, a).reshape(-1, 2).sum(0),
        lambda a: jnp.where(a[0, 0] > 0, a, -1).max(0) ** 2 / jnp.clip(a.min(), -9, -1),
        lambda a: (jnp.sort(a, 0), a.argmax(1), a.cumsum(1)[::-1], a[0, a[1].argmin()], jnp.pad(a, 1)),
        lambda a: jax.lax.cond(a[0, 0] > 0, jnp.sin, jnp.tanh, a),
        lambda a: jax.lax.scan(lambda total, row: (total + row, total), a[0], a),
        lambda a: jax.random.categorical(jax.random.fold_in(jax.random.key(0), a.argmax()), a),
        lambda a: jax.hessian(lambda row: jax.nn.logsumexp(jax.nn.relu(a @ row)))(a[0]),
        lambda a: jnp.linalg.solve(a @ a.T + jnp.eye(4), a),
        lambda a: (a[:0].sum(0), a[:, :0] @ SHARED[:0], (a > 0).sum(), (a.astype(jnp.float16) * 2.0).max()),
        lambda a: (SHARED.sum(), 1.0),
    ],
)
def test_functions(function):
    members = np.random.default_rng(0).normal(size=(19, 4, 5)).astype(np.float32)
    pairs = zip(*map(jax.tree.leaves, (mapped(function, members), jax.vmap(function)(members))), strict=True)
    for found, expected in pairs:
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(found, expected, rtol=1e-2 if jax.default_backend() == "gpu" else 1e-4, atol=1e-3)


@settings(max_examples=6)
@example(32, 16)
@example(1057, 17)
@given(st.integers(1, 700), st.integers(1, 70))
def test_sums_of_any_length_count_each_term_once(terms, count):
    members = np.random.default_rng(terms).integers(-9, 9, (count, terms, 2)).astype(np.float32)
    members[0, -1, 0] = np.nan
    total, top, product = mapped(lambda a: (a.sum(0), a.max(0), a.T @ a), members)
    np.testing.assert_array_equal(total, members.sum(1))
    np.testing.assert_array_equal(top, members.max(1))
    np.testing.assert_array_equal(product, members.transpose(0, 2, 1) @ members)


@pytest.mark.parametrize("hidden", ["bipolar", "relu", "relu6", "softmax", "softplus", "selu"])
def test_activations_keep_their_own_derivatives(hidden):
    pop = reference.network(5, 4, 2, population=3, hidden=hidden)
    slope = jax.grad(lambda net: (jann.runner(net, SHARED.T) ** 2).sum())
    np.testing.assert_allclose(reference.flat(mapped(slope, pop)), reference.flat(jax.vmap(slope)(pop)), atol=1e-5)


def squared_error(net, key, x, y):
    return jnp.mean((jann.runner(net, x) - y) ** 2)


@pytest.mark.parametrize("users", [False, True])
@pytest.mark.parametrize("across", [pytest.param(False, marks=pytest.mark.slow), True])
def test_training_and_scoring_agree_with_a_plain_loop_either_way(monkeypatch, users, across):
    monkeypatch.setattr(Cost, "runs_across", lambda *args, **options: across)
    rng, pop = np.random.default_rng(0), reference.network(3, 7, 2, population=131, output="linear")
    x, y = rng.normal(size=(29, 3)), rng.normal(size=(29, 2))
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.lamb(0.01))  # both look at whole arrays

    def step(carry, _):
        updates, state = optimizer.update(jax.grad(squared_error)(carry[0], None, x, y), carry[1], carry[0])
        return (optax.apply_updates(carry[0], updates), state), None

    expected = jax.vmap(lambda net: jax.lax.scan(step, (net, optimizer.init(net)), length=9)[0][0])(pop)
    result = jann.train(pop, jann.Loss(squared_error, x, y) if users else jann.Supervised(x, y), optimizer, steps=9)
    np.testing.assert_allclose(reference.flat(result.network), reference.flat(expected), atol=1e-4)
    np.testing.assert_allclose(result.score, reference.loss(expected, x, y), rtol=1e-4)
    assert result.history["spread"][0] == pytest.approx(reference.loss(pop, x, y).std(), rel=1e-4)


def test_a_population_can_be_differentiated_through_evaluate():
    pop, objective = reference.network(2, 2, 2, population=200, hidden="bipolar"), jann.Supervised([[1, 2]], [1])
    slopes = jax.grad(lambda pop: jann.evaluate(pop, objective).sum())(pop)
    expected = jax.grad(lambda pop: -jnp.log(jann.runner(pop, [1, 2])[:, 1]).sum())(pop)
    np.testing.assert_allclose(reference.flat(slopes), reference.flat(expected), atol=1e-5)
