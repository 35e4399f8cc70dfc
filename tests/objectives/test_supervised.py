import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest

import jann
from tests import reference

RNG = np.random.default_rng(0)
X, CLASSES, REAL = RNG.normal(size=(150, 4)), np.arange(150) % 3, RNG.normal(size=150)
NET, REGRESSOR = reference.network(4, 5, 3), reference.network(4, 5, 1, output="linear")


def spoiled(array, place, value):
    array = np.array(array, float)
    array[place] = value
    return array


@pytest.mark.parametrize(
    "y", [CLASSES, CLASSES.tolist(), CLASSES[:, None], CLASSES * 1.0, pd.Series(CLASSES), np.eye(3)[CLASSES]]
)
def test_every_way_to_write_classes(y):
    score = jann.evaluate(NET, jann.Supervised(pd.DataFrame(X), y))
    assert score == pytest.approx(reference.loss(NET, X, CLASSES), rel=1e-5)


def test_pixels_and_private_copies():
    pixels = RNG.integers(256, size=(150, 4), dtype=np.uint8)
    floats, y = pixels.astype(np.float32), CLASSES.astype(np.float32)
    objective = jann.Supervised(floats, y)
    floats[:], y[:] = 0, 0
    for same in (objective, jann.Supervised(pixels, CLASSES)):
        assert jann.evaluate(NET, same) == pytest.approx(reference.loss(NET, pixels, CLASSES), rel=1e-5)


@pytest.mark.parametrize("y", [REAL, REAL[:, None]])
@pytest.mark.parametrize("loss", [None, optax.squared_error, lambda logits, y: (logits - y) ** 2])
def test_one_output_never_broadcasts_against_its_targets(y, loss):
    score = jann.evaluate(REGRESSOR, jann.Supervised(X, y, loss=loss))
    assert score == pytest.approx(reference.loss(REGRESSOR, X, REAL), rel=1e-5)


def test_a_users_loss_gets_logits_and_class_numbers():
    objective = jann.Supervised(X, CLASSES, loss=optax.softmax_cross_entropy_with_integer_labels, sample_weight=REAL**2)
    assert jann.evaluate(NET, objective) == pytest.approx(reference.loss(NET, X, CLASSES, REAL**2), rel=1e-5)


@pytest.mark.parametrize(("output", "expected"), [("softmax", 2000), ("sigmoid", 1000)])
def test_a_confident_mistake_is_finite_and_right(output, expected):
    net = jann.perceptron(1, 2, output=output).replace(0, weights=[[1000, -1000]])
    assert jann.evaluate(net, jann.Supervised([1], [1])) == expected


@pytest.mark.parametrize("batch_size", [32, 1000])
def test_evaluate_scores_all_rows_whatever_the_batch(batch_size):
    objective = jann.Supervised(X, CLASSES, batch_size)
    assert objective.noisy == (batch_size < 150)
    assert jann.evaluate(NET, objective) == pytest.approx(reference.loss(NET, X, CLASSES), rel=1e-5)


def test_an_epoch_sees_each_row_once():
    net = jann.perceptron(150, 1, init="zeros", output="linear")
    objective = jann.Supervised(np.eye(150), np.ones(150), 32, loss=lambda logits, y: -logits)
    moved = np.asarray(jann.train(net, objective, optax.sgd(1.0), epochs=1, key=0).network[0].weights)
    assert moved.min() > 0
    assert len(np.unique(moved)) <= 2  # the last batch is smaller, and may give its rows more weight
    assert moved.max() / moved.min() < 32 / 22 + 1e-5


@pytest.mark.parametrize(
    ("y", "outputs", "activation"),
    [
        (CLASSES, 3, "softmax"),
        (np.eye(3)[CLASSES], 3, "softmax"),
        (X > 0, 4, "sigmoid"),
        (np.sign(REAL), 1, "htan"),
        (REAL, 1, "linear"),
        (np.round(1000 + 100 * REAL), 1, "linear"),
        (X[:, :2], 2, "linear"),
    ],
)
def test_create_fits_the_targets(y, outputs, activation):
    net = jann.Supervised(X, y).create(6, 7, key=0)
    assert (net.sizes, net[-1].activation) == ((4, 6, 7, outputs), activation)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (spoiled(X, (7, 2), np.nan), CLASSES, {}, "x must be finite.*row 7, column 2"),
        (spoiled(X, (7, 2), np.nan).astype(jnp.bfloat16), CLASSES, {}, "row 7, column 2"),
        (jax.device_put(spoiled(X, (7, 2), np.nan).astype(jnp.bfloat16)), CLASSES, {}, "row 7, column 2"),
        (spoiled(X, (8, 0), 1e300), CLASSES, {}, "finite as float32.*row 8"),
        (X, spoiled(CLASSES, 9, np.inf), {}, "y must be finite.*row 9"),
        (X[:0], CLASSES[:0], {}, "no rows"),
        (X, CLASSES[:149], {}, "150 rows and y has 149"),
        (X.reshape(150, 2, 2), CLASSES, {}, "flatten"),
        (X, CLASSES, {"batch_size": 0}, "batch_size must be at least 1"),
        (X, CLASSES, {"metric": "auc"}, "unknown metric"),
        (X, REAL, {"metric": "accuracy"}, "needs classes"),
        (X, CLASSES, {"sample_weight": np.ones(3)}, r"shape \(150,\)"),
        (X, CLASSES, {"sample_weight": spoiled(np.ones(150), 4, -1)}, "negative.*row 4"),
        (X, CLASSES, {"sample_weight": np.zeros(150)}, "zero for every row"),
    ],
)
def test_bad_data_is_refused_at_once(x, y, options, message):
    with pytest.raises(ValueError, match=message):
        jann.Supervised(x, y, **options)


@pytest.mark.parametrize(
    ("sizes", "output", "y", "message"),
    [
        ((4, 5, 3), "softmax", spoiled(CLASSES, 5, 3), "from 0 to 2, but row 5 of y holds 3"),
        ((4, 5, 3), "softmax", spoiled(CLASSES, 5, -1), "row 5 of y holds -1"),
        ((4, 5, 3), "softmax", spoiled(np.eye(3)[CLASSES], (5, 0), 250), 'holds 250.*output="linear"'),
        ((4, 5, 1), "sigmoid", spoiled(CLASSES > 0, 5, 250), 'holds 250.*output="linear"'),
        ((4, 5, 4), "softmax", X > 0, "sum to 1.*sigmoid"),
        ((4, 5, 1), "softmax", CLASSES > 0, "always 1"),
        ((4, 5, 1), "bipolar", CLASSES > 0, "is -1 or 1"),
        ((4, 5, 3), "linear", X, r"\(150, 3\).*got \(150, 4\)"),
        ((3, 5, 3), "softmax", CLASSES, r"\(rows, 3\).*got \(150, 4\)"),
    ],
)
def test_targets_that_can_not_be_reached(sizes, output, y, message):
    with pytest.raises(ValueError, match=message):
        jann.evaluate(jann.create(*sizes, output=output), jann.Supervised(X, y))


def test_whole_targets_are_no_classes_for_a_custom_loss_on_linear_outputs():
    net, counts = jann.create(1, 2, 2, output="linear", init="zeros"), [250, 300]
    objective = jann.Supervised([0, 1], counts, loss=lambda out, y: (out[:, 0] - y) ** 2)
    assert jann.evaluate(net, objective) == np.mean(np.square(counts))
