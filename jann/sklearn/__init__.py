"""scikit-learn estimators, and networks from scikit-learn's own."""

from jann.core.checks import extra

extra("sklearn", "sklearn")

from jann.sklearn.classifier import Classifier  # noqa: E402
from jann.sklearn.convert import from_mlp  # noqa: E402
from jann.sklearn.regressor import Regressor  # noqa: E402

__all__ = ["Classifier", "Regressor", "from_mlp"]
