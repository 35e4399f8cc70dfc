import numpy as np
import pytest
from sklearn import metrics

import jann
from tests import reference

RNG = np.random.default_rng(0)
X, WEIGHTS = RNG.normal(size=(301, 4)), RNG.random(301)


def expected(metric, y, predictions, average):
    options = {"average": average, "zero_division": 0} if metric == "f1" else {}
    function = metrics.f1_score if metric == "f1" else metrics.accuracy_score
    return [function(y, predicted, sample_weight=WEIGHTS, **options) for predicted in predictions]


def scores(pop, y, metric):
    return jann.evaluate(pop, jann.Supervised(X, y, metric=metric, sample_weight=WEIGHTS))


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
@pytest.mark.parametrize(("outputs", "present", "output"), [(2, 2, "softmax"), (3, 3, "htan"), (40, 7, "softmax")])
def test_classes(metric, outputs, present, output):
    pop, y = reference.network(4, 5, outputs, population=3, output=output), np.arange(301) ** 3 % 43 % present
    predictions = reference.forward(pop, X).argmax(-1)
    wanted = expected(metric, y, predictions, "binary" if outputs == 2 else "macro")
    np.testing.assert_allclose(scores(pop, np.eye(outputs)[y] if outputs == 3 else y, metric), wanted, atol=1e-6)


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
@pytest.mark.parametrize(("outputs", "output", "no"), [(1, "sigmoid", 0), (1, "htan", -1), (3, "sigmoid", 0)])
def test_yes_or_no(metric, outputs, output, no):
    pop, y = reference.network(4, 5, outputs, population=3, output=output), X[:, :outputs] > 0.3
    predictions = reference.forward(pop, X) > (1 + no) / 2
    wanted = expected(metric, y, predictions, "binary" if outputs == 1 else "macro")
    np.testing.assert_allclose(scores(pop, np.where(y, 1, no), metric), wanted, atol=1e-6)


def test_ties_go_to_the_first_class_and_f1_without_hits_is_zero():
    pop, y = jann.create(4, 5, 2, population=3, init="zeros"), np.arange(301) % 2
    np.testing.assert_allclose(scores(pop, y, "accuracy"), np.average(y == 0, weights=WEIGHTS), atol=1e-6)
    assert scores(pop, y, "f1").tolist() == scores(pop, 0 * y, "f1").tolist() == [0, 0, 0]


@pytest.mark.parametrize("classes", [3, 11, 130])
def test_accuracy_with_ties_and_a_broken_member(classes):
    biases = np.random.default_rng(0).integers(3, size=(6, classes)).astype(float)
    biases[0, -1], biases[1, 1] = np.nan, np.inf
    pop, y = jann.create(4, 5, classes, population=6, init="zeros").replace(2, biases=biases), np.arange(301) % classes
    wanted = [np.average(y == first, weights=WEIGHTS) for first in biases[1:].argmax(1)]
    np.testing.assert_allclose(scores(pop, y, "accuracy"), [np.nan, *wanted], atol=1e-6)


@pytest.mark.parametrize(("outputs", "classes"), [(1, 2), (3, 3)])
def test_a_cost_matrix_has_the_true_class_in_its_rows(outputs, classes):
    pop, y = reference.network(4, 5, outputs, population=3), np.arange(301) % classes
    matrix, out = np.arange(classes**2).reshape(classes, classes) ** 2, reference.forward(pop, X)
    predictions = out.argmax(-1) if outputs > 1 else (out[..., 0] > 0.5).astype(int)
    wanted = [(metrics.confusion_matrix(y, p, sample_weight=WEIGHTS) * matrix).sum() for p in predictions]
    np.testing.assert_allclose(scores(pop, y, jann.metrics.cost(matrix)), wanted / WEIGHTS.sum(), rtol=1e-5)


def test_directions():
    choices = None, "accuracy", "F1", jann.metrics.cost(1 - np.eye(2))
    assert [jann.Supervised([1, 2], [0, 1], metric=m).maximize for m in choices] == [False, True, True, False]


def test_bad_cost_matrices():
    with pytest.raises(ValueError, match=r"\(classes, classes\), got \(2, 3\)"):
        jann.metrics.cost(np.ones((2, 3)))
    with pytest.raises(ValueError, match="finite"):
        jann.metrics.cost([[0, np.nan], [1, 0]])
    with pytest.raises(ValueError, match=r"shape \(3, 3\), got \(2, 2\)"):
        scores(jann.create(4, 5, 3), np.arange(301) % 3, jann.metrics.cost(np.eye(2)))
