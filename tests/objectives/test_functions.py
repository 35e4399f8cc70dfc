import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jann
from tests import reference

POP = reference.network(2, 3, 1, population=7)
NET = jann.member(POP, 0)
X = np.float32([0.5, -1])
EXPECTED = reference.forward(POP, X[None]).ravel()


def noisy(net, key, x):
    return jann.runner(net, x)[..., 0] + jax.random.uniform(key)


def test_every_way_to_call_gives_all_members_the_same_key():
    with ThreadPoolExecutor(2) as pool:
        ways = [{}, {"batched": True}, {"jit": False}, {"jit": False, "batched": True}]
        objectives = [jann.Fitness(noisy, X, **way) for way in [*ways, {"jit": False, "executor": pool}]]
        noise = np.array([jann.evaluate(POP, objective, key=3) for objective in objectives]) - EXPECTED
    assert np.ptp(noise) < 1e-6
    assert abs(np.asarray(jann.evaluate(POP, objectives[0], key=4))[0] - EXPECTED[0] - noise[0, 0]) > 1e-3
    for objective in objectives[1:4]:
        score = jann.evaluate(NET, objective, key=3)
        assert np.shape(score) == () and float(score) == pytest.approx(EXPECTED[0] + noise[0, 0], abs=1e-6)


def test_scores_keep_the_users_sign():
    loss, fitness = jann.Loss(noisy, X), jann.Fitness(noisy, X)
    assert (loss.maximize, fitness.maximize) == (False, True)
    np.testing.assert_array_equal(jann.evaluate(POP, loss, key=0), jann.evaluate(POP, fitness, key=0))


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        (jann.Loss(noisy, X), True),
        (jann.Loss(noisy, X, batched=True), True),
        (jann.Loss(noisy, X, noisy=False), False),
        (jann.Loss(lambda net, key: jann.runner(net, X)), False),
        (jann.Loss(lambda net, key: 0, jit=False), True),
    ],
)
def test_noise_is_detected(objective, expected):
    assert objective.fitted(NET, 7).noisy is expected


def test_a_member_has_its_true_weights_and_gradients():
    def function(net, key):
        return (net[0].weights ** 2).sum() + jax.grad(lambda x: jann.runner(net, x)[0])(X)[0]

    step = np.array([[1e-6, 0]])
    slope = (reference.forward(POP, X + step) - reference.forward(POP, X - step)).ravel() / 2e-6
    expected = (np.asarray(POP[0].weights) ** 2).sum((1, 2)) + slope
    np.testing.assert_allclose(jann.evaluate(POP, jann.Loss(function)), expected, rtol=1e-5)


def test_data_of_every_kind():
    def function(net, key, rows, frame, options, name, act):
        return act(rows[1, 0] + frame.sum() + options["shift"] + len(name))

    objective = jann.Loss(function, [[1, 2], [3, 4]], pd.DataFrame([[10, 20]]), {"shift": 100}, "ab", jnp.negative)
    assert jann.evaluate(NET, objective) == -135


def test_integers_that_would_wrap_are_refused():
    with pytest.raises(ValueError, match=f"holds {2**40}.*floats"):
        jann.Loss(noisy, np.array([1, 2**40]))


@pytest.mark.parametrize("jit", [True, False])
@pytest.mark.parametrize(
    ("value", "batched", "error", "message"),
    [
        (np.ones(3), False, ValueError, r"one number, got shape \(3,\)"),
        (None, False, TypeError, "one number, got NoneType"),
        ((1.0, 2.0), False, TypeError, "one number, got tuple"),
        (1.0, True, ValueError, "each of the 7 members"),
    ],
)
def test_a_wrong_return_value(jit, value, batched, error, message):
    with pytest.raises(error, match=message):
        jann.evaluate(POP, jann.Loss(lambda net, key: value, jit=jit, batched=batched))


@pytest.mark.parametrize("batched", [False, True])
def test_ordinary_python_points_to_jit_false(batched):
    with pytest.raises(TypeError, match="jit=False"):
        jann.evaluate(POP, jann.Loss(lambda net, key: np.array(jann.runner(net, X)), batched=batched))


def test_an_exception_on_an_executor_arrives_with_its_traceback():
    def failing(net, key):
        raise KeyError("lost")

    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyError, match="lost") as caught:
        jann.evaluate(POP, jann.Loss(failing, jit=False, executor=pool))
    assert caught.traceback[-1].name == "failing"


def test_bad_arguments():
    with pytest.raises(TypeError, match="expected a function"):
        jann.Loss(3)
    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="jit=False"):
        jann.Loss(noisy, executor=pool)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool, pytest.raises(ValueError, match="spawn"):
        jann.Loss(noisy, jit=False, executor=pool)
    with pytest.raises(ValueError, match="outside JAX"):
        jax.jit(lambda pop: jann.evaluate(pop, jann.Loss(noisy, X, jit=False), key=0))(POP)
