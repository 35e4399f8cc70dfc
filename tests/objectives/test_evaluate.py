"""``evaluate`` agrees with float64 NumPy at sizes that take it down each of its paths."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.experimental.jet import jet

import jann
from jann.compute import spread
from tests import reference


def table(net, rows, seed=0):
    rng = np.random.default_rng(seed)
    inputs, *_, outputs = net.sizes
    y = rng.integers(outputs, size=rows) if net[-1].activation == "softmax" else rng.random((rows, outputs))
    return rng.normal(size=(rows, inputs)), y, rng.random(rows)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("sizes", "population", "rows", "options"),
    [
        ((1, 1, 1), 1, 1, {}),
        ((4, 5, 3), None, 150, {}),
        ((4, 5, 3), 1001, 151, {}),
        ((3, 3), 7, 40_001, {"output": "linear"}),
        ((3, 3, 3), 32_769, 3, {"hidden": "relu", "output": "sigmoid"}),
        ((2, 33, 9, 2), 7, 257, {"hidden": ["softmax", "sin"], "bounds": (-1, [2, 3])}),
        ((64, 32, 10), 131, 1237, {}),
        ((9, 7, 301), 3, 2, {}),
        ((70, 4, 3), 301, 5, {}),
        ((257, 65, 1), 33, 17, {"hidden": "gelu"}),
        ((4, 301, 1), 9, 130, {"output": "linear"}),
        ((3, 2, 70), 3, 20_011, {"output": "linear"}),
        ((101, 75, 41), 13, 1, {}),
        ((130, 2, 3), 3, 301, {}),
        ((2, 35), 301, 29, {}),
        slow((784, 64, 10), 257, 255, {}),
        slow((64, 32, 10), None, 70_001, {}),
        slow((100, 8, 2), 3, 90_001, {}),
        slow((4, 5, 3), 4099, 1031, {}),
        slow((8, 8, 8, 8, 8), 513, 100, {"output": "linear"}),
        slow((1, 1000, 1), 5, 999, {"output": "htan"}),
        slow((16, 4, 1000), 65, 333, {"output": "sigmoid"}),
    ],
)
def test_losses(sizes, population, rows, options):
    pop = reference.network(*sizes, population=population, **options)
    x, y, weights = table(pop, rows)
    scores = jann.evaluate(pop, jann.Supervised(x, y, sample_weight=weights))
    assert (scores.shape, scores.dtype) == ((population,) if population else (), np.float32)
    np.testing.assert_allclose(scores, reference.loss(pop, x, y, weights), rtol=2e-5)


def squared_error(net, key, x, y):
    return jnp.mean((jann.runner(net, x) - y) ** 2)


@pytest.mark.parametrize(
    ("sizes", "population", "shape"),
    [((4, 5, 3), 1001, (151,)), ((33, 9, 2), 67, (5, 201)), ((3, 20, 20), 3, ()), slow((100, 8, 2), 3, (90_001,))],
)
def test_a_users_function(sizes, population, shape):
    pop = reference.network(*sizes, population=population)
    x, y, _ = table(pop.replace(-1, activation="linear"), int(np.prod(shape)))
    scores = jann.evaluate(pop, jann.Loss(squared_error, x.reshape(*shape, -1), y.reshape(*shape, -1)))
    np.testing.assert_allclose(scores, ((reference.forward(pop, x) - y) ** 2).mean((1, 2)), rtol=2e-5)


def test_a_users_function_may_map_and_differentiate_single_rows():
    pop = reference.network(45, 37, 2, population=3, hidden="htan", output="linear")
    x, y, _ = table(pop, 6)

    def row_by_row(net, key):
        return jnp.mean((jax.vmap(lambda row: jann.runner(net, row))(x) - y) ** 2)

    def slopes(net, key):
        by_net, by_row = jax.grad(lambda net, row: jann.runner(net, row)[0], (0, 1))(net, jnp.asarray(x[0]))
        along = jax.jacfwd(lambda row: jann.runner(net, row)[1])(jnp.asarray(x[1]))
        return jann.reader(by_net).sum() + by_row.sum() + along.sum()

    expected = ((reference.forward(pop, x) - y) ** 2).mean((1, 2))
    np.testing.assert_allclose(jann.evaluate(pop, jann.Loss(row_by_row)), expected, rtol=2e-5)
    np.testing.assert_allclose(jann.evaluate(pop, jann.Loss(slopes)), jax.vmap(slopes, (0, None))(pop, 0), 1e-4, 1e-5)


def test_no_part_of_a_large_sum_is_lost():
    """Written plainly, each of these is up to a half too small on JAX 0.12.2 with two cores."""
    pop = reference.network(50, 16, 136, 452, population=2, hidden="relu", output="linear")
    x, y, _ = table(pop, 598)

    def errors(net, key):
        outputs = jann.runner(net, x)
        return ((outputs - jnp.broadcast_to(y, outputs.shape)) ** 2).mean((-2, -1))

    each, whole, own = jann.Loss(errors), jann.Loss(errors, batched=True), jax.jit(errors)
    expected = ((reference.forward(pop, x) - y) ** 2).mean((1, 2))
    for _ in range(5):
        for scores in jann.evaluate(pop, each), jann.evaluate(pop, whole), own(pop, None):
            np.testing.assert_allclose(scores, expected, rtol=2e-5)


def test_the_gradient_of_evaluate_on_one_row():
    net = reference.network(35, 3, 2)
    x, y, _ = table(net, 1)
    objective = jann.Supervised(x, y)
    slopes = jax.jit(jax.grad(lambda net: jann.evaluate(net, objective)))(net)
    expected = reference.differences(lambda net: reference.loss(net, x, y), net)
    np.testing.assert_allclose(reference.flat(slopes), reference.flat(expected), atol=1e-6)


@pytest.mark.parametrize(("cores", "population", "rows"), [slow(1, 401, 1500), (3, 401, 1500), (3, 5, 40_001)])
def test_any_number_of_cores(cores, population, rows, monkeypatch):
    monkeypatch.setattr(spread, "cores", lambda: cores)
    pop = reference.network(20, 16, 5, population=population)
    x, y, _ = table(pop, rows)
    np.testing.assert_allclose(jann.evaluate(pop, jann.Supervised(x, y)), reference.loss(pop, x, y), rtol=2e-5)


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-12), (np.float32, 1e-5), (jnp.bfloat16, 0.02)])
def test_precisions_under_x64(dtype, error):
    with jax.enable_x64(True):
        pop = reference.network(12, 9, 3, population=5, dtype=dtype)
        x, y, weights = table(pop, 1001)
        scores = np.asarray(jann.evaluate(pop, jann.Supervised(x, y, sample_weight=weights)))
    np.testing.assert_allclose(scores, reference.loss(pop, x, y, weights), rtol=error)


def test_under_jit_and_grad():
    net = reference.network(4, 5, 3)
    x, y, _ = table(net, 20)
    objective = jann.Supervised(x, y)
    value, slopes = jax.jit(jax.value_and_grad(lambda net: jann.evaluate(net, objective)))(net)
    assert value == pytest.approx(reference.loss(net, x, y), rel=1e-5)
    expected = reference.differences(lambda net: reference.loss(net, x, y), net)
    np.testing.assert_allclose(reference.flat(slopes), reference.flat(expected), atol=1e-6)
    with pytest.raises(ValueError, match="explicit key"):
        jax.jit(lambda net: jann.evaluate(net, jann.Loss(lambda net, key: jax.random.uniform(key))))(net)


def test_a_broken_member_spoils_only_its_own_score():
    genomes = np.array(jann.reader(reference.network(4, 5, 3, population=1001)))
    genomes[500, 0] = np.nan
    pop = jann.writer(jann.create(4, 5, 3), genomes)
    x, y, weights = table(pop, 151)
    for metric in (None, "accuracy"):
        scores = jann.evaluate(pop, jann.Supervised(x, y, sample_weight=weights, metric=metric))
        assert np.flatnonzero(np.isnan(scores)).tolist() == [500]


@pytest.mark.parametrize("hidden", ["htan", "heaviside"])
def test_an_infinite_weight_saturates_only_its_own_node(hidden):
    pop = reference.network(70, 4, 3, population=301, hidden=hidden)
    weights = np.array(pop[0].weights)
    weights[[5, 6, 200], [0, 33, 69], [0, 1, 3]] = np.inf, -np.inf, np.inf
    pop = pop.replace(0, weights=weights)
    x, y, counts = table(pop, 5)
    scores = jann.evaluate(pop, jann.Supervised(x, y, sample_weight=counts))
    assert np.isfinite(scores).all()
    np.testing.assert_allclose(scores, reference.loss(pop, x, y, counts), rtol=2e-5)


@pytest.mark.parametrize(("sizes", "population"), [((1, 3, 1), 100), ((1, 40, 40, 1), 3)])
def test_a_users_function_may_take_taylor_series(sizes, population):
    pop, x = reference.network(*sizes, population=population, hidden="htan", output="linear"), jnp.ones((7, 1))

    def by_series(net, key):
        return jet(lambda x: jann.runner(net, x), (x,), ((x, 0 * x),))[1][1].sum()

    def by_hessian(net):
        return len(x) * jax.hessian(lambda x: jann.runner(net, x)[0])(x[0])[0, 0]

    np.testing.assert_allclose(jann.evaluate(pop, jann.Loss(by_series)), jax.vmap(by_hessian)(pop), 1e-3, 1e-4)


@pytest.mark.parametrize("sizes", [(3, 4, 2), (40, 70, 2)])
def test_a_users_function_may_run_no_rows(sizes):
    pop = reference.network(*sizes, population=5)
    objective = jann.Loss(lambda net, key: jann.runner(net, jnp.zeros((0, sizes[0]))).sum() + net[1].biases[0])
    np.testing.assert_array_equal(jann.evaluate(pop, objective), pop[1].biases[:, 0])


def test_bad_arguments():
    net = jann.create(1, 1, 1)
    with pytest.raises(TypeError, match=r"jann\.Loss.*jann\.Fitness"):
        jann.evaluate(net, squared_error)
    with pytest.raises(TypeError, match="objective must be"):
        jann.evaluate(net, "accuracy")
    with pytest.raises(TypeError, match=r"must be a jann\.Network"):
        jann.evaluate([net, net], jann.Supervised([1], [1]))


def test_every_form_of_key_can_follow_another():
    net, objective = jann.create(2, 3, 1, key=0), jann.Loss(lambda net, key: jax.random.uniform(key))
    scores = [jann.evaluate(net, objective, key=key) for key in (3, jnp.uint32(3), np.array([0, 3], np.uint32))]
    assert scores[0] == scores[1] == scores[2] != jann.evaluate(net, objective, key=4)


def test_a_change_to_a_part_of_the_objective_is_seen():
    env = jann.envs.SwingUp()
    objective = jann.Control(env)
    net = objective.create(4, key=0)
    long = jann.evaluate(net, objective, key=0)
    env.steps = 5
    assert jann.evaluate(net, objective, key=0) == jann.evaluate(net, jann.Control(env), key=0) < long


@pytest.mark.parametrize(("population", "rows", "kinds"), [(3, 5, 3), (101, 1500, 1)])
def test_networks_that_start_alike_can_take_turns(population, rows, kinds):
    first = reference.network(20, 16, 5, population=population)
    others = [
        first.replace(1, activation="sin"),
        reference.network(20, 16, 7, 5, population=population),
        reference.network(20, 16, 6, population=population),
    ]
    x, y, _ = table(first, rows)
    for other in others[:kinds]:
        objective = jann.Supervised(x, y)
        for pop in first, other, first, other:
            np.testing.assert_allclose(jann.evaluate(pop, objective), reference.loss(pop, x, y), rtol=2e-5)


def test_a_known_objective_still_checks_a_network_that_starts_alike():
    objective = jann.Supervised(np.ones((4, 2)), np.ones((4, 3)) / 3)
    jann.evaluate(jann.create(2, 5, 3, key=0), objective)
    with pytest.raises(ValueError, match="4 outputs"):
        jann.evaluate(jann.create(2, 5, 4, key=0), objective)


def test_a_change_of_precision_is_seen():
    net = jann.create(2, 3, 1, key=0)
    objective = jann.Loss(lambda net, key: net[0].weights.sum() * 0 + jnp.asarray(1.0, float).dtype.itemsize)
    assert jann.evaluate(net, objective) == 4
    with jax.enable_x64(True):
        assert jann.evaluate(net, objective) == 8
    assert jann.evaluate(net, objective) == 4


def test_a_runs_result_is_scored_without_compiling():
    net = reference.network(3, 7, 2)
    x, y, _ = table(net, 19)
    result = jann.train(net, jann.Supervised(x, y), steps=2, key=0)
    with reference.compilations() as compiled:
        assert float(jann.evaluate(result.network, jann.Supervised(x, y))) == result.score
    assert not compiled


@pytest.mark.parametrize("shape", [(40_003,), (5, 8_101)])
def test_a_users_function_on_many_rows_holds_a_block_of_them(shape):
    pop = reference.network(3, 100, 2, population=2)
    x = np.random.default_rng(0).normal(size=(*shape, 3))
    weights = np.random.default_rng(1).random((*shape, 2))  # so that a row out of place would show
    objective = jann.Loss(lambda net, key, x, weights: (jann.runner(net, x) ** 2 * weights).mean(), x, weights)
    expected = (reference.forward(pop, x.reshape(-1, 3)) ** 2 * weights.reshape(-1, 2)).mean((1, 2))
    np.testing.assert_allclose(jann.evaluate(pop, objective), expected, rtol=2e-5)
    if jax.default_backend() == "cpu":
        used = jax.jit(lambda pop: jann.evaluate(pop, objective)).lower(pop).compile().memory_analysis()
        assert used.temp_size_in_bytes < 4 * 100 * 40_000 / 4


def test_a_users_function_on_many_rows_has_the_plain_gradient():
    net = reference.network(3, 100, 2, output="linear")
    x, y, _ = table(net, 45_001)

    def loss(net, key, x, y):
        slopes = jax.jvp(lambda x: jann.runner(net, x), (x,), (jnp.ones_like(x),))[1]
        return ((jann.runner(net, x) + slopes - y) ** 2).mean()

    rate, objective = 0.01, jann.Loss(loss, x, y)
    expected = jann.reader(net) - rate * jann.reader(jax.grad(loss)(net, None, *objective.data))
    result = jann.train(net, objective, optax.sgd(rate), steps=1, key=0)
    np.testing.assert_allclose(jann.reader(result.network), expected, atol=1e-6)


def test_a_users_activation_sees_all_the_rows():
    pop = jann.create(3, 100, 1, hidden=lambda z: z - z.max(0, keepdims=True), output="linear", population=2, key=0)
    x = np.random.default_rng(0).normal(size=(30_000, 3))
    scores = jann.evaluate(pop, jann.Loss(lambda net, key, x: jann.runner(net, x).mean(), x))
    np.testing.assert_allclose(scores, jann.runner(pop, x).mean((1, 2)), rtol=1e-4)


@pytest.mark.parametrize("each", [False, True])
def test_a_batched_function_on_many_rows(each):
    pop = reference.network(3, 100, 2, population=5)
    x = np.random.default_rng(0).normal(size=(13_001, 3))

    def loss(pop, key, x):
        return (jann.runner(pop, jnp.stack([x] * 5) if each else x, each=each) * x[None, :, :2]).mean((1, 2))

    expected = (reference.forward(pop, x) * x[:, :2]).mean((1, 2))
    np.testing.assert_allclose(jann.evaluate(pop, jann.Loss(loss, x, batched=True)), expected, atol=2e-6)


def test_a_users_function_may_ignore_a_softmax():
    pop = reference.network(3, 20, 2, population=3)
    x, _, _ = table(pop, 1296)

    def loss(net, key, x):
        jann.runner(net, x)
        return (jann.runner(net, x) ** 2).mean()

    result = jann.evolve(pop, jann.Loss(loss, x), generations=1, key=0)
    assert result.score == pytest.approx((reference.forward(result.network, x) ** 2).mean(), rel=2e-5)
