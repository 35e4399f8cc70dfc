import pytest
from sklearn.utils.estimator_checks import check_estimator

from jann.sklearn import Classifier, Regressor
from jann.strategies import LowRankES

# scikit-learn itself leaves these out: the first needs SCIPY_ARRAY_API, the second a decision_function.
NOT_APPLICABLE = {"check_array_api_input", "check_classifiers_multilabel_output_format_decision_function"}


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gradient", "evolution", "hybrid"])
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_check_estimator(kind, method):
    estimator = kind(hidden=(8,), method=method, epochs=60, generations=60, strategy=LowRankES(32, 0.2))
    results = check_estimator(estimator, on_skip=None)
    assert len(results) > 50
    assert {result["check_name"] for result in results if result["status"] != "passed"} <= NOT_APPLICABLE
