"""The estimators beside scikit-learn's MLP, with defaults: python -m benchmarks.estimators [scores|others|time]."""

import argparse
import multiprocessing
import statistics
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jann.sklearn import Classifier, Regressor

PEER = "scikit-learn"
REAL = {
    "Iris": (datasets.load_iris, True),
    "wine": (datasets.load_wine, True),
    "breast cancer": (datasets.load_breast_cancer, True),
    "digits": (datasets.load_digits, True),
    "diabetes": (datasets.load_diabetes, False),
}
FIRST_SEED = 100  # the defaults were chosen on other seeds


def model(name: str, classify: bool, seed: int) -> Any:
    """scikit-learn's MLP behind a scaler, or jann's estimator with the method ``name``."""
    if name == PEER:
        return make_pipeline(StandardScaler(), (MLPClassifier if classify else MLPRegressor)(random_state=seed))
    return (Classifier if classify else Regressor)(method=name, random_state=seed)


def validated(estimator: Any, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The mean score of five folds, and the seconds they take."""
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        score = cross_val_score(estimator, x, y, cv=5, error_score="raise").mean()
    return score, time.perf_counter() - began


def scores(names: list[str], seeds: int) -> None:
    print("| data |", " | ".join(names), "|")
    for title, (load, classify) in REAL.items():
        x, y = load(return_X_y=True)
        found = [[validated(model(n, classify, FIRST_SEED + s), x, y)[0] for s in range(seeds)] for n in names]
        print(f"| {title} |", " | ".join(f"{np.mean(f):.3f} ± {np.std(f, ddof=1):.3f}" for f in found), "|", flush=True)


def others() -> None:
    """Tables of kinds and sizes that played no part in choosing the defaults."""
    tables = {
        "Hastie 10.2, 6,000 rows": (datasets.make_hastie_10_2(6000, random_state=1), True),
        "Gaussian quantiles, 1,500 rows": (datasets.make_gaussian_quantiles(n_samples=1500, random_state=1), True),
        "5 classes, 40 inputs, 10,000 rows": (
            datasets.make_classification(10_000, 40, n_informative=12, n_classes=5, random_state=1),
            True,
        ),
        "Friedman 3, 5,000 rows": (datasets.make_friedman3(5000, noise=0.1, random_state=1), False),
    }
    print(f"| data | {PEER} | gradient |")
    for title, (data, classify) in tables.items():
        found = [validated(model(name, classify, FIRST_SEED), *data) for name in (PEER, "gradient")]
        print(f"| {title} |", " | ".join(f"{score:.3f} in {seconds:.1f} s" for score, seconds in found), "|")


def digits_twice(name: str) -> list[float]:
    """Seconds for a first cross-validation in this process, and for another."""
    x, y = datasets.load_digits(return_X_y=True)
    return [validated(model(name, True, seed), x, y)[1] for seed in (FIRST_SEED, FIRST_SEED + 1)]


def times(repeats: int) -> None:
    """Each run has a fresh process, so it starts JAX's back end and compiles; imports are not timed."""
    names = [PEER, "gradient"]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = list(pool.map(digits_twice, names * repeats))
    for index, title in enumerate(("first in a process", "later")):
        peer, own = (statistics.median(run[index] for run in runs[side::2]) for side in (0, 1))
        print(f"digits, {title}: {PEER} {peer:.2f} s, jann {own:.2f} s, ratio {own / peer:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("scores", "others", "time"))
    parser.add_argument("--models", nargs="+", default=[PEER, "gradient", "evolution", "hybrid"])
    parser.add_argument("--repeats", type=int, default=5, help="seeds for the scores, processes for the time")
    args = parser.parse_args()
    if args.part in (None, "scores"):
        scores(args.models, args.repeats)
    if args.part in (None, "others"):
        others()
    if args.part in (None, "time"):
        times(args.repeats)


if __name__ == "__main__":
    main()
