"""Train on the loss, then evolve the metric that counts, and compare with a tuned threshold on held-out rows.

    pip install scikit-learn statsmodels
    python examples/imbalanced.py [--quick] [--data diabetes|digits|visits]

The data:
- digits: is it an 8? Handwritten digits by E. Alpaydin and C. Kaynak (UCI repository), from scikit-learn.
- diabetes: is a year's progression in the top 15%? Efron, Hastie, Johnstone and Tibshirani (2004), from scikit-learn.
- visits: ten or more to a doctor in a year? The RAND Health Insurance Experiment (public domain), from statsmodels.
"""

import argparse
from typing import Any

import numpy as np
import optax
from sklearn.datasets import load_diabetes, load_digits
from sklearn.metrics import roc_curve

import jann

MISS = 10  # the cost of a missed positive; a false alarm costs 1
METRICS = {"F1": "f1", "cost": jann.metrics.cost([[0, 1], [MISS, 0]])}
TABLES = ("diabetes", "digits", "visits")
WAYS = ("gradients", "threshold (validation)", "threshold (all known)", "evolved")


def table(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The inputs, and whether each row is of the rare class."""
    if name == "diabetes":
        x, y = load_diabetes(return_X_y=True)
        return x, y > np.quantile(y, 0.85)
    if name == "digits":
        x, y = load_digits(return_X_y=True)
        return x, y == 8
    from statsmodels.datasets import randhie

    visits = randhie.load_pandas()
    return visits.exog.to_numpy(), visits.endog.to_numpy() >= 10


def split(x: np.ndarray, seed: int) -> list[np.ndarray]:
    """Masks of 60% to train on, 20% to validate on and 20% to test on. Equal rows, as of one person, stay together."""
    groups = np.unique(x, axis=0, return_inverse=True)[1]
    fifth = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % 5
    return [fifth < 3, fifth == 3, fifth == 4]


def with_best_threshold(net: jann.Network, x: np.ndarray, y: np.ndarray, metric: str) -> jann.Network:
    """``net`` with its last bias moved so that it decides at the threshold that is best on these rows."""
    logits = np.asarray(jann.runner(net, x, logits=True))[:, 0]
    false_rate, true_rate, levels = roc_curve(y, logits, drop_intermediate=False)
    alarms, hits, misses = false_rate * (~y).sum(), true_rate * y.sum(), (1 - true_rate) * y.sum()
    best = np.argmax(2 * hits / (2 * hits + alarms + misses) if metric == "F1" else -alarms - MISS * misses)
    levels[0] = levels[1] + 1  # in place of infinity
    return net.replace(-1, biases=net[-1].biases - levels[best : best + 2].mean())


def compare(x: np.ndarray, y: np.ndarray, seed: int, metrics: list[str]) -> list[Any]:
    """Scores by metric, by way of deciding, and for the known and the held-out rows."""
    training, validation, test = split(x, seed)
    known = ~test

    def on(rows: np.ndarray, **options: Any) -> jann.Supervised:
        # Padded to one length, all the splits share their compiled code.
        return jann.Supervised(x[rows], y[rows], batch_size=2048, **options).padded(len(x))

    loss = on(training, standardize=True)
    start = loss.create(16, output="sigmoid", key=seed)
    net = jann.train(start, loss, optax.adam(0.01), epochs=500, validation=on(validation), key=seed).network
    scores = []
    for name in metrics:
        goal, held_out = on(known, metric=METRICS[name], standardize=True), on(test, metric=METRICS[name])
        strategy = jann.strategies.OpenES(population=128, sigma=0.1, learning_rate=0.003)
        evolved = jann.evolve(net, goal, strategy, generations=100, key=seed).network
        tuned = [with_best_threshold(net, x[rows], y[rows], name) for rows in (validation, known)]
        scores.append([[jann.evaluate(each, rows) for rows in (goal, held_out)] for each in (net, *tuned, evolved)])
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="one table, F1 only, three seeds")
    parser.add_argument("--data", choices=TABLES, help="only this table")
    args = parser.parse_args()
    seeds, metrics = (3, ["F1"]) if args.quick else (20, list(METRICS))
    print("| data | metric |", " | ".join(WAYS), "| evolution's gain, held out | on known rows |")
    print("|---" * 8 + "|")
    for name in [args.data] if args.data else TABLES[:1] if args.quick else TABLES:
        x, y = table(name)
        runs = np.array([compare(x, y, seed, metrics) for seed in range(seeds)])
        for metric, scores in zip(metrics, runs.swapaxes(0, 1), strict=True):
            merit = scores if metric == "F1" else -scores
            # Against whichever threshold did better on average, paired by seed.
            known, held_out = (merit[:, 3] - merit[:, 1 + merit[:, 1:3].mean(0).argmax(0), [0, 1]]).T
            means = " | ".join(f"{mean:.3f}" for mean in scores[..., 1].mean(0))
            gains = f"{held_out.mean():+.3f} ± {held_out.std(ddof=1) / seeds**0.5:.3f} | {known.mean():+.3f}"
            print(f"| {name} ({y.mean():.0%} of {len(y):,}) | {metric} | {means} | {gains} |", flush=True)


if __name__ == "__main__":
    main()
