import pickle

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score, recall_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import jann
from jann.sklearn import Classifier

X, Y = (part[np.random.default_rng(0).permutation(150)[:120]] for part in load_iris(return_X_y=True))
NAMES = np.array(["setosa", "versicolor", "virginica"])


def fitted(x=X, y=Y, sample_weight=None, **settings):
    return Classifier(random_state=0, **settings).fit(x, y, sample_weight)


def rare():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 4))
    return x, (x[:, 0] + 1.5 * rng.normal(size=120) > 1.8).astype(int)


@pytest.mark.parametrize("method", ["gradient", "evolution", "hybrid"])
def test_each_method_learns_and_weights_are_repeats(method):
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    model = fitted(sample_weight=weights, method=method, generations=50)
    repeated = fitted(X.repeat(weights, 0)[::-1], Y.repeat(weights)[::-1], method=method, generations=50)
    np.testing.assert_array_equal(model.predict_proba(X), repeated.predict_proba(X))
    assert model.score(X, Y) > 0.93
    assert list(model.history_) == {"gradient": ["train"], "evolution": ["evolve"]}.get(method, ["train", "evolve"])


def test_weights_that_sum_to_one_are_no_smaller_table():
    shares = fitted(sample_weight=np.full(len(X), 1 / len(X)))
    np.testing.assert_allclose(shares.predict_proba(X), fitted().predict_proba(X), atol=0.02)


def test_frames_strings_pickle_and_a_saved_network(tmp_path):
    frame = pd.DataFrame(X * 1000, columns=list("abcd"))
    model = pickle.loads(pickle.dumps(fitted(frame, pd.Series(NAMES[Y]))))
    assert (model.predict(frame) == NAMES[Y]).mean() > 0.95
    jann.save(model.network_, tmp_path / "net.safetensors")
    outputs = jann.runner(jann.load(tmp_path / "net.safetensors"), frame)
    np.testing.assert_allclose(outputs, model.predict_proba(frame), atol=1e-5)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("dcba")])


def test_sparse_inputs_are_dense_ones():
    np.testing.assert_array_equal(fitted(sparse.csr_array(X)).predict(sparse.csc_array(X)), fitted().predict(X))


@pytest.mark.parametrize(("column", "cause"), [(1e9 + X[:, 2], "subtract"), (1e-40 * X[:, 2], "beyond the range")])
def test_a_column_beyond_float32_predicts_but_gives_no_network(column, cause):
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "odd": column, "d": X[:, 3]})
    model = fitted(frame)
    assert model.score(frame, Y) > 0.95
    with pytest.raises(ValueError, match=f"'odd'.*{cause}"):
        _ = model.network_


def test_a_constant_column_counts_for_nothing():
    x = np.column_stack([np.full(len(X), 1e9 + 0.1), X[:, 1:]])
    model = fitted(x)
    assert model.score(x, Y) > 0.95
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(x))
    np.testing.assert_allclose(jann.runner(model.network_, x), model.predict_proba(x), atol=1e-5)


def test_folds_and_a_search_over_numbers_compile_nothing_new():
    fitted().predict(X)
    events = []

    def listen(event, seconds, **_):
        events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        grid = {"alpha": [0.1, 2], "learning_rate": [0.01, 0.02], "epochs": [20, 30]}
        GridSearchCV(Classifier(), grid, cv=7, error_score="raise").fit(X, Y)
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert not [event for event in events if "compile" in event]


@pytest.mark.slow
def test_a_search_in_other_processes_scores_the_same():
    pipeline = make_pipeline(MinMaxScaler(), Classifier(random_state=0))
    search = GridSearchCV(pipeline, {"classifier__alpha": [1.0, 1000.0]}, cv=2, n_jobs=2, error_score="raise").fit(X, Y)
    assert search.best_params_ == {"classifier__alpha": 1.0}
    assert search.best_score_ == cross_val_score(pipeline, X, Y, cv=2).mean()


def test_four_rows_are_enough_for_xor():
    x = np.array([[0, 0, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0]])
    assert fitted(x, [False, True, True, False]).predict(x).tolist() == [False, True, True, False]


def test_hybrid_improves_its_metric_and_class_weights_move_the_boundary():
    x, y = rare()
    plain = fitted(x, y).predict(x)
    assert f1_score(y, fitted(x, y, method="hybrid", metric="f1").predict(x)) > f1_score(y, plain) + 0.05
    balanced = fitted(x, y, class_weight="balanced")
    assert recall_score(y, balanced.predict(x)) > recall_score(y, plain) + 0.1
    by_rows = fitted(x, y, sample_weight=(len(y) / 2 / np.bincount(y))[y])
    np.testing.assert_allclose(balanced.predict_proba(x), by_rows.predict_proba(x), atol=1e-3)


def test_several_labels():
    labels = np.median(X[:, :3], 0) < X[:, :3]
    model = fitted(y=labels)
    assert model.predict(X).dtype == bool
    assert (model.predict(X) == labels).mean() > 0.95


def test_partial_fit_from_one_row_and_then_one_class():
    model = Classifier(random_state=0).partial_fit(X[:1], NAMES[Y[:1]], classes=NAMES)
    model.partial_fit(X[Y == 1], NAMES[Y[Y == 1]])
    for _ in range(30):
        for rows in np.array_split(np.arange(len(X)), 3):
            model.partial_fit(X[rows], NAMES[Y[rows]])
    assert model.score(X, NAMES[Y]) > 0.93
    assert model.n_iter_ == 92


def test_a_failed_call_changes_nothing():
    model = fitted()
    before = pickle.dumps(model)
    for call, cause in [
        (lambda: model.partial_fit(X, Y + 1), "is 3, which is not in classes"),
        (lambda: model.partial_fit(X, Y, classes=[0, 1]), "classes must stay"),
        (lambda: model.partial_fit(X, np.eye(3)[Y]), "keep its form"),
        (lambda: model.fit(X[:, :2], Y * 0), "one class"),
        (lambda: model.fit(X[:, :2], Y, -np.ones(len(X))), "negative"),
        (lambda: model.fit(X, np.column_stack([Y, Y])), "MultiOutputClassifier"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
        assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "adam"}, "unknown method"),
        ({"hidden": (0,)}, "at least 1"),
        ({"alpha": -1}, "alpha"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"epochs": 0}, "epochs"),
        ({"activation": "rleu"}, "unknown activation"),
        ({"metric": "auc"}, "unknown metric"),
        ({"method": "hybrid", "metric": jann.metrics.cost([[0, 1], [1, 0]])}, r"shape \(3, 3\)"),
        ({"class_weight": "even"}, "class_weight"),
        ({"class_weight": {0: -1}}, "class_weight"),
    ],
)
def test_bad_settings(settings, cause):
    model = Classifier(**settings)
    with pytest.raises(ValueError, match=cause):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        _ = model.network_


def test_the_first_partial_fit_needs_the_classes():
    with pytest.raises(ValueError, match="needs classes="):
        Classifier().partial_fit(X, Y)


def test_seeds_repeat_and_leave_numpy_alone():
    before = np.random.get_state()[1].copy()
    assert (fitted().predict_proba(X) == fitted().predict_proba(X)).all()
    assert (fitted().predict_proba(X) != Classifier(random_state=1).fit(X, Y).predict_proba(X)).any()
    np.testing.assert_array_equal(np.random.get_state()[1], before)
