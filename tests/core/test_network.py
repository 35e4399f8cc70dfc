import copy
import pickle

import jax
import numpy as np
import optax
import pytest
from evosax.algorithms import SimpleES

import jann
from tests import reference

NET, POP = reference.network(4, 5, 3), reference.network(4, 5, 3, population=2)
X = np.random.default_rng(0).normal(size=(20, 4)).astype(np.float32)


def error(net):
    return (1 - jann.runner(net, X)[:, 0]).mean()


def test_a_population_is_still_a_sequence_of_layers():
    assert len(POP) == len(list(POP)) == 3
    assert POP[1].weights.shape == (2, 5, 3)
    assert POP[-1] is POP[2]
    with pytest.raises(IndexError, match=r"jann\.member"):
        POP[3]


def test_replace_gives_an_edited_copy():
    before, ones = reference.flat(NET), np.ones((5, 3), np.float32)
    net = NET.replace(1, weights=ones, biases=range(5), activation="ReLU")
    ones[:] = 7
    assert (np.asarray(net[1].weights) == 1).all()
    assert (net[1].biases.tolist(), net[1].biases.dtype, net[1].activation) == ([0, 1, 2, 3, 4], np.float32, "relu")
    np.testing.assert_array_equal(reference.flat(NET), before)
    assert POP.replace(-1, biases=[1, 2, 3])[-1].biases.tolist() == [[1, 2, 3]] * 2


@pytest.mark.parametrize(
    ("layer", "change", "message"),
    [
        (0, {"biases": np.ones(4)}, "first layer has no biases"),
        (2, {"weights": np.ones(3)}, "last layer has no weights"),
        (0, {"weights": np.ones((5, 4))}, r"shape \(4, 5\), got \(5, 4\)"),
        (0, {"activation": "relu"}, "no activation"),
        (2, {"biases": [0, np.inf, -1e39]}, r"biases of layer 2 hold -1e\+39, which float32 can't"),
    ],
)
def test_bad_replacements(layer, change, message):
    with pytest.raises(ValueError, match=message):
        NET.replace(layer, **change)


def test_habits_from_javascript_get_the_line_to_write():
    with pytest.raises(AttributeError, match=r"jann\.runner\(net, x\)"):
        NET[0].values = [1, 2, 3, 4]
    with pytest.raises(AttributeError, match=r"jann\.trace\(net, x\)"):
        _ = NET[1].values
    with pytest.raises(AttributeError, match=r"net\.replace\(layer, weights="):
        NET[0].weights = 0


def test_repr():
    assert repr(NET) == "Network(4-5-3, htan > softmax, 43 genes, float32)"
    assert repr(jann.create(1, 1, 2, population=3, bounds=(0, 2))).endswith("population=3, bounds=(0.0, 2.0))")
    assert "True" in repr(jax.tree.map(lambda leaf: True, NET))
    assert NET._repr_html_().count("<tr>") == 4


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net)), jax.jit(lambda n: n)])
def test_copies_keep_values_and_static_facts(clone):
    net = reference.network(4, 5, 3, bounds=(0, 2)).constrain(fixed_biases=True)
    assert repr(clone(net)) == repr(net)
    np.testing.assert_array_equal(reference.flat(clone(net)), reference.flat(net))


def test_plain_optax():
    optimizer = optax.adamw(0.1)

    @jax.jit
    def step(net, state):
        updates, state = optimizer.update(jax.grad(error)(net), state, net)
        return optax.apply_updates(net, updates), state

    net, state = NET, jax.jit(optimizer.init)(NET)
    for _ in range(50):
        net, state = step(net, state)
    assert reference.forward(net, X)[:, 0].mean() > 0.98


def test_plain_evosax():
    with jax.numpy_rank_promotion("allow"):  # evosax's own code needs it
        strategy = SimpleES(population_size=16, solution=NET)
        params = strategy.default_params

        def generation(state, key):
            pop, state = strategy.ask(key, state, params)
            return strategy.tell(key, pop, jax.vmap(error)(pop), state, params)[0], None

        @jax.jit
        def search(key):
            state, _ = jax.lax.scan(generation, strategy.init(key, NET, params), jax.random.split(key, 40))
            return strategy.get_mean(state)

        best = search(jax.random.key(0))
    assert reference.forward(best, X)[:, 0].mean() > 0.9
