import jax.numpy as jnp
import numpy as np
import pytest
from sklearn import metrics

import jann
from tests import reference

X = np.random.default_rng(0).normal(size=(30, 4))
POP = reference.network(4, 5, 1, population=3, output="linear")


def test_a_metric_sees_the_whole_batch():
    def error_of_the_spread(outputs, y):
        assert (outputs.shape, y.shape) == ((20_001, 3), (20_001,))
        return jnp.std(outputs[jnp.arange(len(y)), y])

    rng = np.random.default_rng(0)
    pop, x, y = reference.network(4, 9, 3, population=33), rng.normal(size=(20_001, 4)), rng.integers(3, size=20_001)
    scores = jann.evaluate(pop, jann.Supervised(x, y, metric=jann.Metric(error_of_the_spread, maximize=True)))
    np.testing.assert_allclose(scores, reference.forward(pop, x)[:, np.arange(20_001), y].std(1), rtol=1e-4)


@pytest.mark.parametrize(
    "function",
    [
        lambda outputs, y: jnp.abs(outputs - y).mean(),
        lambda outputs, y: jnp.abs(outputs[:, 0] - y).mean(),
        lambda outputs, y: jnp.abs(outputs[:, 0] - y[:, 0]).mean(),
    ],
)
def test_one_output_never_broadcasts_against_its_targets(function):
    scores = jann.evaluate(POP, jann.Supervised(X, X[:, 0], metric=jann.Metric(function, maximize=False)))
    wanted = [metrics.mean_absolute_error(X[:, 0], out) for out in reference.forward(POP, X)]
    np.testing.assert_allclose(scores, wanted, rtol=1e-5)


@pytest.mark.parametrize(
    "function",
    [
        lambda outputs, y, sample_weight: jnp.average(jnp.abs(outputs[:, 0] - y), weights=sample_weight),
        lambda outputs, y, sample_weight: jnp.mean(jnp.abs(outputs - y) * sample_weight),
        lambda outputs, y, sample_weight: jnp.mean(jnp.abs(outputs - y)[:, 0] * sample_weight),
    ],
)
def test_sample_weights_never_broadcast_either(function):
    weights = X[:, 1] ** 2
    objective = jann.Supervised(X, X[:, 0], metric=jann.Metric(function, maximize=False), sample_weight=weights)
    wanted = [metrics.mean_absolute_error(X[:, 0], out, sample_weight=weights) for out in reference.forward(POP, X)]
    np.testing.assert_allclose(jann.evaluate(POP, objective), wanted, rtol=1e-5)


def test_bad_metrics():
    vector = jann.Metric(lambda outputs, y: outputs, maximize=True)
    with pytest.raises(ValueError, match="one number"):
        jann.evaluate(POP, jann.Supervised(X, X[:, 0], metric=vector))
    with pytest.raises(TypeError, match="sample_weight"):
        jann.Supervised(X, X[:, 0], metric=vector, sample_weight=np.ones(30))
    with pytest.raises(TypeError, match=r"jann\.Metric\(fn, maximize=\)"):
        jann.Supervised(X, X[:, 0], metric=metrics.r2_score)
    with pytest.raises(TypeError, match="takes a function"):
        jann.Metric("r2", maximize=True)
