import math

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jann
from tests.improve.problems import GENOMES, X, Y, assert_same, bits, bowl, distance, fit, network

NET = network()
ADAM = optax.adam(0.02)


@jax.default_matmul_precision("highest")
def by_hand(optimizer, steps):
    def loss(params):
        w0, w1, b1, b2 = params
        return jnp.mean((jnp.tanh(X @ w0 + b1[None]) @ w1 + b2[None] - Y) ** 2)

    def step(carry, _):
        params, state = carry
        value, gradient = jax.value_and_grad(loss)(params)
        updates, state = optimizer.update(gradient, state, params)
        return (optax.apply_updates(params, updates), state), value

    params = jax.tree.leaves(NET)
    (params, _), losses = jax.lax.scan(step, (params, optimizer.init(params)), length=steps)
    return np.concatenate([np.ravel(leaf) for leaf in params]), losses


@pytest.mark.parametrize("optimizer", [ADAM, optax.adamw(optax.cosine_decay_schedule(0.02, 40), weight_decay=0.1)])
def test_agrees_with_a_hand_written_loop(optimizer):
    result, (genome, losses) = jann.train(NET, fit(), optimizer, steps=30), by_hand(optimizer, 30)
    np.testing.assert_allclose(result.history["mean"], losses, rtol=1e-4)
    np.testing.assert_allclose(jann.reader(result.network), genome, atol=1e-5)
    assert result.score == pytest.approx(float(jann.evaluate(result.network, fit())))
    assert (result.stop, result.steps, result.standard_error, result.maximize) == ("limit", 30, 0, False)
    np.testing.assert_array_equal(bits(NET), bits(network()))


def test_needs_no_other_argument():
    assert jann.train(NET, fit()).score < 0.002


def test_lbfgs():
    assert jann.train(NET, fit(), optax.lbfgs(), steps=100).score < 0.001


def test_an_epoch_counts_every_row_once():
    # A rate of 0 leaves the network alone, so the batches' losses must add up to the whole loss.
    result = jann.train(NET, fit(32), optax.sgd(0.0), epochs=2, key=0)
    epochs = result.history["mean"].reshape(2, 5)
    np.testing.assert_allclose(epochs @ [32, 32, 32, 32, 22] / 150, result.score, rtol=1e-5)
    assert not np.allclose(*epochs)


def test_a_fitness_is_the_loss_with_the_other_sign():
    optimizer, goal = optax.adamw(0.02, weight_decay=0.5), np.full(21, 0.5, np.float32)
    low = jann.train(NET, bowl(), optimizer, steps=20)
    high = jann.train(NET, jann.Fitness(lambda *args: -distance(*args), goal), optimizer, steps=20)
    np.testing.assert_array_equal(bits(low.network), bits(high.network))
    np.testing.assert_equal((high.score, high.history["best"]), (-low.score, -low.history["best"]))


@pytest.mark.parametrize("masked", [False, True])
def test_frozen_values_keep_their_bits_under_weight_decay(masked):
    held = np.arange(21) % 3 == 0 if masked else np.arange(21) < 12
    frozen = network(held) if masked else lambda net: net[0].weights
    start = network(np.where(np.arange(21) == 0, -0.0, GENOMES[0]))
    result = jann.train(start, fit(standardize=True), optax.adamw(0.02, weight_decay=0.5), steps=20, frozen=frozen)
    np.testing.assert_array_equal(bits(result.network) == bits(start), held)


def test_constraints_hold():
    start = NET.constrain(fixed_biases=True, nonnegative=True)
    net = jann.train(start, bowl(np.arange(21) % 2 - 0.5), ADAM, steps=300).network
    np.testing.assert_allclose(jann.reader(net)[:16], np.arange(16) % 2 / 2, atol=1e-3)
    np.testing.assert_array_equal(bits(net)[16:], bits(start)[16:])
    assert net.nonnegative and net.fixed_biases


def test_inputs_around_1000_leave_no_scaling_behind():
    objective = jann.Supervised(1000 + 50 * X, Y, standardize=True)
    result = jann.train(objective.create(4, key=0), objective, ADAM, steps=500)
    np.testing.assert_allclose(result.score, np.mean((jann.runner(result.network, 1000 + 50 * X) - Y) ** 2), rtol=1e-3)
    assert result.score < 0.01


@pytest.mark.parametrize("batch_size", [None, 32])
def test_divergence_stops_and_keeps_a_sound_network(batch_size):
    with pytest.warns(RuntimeWarning, match="diverged.*learning rate"):
        result = jann.train(NET, fit(batch_size), optax.adam(1e9), steps=100, key=0)
    assert result.stop == "diverged" and result.steps < 5
    np.testing.assert_array_equal(bits(result.network), bits(NET))


def test_a_good_start_is_not_lost():
    start = network(np.full(21, 0.501))
    np.testing.assert_array_equal(bits(jann.train(start, bowl(), ADAM, steps=3).network), bits(start))


def test_target_stops_at_the_first_step_that_reaches_it():
    result = jann.train(NET, fit(), ADAM, target=0.05)
    assert result.stop == "target" and result.score <= 0.05
    assert result.history["best"][-1] <= 0.05 < result.history["best"][-2]
    assert jann.train(NET, fit(), ADAM, target=100).steps == 0


def test_validation_chooses_the_network_and_stops_early():
    # On the way from 0 to 1, the genes pass the validation's optimum.
    options = {"validation": bowl(0.5), "validate_every": 2}
    result = jann.train(network(np.zeros(21)), bowl(1), ADAM, patience=3, **options)
    looks = result.history["validation"]
    assert result.stop == "patience" and result.steps == np.nanargmin(looks) + 1 + 3 * 2
    assert np.isnan(looks[0::2]).all() and result.score == np.nanmin(looks)
    np.testing.assert_allclose(jann.reader(result.network), 0.5, atol=0.02)
    longer = jann.train(network(np.zeros(21)), bowl(1), ADAM, steps=100, patience=math.inf, **options)
    assert (longer.stop, longer.score) == ("limit", result.score)


def test_a_metric_is_the_score_everywhere():
    objective, seen = jann.Supervised(X, Y > 0, metric="accuracy"), []
    start = jann.create(3, 4, 1, key=0)
    result = jann.train(start, objective, ADAM, target=0.9, callback=seen.append, callback_every=10)
    assert result.stop == "target" and result.maximize
    for each in (seen[0], result):
        np.testing.assert_allclose(each.score, np.mean((jann.runner(each.network, X) > 0.5) == (Y > 0)), rtol=1e-6)


def test_each_member_trains_as_it_would_alone():
    result = jann.train(network(GENOMES), fit(32), ADAM, steps=20, key=0)
    assert (result.network.population, result.score.shape, result.evaluations) == (7, (7,), 140)
    for index, genome in enumerate(GENOMES):
        alone = jann.train(network(genome), fit(32), ADAM, steps=20, key=0)
        np.testing.assert_allclose(jann.reader(result.network)[index], jann.reader(alone.network), atol=1e-4)
        assert result.score[index] == pytest.approx(alone.score, rel=1e-3)
    assert_same(result, jann.train(network(GENOMES), fit(32), ADAM, steps=20, key=0, callback=id, callback_every=3))


def test_a_member_that_diverges_is_reported_and_spoils_no_other():
    genomes = GENOMES * np.array([1, 1, 1e30, 1, 1, 1, 1])[:, None]
    with pytest.warns(RuntimeWarning, match="1 of the 7 members diverged"):
        result = jann.train(network(genomes), fit(32), ADAM, steps=20, key=0)
    sound = jann.train(network(GENOMES), fit(32), ADAM, steps=20, key=0)
    np.testing.assert_array_equal(np.delete(result.score, 2), np.delete(sound.score, 2))
    assert np.isfinite(jann.reader(result.network)).all()


def test_a_float16_network_trains():
    result = jann.train(jax.tree.map(lambda leaf: leaf.astype("float16"), NET), bowl(), steps=200)
    assert result.network.dtype == np.float16 and result.score < 1e-3


def test_a_float32_network_stays_so_under_x64():
    with jax.enable_x64(True):
        result = jann.train(NET, jann.Loss(distance, np.full(21, 0.5)), ADAM, steps=200)
        assert result.network.dtype == np.float32 and result.score < 1e-4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 1, "steps": 1}, "not both"),
        ({"steps": 1.5}, "steps must be a whole number"),
        ({"optimizer": 0.01}, "optax optimiser"),
        ({"objective": distance}, "Loss.*Fitness"),
        ({"objective": jann.Loss(distance, jit=False)}, "use jann.evolve"),
        ({"net": network(np.full(21, np.nan))}, "NaN"),
        ({"frozen": lambda net: net}, "nothing to improve"),
        ({"frozen": lambda net: net[0].weights[0]}, "whole arrays"),
        ({"frozen": "first"}, "network-shaped mask"),
        ({"callback": 3}, "callback must be a function"),
        ({"target": np.nan}, "target must be finite"),
        ({"patience": 3}, "patience.*validation="),
        ({"devices": 2}, "list of devices"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jann.train(**{"net": NET, "objective": fit()} | options)
