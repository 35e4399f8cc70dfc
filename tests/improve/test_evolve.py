import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jann
from jann.compute.programs import Program
from jann.strategies import ARS, CMAES, DE, GA, PGPE, SNES, LowRankES, OpenES, SepCMAES
from tests.improve.compiled import array_sizes, generations_text
from tests.improve.problems import GENOMES, X, Y, bits, bowl, distance, fit, network, noisy_bowl

NET = network()


def test_needs_no_other_argument_and_says_what_it_chose():
    result = jann.evolve(NET, bowl(), target=1e-6)
    assert result.stop == "target" and result.score <= 1e-6
    assert result.history["best"][-1] <= 1e-6 < result.history["best"][-2]
    assert repr(result.strategy) in repr(result)
    np.testing.assert_array_equal(bits(NET), bits(network()))


@pytest.mark.parametrize("kind", [GA, OpenES, LowRankES, PGPE, ARS, SNES, SepCMAES, DE])
def test_every_strategy_returns_the_best_that_it_saw(kind):
    result = jann.evolve(NET, bowl(), kind(16, 0.1), generations=150, key=0)
    best = result.history["best"]
    assert (np.diff(best) <= 0).all() and result.score <= best[-1] * 1.001 + 1e-9 < best[0] / 4
    assert result.score == pytest.approx(float(distance(result.network, None, 0.5)), rel=1e-4)

    good = network(np.full(21, 0.5))
    np.testing.assert_array_equal(bits(jann.evolve(good, bowl(), kind(16, 0.1), generations=3).network), bits(good))


def test_evaluations_are_a_limit():
    result = jann.evolve(NET, bowl(), GA(16), evaluations=100, key=0)
    assert (result.steps, result.evaluations, result.stop) == (6, 96, "limit")
    assert jann.evolve(NET, bowl(), GA(16), generations=0).score == jann.evaluate(NET, bowl())


def test_another_seed_sigma_or_data_compiles_nothing(monkeypatch):
    jann.evolve(NET, bowl(), OpenES(16, 0.1), generations=2, key=0)
    jann.train(NET, bowl(), optax.adam(0.02), steps=2, key=0)
    monkeypatch.setattr(jax, "make_jaxpr", lambda *_, **__: pytest.fail("traced again"))
    assert jann.evolve(network(GENOMES[1]), bowl(2), OpenES(16, 0.3), generations=5, key=1).steps == 5
    assert jann.train(network(GENOMES[1]), bowl(2), optax.adam(0.02), steps=5, key=1).steps == 5
    with pytest.raises(pytest.fail.Exception):
        Program(jnp.sin)(1.0)


def test_a_captured_value_is_never_stale():
    goal = np.zeros(21, np.float32)
    objective = jann.Loss(lambda net, key: distance(net, key, goal))
    for goal[:] in (1, -1):
        net = jann.evolve(NET, objective, SNES(16, 0.1), generations=200, key=0).network
        np.testing.assert_allclose(jann.reader(net), goal, atol=0.05)


def test_a_fitness_is_the_loss_with_the_other_sign():
    strategy, goal = OpenES(16, 0.1, weight_decay=0.02), np.full(21, 0.5, np.float32)
    low = jann.evolve(NET, bowl(), strategy, target=1, key=0)
    high = jann.evolve(NET, jann.Fitness(lambda *args: -distance(*args), goal), strategy, target=-1, key=0)
    np.testing.assert_array_equal(bits(low.network), bits(high.network))
    np.testing.assert_equal((high.score, high.history["mean"]), (-low.score, -low.history["mean"]))
    assert high.maximize and high.stop == "target"


def test_failures_are_counted_and_a_run_of_nothing_else_raises():
    def fenced(net, key, fence):
        return jnp.where(net[1].biases[0] > fence, jnp.nan, distance(net, key, 0.5))

    result = jann.evolve(network(np.zeros(21)), jann.Loss(fenced, 0.2), GA(16), generations=100, key=0)
    assert 0 < result.failures < result.evaluations and result.score < 1 and result.network[1].biases[0] <= 0.2
    with pytest.raises(ValueError, match="no network got a valid score: 48 of 48"):
        jann.evolve(NET, jann.Loss(fenced, -99.0), GA(16), generations=3)


def test_divergence_stops_and_keeps_a_sound_network():
    with pytest.warns(RuntimeWarning, match="diverged"):
        result = jann.evolve(NET, bowl(), OpenES(16, 0.1, learning_rate=1e9), key=0)
    assert (result.stop, result.steps) == ("diverged", 1) and result.score <= jann.evaluate(NET, bowl())


def test_luck_is_not_reported_and_reaches_no_target():
    result = jann.evolve(NET, noisy_bowl(0.0, 1.0), GA(16), generations=200, target=-0.6, key=0)
    assert result.stop == "limit" and result.history["best"].min() < -2.5
    assert abs(result.score) < 3 * result.standard_error
    assert result.standard_error == pytest.approx(1 / 8, rel=0.3)


@pytest.mark.parametrize("key", range(3))
def test_a_target_under_noise_is_really_reached(key):
    result = jann.evolve(NET, noisy_bowl(1.0, 0.3), GA(16), target=1.5, key=key)
    assert result.stop == "target" and distance(result.network, None, 0.5) <= 1.5


def test_validation_chooses_the_network_and_stops_early():
    options = {"validation": bowl(0.5), "validate_every": 2, "patience": 5, "key": 0}
    result = jann.evolve(network(np.zeros(21)), bowl(3), OpenES(16, 0.1), **options)
    assert result.stop == "patience" and result.score == np.nanmin(result.history["validation"]) < 1
    assert result.score == jann.evaluate(result.network, bowl(0.5))


@pytest.mark.parametrize("strategy", [None, OpenES(16, 0.1)])
def test_a_population_is_the_start(strategy):
    genomes = np.where(np.arange(7)[:, None] == 4, 0.5, GENOMES)
    result = jann.evolve(network(genomes), bowl(), strategy, generations=1, key=0)
    assert (result.network.population, result.score) == (None, 0)
    if strategy is None:
        assert result.history["mean"][0] == pytest.approx(((genomes - 0.5) ** 2).sum(1).mean())


@pytest.mark.parametrize("masked", [False, True])
def test_frozen_values_keep_their_bits_under_weight_decay(masked):
    held = np.arange(21) % 3 == 0 if masked else np.arange(21) < 12
    frozen = network(held) if masked else lambda net: net[0].weights
    strategy = LowRankES(16, 0.1, weight_decay=0.01)
    result = jann.evolve(NET, fit(standardize=True), strategy, generations=30, frozen=frozen, key=0)
    np.testing.assert_array_equal(bits(result.network) == bits(NET), held)
    assert result.score <= result.history["best"][-1] * 1.001


def test_constraints_hold():
    start = NET.constrain(fixed_biases=True, nonnegative=True)
    net = jann.evolve(start, bowl(np.arange(21) % 2 - 0.5), SNES(16, 0.1), generations=400, key=0).network
    np.testing.assert_allclose(jann.reader(net)[:16], np.arange(16) % 2 / 2, atol=0.02)
    np.testing.assert_array_equal(bits(net)[16:], bits(start)[16:])
    assert jann.reader(net)[:16].min() >= 0


def test_restarts_grow_the_population_and_keep_the_best():
    result = jann.evolve(NET, bowl(), CMAES(8, 0.3, max_population=16, patience=3), generations=150, key=0)
    assert list(dict.fromkeys(np.diff(result.history["evaluations"]))) == [8, 16]
    assert (np.diff(result.history["best"]) <= 0).all() and result.score <= result.history["best"][-1] * 1.001


def test_a_float32_network_stays_so_under_x64():
    with jax.enable_x64(True):
        result = jann.evolve(NET, jann.Loss(distance, np.full(21, 0.5)), LowRankES(16, 0.1), generations=100, key=0)
        assert result.network.dtype == np.float32 and result.score < 0.5


def regularised(net, key):
    slope = jax.grad(lambda x: jann.runner(net, x).sum())(X)
    descent = jax.grad(lambda net: jann.runner(net, X).mean())(net)
    penalties = (jann.reader(net) ** 2).sum() + (slope**2).mean() + (descent[0].weights ** 2).sum()
    return ((jann.runner(net, X) - Y) ** 2).mean() + 0.1 * penalties


@pytest.mark.parametrize("kind", [OpenES, LowRankES])
@pytest.mark.parametrize("objective", [fit(), jann.Loss(regularised)], ids=["supervised", "own"])
def test_paired_members_score_as_their_true_weights_do(kind, objective):
    result = jann.evolve(NET, objective, kind(14, 0.3), generations=4, key=0)
    run = jann.Evolution(NET, maximize=False, strategy=kind(14, 0.3), noisy=False, key=0)
    for _ in range(4):
        run.tell(jann.evaluate(run.ask(), objective))
    for column in ("best", "mean", "spread"):
        np.testing.assert_allclose(result.history[column], run.result.history[column], rtol=1e-4)


@pytest.mark.parametrize("own", [False, True])
def test_low_rank_weights_are_never_built(own):
    x, net = np.ones((5, 211), np.float32), jann.create(211, 97, 1, output="linear", key=0)
    objective = jann.Loss(lambda net, key, x: jann.runner(net, x).mean(), x) if own else jann.Supervised(x, x[:, 0])
    with generations_text() as texts:
        jann.evolve(net, objective, LowRankES(32), generations=1, key=0)
    sizes = array_sizes(texts[0])
    assert 211 * 97 in sizes and max(sizes) < 2 * net.genes


def test_batched_scores_as_one_by_one():
    def together(pop, key, goal):
        assert pop.population == 16
        return ((jann.reader(pop) - goal[None]) ** 2).sum(1)

    alone = jann.evolve(NET, bowl(), OpenES(16, 0.1), generations=10, key=0)
    for jit in (True, False):
        objective = jann.Loss(together, np.full(21, 0.5, np.float32), batched=True, jit=jit, noisy=False)
        result = jann.evolve(NET, objective, OpenES(16, 0.1), generations=10, key=0)
        np.testing.assert_allclose(result.history["mean"], alone.history["mean"], rtol=1e-5)
        assert result.score == pytest.approx(alone.score, rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": GA(), "population": 8}, "give it to your strategy"),
        ({"population": 8, "evaluations": 7}, "less than one generation of 8"),
        ({"generations": -1}, "generations must be at least 0"),
        ({"objective": distance}, "Loss.*Fitness"),
        ({"objective": jann.Loss(lambda net, key: jann.reader(net))}, r"one number, got shape \(21,\)"),
        ({"objective": jann.Loss(distance, jit=False), "refine": 2}, "refine needs gradients"),
        ({"objective": jann.Tournament(lambda a, b, key: 0.0), "target": 1}, "validation="),
        ({"net": jann.create(784, 128, 10, key=0), "objective": jann.Loss(distance, 0.0), "strategy": CMAES()}, "GB"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jann.evolve(**{"net": NET, "objective": bowl()} | options)
