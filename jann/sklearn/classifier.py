"""The scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets, type_of_target, unique_labels

from jann.sklearn.base import Estimator
from jann.sklearn.rows import Table


class Classifier(ClassifierMixin, Estimator):
    """A network that predicts one class for each row, or several labels. It standardises its inputs itself.

    Args:
        hidden: The hidden layers' sizes.
        method: ``"gradient"``, ``"evolution"``, or ``"hybrid"`` for one after the other.
        metric: What evolution improves: ``"accuracy"``, ``"f1"``, ``jann.metrics.cost(matrix)`` or a
            :class:`jann.Metric`, with classes numbered as in ``classes_``. By default the loss.
        activation: Of the hidden layers, or one for each.
        alpha: The strength of the penalty on squared weights that is added to the mean cross-entropy.
        learning_rate: Adam's first rate; by default one that suits the widths.
        epochs: Passes of gradient descent; by default chosen from the sizes of the data and the network.
        batch_size: Rows in a step or a generation; by default all, up to 2,048.
        generations: Of evolution; by default 300, or 100 after gradients.
        strategy: One of ``jann.strategies``; by default a ``LowRankES``.
        class_weight: ``"balanced"``, or a dict from class to weight.
        random_state: An int, a ``RandomState`` or None.
        verbose: Whether to show progress bars.

    Attributes:
        classes_: The classes in the order of the outputs.
        network_: The network that gives ``predict_proba`` from raw inputs.
        scaled_network_: The same for inputs standardised as ``input_scaler_`` says.
        history_: The history of the last call's ``"train"`` and ``"evolve"``.
        n_iter_: Steps and generations so far.
    """

    classes_: np.ndarray
    _label_type: Any  # of y, if it has a column for each label

    def __init__(
        self,
        hidden: Any = (32,),
        method: str = "gradient",
        *,
        metric: Any = None,
        activation: Any = "relu",
        alpha: float = 1.0,
        learning_rate: float | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        generations: int | None = None,
        strategy: Any = None,
        class_weight: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.hidden, self.method, self.metric, self.activation = hidden, method, metric, activation
        self.alpha, self.learning_rate, self.epochs, self.batch_size = alpha, learning_rate, epochs, batch_size
        self.generations, self.strategy, self.class_weight = generations, strategy, class_weight
        self.random_state, self.verbose = random_state, verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a new network. ``y`` holds a class for each row, or a column of 0 and 1 for each label."""
        return self._learn(X, y, sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Go on for one pass over these rows. The first call must list all ``classes``, unless ``y`` holds labels."""
        if self.class_weight == "balanced":
            raise ValueError('class_weight="balanced" needs all the rows at once: give partial_fit a dict of weights')
        known = self.classes_ if self.__sklearn_is_fitted__() else None
        classes = known if classes is None else unique_labels(classes)
        if known is not None and not np.array_equal(classes, known):
            raise ValueError(f"classes must stay {known.tolist()}, got {np.asarray(classes).tolist()}")
        return self._learn(X, y, sample_weight, partial=True, classes_=classes)

    def _encoded(self, y: np.ndarray, weights: np.ndarray, fitted: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        labels = y.ndim == 2 and y.shape[1] > 1
        if not labels:
            y = column_or_1d(y, warn=True)
        if "_label_type" in fitted and labels != (fitted["_label_type"] is not None):
            raise ValueError(f"y must keep its form, one class for each row or a column for each label; got {y.shape}")
        fitted["_label_type"] = y.dtype if labels else None
        check_classification_targets(y)
        if labels:
            return self._encoded_labels(y, fitted), weights
        classes = fitted["classes_"] = fitted["classes_"] if "classes_" in fitted else np.unique(y)
        if classes is None:
            raise ValueError("the first call of partial_fit needs classes=, with every class that may occur")
        if len(classes) < 2:
            raise ValueError(f"a classifier needs at least two classes, got one class: {classes.tolist()}")
        if not (known := np.isin(y, classes)).all():
            row = int(known.argmin())
            raise ValueError(f"row {row} of y is {y.tolist()[row]!r}, which is not in classes {classes.tolist()}")
        numbers = np.searchsorted(classes, y)
        return numbers, weights * self._class_weights(classes, numbers, weights)[numbers]

    def _encoded_labels(self, y: np.ndarray, fitted: dict[str, Any]) -> np.ndarray:
        if type_of_target(y) != "multilabel-indicator" or not np.isin(y, (0, 1)).all():
            raise ValueError("a y with several columns must hold 0 and 1; for more classes use MultiOutputClassifier")
        if self.class_weight is not None:
            raise ValueError("class_weight needs one class for each row: with several labels, use sample_weight")
        if (classes := fitted.get("classes_")) is not None and len(classes) != y.shape[1]:
            raise ValueError(f"y must have {len(classes)} columns, one for each label, got {y.shape[1]}")
        fitted["classes_"] = np.arange(y.shape[1])
        return y.astype(np.float32)

    def _class_weights(self, classes: np.ndarray, numbers: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.class_weight == "balanced":
            totals = np.bincount(numbers, weights, len(classes))
            return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
        if not (self.class_weight is None or isinstance(self.class_weight, dict)):
            raise ValueError(f'class_weight must be "balanced", a dict or None, got {self.class_weight!r}')
        factors = compute_class_weight(self.class_weight, classes=classes, y=classes)
        if not (np.isfinite(factors).all() and factors.min() >= 0 and (factors[numbers] * weights).any()):
            raise ValueError(f"class_weight must be finite, not negative and leave some rows, got {self.class_weight}")
        return factors

    def _task(self, table: Table, fitted: dict[str, Any]) -> tuple[np.ndarray, Any, int, str]:
        return table.y, self.metric, len(fitted["classes_"]), "softmax" if table.y.ndim == 1 else "sigmoid"

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, or of each label."""
        outputs = self._outputs(X)
        return outputs / outputs.sum(1, keepdims=True) if self._label_type is None else outputs

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, or the labels that are more likely than not."""
        outputs = self._outputs(X)
        if self._label_type is None:
            return self.classes_[outputs.argmax(1)]
        return (outputs > 0.5).astype(self._label_type)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
