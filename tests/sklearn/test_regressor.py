import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

import jann
from jann.sklearn import Regressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
Y = np.sin(X[:, 0]) + X[:, 1] + 0.1 * RNG.normal(size=120)


def fitted(x=X, y=Y, **settings):
    return Regressor(random_state=0, **settings).fit(x, y)


@given(st.integers(-12, 12), st.integers(-12, 12), st.floats(-1e3, 1e3))
def test_units_make_no_difference(inputs, targets, shift):
    x, unit = (X + shift) * 10.0**inputs, 10.0**targets
    model = fitted(x, (Y + shift) * unit)
    np.testing.assert_allclose(model.predict(x) / unit - shift, fitted().predict(X), atol=0.01)
    np.testing.assert_allclose(jann.runner(model.network_, x)[:, 0] / unit, model.predict(x) / unit, atol=0.01)


def test_several_targets_keep_their_shape_and_units():
    y = np.column_stack([1000 * Y, 0.001 * X[:, 0], np.full(len(X), 7.0)])
    model = fitted(y=y)
    assert model.score(X, y) > 0.98
    assert (model.predict(X)[:, 2] == 7).all()
    np.testing.assert_allclose(jann.runner(model.network_, X), model.predict(X), rtol=1e-3)
    assert fitted(y=Y[:, None]).predict(X).shape == (120, 1)
    with pytest.raises(ValueError, match="3 columns"):
        model.partial_fit(X, Y)


def test_targets_beyond_float32_are_predicted_but_give_no_network():
    model = fitted(y=Y + 1e9)
    assert model.score(X, Y + 1e9) > 0.98
    with pytest.raises(ValueError, match=r"y\[0\]"):
        _ = model.network_


def test_noisy_data_is_not_overfitted():
    x, y = load_diabetes(return_X_y=True)
    assert cross_val_score(Regressor(random_state=0), x, y).mean() > cross_val_score(Ridge(0.01), x, y).mean() - 0.01


def test_a_metric_sees_the_targets_own_units():
    def above(outputs, y):
        return jnp.mean(jnp.abs(outputs[:, 0] - y - 50))

    model = fitted(y=100 * Y, method="hybrid", metric=jann.Metric(above, maximize=False))
    assert np.mean(model.predict(X) - 100 * Y) == pytest.approx(50, abs=5)
    with pytest.raises(TypeError, match="sample_weight"):
        model.fit(X, Y, sample_weight=np.arange(len(X)))
    with pytest.raises(TypeError, match=r"jann\.Metric"):
        fitted(metric="f1")


def test_partial_fit_goes_on_with_the_optimisers_state():
    """With no penalty, passes over one batch are plain Adam."""
    model = Regressor(alpha=0, learning_rate=0.003, random_state=0)
    start = Regressor(alpha=0, learning_rate=1e-20, random_state=0).partial_fit(X, Y).scaled_network_
    for _ in range(10):
        model.partial_fit(X, Y)
    objective = jann.Supervised((X - X.mean(0)) / X.std(0), (Y - Y.mean()) / Y.std())
    expected = jann.train(start, objective, optax.adam(0.003, b2=0.99), steps=10).network
    np.testing.assert_allclose(jann.reader(model.scaled_network_), jann.reader(expected), atol=1e-4)


def test_batches_of_one_row_fit_the_mean_and_not_the_median():
    y = np.random.default_rng(1).exponential(size=120) ** 2
    predicted = fitted(1 + X * 0, y, batch_size=1, learning_rate=0.001).predict(X[:1])[0]
    assert predicted == pytest.approx(y.mean(), abs=0.2 * (y.mean() - np.median(y)))


def test_divergence_is_reported_and_keeps_a_sound_network():
    with pytest.warns(RuntimeWarning, match="diverged"):
        model = fitted(learning_rate=1e9)
    assert model.score(X, Y) > -5
