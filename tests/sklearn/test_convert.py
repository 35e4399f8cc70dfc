import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, scale

import jann
from jann.sklearn import from_mlp

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RAW, Y = load_wine(return_X_y=True)
X = scale(RAW)


@pytest.mark.parametrize(
    ("activation", "y"), [("relu", Y), ("tanh", Y == 0), ("logistic", X[:, :2] > 0), ("identity", Y)]
)
def test_classifiers(activation, y):
    mlp = MLPClassifier((6, 5), activation=activation, max_iter=20, random_state=0).fit(X, y)
    net = from_mlp(mlp)
    np.testing.assert_allclose(jann.runner(net, X), mlp.predict_proba(X)[:, -net.sizes[-1] :], atol=1e-5)


@pytest.mark.parametrize(("hidden", "y"), [((6,), X[:, 0]), ((), X[:, :2])])
def test_regressors(hidden, y):
    mlp = MLPRegressor(hidden_layer_sizes=hidden, max_iter=20, random_state=0).fit(X, y)
    np.testing.assert_allclose(jann.runner(from_mlp(mlp), X), mlp.predict(X).reshape(len(X), -1), atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"with_mean": False}, {"with_std": False}])
def test_a_scaler_is_folded_in(options):
    model = make_pipeline(StandardScaler(**options), MLPClassifier((6,), max_iter=20, random_state=0)).fit(RAW, Y)
    np.testing.assert_allclose(jann.runner(from_mlp(model), RAW), model.predict_proba(RAW), atol=1e-4)


def test_refusals():
    with pytest.raises(NotFittedError):
        from_mlp(MLPClassifier())
    with pytest.raises(TypeError, match="StandardScaler"):
        from_mlp(make_pipeline(MinMaxScaler(), MLPClassifier()))
    model = make_pipeline(StandardScaler(), MLPClassifier((6,), max_iter=2)).fit(X + 1e9, Y)
    with pytest.raises(ValueError, match="column 0"):
        from_mlp(model)
    with pytest.raises(ValueError, match="jax_enable_x64"):
        from_mlp(model, dtype=np.float64)
