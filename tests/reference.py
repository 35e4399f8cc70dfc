"""Independent float64 NumPy versions of what jann computes, and helpers to compare with them."""

import contextlib
import math

import jax
import numpy as np

import jann


def log_softmax(z):
    z = z - z.max(-1, keepdims=True)
    return z - np.log(np.exp(z).sum(-1, keepdims=True))


def _sigmoid(z):
    return np.exp(-np.logaddexp(0, -z))


def _elu(z, alpha=1.0):
    return np.where(z > 0, z, alpha * np.expm1(np.minimum(z, 0)))


ACTIVATIONS = {
    "htan": np.tanh,
    "softmax": lambda z: np.exp(log_softmax(z)),
    "sigmoid": _sigmoid,
    "linear": lambda z: z,
    "heaviside": lambda z: np.where(z >= 0, 1.0, 0.0),
    "threshold": lambda z: np.where(z > 0, 1.0, 0.0),
    "bipolar": lambda z: np.where(z > 0, 1.0, -1.0),
    "relu": lambda z: np.maximum(z, 0),
    "relu6": lambda z: np.clip(z, 0, 6),
    "leaky_relu": lambda z: np.maximum(z, z / 100),
    "elu": _elu,
    "selu": lambda z: 1.0507009873554805 * _elu(z, 1.6732632423543772),
    "gelu": lambda z: z / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z**3))),
    "silu": lambda z: z * _sigmoid(z),
    "mish": lambda z: z * np.tanh(np.logaddexp(0, z)),
    "softplus": lambda z: np.logaddexp(0, z),
    "softsign": lambda z: z / (1 + np.abs(z)),
    "hard_tanh": lambda z: np.clip(z, -1, 1),
    "sin": np.sin,
    "exp": np.exp,
}


def layers(net, x, logits=False):
    """Every layer's values for rows ``x``. A population adds a leading axis after the input."""
    values = [np.asarray(x, np.float64)]
    for index in range(1, len(net)):
        weights, biases = np.asarray(net[index - 1].weights, np.float64), np.asarray(net[index].biases, np.float64)
        sums = values[-1] @ weights + (biases[:, None] if net.population else biases)
        values.append(sums if logits and index == len(net) - 1 else ACTIVATIONS[net[index].activation](sums))
    if net.bounds and not logits:
        low, high = np.array(net.bounds)
        values[-1] = low + (values[-1] + 1) / 2 * (high - low)
    return values


def forward(net, x, logits=False):
    return layers(net, x, logits)[-1]


def loss(net, x, y, weights=None):
    """The mean cross-entropy of a softmax or sigmoid output, or the mean squared error of another."""
    z, y, outputs = forward(net, x, logits=True), np.asarray(y), net.sizes[-1]
    targets = np.eye(outputs)[y] if y.ndim == 1 and outputs > 1 else y.reshape(len(y), outputs).astype(np.float64)
    if net[-1].activation == "softmax":
        rows = -(targets * log_softmax(z)).sum(-1)
    elif net[-1].activation == "sigmoid":
        rows = (targets * np.logaddexp(0, -z) + (1 - targets) * np.logaddexp(0, z)).mean(-1)
    else:
        rows = ((forward(net, x) - targets) ** 2).mean(-1)
    return np.average(rows, -1, weights)


def swing_up_step(state, action):
    """The next state, the reward, and whether the cart has left the track."""
    x, v, angle, spin = state
    s, c, force = math.sin(angle), math.cos(angle), 10 * min(max(action, -1), 1)
    m, total, length, b, g = 0.5, 1.0, 0.6, 0.1, 9.82
    dv = (-2 * m * length * spin**2 * s + 3 * m * g * s * c + 4 * force - 4 * b * v) / (4 * total - 3 * m * c**2)
    dspin = (-3 * m * length * spin**2 * s * c + 6 * total * g * s + 6 * (force - b * v) * c) / (
        4 * length * total - 3 * m * length * c**2
    )
    x, v, angle, spin = x + 0.01 * v, v + 0.01 * dv, angle + 0.01 * spin, spin + 0.01 * dspin
    return (x, v, angle, spin), (math.cos(angle) + 1) / 2 * math.cos(math.pi * x / 4.8), abs(x) > 2.4


def differences(function, net, step=1e-6):
    """Central differences of ``function(net)``, as a network. ``net`` should be float64."""
    leaves, structure = jax.tree.flatten(jax.tree.map(lambda leaf: np.array(leaf, np.float64), net))
    slopes = [np.zeros_like(leaf) for leaf in leaves]
    for leaf, slope in zip(leaves, slopes, strict=True):
        for place in np.ndindex(leaf.shape):
            middle = leaf[place]
            for sign in (1, -1):
                leaf[place] = middle + sign * step
                slope[place] += sign * float(function(structure.unflatten([a.copy() for a in leaves]))) / (2 * step)
            leaf[place] = middle
    return structure.unflatten(slopes)


def flat(net):
    """All of a network's values in one float64 vector."""
    return np.concatenate([np.asarray(leaf, np.float64).ravel() for leaf in jax.tree.leaves(net)])


def network(*sizes, seed=0, **options):
    """A network or population with random biases too, which ``create`` leaves at 0."""
    rng = np.random.default_rng(seed)
    net = (jann.create if len(sizes) > 2 else jann.perceptron)(*sizes, key=seed, **options)
    return jax.tree.map(
        lambda leaf: jax.device_put((np.asarray(leaf, float) + rng.normal(0, 0.1, leaf.shape)).astype(leaf.dtype)), net
    )


def members(pop):
    """Each member, as a network of NumPy arrays."""
    return [jax.tree.map(lambda leaf, i=i: np.asarray(leaf)[i], pop) for i in range(pop.population)]


@contextlib.contextmanager
def compilations():
    """A list that gets an item for each program that XLA compiles."""
    events = []

    def listen(event, duration, **details):
        if event.endswith("backend_compile_duration"):
            events.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield events
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
