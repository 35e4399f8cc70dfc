"""Small problems that the tests share, so that they share compiled code too. Child processes import them."""

import jax
import numpy as np

import jann

_ANGLES = np.arange(150.0)
X = np.stack([np.sin(_ANGLES), np.cos(2.3 * _ANGLES), np.sin(0.7 * _ANGLES)], 1).round(3).astype(np.float32)
Y = (X[:, :1] * X[:, 1:2] + 0.5 * X[:, 2:]).astype(np.float32)
GENOMES = (0.5 * np.sin(np.arange(7 * 21) ** 2.0)).round(3).reshape(7, 21)


def network(genomes=GENOMES[0]):
    return jann.writer(jann.create(3, 4, 1, output="linear", key=0), genomes)


def fit(batch_size=None, y=Y, **options):
    return jann.Supervised(X, y, batch_size, **options)


def distance(net, key, goal):
    return ((jann.reader(net) - goal) ** 2).sum()


def bowl(goal=0.5):
    return jann.Loss(distance, np.full(21, goal, np.float32))


def noisy_distance(net, key, signal, noise):
    """Its noise differs between networks, as well as between keys."""
    luck = jax.random.normal(jax.random.fold_in(key, jann.reader(net).view("uint32").sum()))
    return signal * distance(net, key, 0.5) + noise * luck


def noisy_bowl(signal=1.0, noise=0.1):
    return jann.Loss(noisy_distance, signal, noise)


def python_distance(net, key):
    return sum(((np.asarray(leaf, float) - 0.5) ** 2).sum() for leaf in jax.tree.leaves(net))


def python_failure(net, key):
    raise KeyError("no such level")


def bits(net):
    return np.asarray(jann.reader(net)).view(f"u{net.dtype.itemsize}")


def outcome(result):
    """Everything in a result that must repeat."""
    history = {name: column for name, column in result.history.items() if name != "seconds"}
    counts = result.stop, result.steps, result.evaluations, result.failures
    return bits(result.network), result.score, result.standard_error, history, counts


def assert_same(a, b):
    np.testing.assert_equal(outcome(a), outcome(b))
